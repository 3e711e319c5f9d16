"""What a policy is shown on a ground robot that is slower than the one that it trained on."""

import numpy as np
import pytest

from alight.geometry import Pose
from alight.ground.scan import ScanAdapter
from alight.plant import PlantSetup, make_simulator
from alight.robots import load_robot
from alight.worlds import Cylinder
from alight_policies.runtime.nav.views import seen_from
from support import Drive, altered, room, speeds, touches

JACKAL = load_robot("jackal")
LATE = altered(JACKAL, dynamics={"delay": 0.48})
HALL = room(*(Cylinder(x, y, 0.25) for x in (-2, 0, 2) for y in (-2.1, -0.4, 1.6)), half=4)


def scan_at(pose):
    simulator = make_simulator("fast", PlantSetup(JACKAL, HALL))
    simulator.reset([pose], 0)
    return ScanAdapter(JACKAL).adapt(simulator.advance(0.1)[0].scan)


def test_a_scan_is_shown_as_from_the_place_ahead_on_the_same_beams():
    here, move = Pose(-1, 0.5, 0), Pose(0.3, 0.05, 0.4)
    present, later = scan_at(here), scan_at(here.compose(move))
    shown = seen_from(move, present, JACKAL)
    assert shown.directions is present.directions
    errors = [np.nanmedian(np.abs(each.clearances - later.clearances)) for each in (shown, present)]
    assert errors[0] < 0.03 < 0.2 < errors[1]
    assert np.isnan(seen_from(Pose(yaw=0.4), present, JACKAL).ranges[-50:]).all()


def test_at_rest_it_is_shown_what_it_sees():
    present = scan_at(Pose(-1, 0.5, 0))
    shown = seen_from(Pose(), present, JACKAL)
    assert shown.ranges == pytest.approx(present.ranges, nan_ok=True)


def down_a_hall(robot):
    drive = Drive(room(half=5), robot, start=(-4, 0, 0))
    drive.pilot.go_to(np.array([4.0, 0.0]), "map")
    return drive, drive.run(15)


def test_a_robot_within_the_ranges_of_training_is_shown_as_it_is():
    robot = altered(JACKAL, dynamics={"delay": 0.08, "lag": 0.1}, limits={"turn_acceleration": 6})
    assert not any("lead" in each.decision.status() for each in down_a_hall(robot)[1])


def test_the_route_stays_ahead_of_a_fast_robot_so_that_its_headway_is_rewarded():
    drive, moments = down_a_hall(LATE)
    fast = [x for x in moments if speeds([x])[0] > 1 and x.truth.state.position[0] < 2]
    assert fast[0].decision.status()["lead"] == pytest.approx(0.4, abs=0.05)
    assert min(drive.pilot.task.headway(each.decision.observation) for each in fast) > 0.3


@pytest.mark.parametrize("stated", [None, JACKAL], ids=["by its file", "as measured"])
def test_a_late_robot_does_not_swing_on_its_way(stated):
    true = LATE if stated else altered(LATE, dynamics={"lag": 0.4})
    drive = Drive(HALL, stated or true, start=(-3.2, -3.2, 0), simulated=true)
    drive.pilot.go_to(np.array([3.0, 3.0]), "map")
    moments = drive.run(40)
    assert (moments[-1].decision.event, touches(moments)) == ("reached", False)
    turned = sum(abs(each.truth.state.velocity.turn) for each in moments) * drive.pilot.period
    assert turned < 8  # Radians. Shown the present, the policy turns through more than twice that.
