"""Scoring on robots that differ from one in a single respect, by more and more."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from alight.errors import AlightError, suggest
from alight.evaluation.episodes import Episodes, Factor
from alight.evaluation.running import evaluate
from alight.robots.loading import AnyRobot, robot_from
from alight.util.progress import tracked

_TOLERATED_LOSS, _LEAST_SUCCESS = 0.1, 0.5


def variants_of(robot: AnyRobot, factor: Factor) -> Iterator[tuple[float, AnyRobot]]:
    """Each level, as far as a robot file can describe it."""
    for level in factor.levels:
        values = robot.model_dump()
        for key, value in factor.changes(robot, level).items():
            section, _, name = key.rpartition(".")
            (values[section] if section else values)[name] = value
        try:
            yield level, robot_from(values, robot.name)
        except AlightError:
            return


def sweep(episodes: Episodes, names: Sequence[str]) -> dict[str, Any]:
    """Success at each level of each factor; without `names`, of all."""
    factors = episodes.factors()
    if unknown := [name for name in names if name not in factors]:
        raise AlightError(f"cannot vary '{unknown[0]}': {suggest(unknown[0], factors)}")
    nominal, swept = evaluate(episodes).figures, {}
    least = max(nominal["success"] - _TOLERATED_LOSS, _LEAST_SUCCESS) - 1e-9
    for name in tracked("sweeping", names or factors):
        rows = [
            {"level": level, **evaluate(episodes.varied(simulated=variant)).figures}
            for level, variant in variants_of(episodes.simulated, factors[name])
        ]
        borne = [row["level"] for row in takewhile(lambda x: x["success"] >= least, rows)]
        most = max(borne, default=None)
        swept[name] = {"unit": factors[name].unit, "tolerates": most, "levels": rows}
    return nominal | {"sweep": swept}
