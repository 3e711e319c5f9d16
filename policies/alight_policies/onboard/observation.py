"""A task's observation as C. Its terms are run once on symbols, which write down their arithmetic,
so the firmware has no definitions of its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alight.quadrotor.rotations import heading_of
from alight.quadrotor.scalars import clamp
from alight.quadrotor.vectors import subtract
from alight.tasks.swarm.features import goal_features
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.swarm.terms import Drone
from alight.tasks.terms import Term, TermSettings
from alight_policies.onboard.network import c_floats
from alight_policies.runtime.policy import Policy

_FORMULAS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    **dict.fromkeys(("divide", "true_divide"), "{} / {}"),
    "negative": "-{}",
    "minimum": "least({}, {})",
    "maximum": "most({}, {})",
    "absolute": "fabsf({})",
    "power": "powf({}, {})",
    "arctan2": "atan2f({}, {})",
    **{name: f"{name}f({{}}, {{}})" for name in ("copysign", "hypot")},
    **{name: f"{name}f({{}})" for name in ("sqrt", "sin", "cos", "tanh", "exp", "log")},
    **{f"arc{name}": f"a{name}f({{}})" for name in ("sin", "cos", "tan")},
}


class _Symbol(NDArrayOperatorsMixin):
    """A float of C. All that is no formula, such as a comparison, raises TypeError."""

    def __init__(self, code: str, statements: list[str]) -> None:
        self.code, self._statements = code, statements

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        # `x += y` names x as `out`, and a number does not change in place.
        is_plain = method == "__call__" and options.keys() <= {"out"}
        if not is_plain or ufunc.__name__ not in _FORMULAS:
            raise TypeError(f"it uses {ufunc.__name__}")
        name, formula = f"v{len(self._statements)}", _FORMULAS[ufunc.__name__]
        self._statements.append(f"const float {name} = {formula.format(*map(_code, operands))};")
        return _Symbol(name, self._statements)

    def __bool__(self) -> bool:
        raise TypeError("it branches")


def observation_in_c(policy: Policy, task: SwarmTask) -> str:
    """The body of `observe` in alight_policy.c."""
    for method in ("observe", "remember", "commands_of"):
        if getattr(type(task), method) is not getattr(SwarmTask, method):
            raise policy.refusal(
                f"is for task {task.name}, whose own `{method}` the firmware would not run. "
                "Describe it by terms in a settings file, and train again"
            )
    statements: list[str] = []
    drone, frame = _drone(task, statements), list[str]()
    for term, (entry, *_) in zip(task.terms, task.columns, strict=True):
        try:
            frame += _values(term, entry, drone)
        except Exception as error:  # It may be anybody's code.
            raise policy.refusal(
                f"observes term {entry.term}, which cannot be written as C ({error!s:.100}). Keep "
                "that term to arithmetic and NumPy's functions of numbers, with no `if` or `math`"
            ) from error
    return "\n".join(f"  {each}" for each in (*statements, *_advance(task, frame)))


def _code(value: Any) -> str:
    if isinstance(value, _Symbol):
        return value.code
    if np.ndim(value) or not np.isfinite(value):
        raise TypeError("it takes other things than finite numbers")
    return f"({c_floats([value], '').removesuffix(',')})"


def _values(term: Term, entry: TermSettings, drone: Drone) -> Iterator[str]:
    calls: list[tuple[Any, ...]] = [(drone, k) for k in range(term.members)] or [(drone,)]
    values = np.hstack([np.array(term.function(*each), object).ravel() for each in calls])
    scales, offsets = (np.broadcast_to(each, term.size) for each in (entry.scale, entry.offset))
    for value, scale, offset in zip(values, scales, offsets, strict=True):
        value = clamp(value, *entry.clip) if entry.clip else value
        yield _code(value if (scale, offset) == (1, 0) else value * scale + offset)


def _advance(task: SwarmTask, frame: list[str]) -> Iterator[str]:
    """Run on indices, the layout tells where each value comes from. An old one always moves
    towards the front, so that nothing is overwritten too soon."""
    layout = task.layout
    origins = np.arange(layout.size)[None]
    layout.advance(origins, np.full((1, len(frame)), -1), np.zeros(1, bool))
    for at, (origin, source) in enumerate(zip(origins[0], layout.sources, strict=True)):
        value = frame[source] if origin < 0 else f"isFirst ? {frame[source]} : out[{origin}]"
        yield f"out[{at}] = {value};"


def _drone(task: SwarmTask, statements: list[str]) -> Drone:
    """Of the arguments of `observe`."""

    def fields(name: str, parts: str = "xyz") -> Any:
        return tuple(_Symbol(f"{name}.{part}", statements) for part in parts)

    def array(name: str, *shape: int) -> Any:
        codes = (name + "".join(f"[{i}]" for i in index) for index in np.ndindex(shape))
        return np.array([_Symbol(each, statements) for each in codes], object).reshape(shape)

    orientation: Any = (*fields("state->axis"), _Symbol("state->w", statements))
    position, goal, heading = (
        fields("state->position"),
        fields("goal->position"),
        heading_of(orientation),
    )
    return Drone(
        position,
        orientation,
        fields("state->velocity"),
        fields("state->rates"),
        heading,
        goal,
        fields("goal->velocity"),
        goal_features(heading, subtract(goal, position)),
        _Symbol("near->below", statements),
        _Symbol("near->above", statements),
        _Symbol("alightSpeedLimit", statements),
        array("memory->action", len(task.outputs)),
        array("memory->efforts", len(task.effort_blends)),
        array("near->neighbours", task.settings.neighbours, 6),
        array("near->obstacles", task.settings.obstacles, 3),
    )
