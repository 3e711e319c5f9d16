"""Evaluating as usual, while noting where the robots went and what stood around them."""

import hashlib
from contextlib import closing
from typing import Generic, TypeVar

import numpy as np

from alight.evaluation.episodes import Evaluation, Judge, Result, on_each_course
from alight.evaluation.flights import FlightResult, SwarmEvaluation, on_each_flight
from alight.evaluation.results import Episode, Scene, Trace
from alight.geometry import Array
from alight.ground.courses import Course
from alight.loop import Moment
from alight.tasks.nav.outcome import Outcome
from alight.tasks.swarm.outcome import Scorer
from alight.tasks.swarm.scenarios import FLIGHT_SECONDS
from alight.worlds import Cylinder, World
from alight.worlds.room import Room

MOST_TRACES = 2000
"""Of robots in an evaluation. Later episodes keep only their outcomes."""
_SPACING, _MOST_POINTS = 0.1, 200
_DECIMALS = 3

AnyResult = TypeVar("AnyResult", Result, FlightResult)
Scenes = dict[str, Scene]


def thinned(points: Array) -> Array:
    """Of a trail (n, 2 or 3): its ends, and a point every 0.1 m, or 200 if it is longer."""
    along = np.cumsum([0.0, *np.linalg.norm(np.diff(points, axis=0), axis=1)])
    _, first = np.unique(along // max(_SPACING, along[-1] / _MOST_POINTS), return_index=True)
    return points[np.union1d(first, [len(points) - 1])]


def scene_of(place: World | Room) -> Scene:
    if isinstance(place, Room):
        corners = np.array(place.bounds)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
        walls = np.hstack([corners, np.roll(corners, -1, axis=0)])
    else:
        walls = np.empty((0, 4)) if place.map is None else place.map.boundary()
    circles = [each[:3] for each in place.obstacles if isinstance(each, Cylinder)]
    polygons = [each.outline() for each in place.obstacles if not isinstance(each, Cylinder)]
    return Scene(
        name=place.name,
        bounds=np.round(place.bounds, _DECIMALS).tolist(),
        circles=np.round(circles, _DECIMALS).tolist(),
        polygons=[each.round(_DECIMALS).tolist() for each in polygons],
        walls=walls.round(_DECIMALS).tolist(),
    )


def _trace(trail: Array, goal: Array, collision: Array | None) -> Trace:
    return Trace(
        trail=thinned(trail).round(_DECIMALS).tolist(),
        goal=goal.round(_DECIMALS).tolist(),
        collision=None if collision is None else collision.round(_DECIMALS).tolist(),
    )


class _Scenery:
    """A large map is drawn up, and leaves a worker, only once."""

    def __init__(self, height: float = np.inf) -> None:
        self._height = height
        self._place: World | Room | None = None
        self._key = ""

    def meet(self, place: World | Room) -> tuple[str, Scenes]:
        """Its key, and its scene unless that is the last one again."""
        if place is self._place:
            return self._key, {}
        scene = scene_of(place.up_to(self._height) if isinstance(place, World) else place)
        shapes = scene.model_dump_json(exclude={"name"})
        self._place, self._key = place, hashlib.sha256(shapes.encode()).hexdigest()[:12]
        return self._key, {self._key: scene}


class _Drives:
    def __init__(self, evaluation: Evaluation, judge: Judge) -> None:
        self._judge, self._scenery = judge, _Scenery(evaluation.robot.height)

    def run(self, index: int) -> tuple[Result, Episode, Scenes]:
        seen: list[tuple[Course, Array]] = []

        def watch(course: Course, moment: Moment) -> None:
            seen.append((course, np.array(moment.truth.state.position[:2])))

        result = self._judge.run(index, watch if index < MOST_TRACES else None)
        episode = Episode(outcomes=[result.outcome], seconds=round(result.seconds, _DECIMALS))
        if not seen:
            return result, episode, {}
        course = seen[0][0]
        trail = np.array([course.start.position, *(position for _, position in seen)])
        trace = _trace(trail, course.goal, trail[-1] if result.outcome == "collision" else None)
        key, scenes = self._scenery.meet(course.world)
        return result, episode.model_copy(update={"scene": key, "traces": [trace]}), scenes


class _Flights:
    def __init__(self, evaluation: SwarmEvaluation) -> None:
        self._evaluation, self._scenery = evaluation, _Scenery()

    def run(self, index: int) -> tuple[FlightResult, Episode, Scenes]:
        flight = self._evaluation.flights[index]
        positions, touched_at = [flight.starts[:, :3]], dict[int, Array]()

        def watch(moment: Moment, scorer: Scorer) -> None:
            positions.append(moment.truth.states.positions.copy())
            for drone in np.flatnonzero(scorer.touched).tolist():
                touched_at.setdefault(drone, positions[-1][drone])

        is_traced = index * len(flight.starts) < MOST_TRACES
        result = self._evaluation.run(index, watch if is_traced else None)
        outcomes: list[Outcome] = [
            "success" if arrived else "collision" if touched else "timeout"
            for arrived, touched in zip(result.success, result.collision, strict=True)
        ]
        episode = Episode(outcomes=outcomes, seconds=FLIGHT_SECONDS)
        if not is_traced:
            return result, episode, {}
        ways = zip(np.stack(positions, axis=1), flight.goals_at(FLIGHT_SECONDS), strict=True)
        traces = [_trace(*way, touched_at.get(drone)) for drone, way in enumerate(ways)]
        key, scenes = self._scenery.meet(flight.room)
        return result, episode.model_copy(update={"scene": key, "traces": traces}), scenes


class Traced(Generic[AnyResult]):
    """The results of `evaluate` or `evaluate_swarm`, and what is kept of them."""

    def __init__(self, rows: list[tuple[AnyResult, Episode, Scenes]]) -> None:
        self.results: list[AnyResult] = [result for result, _, _ in rows]
        self.episodes = [episode for _, episode, _ in rows]
        self.scenes = {key: scene for _, _, scenes in rows for key, scene in scenes.items()}


def trace_drives(evaluation: Evaluation, workers: int | None = None) -> Traced[Result]:
    with closing(Judge(evaluation)) as judge:
        return Traced(on_each_course(evaluation, _Drives(evaluation, judge).run, workers))


def trace_flights(evaluation: SwarmEvaluation, workers: int | None = None) -> Traced[FlightResult]:
    return Traced(on_each_flight(evaluation, _Flights(evaluation).run, workers))
