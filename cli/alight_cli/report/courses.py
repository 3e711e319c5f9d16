"""The trails of evaluations that had the same courses."""

from collections.abc import Sequence

import numpy as np

from alight.evaluation.results import Episode
from alight_cli.report.maps import COLLISION, GOAL, START, TIMEOUT, Layer, joined, keys_of, map_plot
from alight_cli.report.page import Block, Key, Plot, counted
from alight_cli.report.plots import BLUE, GREY, RED, colour_of
from alight_cli.report.scores import Scores

_PANELS, _MOST_RUNS = 6, 6
_TRAILS = {
    "success": Key("arrived", BLUE),
    "timeout": Key("did not arrive", GREY),
    "collision": Key("collided", RED),
}


def course_blocks(cohort: Sequence[Scores], suffix: str, is_folded: bool) -> list[Block]:
    """`suffix` ends each title."""
    runs, traced = cohort[:_MOST_RUNS], cohort[0].traced
    if not traced:
        return []
    blocks = []
    cut = f" Only the first {_MOST_RUNS} runs are drawn." if cohort[_MOST_RUNS:] else ""
    if len(traced) > 1 and len({each.scene for each in traced.values()}) == 1:
        keys, plots = _overviews(runs)
        note = f"The true trails of {counted(len(traced), 'episode')}.{cut}"
        blocks.append(Block(f"All courses{suffix}", note, (), keys, plots, True, is_folded))
    keys, plots = (_drives if runs[0].kept.task == "nav" else _flights)(runs)
    order = "Courses on which the runs differ come first, then failures"
    note = f"{order if runs[1:] else 'Failures come first'}.{cut}"
    return [*blocks, Block(f"Single courses{suffix}", note, (), keys, plots, False, is_folded)]


def _most_telling(runs: Sequence[Scores], count: int) -> list[int]:
    def dullness(index: int) -> tuple[bool, int]:
        outcomes = np.array([each.outcomes[index] for each in runs])
        return bool((outcomes == outcomes[0]).all()), -int((outcomes != "success").sum())

    return sorted(runs[0].traced, key=dullness)[:count]


def _overviews(runs: Sequence[Scores]) -> tuple[list[Key], list[Plot]]:
    plots, drawn = [], []
    for each in runs:
        episodes = list(each.traced.values())
        layers = _by_outcome(episodes) + _mishaps(episodes)
        scene = each.kept.scenes[episodes[0].scene or ""]
        plots.append(Plot(each.name, map_plot(layers, scene, is_wide=True), [_tally(episodes)]))
        drawn += layers
    return keys_of(drawn), plots


def _drives(runs: Sequence[Scores]) -> tuple[list[Key], list[Plot]]:
    """A panel a course, with a colour a run."""
    plots, drawn = [], []
    for index in _most_telling(runs, _PANELS):
        episodes = [each.episodes[index] for each in runs]
        layers, endings = [], []
        for number, (run, each) in enumerate(zip(runs, episodes, strict=True)):
            layers.append(Layer(Key(run.name, colour_of(number)), np.array(each.traces[0].trail)))
            ending = f"{each.outcomes[0]} at {each.seconds:.1f} s"
            endings.append(f"{run.name}: {ending}" if runs[1:] else ending)
        layers += _ends(episodes[0]) + _mishaps(episodes)
        scene = runs[0].kept.scenes[episodes[0].scene or ""]
        title = f"Course {index + 1}: {scene.name}"
        plots.append(Plot(title, map_plot(layers, scene), endings))
        drawn += layers
    return keys_of(drawn), plots


def _flights(runs: Sequence[Scores]) -> tuple[list[Key], list[Plot]]:
    """A panel a flight and run, since several swarms in one could not be told apart."""
    plots, drawn = [], []
    for index in _most_telling(runs, _PANELS // len(runs)):
        for run in runs:
            episode = run.episodes[index]
            layers = _by_outcome([episode]) + _ends(episode) + _mishaps([episode])
            title = f"Flight {index + 1}" + f": {run.name}" * (len(runs) > 1)
            svg = map_plot(layers, run.kept.scenes[episode.scene or ""])
            plots.append(Plot(title, svg, [_tally([episode])]))
            drawn += layers
    return keys_of(drawn), plots


def _by_outcome(episodes: Sequence[Episode]) -> list[Layer]:
    ways = [way for each in episodes for way in zip(each.outcomes, each.traces, strict=True)]
    return [
        Layer(key, joined([trace.trail for ending, trace in ways if ending == outcome]))
        for outcome, key in _TRAILS.items()
    ]


def _ends(episode: Episode) -> list[Layer]:
    return [
        Layer(START, np.array([trace.trail[0] for trace in episode.traces])),
        Layer(GOAL, np.array([trace.goal for trace in episode.traces])),
    ]


def _mishaps(episodes: Sequence[Episode]) -> list[Layer]:
    ways = [way for each in episodes for way in zip(each.outcomes, each.traces, strict=True)]
    return [
        Layer(TIMEOUT, np.array([each.trail[-1] for ending, each in ways if ending == "timeout"])),
        Layer(COLLISION, np.array([each.collision for _, each in ways if each.collision])),
    ]


def _tally(episodes: Sequence[Episode]) -> str:
    outcomes = [outcome for each in episodes for outcome in each.outcomes]
    arrived, collided = outcomes.count("success"), outcomes.count("collision")
    return f"{arrived:,} of {len(outcomes):,} arrived, {collided:,} collided"
