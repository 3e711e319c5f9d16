"""Tasks of users' own against the compiled environments, which check no bounds and call none of a
task's methods."""

from contextlib import nullcontext

import numpy as np
import pytest

from alight.environment import BatchStep, check_declarations
from alight.errors import AlightError
from alight.readings import Command
from alight.tasks.learning import NetworkSettings
from alight.tasks.nav.task import NavTask
from alight.tasks.swarm.task import SwarmTask
from alight.tasks.task import Input, input_slices
from alight_policies.training.compiled import CompiledBackend
from alight_policies.training.layout import Networks
from alight_sim.nav.environment import NavEnvironment
from alight_sim.nav.interpreted import InterpretedEnvironment
from alight_sim.swarm.environment import SwarmEnvironment
from support import room


def stretch(size, **more):
    return Input(name="own", size=size, unit="1", frame="", meaning="", **more)


def begin(task, kind=None):
    if isinstance(task, NavTask):
        environment = (kind or NavEnvironment)(task, task.robot, 16, 0, [room()])
    else:
        environment = (kind or SwarmEnvironment)(task, task.robot, 64, 0)
    check_declarations(task, environment)
    return environment


def changed(task, **values):
    vars(task).update({name: value(getattr(task, name)) for name, value in values.items()})
    return task


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (
            {"inputs": lambda _: (stretch(24),)},
            "declares 24 inputs, and the nav environment writes 84",
        ),
        ({"lookaheads": lambda _: np.arange(1.0, 9)}, "has changed its settings"),
        ({"lookaheads": lambda x: x * np.inf}, "lookaheads"),
        ({"settings": lambda x: x.model_copy(update={"sectors": 0})}, "sectors"),
        ({"outputs": lambda x: x[:1]}, "needs two outputs"),
        ({"ramps": lambda x: x[:1]}, "a positive ramp for each"),
        ({"inputs": lambda x: (stretch(4, members=2), *x)}, "no set before all"),
    ],
)
def test_a_nav_task_that_would_overrun_a_buffer_is_refused(jackal, values, cause):
    with pytest.raises(AlightError, match=cause):
        begin(changed(NavTask(jackal), **values))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"outputs": lambda x: 3 * x}, "has 9 `outputs`, and the swarm environment 3"),
        ({"effort_blends": lambda _: np.ones(40)}, "has 40 `effort_blends`"),
        ({"resting_efforts": lambda _: np.ones(40)}, "has 40 `resting_efforts`"),
        ({"settings": lambda x: x.model_copy(update={"neighbours": 30})}, "neighbours"),
        ({"settings": lambda x: x.model_copy(update={"speed": 0.2})}, "Raise its `limits.speed`"),
        ({"control_rate": lambda _: 0.0}, "control_rate"),
    ],
)
def test_a_swarm_task_that_would_overrun_a_buffer_is_refused(crazyflie, values, cause):
    with pytest.raises(AlightError, match=cause):
        begin(changed(SwarmTask(crazyflie), **values))


def test_inputs_beyond_the_swarm_kernels_own_are_left_alone(crazyflie):
    task = changed(SwarmTask(crazyflie), inputs=lambda x: (*x, stretch(4000)))
    assert not SwarmEnvironment(task, crazyflie, 64, 0).current.observation[:, -4000:].any()


def test_arrays_of_other_shapes_never_reach_a_kernel(jackal):
    environment = begin(task := NavTask(jackal))
    environment.current = environment.current._replace(observation=np.zeros((16, 24), np.float32))
    with pytest.raises(AlightError, match=r"has the shape \(16, 24\), and its kernel writes"):
        environment.step(np.zeros((16, 2), np.float32))
    with pytest.raises(AlightError, match="declares 84 inputs"):
        check_declarations(task, environment)
    networks = Networks(task.inputs, 10, 2, NetworkSettings(), np.random.default_rng(0))
    samples = np.zeros((16, networks.columns), np.float32)
    with pytest.raises(AlightError, match="Keep them the same"):
        CompiledBackend(networks).act(BatchStep.zeros(16, 84, 500), samples)
    with pytest.raises(AlightError, match="do not divide among its 4 members"):
        stretch(10, members=4)


class Halved(NavTask):
    def observe(self, nearness, route, velocity, sent):
        return super().observe(nearness, route, Command(velocity.forward, velocity.turn / 2), sent)


