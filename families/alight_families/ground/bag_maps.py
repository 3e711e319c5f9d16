"""The map of a recording or of anyone's bag, with the lidar where the bag's transforms have it."""

import logging
import math
from contextlib import closing
from pathlib import Path
from typing import Any

from alight.core.tools import ExportOptions
from alight.errors import AlightError
from alight.ground.logs import DriveLog, read_drive
from alight.ground.mapping import Mapped, map_of
from alight.ground.mount import STEEPEST
from alight.logs.bags import one_bag_at
from alight.recording.bag import is_recording
from alight.recording.reader import RecordingReader
from alight.robots.ground import Footprint, Lidar, Robot
from alight.robots.loading import DEFAULT_ROBOT, load_robot, of_family
from alight.util.outputs import check_outputs
from alight.util.paths import user_path
from alight.worlds.ros_map import map_files, write_map

_FARTHEST_LIDAR = 5.0  # Metres. Beyond that, TF is in other units.

_log = logging.getLogger(__name__)


def export_map(options: ExportOptions) -> dict[str, Any]:
    if options.source is None or options.world or options.density:
        raise AlightError("--to map needs a recording or a bag, and takes no --world")
    out, source = options.out, user_path(options.source)
    path = out if out.suffix.lower() in (".yaml", ".yml") else out / "map.yaml"
    check_outputs(files := map_files(path), options.force)
    robot = ground_robot(options.robot)
    log = read_drive(one_bag_at(source), options.given, needs=["scan"])
    # A recording's transforms are only those of the robot file that it was made with.
    robots = [robot or _recorded_robot(source)] if is_recording(source) else mounted(log, robot)
    mapped = map_of(log, robots)
    write_map(path, mapped.grid, mapped.is_free)
    if warning := warning_of(mapped):
        _log.warning("%s: %s", source, warning)
    used = {name: log.topics[name] for name in ("scan", "odom", "pose") if name in log.topics}
    return {"files": list(map(str, files)), **figures_of(mapped), "topics": used}


def ground_robot(name: str | None) -> Robot | None:
    return of_family(load_robot(name), Robot) if name else None


def mounted(log: DriveLog, robot: Robot | None) -> list[Robot]:
    """The robot with its lidar where TF has it, and then as its file has it, if that differs.
    Without a file, it is as small as any, and its lidar at its centre."""
    stated = robot or of_family(load_robot(DEFAULT_ROBOT), Robot).model_copy(
        update={"footprint": Footprint(radius=0.05), "lidar": Lidar(z=0.1)}
    )
    if (mount := log.mount) is None:
        return [stated]
    if (metres := math.hypot(*mount.base_from_lidar.at[:2])) > _FARTHEST_LIDAR:
        if robot:
            return [robot]
        raise AlightError(
            f"TF in {log.name} has the scan's frame {mount.frame} {metres:.3g} m from the robot's "
            "base. Say where the lidar is with --robot"
        )
    if mount.tilt > STEEPEST:
        raise AlightError(
            f"TF in {log.name} has the scan's frame {mount.frame} tilted by "
            f"{math.degrees(mount.tilt):.0f} degrees. Choose a level lidar with --use scan=TOPIC"
        )
    moved = stated.model_copy(update={"lidar": mount.moved(stated.lidar)})
    return [moved, stated] if robot and mount.fault(robot.lidar) else [moved]


def figures_of(mapped: Mapped) -> dict[str, Any]:
    lidar = mapped.robot.lidar
    return {
        "free_square_metres": round(float(mapped.is_free.sum()) * mapped.grid.resolution**2, 1),
        "scans_matched": round(mapped.matched, 3),
        "holds_together": not mapped.fault,
        "placed_by": mapped.placed_by,
        "lidar": {key: getattr(lidar, key) for key in ("x", "y", "yaw", "upside_down")},
    }


def warning_of(mapped: Mapped) -> str:
    """Empty if all is well."""
    mend = f"{mapped.doubt}. Write that into a robot file, and give it with --robot"
    if not mapped.fault:
        return mapped.doubt and f"the map holds together, but {mend}"
    way_out = "Drive slowly among walls, while little else moves, or use a SLAM package"
    cause = f"{mapped.fault}; {mend}" if mapped.doubt else f"{mapped.fault}. {way_out}"
    return f"the map does not hold together: {cause}"


def _recorded_robot(source: Path) -> Robot:
    with closing(RecordingReader(source if source.is_dir() else source.parent)) as reader:
        if next(reader.steps(), None) is None:
            raise AlightError(f"{source} does not say where its robot's lidar sits. Add --robot")
        return of_family(reader.robot(), Robot)
