"""Writing torch's networks as ONNX files."""

from typing import Any

import torch
from onnx import compose, helper
from torch import Tensor, nn

from alight.geometry import Array
from alight.robots.loading import AnyRobot
from alight.tasks.task import Task
from alight_policies.adaptation import LOG_PRECISIONS, Estimator
from alight_policies.graph import SAMPLES, PlainGraph, describe_policy, samples_of
from alight_policies.networks import Actor, Normaliser, OwnActor, SetActor, SetEncoder
from alight_policies.own_actor import SINK, SOURCE, traced
from alight_policies.runtime.metadata import Stage
from alight_policies.runtime.policy import NEXT_STATE, OBSERVATION, STATE, Policy

_ACTIVATIONS = {
    nn.ReLU: "Relu",
    nn.Tanh: "Tanh",
    nn.ELU: "Elu",
    nn.SELU: "Selu",
    nn.LeakyReLU: "LeakyRelu",
}


class Graph(PlainGraph):
    """It also takes torch's modules, and tensors as constants."""

    def normalised(self, normaliser: Normaliser) -> str:
        value = self.apply(
            "Mul", self.apply("Sub", OBSERVATION, normaliser.offset), normaliser.gain
        )
        if not normaliser.bend.any():
            return value
        away = self.apply("Abs", self.apply("Sub", OBSERVATION, normaliser.origin))
        return self.apply(
            "Div", value, self.apply("Add", self.apply("Mul", away, normaliser.bend), 1.0)
        )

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

    def _inlined(self, actor: OwnActor, seen: str) -> str:
        prefix = f"{self._prefix}actor/"
        graph = compose.add_prefix(traced(actor), prefix).graph
        self._nodes += [helper.make_node("Identity", [seen], [prefix + SOURCE]), *graph.node]
        self._constants += graph.initializer
        return prefix + SINK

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

    def _constant(self, value: Any) -> str:
        is_tensor = isinstance(value, Tensor)
        return super()._constant(value.detach().cpu().numpy() if is_tensor else value)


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
