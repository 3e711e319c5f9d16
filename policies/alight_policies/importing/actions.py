"""From a model's output to an action, in which -1 means `low` and +1 `high`."""

import numpy as np
from onnx import TensorProto

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Task
from alight_policies.graph import PlainGraph
from alight_policies.importing.settings import ModelSettings


def action_of(graph: PlainGraph, output: str, size: int, task: Task, given: ModelSettings) -> str:
    """Adds those steps to the graph, for the value `output` (robots, size)."""
    low, high = np.array([(each.low, each.high) for each in task.outputs]).T
    if given.choices:
        output = _chosen(graph, output, size, _checked_choices(given, task))
    elif given.log_std:
        output = graph.apply("Slice", output, [0], [len(task.outputs)], [1])
    if given.choices or given.action == "physical":
        reach = np.where(high == low, 1.0, (high - low) / 2)
        return graph.apply("Div", graph.apply("Sub", output, (high + low) / 2), reach)
    return graph.apply("Tanh", output) if given.action == "tanh" else output


def _chosen(graph: PlainGraph, output: str, size: int, choices: Array) -> str:
    """A score that is not finite, or an index past the list, gives an action that is not finite,
    and so stops the robot."""
    if size == 1:
        index, best = graph.apply("Clip", output, 0.0, float(len(choices))), output
        index = graph.apply("Cast", index, to=TensorProto.INT64)
        choices = np.vstack([choices, np.full_like(choices[0], np.nan)])
    else:
        index = graph.apply("ArgMax", output, axis=1)
        best = graph.apply("GatherElements", output, index, axis=1)
    chosen = graph.apply("Gather", choices, graph.apply("Reshape", index, [-1]))
    return graph.apply("Add", chosen, graph.apply("Mul", best, 0.0))


def _checked_choices(given: ModelSettings, task: Task) -> Array:
    names = ", ".join(f"{each.name} in {each.unit}" for each in task.outputs)
    for choice in given.choices:
        if len(choice) != len(task.outputs):
            raise AlightError(f"`model: choices` has {list(choice)}. Give each as [{names}]")
        for value, each in zip(choice, task.outputs, strict=True):
            if not min(each.low, each.high) - 1e-6 <= value <= max(each.low, each.high) + 1e-6:
                raise AlightError(
                    f"`model: choices` has {list(choice)}, and {each.name} runs from {each.low:g} "
                    f"to {each.high:g} {each.unit}. Widen that under `action:`"
                )
    return np.array(given.choices)
