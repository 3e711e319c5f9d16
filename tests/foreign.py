"""Small ONNX models, shaped like those of other trainers."""

import numpy as np
import onnx
from onnx import numpy_helper

W = np.random.default_rng(0).normal(0, 0.2, (24, 2))
RANGES = {"term": "ranges", "sectors": 20, "from": -1.571, "to": 1.571}
TERMS = [RANGES, "goal_distance", "goal_bearing", "last_command"]
ACTIONS = [{"term": "forward", "low": 0, "high": 0.2}, {"term": "turn", "low": -1, "high": 1}]


def parsed(graph, opset=17, kind=np.float32, **weights):
    """From ONNX's text format. A list among the `weights` holds integers."""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]> g {graph}')
    for name, value in ({"w": W} | weights).items():
        value = np.array(value, np.int64 if isinstance(value, list) else kind)
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def write_seeker(path):
    """It turns to its goal and drives, counts its steps in a state, and has a baked batch."""
    weights = np.zeros((24, 2))
    weights[21, 1] = 2.0
    graph = """(float[1, 24] obs, float[1, 1, 1] h_in) => (float[1, 2] a, float[1, 1, 1] h_out) {
        x = Reshape(obs, one) y = Gemm(x, w, ahead) a = Tanh(y) h_out = Add(h_in, step)}"""
    constants = {"one": [1, 24], "ahead": np.array([2.0, 0.0]), "step": 1.0}
    onnx.save(parsed(graph, w=weights, **constants), path)
    return path
