"""The mistakes that are often made in importing a model of any family."""

from collections.abc import Iterator

import numpy as np

from alight.core.training import TURNED_SCANS, Suspect
from alight.geometry import Array
from alight_policies.importing.model import ImportedModel
from alight_policies.importing.settings import Normaliser
from alight_policies.importing.trials import Scorer

_LOST_NORMALISER = "the model has lost its normaliser, and is fed raw inputs"
GIVE_NORMALISER = (
    "Export the normaliser with it, or give its figures as `model: {normaliser: {mean: [...], "
    "var: [...]}}`"
)
_LEAST_SPREAD = 0.3  # Of the usual one: a robot that gets nowhere shows little of an input.
_FITS, _CLIP = 4, 5.0


def common_suspects(model: ImportedModel, score: Scorer, seen: Array) -> Iterator[Suspect]:
    """`seen` is that of its own Score."""
    settings, inputs = model.settings, model.task.inputs
    for each in (x for x in inputs if x.kind == "ring"):
        reverse = sorted({*settings.reverse} ^ {each.name})
        yield Suspect("the scan is mirrored", {"model": {"reverse": reverse}})
        for cause, share in TURNED_SCANS:
            places = (settings.shift.get(each.name, 0) + round(share * each.size)) % each.size
            shift = settings.shift | {each.name: places}
            yield Suspect(cause, {"model": {"shift": shift}})
    if settings.action == "physical":
        yield Suspect("the model's actions run from -1 to 1", {"model": {"action": "clip"}})
    elif not settings.choices:
        units = " and ".join(dict.fromkeys(each.unit for each in model.task.outputs))
        yield Suspect(f"the model's actions are in {units}", {"model": {"action": "physical"}})
    if settings.normaliser is not None:
        yield Suspect("the model normalises by itself", {"model": {"normaliser": None}})
        return
    sizes = [each.size for each in inputs]
    offsets, scales = np.repeat([(x.offset, x.scale) for x in inputs], sizes, axis=0).T
    usual = Normaliser(mean=offsets.tolist(), std=scales.tolist())  # As alight's own networks have.
    for given in filter(None, (usual, _fitted(model, score, seen, _LEAST_SPREAD * scales))):
        yield Suspect(_LOST_NORMALISER, {"model": {"normaliser": given}}, GIVE_NORMALISER)


def _fitted(model: ImportedModel, score: Scorer, seen: Array, least: Array) -> Normaliser | None:
    """Most trainers normalise by the statistics of a policy that does well. Those of the best steps
    so far come nearer to them with each try. `least` (inputs,) bounds the spreads."""
    tried: list[tuple[float, Normaliser]] = []
    while len(tried) < _FITS and len(seen) and np.isfinite(seen).all():
        spreads = np.maximum(seen.std(axis=0), least)
        fit = Normaliser(mean=seen.mean(axis=0).tolist(), std=spreads.tolist(), clip=_CLIP)
        settings = model.settings.model_copy(update={"normaliser": fit})
        success, _, seen = score(ImportedModel(model.network, model.task, settings), 0)
        tried.append((success, fit))
    return max(tried, key=lambda each: each[0])[1] if tried else None
