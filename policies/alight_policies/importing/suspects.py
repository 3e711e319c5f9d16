"""The mistakes that are often made in importing a model of any family."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from alight.core.training import Suspect
from alight.geometry import Array
from alight.tasks.task import Input
from alight_policies.importing.model import ImportedModel

LOST_NORMALISER = "the model has lost its normaliser, and is fed raw inputs"
GIVE_NORMALISER = (
    "Export the normaliser with it, or give its figures as `model: {normaliser: {mean: [...], "
    "var: [...]}}`"
)
_LEAST_SPREAD = 0.3  # Of the usual one: a robot that gets nowhere shows little of an input.
_TURNS = (("half", 0.5), ("a quarter of", 0.25), ("a quarter of", -0.25))


def common_suspects(model: ImportedModel, seen: Array) -> Iterator[Suspect]:
    """`seen` (n, inputs) is what it observed as it is."""
    settings, inputs = model.settings, model.task.inputs
    for each in (x for x in inputs if x.kind == "ring"):
        reverse = sorted({*settings.reverse} ^ {each.name})
        yield Suspect("the scan is mirrored", {"model": {"reverse": reverse}})
        for words, share in _TURNS:
            places = (settings.shift.get(each.name, 0) + round(share * each.size)) % each.size
            shift = settings.shift | {each.name: places}
            yield Suspect(f"the scan is turned by {words} a circle", {"model": {"shift": shift}})
    if settings.action == "physical":
        yield Suspect("the model's actions run from -1 to 1", {"model": {"action": "clip"}})
    elif not settings.choices:
        units = " and ".join(dict.fromkeys(each.unit for each in model.task.outputs))
        yield Suspect(f"the model's actions are in {units}", {"model": {"action": "physical"}})
    if settings.normaliser is not None:
        yield Suspect("the model normalises by itself", {"model": {"normaliser": None}})
        return
    for normaliser in _normalisers(inputs, seen):
        yield Suspect(LOST_NORMALISER, {"model": {"normaliser": normaliser}}, GIVE_NORMALISER)


def _normalisers(inputs: Sequence[Input], seen: Array) -> Iterator[dict[str, Any]]:
    """That which alight trains with, and one by running statistics, as most trainers have."""
    sizes = [each.size for each in inputs]
    offsets, scales = np.repeat([(x.offset, x.scale) for x in inputs], sizes, axis=0).T
    if offsets.any() or (scales != 1).any():
        yield {"mean": offsets.tolist(), "std": scales.tolist()}
    if len(seen):
        spreads = np.maximum(seen.std(axis=0), _LEAST_SPREAD * scales)
        yield {"mean": seen.mean(axis=0).tolist(), "std": spreads.tolist(), "clip": 5.0}
