"""A model's inputs and outputs, as found by running it."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import TensorProto, helper

from alight.errors import AlightError, suggest
from alight.geometry import Array
from alight_policies.graph import inner_graphs
from alight_policies.importing.loading import PREFIX, load_model
from alight_policies.runtime.sessions import open_session

_DRAWS = 16
_MOST_VALUES = 1 << 16
_NUMBERS = (
    *(TensorProto.FLOAT, TensorProto.BOOL),
    *(TensorProto.UINT8, TensorProto.INT8, TensorProto.INT32, TensorProto.INT64),
)


class Port(NamedTuple):
    """An input or an output, under the name that its trainer gave it."""

    name: str
    kind: int
    """ONNX's type of element."""
    shape: tuple[int, ...]
    """For one robot."""
    batch_axis: int | None = None
    """Where more robots would likely go."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def extents(self) -> tuple[int, ...]:
        return tuple(each for each in self.shape if each != 1)

    def __str__(self) -> str:
        return f"{self.name!r} {list(self.shape)}"


class Network:
    """`size` is that of the observation, which settles an input whose own size is left open."""

    def __init__(self, path: Path, size: int) -> None:
        self.named, self.model = f"model {path}", load_model(path)
        graph = self.model.graph
        constants = {each.name for each in graph.initializer}
        sources = [each for each in graph.input if each.name not in constants]
        self.inputs = {each.name: each for each in self._ports_of(sources, size)}
        for each in (*sources, *graph.output):
            if each.type.HasField("tensor_type"):
                each.type.tensor_type.ClearField("shape")
        try:
            self._session = open_session(self.model.SerializeToString(), self.named)
        except AlightError as error:
            raise self.failure("cannot be run", error.__cause__) from error
        self.outputs = {
            name: Port(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            for name, value in self.run().items()
        }

    def run(self, given: Mapping[str, float | Array] | None = None) -> dict[str, Array]:
        """One robot's outputs. Inputs that are not `given` are ones, which any mask or length
        allows."""
        values = given or {}
        feeds = {
            PREFIX + name: np.full(
                shape, values.get(name, 1), helper.tensor_dtype_to_np_dtype(kind)
            )
            for name, kind, shape, _ in self.inputs.values()
        }
        try:
            results = self._session.run(None, feeds)
        except Exception as error:  # onnxruntime's errors share no narrower base.
            raise self.failure(f"fails on {listed(self.inputs.values())}", error) from error
        pairs = zip(self.model.graph.output, results, strict=True)
        return {x.name.removeprefix(PREFIX): y for x, y in pairs if _is_numbers(y)}

    def random_outputs(self) -> set[str]:
        first, *others = (self.run() for _ in range(_DRAWS))
        return {x for each in others for x in first if each[x].tobytes() != first[x].tobytes()}

    def behind(self, outputs: Iterable[str]) -> tuple[list[onnx.NodeProto], set[str]]:
        """The nodes that those outputs need, and the names of all values that go into them."""
        nodes, needed = [], {PREFIX + each for each in outputs}
        for node in reversed(self.model.graph.node):
            if not needed.isdisjoint(filter(None, node.output)):
                nodes.append(node)
                needed.update(node.input)
                for inner in inner_graphs(node):
                    needed.update(name for each in inner.node for name in each.input)
                    needed.update(each.name for each in inner.output)
        return nodes[::-1], {each.removeprefix(PREFIX) for each in needed}

    def port(self, side: str, name: str, key: str) -> Port:
        """The "input" or "output" that the settings name under `key`, in any letter case."""
        ports = self.inputs if side == "input" else self.outputs
        if port := ports.get(name) or {x.lower(): y for x, y in ports.items()}.get(name.lower()):
            return port
        raise AlightError(
            f"`model: {key}` names {name!r}, and {self.named} has no such {side}: "
            f"{suggest(name, ports)}"
        )

    def _ports_of(self, sources: list[onnx.ValueInfoProto], size: int) -> list[Port]:
        if not sources or any(x.type.tensor_type.elem_type not in _NUMBERS for x in sources):
            raise AlightError(
                f"{self.named} must take arrays of numbers, and nothing else. Export only the step "
                "from an observation to an action"
            )
        shapes = [_declared_shape(each) for each in sources]
        first = shapes[0]
        is_example = len(first) > 1 and first[0] > 1 and math.prod(first) > size
        if is_example and first[-1] <= size:  # Exported with a batch of several robots.
            for shape, batch in [(x, first[0]) for x in shapes if first[0] in x]:
                shape[shape.index(batch)] = 0
        open_axes = [axis for axis, each in enumerate(first) if not each]
        if open_axes and (not first[-1] or (len(shapes) == 1 and len(open_axes) > 1)):
            first[open_axes[-1]] = max(size // math.prod(filter(None, first)), 1)
        ports = [_port(*each) for each in zip(sources, shapes, strict=True)]
        if vast := [each for each in ports if each.size > _MOST_VALUES]:
            raise AlightError(
                f"{self.named} takes {listed(vast)}, and the most is {_MOST_VALUES} values an "
                "input. Give a model of ranges or states, not of pictures"
            )
        return ports

    def failure(self, what: str, error: BaseException | None) -> AlightError:
        cause = str(error).partition("\n")[0].rpartition(" : ")[2].replace(PREFIX, "")
        return AlightError(
            f"{self.named} {what}: {cause[-200:].strip(' .')}. Export it again, with ONNX's "
            "standard operators and a batch of one"
        )


def listed(ports: Iterable[Port]) -> str:
    return ", ".join(map(str, ports))


def _declared_shape(value: onnx.ValueInfoProto) -> list[int]:
    """With 0 where the size is left open."""
    kind = value.type.tensor_type
    return [max(each.dim_value, 0) for each in kind.shape.dim] if kind.HasField("shape") else [0, 0]


def _port(value: onnx.ValueInfoProto, shape: list[int]) -> Port:
    # Recurrent layers put the batch second: (steps or layers, batch, values).
    ones = [axis for axis, each in enumerate(shape) if each == 1]
    axis = (
        shape.index(0) if 0 in shape else 1 if 1 in ones and shape[2:] else min(ones, default=None)
    )
    name, kind = value.name.removeprefix(PREFIX), value.type.tensor_type.elem_type
    return Port(name, kind, tuple(each or 1 for each in shape), axis)


def _is_numbers(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiub"
