"""Writing policy files, without torch.

The graphs are a handful of nodes, so they are written directly: that takes a millisecond, which
lets a learner export often, and lets a policy be wrapped with nothing but its ONNX file.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, Union

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task, input_slices
from alight_policies.runtime.metadata import METADATA_KEY, Metadata, Range, Sample, Stage
from alight_policies.runtime.policy import ACTION, NEXT_STATE, OBSERVATION, STATE, Policy

if TYPE_CHECKING:
    from torch import Tensor

OPSET, _IR_VERSION = 17, 8  # Old enough for the onnxruntime of any robot's computer.
_MOST_NODES_TO_RUN_AGAIN = 300
SAMPLES = 4
Operand = Union[str, float, "Tensor", Array, list[int]]
"""A value's name, a constant, or constant indices."""


class PlainGraph:
    """An ONNX graph under construction; methods take and return the names of values."""

    def __init__(self, base: Policy | None = None) -> None:
        """Empty, or holding a policy whose action is the value `self.base_action`."""
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._prefix = "" if base is None else f"v{base.version + 1}/"
        self.base_action = f"{self._prefix}base_action"
        self._dialect: dict[str, Any] = {
            "opset_imports": [helper.make_opsetid("", OPSET)],
            "ir_version": _IR_VERSION,
        }
        if base is not None:
            self.adopt(onnx.load_from_string(base.content), {ACTION: self.base_action})
        self._base_nodes = tuple(self._nodes)

    def base_action_for(self, observation: str) -> str:
        """Runs the base once more, on the same weights and state. See `can_run_again`."""
        prefix = f"{self._prefix}again{len(self._nodes)}/"
        renamed = {x: prefix + x for node in self._base_nodes for x in node.output if x}
        renamed[OBSERVATION] = observation
        for node in map(copy.deepcopy, self._base_nodes):
            node.name = ""
            _rename(node, renamed)
            self._nodes.append(node)
        return renamed[self.base_action]

    def adopt(self, model: onnx.ModelProto, renamed: Mapping[str, str]) -> None:
        """Its nodes, and with them its operator sets, which must be of version 11 or later."""
        for node in model.graph.node:
            _rename(node, renamed)
        self._nodes += model.graph.node
        self._constants += model.graph.initializer
        self._dialect = {
            "opset_imports": list(model.opset_import),
            "ir_version": max(model.ir_version, _IR_VERSION),
            "functions": list(model.functions),
        }

    def apply(self, operator: str, *inputs: Operand, **attributes: int | list[int]) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{self._prefix}{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))  # type: ignore[arg-type]
        return output

    def finish(self, action: str, metadata: Metadata) -> Policy:
        """The policy that gives `action`, clipped to [-1, 1]; checked as any file is at load."""
        self.apply("Clip", action, -1.0, 1.0)
        sample = metadata.samples[0]
        sizes = {OBSERVATION: len(sample.observation), ACTION: len(sample.action)}
        if metadata.state:
            sizes |= dict.fromkeys((STATE, NEXT_STATE), sum(x.size for x in metadata.state))
        ends = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", size])
            for name, size in sizes.items()
        ]
        content = self.serialised(ends[::2], ends[1::2], {METADATA_KEY: metadata.model_dump_json()})
        return Policy(content, "just exported")

    def serialised(
        self,
        sources: list[onnx.ValueInfoProto],
        sinks: list[onnx.ValueInfoProto],
        metadata: dict[str, str],
    ) -> bytes:
        """The file whose first output is the last value. The graph itself may go on growing."""
        graph = helper.make_graph(self._nodes, sinks[0].name, sources, sinks, self._constants)
        graph.node[-1].output[0] = sinks[0].name
        model = helper.make_model(graph, producer_name="alight", **self._dialect)
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _columns(self, value: str, start: int, count: int) -> str:
        return self.apply("Slice", value, [start], [start + count], [1])

    def _constant(self, value: Any) -> str:
        name = f"{self._prefix}constant{len(self._constants)}"
        kind = np.int64 if isinstance(value, list) else np.float32
        self._constants.append(numpy_helper.from_array(np.array(value, kind), name))
        return name


def inner_graphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    """The bodies of a branch or a loop, and those within them."""
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield from graphs_in(attribute.g)


def graphs_in(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        yield from inner_graphs(node)


def _rename(node: onnx.NodeProto, renamed: Mapping[str, str]) -> None:
    """Inner graphs use the outer's values by name."""
    for each in (node, *(inner for graph in inner_graphs(node) for inner in graph.node)):
        for names in (each.input, each.output):
            names[:] = [renamed.get(name, name) for name in names]


def can_run_again(base: Policy) -> bool:
    """Not a large graph, since each fine-tuning would multiply it."""
    graphs = graphs_in(onnx.load_from_string(base.content).graph)
    return sum(len(each.node) for each in graphs) <= _MOST_NODES_TO_RUN_AGAIN


def samples_of(observations: Array, actions: Array) -> tuple[Sample, ...]:
    pairs = zip(observations.tolist(), actions.tolist(), strict=True)
    return tuple(Sample(observation=seen, action=done) for seen, done in pairs)


def describe_policy(
    task: Task, robot: AnyRobot, samples: tuple[Sample, ...], extremes: Array, *lineage: Stage
) -> Metadata:
    """`extremes` (2, inputs) are the least and greatest observation that it was trained on."""
    low, high = extremes.round(4)
    return Metadata(
        task=task.name,
        task_settings=task.settings.model_dump(),
        robot=robot,
        control_rate=task.control_rate,
        inputs=tuple(task.inputs),
        training_ranges={
            name: Range(low=low[part].tolist(), high=high[part].tolist())
            for name, part in input_slices(task.inputs).items()
        },
        outputs=tuple(task.outputs),
        samples=samples,
        lineage=lineage,
    )
