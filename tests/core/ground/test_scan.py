"""One room, scanned in the manner of each real driver, must give one observation."""

import math

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from alight.core import messages
from alight.ground.scan import ScanAdapter
from alight.readings import Scan
from alight.tasks.nav.task import NavTask
from alight.tasks.nav.terms import HALF_NEAR
from support import altered, shared_data

# Walls ahead, left and right of the lidar; behind it is open.
WALLS = ((0.0, 0.9), (math.pi / 2, 0.6), (-math.pi / 2, 1.4))


def exact(directions):
    with np.errstate(divide="ignore"):
        hits = np.array([gap / np.maximum(np.cos(directions - at), 0) for at, gap in WALLS])
    return np.where(hits.min(axis=0) < 3, hits.min(axis=0), np.inf)


def scan(count, first=0.0, step=None, none=np.inf, yaw=0.0, sign=1, limits=(0.12, 3.5), edit=None):
    step = step or math.tau / count
    ranges = exact(yaw + sign * (first + step * np.arange(count)))
    ranges[np.isinf(ranges)] = none
    for index, value in (edit or {}).items():
        ranges[index] = value
    return Scan(5.0, first, step, *limits, ranges.astype(np.float32))


def nearness(robot, one_scan, **lidar):
    robot = altered(robot, lidar=lidar)
    return NavTask(robot).nearness(ScanAdapter(robot).adapt(one_scan))


def holes(count, value, share):
    return dict.fromkeys(np.random.default_rng(0).choice(count, int(count * share)), value)


DRIVERS = {
    "LDS-01": (scan(360, none=0.0), {}),
    "LDS-02": (scan(247, 0.013, none=np.nan, limits=(0, 100), edit=holes(247, np.nan, 0.1)), {}),
    "LDS-02, next scan": (scan(246, 0.004, 0.02551, none=np.nan, limits=(0, 100)), {}),
    "TurtleBot4": (
        scan(720, -3.124, yaw=math.pi / 2, limits=(0.15, 12), edit=holes(720, 14.5, 0.01)),
        {"yaw": math.pi / 2},
    ),
    "LD19": (scan(456, none=0.0, limits=(0.02, 25), edit=holes(456, np.nan, 0.05)), {}),
    "RPLIDAR": (scan(1147, -math.pi, yaw=math.pi, limits=(0.15, 12)), {"yaw": math.pi}),
    "Isaac Sim": (scan(900, -math.pi, none=-1.0), {}),
    "clockwise": (scan(360, math.pi, -math.tau / 360), {}),
    "upside down": (scan(360, sign=-1, yaw=0.5), {"upside_down": True, "yaw": 0.5}),
    "one beam more": (scan(361, step=math.tau / 360), {}),
    "own posts": (
        scan(360, limits=(0.02, 12), edit=dict.fromkeys([44, 45, 46, 134, 135, 136], 0.06)),
        {},
    ),
    "masked mast": (scan(360, edit=dict.fromkeys(range(9, 12), 0.3)), {"masked": [(0.15, 0.2)]}),
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_every_driver_gives_the_same_observation(driver, turtlebot):
    expected = nearness(turtlebot, scan(7200))
    observed = nearness(turtlebot, DRIVERS[driver][0], **DRIVERS[driver][1])
    # Only where a wall leaves sight may a sector differ by more, and one at either side.
    errors = np.sort(np.abs(observed - expected))
    assert errors[-1] < 0.09
    assert errors[-5] < 0.012


def test_sectors_count_counter_clockwise_from_ahead_in_metres_from_the_footprint(turtlebot):
    observed = nearness(turtlebot, scan(3600))
    clearances = HALF_NEAR / observed[[0, 18, 54]] - HALF_NEAR
    assert clearances == pytest.approx([0.9 - 0.032 - 0.105, 0.6 - 0.105, 1.4 - 0.105], abs=0.003)
    assert observed[36] == 0


def test_too_close_is_an_obstacle(turtlebot):
    assert nearness(turtlebot, scan(360, edit={0: -np.inf}))[0] == 1


def test_a_covered_lidar_is_not_mistaken_for_a_post(turtlebot):
    covered = scan(360, limits=(0.02, 12), edit=dict.fromkeys(range(30, 90), 0.05))
    assert nearness(turtlebot, covered)[12] == 1


def test_a_real_recording_gives_the_nearest_return_of_each_sector(turtlebot):
    robot = altered(turtlebot, lidar={"x": 0.0, "field_of_view": math.pi, "range_min": 0.02})
    task, adapter, count = NavTask(robot), ScanAdapter(robot), 0
    with AnyReader([shared_data("scans/demo_stationary_simple_environment.bag")]) as reader:
        for connection, _, data in reader.messages():
            real = messages.scan_of(reader.deserialize(data, connection.msgtype))
            observed = task.nearness(adapter.adapt(real))
            angles = real.angle_min + real.angle_increment * np.arange(512)
            seen = (real.ranges > 0.11) & (real.ranges.astype(float) <= task.settings.sight)
            for sector in range(-17, 18):
                # Some beams lie on the very edge of a sector, and may count for either.
                least, most = (
                    HALF_NEAR / (HALF_NEAR + real.ranges[seen & within].min(initial=np.inf) - 0.105)
                    for within in np.abs(np.degrees(angles) - 5 * sector) < [[2.499], [2.501]]
                )
                assert least - 1e-5 < observed[sector] < most + 1e-5
            assert not observed[20:53].any()
            count += 1
    assert count == 1265
