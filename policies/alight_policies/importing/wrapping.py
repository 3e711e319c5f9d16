"""The graph around a model that gives it a policy's inputs and outputs, for a whole batch."""

from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper

from alight.errors import AlightError
from alight.geometry import Array
from alight.tasks.task import Task
from alight_policies.graph import PlainGraph
from alight_policies.importing.actions import action_of
from alight_policies.importing.loading import PREFIX
from alight_policies.importing.network import Network, Port
from alight_policies.importing.settings import ModelSettings, Normaliser
from alight_policies.importing.wiring import Wiring
from alight_policies.runtime.metadata import State
from alight_policies.runtime.policy import ACTION, NEXT_STATE, OBSERVATION, STATE
from alight_policies.runtime.sessions import open_session

_LEAST_VARIANCE = 1e-8  # As Stable-Baselines3 adds it.


class Wrapper(PlainGraph):
    """`action` is the value to finish it with. If `by_rows`, the model runs once for each robot,
    which suits any model. Otherwise it is given them all at once, which is quicker."""

    def __init__(
        self, network: Network, wiring: Wiring, task: Task, settings: ModelSettings, by_rows: bool
    ) -> None:
        super().__init__()
        self._network, self._wiring, self._by_rows = network, wiring, by_rows
        self._size = sum(each.size for each in task.inputs)
        self.state = tuple(
            State(name=x, size=network.inputs[x].size, meaning=f"the model's output {y}")
            for x, y in wiring.state.items()
        ) + (State(name="has_begun", size=1, meaning="1 after a step"),) * bool(wiring.starts)
        sources = [self._normalised(settings.normaliser), *[STATE] * bool(self.state)]
        output, *state = self._row_by_row(sources) if by_rows else self._step(*sources)
        for each in state:
            self._name(each, NEXT_STATE)
        size = sum(network.outputs[each].size for each in wiring.outputs)
        self.action = self.apply("Identity", action_of(self, output, size, task, settings))

    def session(self) -> Any:
        """It runs the graph as it is, with actions that are not yet clipped."""
        ends = [_floats(x) for x in (OBSERVATION, ACTION, *(STATE, NEXT_STATE) * bool(self.state))]
        return open_session(self.serialised(ends[::2], ends[1::2], {}), self._network.named)

    def _normalised(self, given: Normaliser | None) -> str:
        seen = self._picked(OBSERVATION, self._wiring.order)
        if given is None:
            return seen
        if len(given.mean) != self._size:
            raise AlightError(
                f"`model: normaliser` has {len(given.mean)} means, and the observation "
                f"{self._size} values. Give one for each, in the model's order"
            )
        spread = np.sqrt(np.array(given.var or np.square(given.std or ())) + _LEAST_VARIANCE)
        value = self.apply("Div", self.apply("Sub", seen, np.array(given.mean)), spread)
        return self.apply("Clip", value, -given.clip, given.clip) if given.clip else value

    def _step(self, seen: str, state: str = "") -> list[str]:
        """The model's output (robots, any), and the next state if it has one."""
        network, wiring, start = self._network, self._wiring, 0
        for name, columns in wiring.columns.items():
            self._feed(name, self._picked(seen, columns))
        for name, value in wiring.constants.items():
            self._feed(name, self._filled(seen, value, network.inputs[name].size))
        for name in wiring.state:
            self._feed(name, self._columns(state, start, network.inputs[name].size))
            start += network.inputs[name].size
        for name in wiring.starts:
            ones = self._filled(seen, 1.0, network.inputs[name].size)
            self._feed(name, self.apply("Sub", ones, self._columns(state, start, 1)))
        self._adopt_model()
        parts = [self._rows(network.outputs[each]) for each in wiring.outputs]
        kept = [self._rows(network.outputs[y], network.inputs[x]) for x, y in wiring.state.items()]
        kept += [self._filled(seen, 1.0, 1)] if wiring.starts else []
        return [self.apply("Concat", *each, axis=1) for each in (parts, kept) if each]

    def _row_by_row(self, sources: list[str]) -> list[str]:
        before, rows = len(self._nodes), [f"row_of_{each}" for each in sources]
        results = self._step(*(self.apply("Reshape", each, [1, -1]) for each in rows))
        results = [self.apply("Reshape", each, [-1]) for each in results]
        given, gives = ([_floats(each) for each in names] for names in (rows, results))
        body = helper.make_graph(self._nodes[before:], "one robot", given, gives)
        self._nodes[before:], self._prefix = [], "after/"
        outputs = [f"all_of_{each}" for each in results]
        scan = helper.make_node("Scan", sources, outputs, body=body, num_scan_inputs=len(sources))
        self._nodes.append(scan)
        return outputs

    def _adopt_model(self) -> None:
        model = self._network.model
        nodes, needed = self._network.behind([*self._wiring.outputs, *self._wiring.state.values()])
        weights = [x for x in model.graph.initializer if x.name.removeprefix(PREFIX) in needed]
        graph = helper.make_graph(nodes, "", [], [], weights)
        dialect = {"opset_imports": model.opset_import, "ir_version": model.ir_version}
        self.adopt(helper.make_model(graph, **dialect), {})

    def _feed(self, name: str, rows: str) -> None:
        """From (robots, size) to that input's own shape and type."""
        _, kind, shape, axis = self._network.inputs[name]
        if self._by_rows:
            value = self.apply("Reshape", rows, list(shape))
        else:
            rest = [each for index, each in enumerate(shape) if index != axis]
            value = self.apply("Reshape", rows, [-1, *rest]) if len(rest) != 1 else rows
            if axis:
                order = [*range(1, axis + 1), 0, *range(axis + 1, len(shape))]
                value = self.apply("Transpose", value, perm=order)
        self._name(self.apply("Cast", value, to=kind), PREFIX + name)

    def _rows(self, output: Port, like: Port | None = None) -> str:
        """(robots, size), from an output that has its robots first, or where that input has."""
        value = self.apply("Cast", PREFIX + output.name, to=TensorProto.FLOAT)
        if like and like.batch_axis and like.shape == output.shape and not self._by_rows:
            others = [each for each in range(len(like.shape)) if each != like.batch_axis]
            value = self.apply("Transpose", value, perm=[like.batch_axis, *others])
        return self.apply("Reshape", value, [-1, output.size])

    def _picked(self, seen: str, columns: Array) -> str:
        is_all = np.array_equal(columns, np.arange(self._size))
        return seen if is_all else self.apply("Gather", seen, columns.tolist(), axis=1)

    def _filled(self, seen: str, value: float, size: int) -> str:
        zeros = self.apply("ConstantOfShape", self.apply("Shape", self._columns(seen, 0, 1)))
        return self.apply("Add", zeros, np.full(size, value))

    def _name(self, value: str, name: str) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))


def _floats(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, None)
