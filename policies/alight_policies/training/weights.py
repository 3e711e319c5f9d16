"""The actor's weights inside a policy file that alight has trained. This needs no torch."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from alight.geometry import Array
from alight_policies.runtime.metadata import METADATA_KEY, Metadata
from alight_policies.runtime.policy import Policy


def read_weights(policy: Policy) -> Array:
    """Those of its linear layers, as one vector. For an actor that has a Plan, they are in the
    order of Networks.weights. Only running them can tell whether it has one."""
    layers = _layers(onnx.load_from_string(policy.content).graph)
    parts = [numpy_helper.to_array(each).ravel(order) for each, order in layers]
    return np.concatenate([np.zeros(0), *parts]).astype(np.float32)


def with_weights(policy: Policy, weights: Array, metadata: Metadata) -> Policy:
    """The same graph, with other weights in the order of `read_weights`."""
    model, first = onnx.load_from_string(policy.content), 0
    for each, order in _layers(model.graph):
        last = first + int(np.prod(each.dims))
        values = weights[first:last].reshape(tuple(each.dims), order=order)
        each.CopyFrom(numpy_helper.from_array(np.ascontiguousarray(values), each.name))
        first = last
    helper.set_model_props(model, {METADATA_KEY: metadata.model_dump_json()})
    return Policy(bytes(model.SerializeToString()), "just exported")


def _layers(graph: onnx.GraphProto) -> Iterator[tuple[TensorProto, Literal["C", "F"]]]:
    """Matrices and biases, each with the order that lists it by outputs."""
    constants, product = {each.name: each for each in graph.initializer}, ""
    for node in graph.node:
        is_bias = node.op_type == "Add" and node.input[0] == product
        if node.op_type in ("Gemm", "MatMul") or is_bias:
            for name in filter(constants.__contains__, node.input[1:]):
                yield constants[name], "F" if node.op_type == "MatMul" else "C"
        product = node.output[0] if node.op_type == "MatMul" else ""
