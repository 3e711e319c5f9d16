"""A ground robot's bag in `alight report`: its map, its trail and its speeds."""

from collections.abc import Mapping

import numpy as np

from alight.core.report_view import LoggedRun
from alight.errors import AlightError
from alight.geometry import Array, distances_along
from alight.ground.logged_speeds import commands_at, velocities_at
from alight.ground.logs import DriveLog, read_drive
from alight.ground.mapping import Mapped, map_of
from alight.logs.bags import Bag
from alight_families.ground.bag_maps import figures_of, ground_robot, mounted, warning_of

_MOST_POINTS, _PERIOD = 1500, 0.1
_TITLES = "Forward speed, m/s", "Turn rate, rad/s"


def logged_run(bag: Bag, given: Mapping[str, str], robot_name: str | None) -> LoggedRun | None:
    log, robot = read_drive(bag, given, needs=()), ground_robot(robot_name)
    if max(len(log.scans), len(log.odometry), len(log.commands)) < 2:
        return None
    mapped, note = None, "There are no scans to make a map of."
    if len(log.scans) > 1:
        try:
            note = _note_on(mapped := map_of(log, mounted(log, robot)))
        except AlightError as error:
            note = f"There is no map: {error}."
    track = log.odometry if mapped is None else mapped.track
    figures = {"driven, m": f"{distances_along(track[:, 1:3])[-1]:,.1f}"} if len(track) else {}
    if mapped is not None:
        figures |= {
            "free, m²": f"{figures_of(mapped)['free_square_metres']:,.1f}",
            "scans matched": f"{mapped.matched:.0%}",
            "map holds together": "no" if mapped.fault else "yes",
        }
    figures |= {x: log.topics[x] for x in ("scan", "odom", "cmd_vel") if x in log.topics}
    floor = (mapped.grid, mapped.is_free) if mapped else None
    is_told = len(log.odometry) > 1 or (mapped and not mapped.fault)
    curves = _curves(log, (log.odometry if len(log.odometry) > 1 else track) if is_told else None)
    return LoggedRun(figures, note, track[:, 1:3], floor, curves)


def _note_on(mapped: Mapped) -> str:
    lidar, warning = mapped.robot.lidar, warning_of(mapped)
    return (warning and f"{warning[0].upper()}{warning[1:]}. ") + (
        f"Placed by {mapped.placed_by}, with the lidar at x {lidar.x:g} m, y {lidar.y:g} m and yaw "
        f"{lidar.yaw:g} rad{', upside down' * lidar.upside_down}."
    )


def _curves(log: DriveLog, track: Array | None) -> dict[str, dict[str, Array]]:
    """`track` is None if nothing tells how the robot moved."""
    series: dict[str, Array] = {}
    if track is not None:
        period = max(_PERIOD, np.ptp(track[:, 0]) / _MOST_POINTS)
        times = np.arange(track[0, 0], track[-1, 0], period)
        velocities = velocities_at(log, track, times)
        series["measured"] = np.column_stack([times, velocities])
        if len(log.commands):
            series["commanded"] = np.column_stack([times, commands_at(log, times, velocities)])
    elif len(log.commands):
        series["commanded"] = log.commands[:: len(log.commands) // _MOST_POINTS + 1]
    return {
        title: {name: rows[:, [0, axis]] for name, rows in series.items()}
        for axis, title in enumerate(_TITLES, 1)
        if series
    }
