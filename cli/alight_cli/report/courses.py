"""The trails of evaluations that had the same courses."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from alight.evaluation.results import Episode, Scene
from alight_cli.report.maps import COLLISION, GOAL, START, TIMEOUT, Layer, joined, keys_of, map_plot
from alight_cli.report.page import Block, Key, Plot, counted
from alight_cli.report.plots import BLUE, GREY, RED, colour_of
from alight_cli.report.scores import Scores

_PANELS, _MOST_RUNS = 6, 6
_Panel = tuple[str, list[Layer], Scene, list[str]]
"""Its title, what it draws, and its caption."""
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
        keys, plots = _drawn(map(_overview, runs), is_wide=True)
        note = f"The true trails of {counted(len(traced), 'episode')}.{cut}"
        blocks.append(Block(f"All courses{suffix}", note, (), keys, plots, True, is_folded))
    panels = _lone_panels if runs[0].outcomes.shape[1] == 1 else _group_panels
    keys, plots = _drawn(panels(runs), is_wide=False)
    order = "Courses on which the runs differ come first, then failures"
    note = f"{order if runs[1:] else 'Failures come first'}.{cut}"
    return [*blocks, Block(f"Single courses{suffix}", note, (), keys, plots, False, is_folded)]


def _most_telling(runs: Sequence[Scores], count: int) -> list[int]:
    def dullness(index: int) -> tuple[bool, int]:
        outcomes = np.array([each.outcomes[index] for each in runs])
        return bool((outcomes == outcomes[0]).all()), -int((outcomes != "success").sum())

    return sorted(runs[0].traced, key=dullness)[:count]


def _drawn(panels: Iterable[_Panel], is_wide: bool) -> tuple[list[Key], list[Plot]]:
    plots, drawn = [], []
    for title, layers, scene, caption in panels:
        plots.append(Plot(title, map_plot(layers, scene, is_wide=is_wide), caption))
        drawn += layers
    return keys_of(drawn), plots


def _overview(run: Scores) -> _Panel:
    episodes = list(run.traced.values())
    scene = run.kept.scenes[episodes[0].scene or ""]
    return run.name, _by_outcome(episodes) + _mishaps(episodes), scene, [_tally(episodes)]


def _lone_panels(runs: Sequence[Scores]) -> Iterator[_Panel]:
    """A panel a course, with a colour a run."""
    for index in _most_telling(runs, _PANELS):
        episodes = [each.episodes[index] for each in runs]
        layers, endings = [], []
        for number, (run, each) in enumerate(zip(runs, episodes, strict=True)):
            layers.append(Layer(Key(run.name, colour_of(number)), np.array(each.traces[0].trail)))
            ending = f"{each.outcomes[0]} at {each.seconds:.1f} s"
            endings.append(f"{run.name}: {ending}" if runs[1:] else ending)
        scene = runs[0].kept.scenes[episodes[0].scene or ""]
        title = f"{runs[0].view.episode_noun} {index + 1}: {scene.name}"
        yield title, layers + _ends(episodes[0]) + _mishaps(episodes), scene, endings


def _group_panels(runs: Sequence[Scores]) -> Iterator[_Panel]:
    """A panel a course and run, since several groups in one could not be told apart."""
    for index, run in product(_most_telling(runs, _PANELS // len(runs)), runs):
        episode = run.episodes[index]
        layers = _by_outcome([episode]) + _ends(episode) + _mishaps([episode])
        title = f"{run.view.episode_noun} {index + 1}" + f": {run.name}" * (len(runs) > 1)
        yield title, layers, run.kept.scenes[episode.scene or ""], [_tally([episode])]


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
