"""Reading Gazebo (SDF) worlds."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from alight.errors import AlightError
from alight.worlds.sdf.poses import ForeignError, UnreadableError
from alight.worlds.world import World

if TYPE_CHECKING:
    from alight.robots.ground import Robot


class ForeignGeometryError(AlightError):
    """The file may be sound, and holds what only Gazebo reads."""

    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(f"world {path}: {cause}, or run it with `alight up nav plant:=gazebo`")
        self.unread = World(path.stem, (-4, -4, 4, 4), source=path)
        """The file as a world that seems to hold nothing."""


def parse_gazebo_world(path: Path) -> tuple[Element, Element]:
    """The file's root and its <world>, as `read_sdf` gives them, with the saved state restored."""
    from alight.worlds.sdf.document import read_sdf  # A pilot starts without these.
    from alight.worlds.sdf.state import restore_state

    root = read_sdf(path, "world")
    world = root.find("world")
    if world is None:
        raise AlightError(f"world {path} has no <world> element. Give a Gazebo world file")
    if len(root.findall("world")) > 1:
        raise AlightError(f"world {path} has several <world> elements. Keep one")
    with _naming(path):
        restore_state(world)
    return root, world


def read_gazebo_world(path: Path, robot: "Robot | None" = None) -> World:
    """Sliced for a robot, or else as upright boxes and cylinders that cover every shape. A world
    with collision geometry that cannot be read is refused: nothing is dropped silently."""
    from alight.worlds.sdf.reading import world_of  # A pilot does without SciPy.

    with _naming(path), np.errstate(all="ignore"):  # GEOS divides by the length of slivers.
        return world_of(parse_gazebo_world(path)[1], path, robot)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ForeignError as error:
        raise ForeignGeometryError(path, error) from error
    except UnreadableError as error:
        raise AlightError(f"world {path}: {error}") from error
