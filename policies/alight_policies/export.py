"""Writing ONNX files.

The graphs are a handful of nodes, so they are written directly: that takes a millisecond, which
lets a learner export often, and lets a policy be wrapped with nothing but its ONNX file.
"""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, compose, helper, numpy_helper
from torch import Tensor, nn

from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task, input_slices
from alight_policies.adaptation import LOG_PRECISIONS, Estimator
from alight_policies.networks import Actor, Normaliser, OwnActor, SetActor, SetEncoder
from alight_policies.own_actor import OPSET, SINK, SOURCE, traced
from alight_policies.runtime.metadata import METADATA_KEY, Metadata, Range, Sample, Stage
from alight_policies.runtime.policy import ACTION, NEXT_STATE, OBSERVATION, STATE, Policy

_IR_VERSION = 8  # That of OPSET.
_ACTIVATIONS = {
    nn.ReLU: "Relu",
    nn.Tanh: "Tanh",
    nn.ELU: "Elu",
    nn.SELU: "Selu",
    nn.LeakyReLU: "LeakyRelu",
}
_MOST_NODES_TO_RUN_AGAIN = 300
SAMPLES = 4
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

    def normalised(self, normaliser: Normaliser) -> str:
        return self.apply("Mul", self.apply("Sub", OBSERVATION, normaliser.offset), normaliser.gain)

    def through(self, layers: Actor, value: str) -> str:
        if isinstance(layers, OwnActor):
            return self._inlined(layers, value)
        if isinstance(layers, SetActor):
            return self.through(layers.trunk, self._encoded(layers, value))
        for layer in layers:
            if isinstance(layer, nn.Linear):
                value = self.apply("Gemm", value, layer.weight, layer.bias, transB=1)
            elif isinstance(layer, nn.SiLU):
                value = self.apply("Mul", value, self.apply("Sigmoid", value))
            elif isinstance(layer, nn.GELU):
                odds = self.apply("Add", self.apply("Erf", self.apply("Mul", value, 0.5**0.5)), 1.0)
                value = self.apply("Mul", self.apply("Mul", value, 0.5), odds)
            else:
                value = self.apply(_ACTIVATIONS[type(layer)], value)
        return value

    def estimates(self, estimator: Estimator, seen: str) -> str:
        """The twin of Estimator.advance."""
        count, size, part = len(estimator.names), estimator.history_size, self._columns
        frame = self.apply("Gather", seen, estimator.columns, axis=1)
        history = self.apply("Concat", frame, part(STATE, 0, size - len(estimator.columns)), axis=1)
        window = self.apply("Gather", history, estimator.window_columns, axis=1)
        told = self.through(estimator.decoder, self.through(estimator.encoder, window))
        weight = self.apply("Exp", self.apply("Clip", part(told, count, count), *LOG_PRECISIONS))
        evidence = self.apply("Mul", weight, part(told, 0, count))
        added = self.apply("Concat", evidence, weight, axis=1)
        kept = self.apply("Mul", part(STATE, size, 2 * count), estimator.kept_share)
        sums = self.apply("Add", kept, added)
        self._nodes.append(helper.make_node("Concat", [history, sums], [NEXT_STATE], axis=1))
        return self.apply("Div", part(sums, 0, count), part(sums, count, count))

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

    def _inlined(self, actor: OwnActor, seen: str) -> str:
        prefix = f"{self._prefix}actor/"
        graph = compose.add_prefix(traced(actor), prefix).graph
        self._nodes += [helper.make_node("Identity", [seen], [prefix + SOURCE]), *graph.node]
        self._constants += graph.initializer
        return prefix + SINK

    def _columns(self, value: str, start: int, count: int) -> str:
        return self.apply("Slice", value, [start], [start + count], [1])

    def _encoded(self, actor: SetActor, seen: str) -> str:
        plain = self._columns(seen, 0, actor.plain)
        parts, start = [plain], actor.plain
        for described, encoder in zip(actor.sets, actor.encoders, strict=True):
            assert isinstance(encoder, SetEncoder)
            members, start = self._columns(seen, start, described.size), start + described.size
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


def _rename(node: onnx.NodeProto, renamed: Mapping[str, str]) -> None:
    for names in (node.input, node.output):
        names[:] = [renamed.get(name, name) for name in names]


def can_run_again(base: Policy) -> bool:
    """Not a large graph, since each fine-tuning would multiply it; nor one with branches or loops,
    whose inner graphs use the outer's values by name."""
    nodes = onnx.load_from_string(base.content).graph.node
    has_inner_graphs = any(each.HasField("g") for node in nodes for each in node.attribute)
    return len(nodes) <= _MOST_NODES_TO_RUN_AGAIN and not has_inner_graphs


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


def first_policy(
    actor: Actor,
    task: Task,
    robot: AnyRobot,
    observations: Array,
    extremes: Array,
    *lineage: Stage,
    estimator: Estimator | None = None,
    **described: Any,
) -> Policy:
    """A graph of its own, with no base. The first of the `observations` become its samples, and
    `described` are further keys of its metadata."""
    observations, normaliser, graph = observations[:SAMPLES], Normaliser(task.inputs), Graph()
    seen, value = normaliser(torch.from_numpy(observations)), graph.normalised(normaliser)
    if estimator is not None:
        state = estimator.first_state(1)
        estimates = torch.cat([estimator.advance(row, state) for row in seen.split(1)])
        seen = torch.cat([estimates, seen], dim=1)
        value = graph.apply("Concat", graph.estimates(estimator, value), value, axis=1)
    with torch.no_grad():
        actions = actor(seen).clamp(-1, 1).numpy()
    metadata = describe_policy(task, robot, samples_of(observations, actions), extremes, *lineage)
    described["state"] = estimator.state if estimator else ()
    metadata = metadata.model_copy(update=described)
    return graph.finish(graph.through(actor, value), metadata)
