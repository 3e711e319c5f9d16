"""An evaluation as it is kept in a folder. Metres and seconds, in the world's frame."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, model_validator

from alight.errors import AlightError
from alight.util.files import MEBIBYTE, check_format, read_text
from alight.util.outputs import check_outputs, write_outputs
from alight.util.settings import Settings, validate

FORMAT = 1
EVALUATION_FILE = "evaluation.json"

Outcome = Literal["success", "collision", "timeout"]
Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=3)]
"""x and y; for a robot that leaves the floor also z."""
Segment = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
Figures = dict[str, int | float | tuple[float, float] | None]


class Scene(Settings):
    """What stands still in a world or a room, seen from above."""

    name: str
    bounds: Segment
    """x min, y min, x max, y max."""
    circles: list[tuple[Coordinate, Coordinate, Coordinate]]
    """x, y and radius."""
    polygons: list[Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3)]]
    walls: list[Segment]
    """x0, y0, x1, y1: the edges of a map's free space, or of a room."""


class Trace(Settings):
    """One robot's true way through an episode."""

    trail: list[Point] = Field(min_length=1)
    goal: Point
    """Where it lay at the end."""
    collision: Point | None = None
    """Where the robot was when it first touched anything."""


class Episode(Settings):
    outcomes: list[Outcome] = Field(min_length=1)
    """One a robot."""
    seconds: NonNegativeFloat
    scene: str | None = None
    """A key of `scenes`. Only the first episodes have it, and `traces`."""
    traces: list[Trace] = Field(default_factory=list)


class PlantScores(Settings):
    figures: Figures
    """As `alight eval --json` prints them."""
    episodes: list[Episode] = Field(min_length=1)


class ScoredPolicy(Settings):
    name: str
    digest: str = ""
    """Empty for the classical baseline."""
    version: int = 0
    methods: list[str] = Field(default_factory=list)
    """Those of its lineage, each once."""
    command: str = ""
    """That of its first stage."""


class KeptEvaluation(Settings):
    format: Literal[1] = 1
    task: str
    policy: ScoredPolicy
    robot: str
    """The simulated one."""
    courses: str
    """In words: the world, and what else sets the episodes."""
    seed: int
    plants: dict[str, PlantScores] = Field(min_length=1)
    scenes: dict[str, Scene]

    @model_validator(mode="after")
    def _is_consistent(self) -> "KeptEvaluation":
        sizes = set[int]()
        for scores in self.plants.values():
            robots = len(scores.episodes[0].outcomes)
            for each in scores.episodes:
                if each.scene is not None and each.scene not in self.scenes:
                    raise ValueError("an episode's scene is missing")
                if (len(each.outcomes), len(each.traces)) != (robots, robots * bool(each.scene)):
                    raise ValueError("an episode lacks a robot's outcome or trace")
                points = (p for t in each.traces for p in (*t.trail, t.goal, t.collision or t.goal))
                sizes.update(map(len, points))
        if len(sizes) > 1:
            raise ValueError("its points do not all have the same number of coordinates")
        return self


def without_seed(command: str) -> str:
    """What the runs of one experiment have in common."""
    return re.sub(r" --seed \d+", "", command)


def prepare_folder(folder: Path, force: bool = False) -> None:
    """Call it first: a folder must not be refused after minutes of work."""
    if (folder / EVALUATION_FILE).exists() and not force:
        raise AlightError(
            f"{folder} already holds an evaluation. Give another --out, or add --force"
        )
    check_outputs([folder / EVALUATION_FILE], force)


def write_evaluation(folder: Path, evaluation: KeptEvaluation) -> None:
    # Unlike pydantic, json takes the lone surrogates of a file name that is not UTF-8.
    text = json.dumps(evaluation.model_dump(exclude_none=True), separators=(",", ":"))
    write_outputs({folder / EVALUATION_FILE: text.encode()})


def read_evaluation(folder: Path) -> KeptEvaluation:
    path, way_out = folder / EVALUATION_FILE, "Make it anew with `alight eval --out DIR`"
    try:
        values = dict(json.loads(read_text(path, "evaluation", 512 * MEBIBYTE)))
    except (ValueError, TypeError, RecursionError) as error:
        raise AlightError(f"evaluation {path} is not a JSON object. {way_out}") from error
    if "format" not in values:
        raise AlightError(f"{path} was not written by alight. {way_out}")
    values = check_format(values, FORMAT, f"evaluation {path}")
    try:
        return validate(KeptEvaluation, values, f"evaluation {path}")
    except AlightError as error:
        raise AlightError(f"{error}. {way_out}") from error