class Halving(NavEnvironment):
    def step(self, actions):
        step = super().step(actions)
        step.observation[:, input_slices(self._task.inputs)["turn_rate"]] /= 2
        return step


class Longer(NavTask):
    def __init__(self, robot):
        super().__init__(robot)
        self.inputs = (*self.inputs, stretch(1))

    def observe(self, nearness, *rest):
        return np.append(super().observe(nearness, *rest), nearness.max())


class Lengthening(NavEnvironment):
    def step(self, actions):
        step = super().step(actions)
        step.observation[:, -1] = step.observation[:, :72].max(axis=1)
        return step


class Reversed(NavTask):
    def command_of(self, action, previous):
        return super().command_of(-action, previous)


class Reversing(NavEnvironment):
    def step(self, actions):
        return super().step(-actions)


class Slow(NavTask):
    def __init__(self, robot):
        super().__init__(robot)
        self.outputs = self.outputs[0].model_copy(update={"high": 0.2}), self.outputs[1]


class Squared(NavTask):
    def nearness(self, beams):
        return super().nearness(beams) ** 2


class Capped(NavTask):
    """It differs only at a speed that random actions never reach."""

    def observe(self, nearness, route, velocity, sent):
        return super().observe(nearness, route, Command(min(velocity[0], 1.9), velocity[1]), sent)


class Renamed(NavTask):
    name = "renamed"


class Lonely(SwarmTask):
    def observe(self, own, efforts, sight):
        return super().observe(own, efforts, sight._replace(offsets=sight.offsets + 100))


class Isolating(SwarmEnvironment):
    def step(self, actions):
        step = super().step(actions)
        step.observation[:, input_slices(self._task.inputs)["neighbours"]] = 0
        return step


class Forgetful(SwarmTask):
    def remember(self, efforts, actions):
        return actions


class Timid(SwarmTask):
    def velocities_of(self, actions, speed_limit):
        return super().velocities_of(actions / 2, speed_limit)


class Bounded(SwarmTask):
    def velocities_of(self, actions, speed_limit):
        return super().velocities_of(actions.clip(-0.8, 0.8), speed_limit)


class RenamedSwarm(SwarmTask):
    name = "renamed"


@pytest.mark.parametrize(
    ("task", "environment", "ignored"),
    [
        (Halved, None, "observe"),
        (Halved, Reversing, "observe"),
        (Halved, Halving, None),
        (Longer, None, "observe"),
        (Longer, Lengthening, None),
        (Reversed, None, "command_of"),
        (Reversed, Reversing, None),
        (Slow, None, "command_of"),
        (Squared, None, "nearness"),
        (Capped, None, "observe"),
        (Renamed, None, None),
        (Lonely, None, "observe"),
        (Lonely, Isolating, None),
        (Forgetful, None, "remember"),
        (Timid, None, "velocities_of"),
        (Bounded, None, "velocities_of"),
        (RenamedSwarm, None, None),
    ],
)
def test_training_starts_only_on_what_is_deployed(jackal, crazyflie, task, environment, ignored):
    with pytest.raises(AlightError, match=f"its own `{ignored}`") if ignored else nullcontext():
        begin(task(jackal if issubclass(task, NavTask) else crazyflie), environment)


class Mirrored(NavTask):
    """Of another size than the stock observation, too."""

    def __init__(self, robot):
        super().__init__(robot)
        self.inputs = (stretch(6),)

    def observe(self, nearness, route, velocity, sent):
        return super().observe(nearness, route * (1, -1), velocity, sent)[72:78]


def test_a_tasks_own_observe_is_what_training_sees(jackal):
    own, stock = begin(task := Mirrored(jackal), InterpretedEnvironment), begin(NavTask(jackal))
    for each in (own, stock):
        each.restart(np.random.default_rng(1))
        each.step(np.full((16, 2), 0.5, np.float32))
    mirrored = stock.current.observation[:, 72:78] * np.tile((1, -1), 3)
    assert own.current.observation == pytest.approx(mirrored, abs=1e-5)
    assert not task.tells_headway
    with pytest.raises(AlightError, match="declares 9 values, and its `observe` gives 6"):
        begin(changed(task, inputs=lambda _: (stretch(9),)), InterpretedEnvironment)
