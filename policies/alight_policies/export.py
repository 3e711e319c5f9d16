"""Writing ONNX files.

The graphs are a handful of nodes, so they are written directly: that takes a millisecond, which
lets a learner export often, and lets a policy be wrapped with nothing but its ONNX file.
"""

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from alight.geometry import Array
from alight.robots import AnyRobot
from alight.tasks.task import Task, input_slices
from alight_policies.networks import Normaliser, SetActor, SetEncoder
from alight_policies.runtime.metadata import (
    ACTION,
    METADATA_KEY,
    OBSERVATION,
    Metadata,
    Range,
    Sample,
    Stage,
)
from alight_policies.runtime.policy import Policy

_OPSET, _IR_VERSION = 17, 8  # Old enough for the onnxruntime of any robot's computer.
_SAMPLES = 4
Operand = str | float | Tensor | Array | list[int]
"""A value's name, a constant, or constant indices."""


class Graph:
    """An ONNX graph under construction; methods take and return the names of values."""

    def __init__(self, base: Policy | None = None) -> None:
        """Empty, or holding a policy whose action is the value `self.base_action`."""
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []
        self._prefix = "" if base is None else f"v{base.version + 1}/"
        self.base_action = f"{self._prefix}base_action"
        if base is not None:
            graph = onnx.load_from_string(base.content).graph
            self._nodes, self._constants = list(graph.node), list(graph.initializer)
            for node in self._nodes:
                for names in (node.input, node.output):
                    names[:] = [self.base_action if name == ACTION else name for name in names]

    def apply(self, operator: str, *inputs: Operand, **attributes: int | list[int]) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"{self._prefix}{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [output], output, **attributes))  # type: ignore[arg-type]
        return output

    def normalised(self, normaliser: Normaliser) -> str:
        return self.apply("Mul", self.apply("Sub", OBSERVATION, normaliser.offset), normaliser.gain)

    def through(self, layers: nn.Sequential | SetActor, value: str) -> str:
        if isinstance(layers, SetActor):
            return self.through(layers.trunk, self._encoded(layers, value))
        for layer in layers:
            if isinstance(layer, nn.Linear):
                value = self.apply("Gemm", value, layer.weight, layer.bias, transB=1)
            elif isinstance(layer, nn.ReLU):
                value = self.apply("Relu", value)
            else:
                raise TypeError(f"cannot export {layer}")
        return value

    def finish(self, action: str, metadata: Metadata) -> Policy:
        """The policy that gives `action`, clipped to [-1, 1]; checked as any file is at load."""
        self.apply("Clip", action, -1.0, 1.0)
        sample = metadata.samples[0]
        source, sink = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", len(values)])
            for name, values in ((OBSERVATION, sample.observation), (ACTION, sample.action))
        )
        content = self.serialised(source, sink, {METADATA_KEY: metadata.model_dump_json()})
        return Policy(content, "just exported")

    def serialised(
        self, source: onnx.ValueInfoProto, sink: onnx.ValueInfoProto, metadata: dict[str, str]
    ) -> bytes:
        """The file whose output is the last value. The graph itself may go on growing."""
        graph = helper.make_graph(self._nodes, sink.name, [source], [sink], self._constants)
        graph.node[-1].output[0] = sink.name
        model = helper.make_model(
            graph,
            producer_name="alight",
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())

    def _encoded(self, actor: SetActor, seen: str) -> str:
        plain = self.apply("Slice", seen, [0], [actor.plain], [1])
        parts, start = [plain], actor.plain
        for described, encoder in zip(actor.sets, actor.encoders, strict=True):
            assert isinstance(encoder, SetEncoder)
            members = self.apply("Slice", seen, [start], [start := start + described.size], [1])
            members = self.apply("Reshape", members, [0, described.members, -1])
            embedded = self.apply("MatMul", members, encoder.embed.weight.T)
            embedded = self.apply("Relu", self.apply("Add", embedded, encoder.embed.bias))
            if encoder.query is None:
                parts.append(self.apply("ReduceMean", embedded, axes=[1], keepdims=0))
                continue
            query = self.apply("Unsqueeze", self.through(nn.Sequential(encoder.query), plain), [1])
            scores = self.apply("ReduceSum", self.apply("Mul", embedded, query), [2])
            weighted = self.apply("Mul", embedded, self.apply("Softmax", scores, axis=1))
            parts.append(self.apply("ReduceSum", weighted, [1], keepdims=0))
        return self.apply("Concat", *parts, axis=1)

    def _constant(self, value: float | Tensor | Array | list[int]) -> str:
        array = value.detach().cpu().numpy() if isinstance(value, Tensor) else np.array(value)
        name = f"{self._prefix}constant{len(self._constants)}"
        kind = np.int64 if isinstance(value, list) else np.float32
        self._constants.append(numpy_helper.from_array(array.astype(kind), name))
        return name


def samples_of(observations: Array, actions: Array) -> tuple[Sample, ...]:
    pairs = zip(observations.tolist(), actions.tolist(), strict=True)
    return tuple(Sample(observation=seen, action=done) for seen, done in pairs)


def first_policy(
    actor: nn.Sequential | SetActor,
    normaliser: Normaliser,
    task: Task,
    robot: AnyRobot,
    observations: Array,
    extremes: Array,
    stage: Stage,
) -> Policy:
    """Version 0. The first of the `observations` become its samples; `extremes` (2, inputs) are
    the least and greatest that it was trained on."""
    observations, (low, high) = observations[:_SAMPLES], extremes.round(4)
    with torch.no_grad():
        seen = normaliser(torch.from_numpy(observations).to(normaliser.gain.device))
        actions = actor(seen).clamp(-1, 1).cpu().numpy()
    metadata = Metadata(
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
        samples=samples_of(observations, actions),
        lineage=(stage,),
    )
    graph = Graph()
    return graph.finish(graph.through(actor, graph.normalised(normaliser)), metadata)
