"""A pretrained ResNet as an ONNX graph.

Its weights are read from a safetensors file with timm's or torchvision's names. Neither library is
needed, since it is only ever run forwards, and by onnxruntime.
"""

import re
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnx import TensorProto
from safetensors.numpy import load_file

from alight.errors import AlightError
from alight.geometry import Array
from alight.util.paths import user_path
from alight_policies.export import Graph

_FILE = "model.safetensors"
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # ImageNet's.
_EPSILON = 1e-5
_NEEDED = ("conv1.weight", "bn1.running_var", "layer3.0.downsample.0.weight")
_KNOWN = re.compile(r"layer\d\.\d+\.(conv\d|bn\d|downsample\.[01])\.")
Weights = dict[str, Array]


def load_weights(name: str) -> Weights:
    """`name` is a safetensors file, a folder that holds one, or a model on Hugging Face."""
    path = user_path(name)
    if path.is_dir():
        path /= _FILE
    elif not path.exists() and path.suffix != ".safetensors":
        path = _download(name)
    try:
        weights = load_file(path)
    except Exception as error:  # safetensors' errors share no narrower base.
        raise AlightError(f"cannot read backbone {path}: {error}. Give a {_FILE}") from error
    if not all(key in weights for key in _NEEDED):
        raise AlightError(f"backbone {name} is not a plain ResNet in timm's layout. Give one")
    return weights


def _download(name: str) -> Path:
    with suppress(Exception):
        return Path(hf_hub_download(name, _FILE, local_files_only=True))
    try:
        return Path(hf_hub_download(name, _FILE))
    except Exception as error:
        raise AlightError(
            f"cannot download backbone {name} ({type(error).__name__}). Check its name and the "
            f"network, or give a folder that holds its {_FILE}"
        ) from error


class ResNet:
    def __init__(self, graph: Graph, weights: Weights) -> None:
        self._graph, self._weights = graph, weights

    def features(self, images: str, stages: int) -> list[str]:
        """From uint8 RGB (n, height, width, 3) to each stage's maps (n, channels, rows, columns).
        The first has a cell for every 4 pixels, and each further one half as many."""
        if unknown := [x for x in self._weights if x.startswith("layer") and not _KNOWN.match(x)]:
            raise ValueError(unknown[0])
        apply = self._graph.apply
        value = apply("Transpose", apply("Cast", images, to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
        value = apply("Sub", value, 255 * _MEAN[:, None, None])
        value = apply("Div", value, 255 * _DEVIATION[:, None, None])
        value = apply("Relu", self._convolved(value, "conv1", "bn1", 2))
        value = apply("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        maps = []
        for stage in range(1, stages + 1):
            names = (f"layer{stage}.{index}" for index in count())
            blocks = takewhile(lambda name: f"{name}.conv1.weight" in self._weights, names)
            for index, block in enumerate(blocks):
                value = self._block(value, block, 2 if stage > 1 and index == 0 else 1)
            maps.append(value)
        return maps

    def _block(self, given: str, block: str, stride: int) -> str:
        depth = 3 if f"{block}.conv3.weight" in self._weights else 2
        value = given
        for layer in range(1, depth + 1):
            names = f"{block}.conv{layer}", f"{block}.bn{layer}"
            value = self._convolved(value, *names, stride if layer == depth - 1 else 1)
            if layer < depth:
                value = self._graph.apply("Relu", value)
        if f"{block}.downsample.0.weight" in self._weights:
            given = self._convolved(given, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        return self._graph.apply("Relu", self._graph.apply("Add", value, given))

    def _convolved(self, value: str, convolution: str, norm: str, stride: int) -> str:
        """With the batch normalisation folded in."""
        kernels = self._weights[f"{convolution}.weight"]
        scale, shift, mean, variance = (
            self._weights[f"{norm}.{part}"].astype(np.float32)
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        gain = scale / np.sqrt(variance + _EPSILON)
        folded = kernels * gain[:, None, None, None], shift - mean * gain
        pads = [kernels.shape[-1] // 2] * 4
        return self._graph.apply("Conv", value, *folded, strides=[stride] * 2, pads=pads)
