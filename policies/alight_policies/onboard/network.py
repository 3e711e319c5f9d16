"""A policy's graph as one C function, with constant weights and no heap."""

import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

from alight.errors import AlightError
from alight.geometry import Array
from alight_policies.runtime.policy import ACTION, OBSERVATION, Policy

_FORMULAS = {
    "Add": "{0} + {1}",
    "Sub": "{0} - {1}",
    "Mul": "{0} * {1}",
    "Tanh": "tanhf({0})",
    # Written so that a NaN comes through, and is noticed.
    "Relu": "{0} < 0.0f ? 0.0f : {0}",
    "Max": "{0} < {1} ? {1} : {0}",
    "Min": "{0} > {1} ? {1} : {0}",
    "Elu": "{0} < 0.0f ? expm1f({0}) : {0}",
    "Selu": "1.050701f * ({0} < 0.0f ? 1.6732632f * expm1f({0}) : {0})",
    "LeakyRelu": "{0} < 0.0f ? 0.01f * {0} : {0}",
    "Clip": "{0} < {1} ? {1} : {0} > {2} ? {2} : {0}",
}


class _Value(NamedTuple):
    """A matrix for one observation, row by row. A vector has one row."""

    pointer: str
    rows: int
    columns: int

    @property
    def element(self) -> str:
        """At row i and column j, broadcast."""
        row, column = f"i * {self.columns}" * (self.rows > 1), "j" * (self.columns > 1)
        return f"({self.pointer})[{' + '.join(filter(None, (row, column))) or 0}]"


def c_floats(values: Iterable[float], indent: str = "  ") -> str:
    """Each exactly as float32 has it."""
    words = [f"{np.format_float_scientific(each, trim='0')}f," for each in map(np.float32, values)]
    return "\n".join(indent + " ".join(words[at : at + 6]) for at in range(0, len(words), 6))


def _operands_of(operator: str) -> int:
    return len(set(re.findall(r"{\d}", _FORMULAS.get(operator, ""))))


class Network:
    """Knows the operators that training writes."""

    def __init__(self, policy: Policy) -> None:
        graph, self._refusal = onnx.load_from_string(policy.content).graph, policy.refusal
        if policy.metadata.state:
            raise self._refusal(
                "has a state, which the firmware does not keep. Export one that was trained "
                "without --adaptive"
            )
        self.weights = self.multiplications = self.scratch_bytes = 0
        self._constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        inputs = sum(each.size for each in policy.metadata.inputs)
        self._values = {OBSERVATION: _Value("observation", 1, inputs)}
        self.declarations: list[str] = []
        self.statements: list[str] = []
        for node in graph.node:
            self._values[node.output[0]] = self._translate(node)
        self._copy("action", self._values[ACTION])

    def _translate(self, node: onnx.NodeProto) -> _Value:
        operator, names = node.op_type, list(node.input)
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        if not names or not all(names):
            raise self._unknown(operator)
        first, constants = self._value(names[0]), [self._constants.get(x) for x in names[1:]]
        numbers = [x.tolist() for x in constants if x is not None and x.dtype.kind == "i"]
        is_dense = attributes == {"transB": 1}
        match operator, constants, numbers:
            case _ if _operands_of(operator) == len(names) and not attributes:
                return self._elementwise(_FORMULAS[operator], [self._value(x) for x in names])
            case "Gemm", [np.ndarray() as weights, np.ndarray() as bias], _ if is_dense:
                return self._dense(first, weights, bias)
            case "MatMul", [np.ndarray() as weights], _:
                return self._dense(first, weights.T, np.zeros(weights.shape[1]))
            case "Slice", _, [[start], [end], [1]] if (
                first.rows == 1 and 0 <= start < end <= first.columns
            ):
                return _Value(f"{first.pointer} + {start}", 1, end - start)
            case "Reshape", _, [[0, rows, -1]]:
                return _Value(first.pointer, rows, first.rows * first.columns // rows)
            case "Unsqueeze", _, [[1]]:
                return first
            case "ReduceSum", _, [[axis]] if axis in (1, 2):
                return self._reduced(first, over_rows=axis == 1, gain=1.0)
            case "ReduceMean", _, _ if attributes.get("axes") == [1]:
                return self._reduced(first, over_rows=True, gain=1 / first.rows)
            case "Softmax", _, _ if first.columns == 1:
                result = self._scratch(first.rows, 1)
                self._call("softmax", result.pointer, first.pointer, first.rows)
                return result
            case "Concat", _, _:
                return self._joined([self._value(name) for name in names])
        raise self._unknown(operator)

    def _unknown(self, operator: str) -> AlightError:
        return self._refusal(
            f"uses {operator} in a way that cannot be exported. Give one that `alight train` made "
            "without a `module`"
        )

    def _value(self, name: str) -> _Value:
        if name not in self._values:
            self._values[name] = self._constant(self._constants[name])
        return self._values[name]

    def _constant(self, array: Array) -> _Value:
        if not np.isfinite(array).all():
            raise self._refusal("has weights that are not finite. Train it again")
        name, self.weights = f"weights{len(self.declarations)}", self.weights + array.size
        self.declarations.append(f"static const float {name}[] = {{\n{c_floats(array.flat)}\n}};")
        return _Value(name, math.prod(array.shape[:-1]), array.shape[-1] if array.ndim else 1)

    def _scratch(self, rows: int, columns: int) -> _Value:
        name = f"values{len(self.declarations)}"
        self.declarations.append(f"static float {name}[{rows * columns}];")
        self.scratch_bytes += 4 * rows * columns
        return _Value(name, rows, columns)

    def _for_each(self, shape: _Value, statement: str) -> None:
        loops = f"for (int i = 0; i < {shape.rows}; i++) for (int j = 0; j < {shape.columns}; j++)"
        self.statements.append(f"  {loops}\n    {statement};")

    def _elementwise(self, formula: str, operands: list[_Value]) -> _Value:
        result = self._scratch(max(x.rows for x in operands), max(x.columns for x in operands))
        expression = formula.format(*(each.element for each in operands))
        self._for_each(result, f"{result.element} = {expression}")
        return result

    def _dense(self, value: _Value, weights: Array, bias: Array) -> _Value:
        result = self._scratch(value.rows, len(weights))
        operands = result, value, self._constant(weights), self._constant(bias)
        sizes = value.rows, value.columns, result.columns
        self._call("dense", *(each.pointer for each in operands), *sizes)
        self.multiplications += math.prod(sizes)
        return result

    def _reduced(self, value: _Value, over_rows: bool, gain: float) -> _Value:
        result = self._scratch(*((1, value.columns) if over_rows else (value.rows, 1)))
        self._for_each(result, f"{result.element} = 0.0f")
        self._for_each(value, f"{result.element} += {gain!r}f * {value.element}")
        return result

    def _joined(self, parts: list[_Value]) -> _Value:
        result, at = self._scratch(1, sum(each.columns for each in parts)), 0
        for part in parts:
            self._copy(f"{result.pointer} + {at}", part)
            at += part.columns
        return result

    def _copy(self, target: str, value: _Value) -> None:
        self._call("memcpy", target, value.pointer, f"{value.columns} * sizeof(float)")

    def _call(self, function: str, *arguments: object) -> None:
        self.statements.append(f"  {function}({', '.join(map(str, arguments))});")
