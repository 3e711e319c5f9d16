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
from torch import Tensor, nn

from alight.errors import AlightError
from alight.evaluation.figures import wilson_interval
from alight.geometry import Array
from alight.images import THUMBNAIL_SHAPE, decode
from alight.progress import progress_bar
from alight_policies.classifying.backbone import ResNet, Weights
from alight_policies.classifying.examples import Example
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

_STAGES = 3  # The fourth knows ImageNet's things, and less of where they are; it is also large.
_HELD_OUT_SHARE, _FEWEST_SUCCESSES = 0.25, 4
_VIEWS_A_MARK, _MOST_MARKED, _MOST_UNMARKED = 12, 4000, 2000
_HIDDEN, _UPDATES, _BATCH = 64, 1000, 128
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
    examples: Sequence[Example], weights: Weights, seed: int, backbone: str, command: str
) -> Classifier:
    graph, rng = Graph(), np.random.default_rng(seed)
    flat = _add_backbone(graph, weights, backbone)
    drawn = _draw(examples, rng)
    features = _features(_file(graph, {}), drawn, rng, backbone)
    mean, gain = features.mean(0), 1 / features.std()
    labels = torch.tensor([each.is_success for each in drawn])
    head = _fit((features - mean) * gain, labels, seed)
    graph.through(head, graph.apply("Mul", graph.apply("Sub", flat, mean), gain))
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
        maps = ResNet(graph, weights).features(IMAGE, _STAGES)
        # A coarse grid of cells keeps where in the frame a thing is.
        cells = graph.apply("AveragePool", maps, kernel_shape=[2, 2], strides=[2, 2])
        flat = graph.apply("Flatten", cells)
        if all(np.isfinite(each).all() for each in weights.values()) and _sampled(graph).any():
            return flat
    raise AlightError(f"backbone {name} is not a sound, plain ResNet. Give another")


def _sampled(graph: Graph) -> Array:
    return np.ravel(open_session(_file(graph, {}), "").run(None, {IMAGE: sample_image()})[0])


def _file(graph: Graph, metadata: dict[str, str]) -> bytes:
    sink = helper.make_tensor_value_info(LOGIT, TensorProto.FLOAT, ["batch", None])
    return graph.serialised(_SOURCE, sink, metadata)


def _draw(examples: Sequence[Example], rng: Generator) -> list[Example]:
    """Every mark weighs the same, however many frames it has."""
    by_mark: dict[int | None, list[Example]] = {}
    for each in examples:
        by_mark.setdefault(each.mark, []).append(each)
    unmarked = by_mark.pop(None, [])
    views = min(_VIEWS_A_MARK, math.ceil(_MOST_MARKED / len(by_mark)))
    drawn = [frames[i] for frames in by_mark.values() for i in rng.choice(len(frames), views)]
    return drawn + [unmarked[i] for i in rng.permutation(len(unmarked))[:_MOST_UNMARKED]]


def _features(extractor: bytes, examples: Sequence[Example], rng: Generator, name: str) -> Tensor:
    session, rows = open_session(extractor, f"backbone {name}"), []
    with progress_bar("looking", len(examples)) as bar:
        for each in examples:
            pixels = decode(each.thumbnail)
            assert pixels is not None
            rows.append(session.run(None, {IMAGE: _disturbed(pixels, rng)[None]})[0])
            bar.update()
    return torch.from_numpy(np.vstack(rows))


def _disturbed(pixels: Array, rng: Generator) -> Array:
    """In other light, by a noisy camera that has shifted a little."""
    shift = np.column_stack([np.eye(2), rng.uniform(-1.5, 1.5, 2)])
    moved = cv2.warpAffine(pixels, shift, pixels.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    light = rng.uniform(0.6, 1.3) * rng.uniform(0.9, 1.1, 3)
    noise = rng.normal(0, rng.uniform(0, 4), pixels.shape)
    return np.asarray(np.clip(moved * light + noise, 0, 255), np.uint8)


def _fit(features: Tensor, labels: Tensor, seed: int) -> nn.Sequential:
    """Half of each batch shows success, so that log odds of zero are the threshold."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        head = nn.Sequential(
            nn.Linear(features.shape[1], _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        )
        optimiser = torch.optim.AdamW(head.parameters(), 1e-3, weight_decay=0.1)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _UPDATES)
        chances = 1 / torch.bincount(labels.long())[labels.long()]
        for _ in range(_UPDATES):
            batch = torch.multinomial(chances, _BATCH, replacement=True)
            logits = head(nn.functional.dropout(features[batch], 0.2))[:, 0]
            loss = nn.functional.binary_cross_entropy_with_logits(logits, labels[batch].float())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return head
