"""What a policy is shown on a ground robot that is slower than the one that it trained on."""

import numpy as np
import pytest

from alight.geometry import Pose
from alight.ground.scan import ScanAdapter
from alight.plant import PlantSetup, make_simulator
from alight.readings import STOP, Command
from alight.robots import load_robot
from alight.tasks.nav.task import NavTask
from alight.worlds import Cylinder
from alight_policies.runtime.nav.sensors import SensorMonitor
from alight_policies.runtime.nav.views import View, foreseen
from support import Drive, altered, room, touches

JACKAL = load_robot("jackal")
LATE = altered(JACKAL, dynamics={"delay": 0.48})
HALL = room(*(Cylinder(x, y, 0.25) for x in (-2, 0, 2) for y in (-2.1, -0.4, 1.6)), half=4)
TASK = NavTask(JACKAL)
RANGES = {"observation": [{"term": "ranges", "beams": 18}]}


def views_of(robot, commands):
    """After each command's tenth of a second: the true view, and the one that a policy is shown."""
    simulator = make_simulator("fast", PlantSetup(robot, HALL, True, False))
    simulator.reset([Pose(-1, 0.5, 0)], 0)
    sensors, adapter, views = SensorMonitor(robot), ScanAdapter(robot), []
    for last in commands:
        sensors.sent.add(simulator.time, last)
        simulator.send(last)
        (readings,), (truth,) = simulator.advance(0.1), simulator.truth()
        sensors.take(simulator.time, readings)
        goal = truth.state.pose.to_child(np.array([3.0, 3.0]))
        view = View(
            adapter.adapt(readings.scan),
            np.tile(goal, (len(TASK.lookaheads), 1)),
            goal,
            sensors.velocity,
        )
        views.append((view, foreseen(view, JACKAL, sensors, last)))
    return views


def test_it_is_shown_what_it_will_see_after_the_delay_that_it_never_learned_of():
    views = views_of(LATE, [Command(0.6, 0.0)] * 8 + [Command(0.6, 1.0)] * 10)
    (present, shown), (later, _) = views[12], views[16]
    assert shown.goal == pytest.approx(later.goal, abs=0.2)
    assert np.abs(present.goal - later.goal).max() > 0.8
    assert shown.velocity[:2] == pytest.approx(later.velocity[:2], abs=0.1)
    observe = NavTask(JACKAL, RANGES).observer().observe
    errors = [np.median(np.abs(observe(*x) - observe(*later))) for x in (shown, present)]
    assert errors[0] < errors[1] / 4


def test_a_robot_within_the_ranges_of_training_is_shown_as_it_is():
    robot = altered(JACKAL, dynamics={"delay": 0.08, "lag": 0.1}, limits={"turn_acceleration": 6})
    assert all(shown is view for view, shown in views_of(robot, [Command(0.5, 1.0)] * 5))


def test_a_robot_at_rest_sees_what_it_sees():
    view, shown = views_of(LATE, [STOP] * 3)[-1]
    observe = TASK.observer().observe
    assert observe(*shown) == pytest.approx(observe(*view), abs=0.02)


@pytest.mark.parametrize("stated", [None, JACKAL], ids=["by its file", "as measured"])
def test_a_late_robot_does_not_swing_on_its_way(stated):
    true = LATE if stated else altered(LATE, dynamics={"lag": 0.4})
    drive = Drive(HALL, stated or true, start=(-3.2, -3.2, 0), simulated=true)
    drive.pilot.go_to(np.array([3.0, 3.0]), "map")
    moments = drive.run(40)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    turned = sum(abs(each.truth.state.velocity.turn) for each in moments) * drive.pilot.period
    assert turned < 8  # Radians. Shown the present, the policy turns through more than twice that.
