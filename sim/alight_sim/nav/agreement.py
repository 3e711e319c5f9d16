"""A nav task against the compiled environment."""

from collections.abc import Callable
from copy import deepcopy

import numpy as np

from alight.environment import BatchStep
from alight.errors import AlightError
from alight.geometry import Array
from alight.ground.scan import ScanAdapter
from alight.readings import Command, Scan
from alight.tasks.nav.selection import Selection
from alight.tasks.nav.settings import NavSettings
from alight.tasks.nav.task import NavTask
from alight.tasks.nav.terms import REMEMBERED_COMMANDS
from alight.util.settings import validate
from alight_sim.agreement import STEPS, Comparison, is_same, is_stock, unfit
from alight_sim.nav.configuring import command_limits
from alight_sim.nav.signals import Signals, arguments_of

_ROBOTS, _MADE_UP = 16, 300


def check_task(task: NavTask) -> None:
    """Refuses one whose declarations would lead a kernel out of bounds."""
    if not isinstance(task, NavTask):
        raise unfit(task, "is no subclass of NavTask, which the nav environment needs")
    used = {name: getattr(task.settings, name, None) for name in NavSettings.model_fields}
    used |= {"control_rate": task.control_rate, "lookaheads": np.asarray(task.lookaheads).tolist()}
    settings = validate(NavSettings, used, f"task {task.name}")
    if len(task.outputs) != 2 or np.shape(task.ramps) != (2,) or not np.all(task.ramps > 0):
        raise unfit(task, "needs two outputs, forward and turn, and a positive ramp for each")
    if misfits := task.misfits(task.robot):  # No pilot would take the policy.
        raise AlightError(
            f"task {task.name} asks too much of {task.robot.name}: {'; '.join(misfits)}. Lower the "
            "action's `high` or `sight`, or choose another robot"
        )
    sizes = [
        [x.size for x in each.terms]
        for each in (Selection(settings, task.robot.lidar), task.selection)
    ]
    if sizes[0] != sizes[1]:
        raise unfit(task, "has changed its settings since NavTask laid out its observation")


def check_twin(
    task: NavTask,
    step: Callable[[Array], BatchStep],
    signals: Signals,
    episodes: Array,
    is_interpreted: bool = False,
) -> None:
    """Refuses a task that departs from NavTask where its environment does not. After each `step`,
    `signals` hold what the kernel observed, and `episodes` its records."""
    comparison, rng = Comparison(task), np.random.default_rng(0)
    _compare_nearness(comparison, task, rng)
    observes_itself = type(task).observe is not NavTask.observe or "observe" in vars(task)
    observes_itself |= task.inputs != task.selection.layout.inputs
    observes_itself &= not is_interpreted
    # A task may remember, so each robot has one, for one episode.
    tasks = {robot: deepcopy(task) for robot in range(min(len(episodes), _ROBOTS))}
    for _ in range(STEPS):
        before = episodes["sent"][:, 0].copy()
        actions = rng.uniform(-1, 1, (len(episodes), 2)).astype(np.float32)
        result = step(actions.copy())
        ended = result.terminated | result.truncated
        tasks = {robot: own for robot, own in tasks.items() if not ended[robot]}
        for robot, own in tasks.items():
            if observes_itself:
                seen = arguments_of(task, signals, robot)
                stock = NavTask.observe(own, *deepcopy(seen))
                comparison.add("observe", own.observe(*seen), stock, result.observation[robot])
            asked, sent = (actions[robot], Command(*before[robot])), episodes["sent"][robot, 0]
            # The kernel goes by `outputs`, which a task may have changed by itself.
            is_unchanged = is_same(episodes["action"][robot], actions[robot])
            usual = sent if is_unchanged else NavTask.command_of(own, *asked)[:2]
            meant = np.clip([own.command_of(*asked)[:2], usual], *command_limits(task.robot).T)
            comparison.add("command_of", meant[0], meant[1], sent)
    if is_stock(step):
        _compare_made_up(comparison, deepcopy(task), rng, observes_itself and not task.reads_extras)
    comparison.conclude()


def _compare_made_up(
    comparison: Comparison, task: NavTask, rng: np.random.Generator, observes: bool
) -> None:
    """Over all that a robot can meet."""
    limits = np.array([(each.low, each.high) for each in task.outputs])[task.places].T
    for _ in range(_MADE_UP):
        velocity, *sent = (
            Command(*rng.uniform(*np.sort(limits, 0))) for _ in range(1 + REMEMBERED_COMMANDS)
        )
        nearness = rng.uniform(0, rng.uniform(0, 1), task.settings.sectors)
        route = rng.normal(size=(len(task.lookaheads), 2)) * np.asarray(task.lookaheads)[:, None]
        seen, asked = (nearness, route, velocity, sent), (rng.uniform(-1, 1, 2), sent[0])
        if observes:
            comparison.add_unfollowed("observe", task.observe(*seen), NavTask.observe(task, *seen))
        usual = NavTask.command_of(task, *asked)[:2]
        comparison.add_unfollowed("command_of", task.command_of(*asked)[:2], usual)


def _compare_nearness(comparison: Comparison, task: NavTask, rng: np.random.Generator) -> None:
    """An environment's scans never leave its kernel, so none can follow a change here."""
    lidar, own = task.robot.lidar, deepcopy(task)
    for farthest in np.geomspace(lidar.range_min + 0.1, lidar.range_max, STEPS):
        ranges = rng.uniform(0.7 * farthest, farthest, lidar.beams).astype(np.float32)
        scan = Scan(0.0, *lidar.beam_pattern(lidar.beams), lidar.range_min, lidar.range_max, ranges)
        beams = ScanAdapter(task.robot).adapt(scan)
        if not is_same(NavTask.nearness(own, beams), own.nearness(beams)):
            raise unfit(task, "has its own `nearness`, which the nav environment cannot follow")
