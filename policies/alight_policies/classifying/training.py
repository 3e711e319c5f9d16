"""Fitting a small head to a frozen backbone's features, and scoring the result."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from onnx import TensorProto, helper
from torch import Tensor

from alight.core.images import THUMBNAIL_SHAPE, decode
from alight.errors import AlightError
from alight.evaluation.figures import wilson_interval
from alight.geometry import Array
from alight.util.progress import tracked
from alight_policies.classifying.backbone import ResNet, Weights
from alight_policies.classifying.examples import Example
from alight_policies.classifying.head import fit_head
from alight_policies.export import Graph
from alight_policies.runtime.classifier import (
    IMAGE,
    LOGIT,
    METADATA_KEY,
    Classifier,
    ClassifierMetadata,
    sample_image,
)
from alight_policies.runtime.sessions import open_session

_HELD_OUT_SHARE, _FEWEST_SUCCESSES = 0.25, 4
_VIEWS_A_MARK, _MOST_MARKED, _MOST_UNMARKED = 8, 3000, 1200
_SOURCE = helper.make_tensor_value_info(IMAGE, TensorProto.UINT8, ["batch", *THUMBNAIL_SHAPE])


def split(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """To train on, and to hold out. Whole episodes go to one side, since their frames are alike."""
    won = {each.episode for each in examples if each.is_success}
    if len(won) < _FEWEST_SUCCESSES:
        raise AlightError(
            f"success is marked at {len(won)} goals with the camera on, and {_FEWEST_SUCCESSES} "
            "are the fewest to learn from. Record with judge:=operator, and mark some dozens"
        )
    marked = {each.episode for each in examples if each.mark is not None}
    rng, held = np.random.default_rng(seed), set()
    for group in (won, marked - won, {each.episode for each in examples} - marked):
        ordered = sorted(group)
        chosen = rng.permutation(len(ordered))[: round(_HELD_OUT_SHARE * len(ordered))]
        held |= {ordered[index] for index in chosen}
    kept = [each for each in examples if each.episode not in held]
    if all(each.is_success for each in kept):
        raise AlightError("no frame shows failure. Drive further from the goals, or mark failure")
    return kept, [each for each in examples if each.episode in held]


def train_classifier(
    examples: Sequence[Example],
    weights: Weights,
    seed: int,
    backbone: str,
    command: str,
    mirror: bool = False,
) -> Classifier:
    """With `mirror`, it learns half of the frames with left and right swapped."""
    graph, rng = Graph(), np.random.default_rng(seed)
    cells = _add_backbone(graph, weights, backbone)
    drawn = _draw(examples, rng)
    features = _features(_file(graph, {}), drawn, rng, backbone, mirror)
    labels = torch.tensor([(each.is_success, each.mark is not None) for each in drawn])
    fit_head(features, labels[:, 0], labels[:, 1], seed).add_to(graph, cells)
    sample = _sampled(graph)
    metadata = ClassifierMetadata(backbone=backbone, command=command, sample_logit=sample.item())
    return Classifier(_file(graph, {METADATA_KEY: metadata.model_dump_json()}), "just trained")


def score(classifier: Classifier, examples: Sequence[Example]) -> dict[str, Any]:
    """Each mark is judged once, by its last frame. `false_alarms` is of the unmarked frames."""
    marked = list({each.mark: each for each in examples if each.mark is not None}.values())
    right = [classifier.sees_success(each.thumbnail) == each.is_success for each in marked]
    unmarked = [each for each in examples if each.mark is None]
    unmarked = unmarked[:: math.ceil(len(unmarked) / _MOST_UNMARKED) or 1]
    alarms = [classifier.sees_success(each.thumbnail) for each in unmarked]
    return {
        "marks": len(marked),
        "successes": sum(each.is_success for each in marked),
        "accuracy": float(np.mean(right)),
        "accuracy_interval": wilson_interval(sum(right), len(right)),
        "false_alarms": float(np.mean(alarms)) if alarms else None,
    }


def _add_backbone(graph: Graph, weights: Weights, name: str) -> str:
    with suppress(Exception):  # Of odd weights; onnxruntime's errors share no narrower base.
        # Later stages know ImageNet's things, and less of where they are.
        first, second = ResNet(graph, weights).features(IMAGE, 2)
        first = graph.apply("AveragePool", first, kernel_shape=[2, 2], strides=[2, 2])
        maps = graph.apply("Reshape", graph.apply("Concat", first, second, axis=1), [0, 0, -1])
        cells = graph.apply("Transpose", maps, perm=[0, 2, 1])
        if all(np.isfinite(each).all() for each in weights.values()) and _sampled(graph).any():
            return cells
    raise AlightError(f"backbone {name} is not a sound, plain ResNet. Give another")


def _sampled(graph: Graph) -> Array:
    return np.ravel(open_session(_file(graph, {}), "").run(None, {IMAGE: sample_image()})[0])


def _file(graph: Graph, metadata: dict[str, str]) -> bytes:
    sink = helper.make_tensor_value_info(LOGIT, TensorProto.FLOAT, None)
    return graph.serialised([_SOURCE], [sink], metadata)


def _draw(examples: Sequence[Example], rng: Generator) -> list[Example]:
    """Every mark weighs the same, however many frames it has."""
    by_mark: dict[int | None, list[Example]] = {}
    for each in examples:
        by_mark.setdefault(each.mark, []).append(each)
    unmarked = by_mark.pop(None, [])
    views = min(_VIEWS_A_MARK, math.ceil(_MOST_MARKED / len(by_mark)))
    drawn = [frames[i] for frames in by_mark.values() for i in rng.choice(len(frames), views)]
    return drawn + [unmarked[i] for i in rng.permutation(len(unmarked))[:_MOST_UNMARKED]]


def _features(
    extractor: bytes, examples: Sequence[Example], rng: Generator, name: str, mirror: bool
) -> Tensor:
    session, rows = open_session(extractor, f"backbone {name}"), []
    for index, each in enumerate(tracked("looking", examples)):
        pixels = decode(each.thumbnail)
        assert pixels is not None
        pixels = _disturbed(cv2.flip(pixels, 1) if mirror and index % 2 else pixels, rng)
        rows.append(session.run(None, {IMAGE: pixels[None]})[0].astype(np.float16))
    return torch.from_numpy(np.vstack(rows))


def _disturbed(pixels: Array, rng: Generator) -> Array:
    """In other light, by a noisy camera that has shifted a little."""
    shift = np.column_stack([np.eye(2), rng.uniform(-1.5, 1.5, 2)])
    moved = cv2.warpAffine(pixels, shift, pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    light = rng.uniform(0.6, 1.3) * rng.uniform(0.9, 1.1, 3)
    noise = rng.normal(0, rng.uniform(0, 4), pixels.shape)
    return np.asarray(np.clip(moved * light + noise, 0, 255), np.uint8)
