"""Where the files lie that an SDF file names. Nothing is fetched from the network."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from glob import escape, glob
from itertools import chain, tee
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from alight.util.files import MEBIBYTE, read_text
from alight.util.packages import Packages
from alight.util.paths import listed_in

_VARIABLES = (
    "GZ_SIM_RESOURCE_PATH",
    "IGN_GAZEBO_RESOURCE_PATH",
    "GZ_FILE_PATH",
    "IGN_FILE_PATH",
    "SDF_PATH",
    "GAZEBO_MODEL_PATH",
    "GAZEBO_RESOURCE_PATH",
)
_FOLDERS_UP = 4
_OF_A_PACKAGE = ("*[Mm]odels", "meshes", "[Mm]edia/models")
_FUEL = re.compile(
    r"https?://(?P<server>[^/]+)/+(\d+\.\d+/+)?(?P<owner>[^/]+)/+models/+(?P<name>[^/]+)"
    r"(/+(?P<version>\d+|tip))?(/+files/+(?P<file>.*))?/*",
    re.IGNORECASE,
)
_OF_A_LAUNCH_FILE = re.compile(r"^(?:file://)?\$\(find(?:-pkg-share)? +([\w-]+)\)")
_NAMES_OF_FUEL = {"fuel.gazebosim.org", "fuel.ignitionrobotics.org"}


def is_remote(uri: str) -> bool:
    return uri.lower().startswith(("http://", "https://"))


class Resources:
    """The search for what a file in `folder` names, and the files that it includes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._packages = folder, Packages(folder)
        self._near: dict[Path, list[Path]] = {}

    def find(
        self, uri: str, folder: Path, fits: Callable[[Path], bool] = os.path.exists
    ) -> Path | None:
        """The first place that `fits`. `folder` holds the file in which the URI is written."""
        uri = _OF_A_LAUNCH_FILE.sub(r"package://\1", uri.strip().replace("\\", "/"))
        spellings = dict.fromkeys((uri, unquote(uri))) if uri else ()
        places = (place for each in spellings for place in self._places(each, folder))
        exact, again = tee(places)
        # A model that was made on Windows or a Mac may name its files in another letter case.
        return next(filter(fits, chain(exact, (y for x in again for y in _in_any_case(x)))), None)

    def _places(self, uri: str, folder: Path) -> Iterator[Path]:
        if is_remote(uri):
            yield from _cached(uri)
            return
        scheme, _, name = uri.rpartition("://")
        if scheme in ("", "file"):
            yield folder / name
        roots = (*listed_in(*_VARIABLES), *self._around(folder), *self._around(self._folder))
        yield from (root / name.lstrip("/") for root in (*roots, *self._installed))
        if scheme in ("", "file") and (path := PureWindowsPath(name)).root:
            # It is another computer's, and the end of it may have travelled with the file.
            ends = [Path(*path.parts[first:]) for first in range(1, len(path.parts) - 1)]
            yield from (root / end for end in ends for root in roots)
        first, _, inside = name.partition("/")
        if scheme in ("model", "package"):
            # A download's folder seldom has the name of its model or package.
            yield from (
                x / inside for x in _above(folder) if inside and _is_named(x, first, folder)
            )
            if (inside or scheme == "package") and (package := self._packages.find(first)):
                yield package / inside

    def _around(self, folder: Path) -> list[Path]:
        """What the launch file of a package puts on the path."""
        if folder not in self._near:
            self._near[folder] = [
                place
                for each in _above(folder)
                for place in (each, *(y for x in _OF_A_PACKAGE for y in _folders(each, x)))
            ]
        return self._near[folder]

    @cached_property
    def _installed(self) -> list[Path]:
        shares = [prefix / "share" for prefix in listed_in("AMENT_PREFIX_PATH")]
        packages = [*shares, *listed_in("ROS_PACKAGE_PATH")]
        return [
            Path.home() / ".gazebo/models",
            *packages,
            *(models for each in packages for models in _folders(each, "*/models")),
            *_folders(Path("/usr/share"), "gazebo-*/models"),
            *_folders(Path("/usr/share"), "gazebo-*"),
            Path.cwd(),
        ]


def _above(folder: Path) -> list[Path]:
    folder = Path(os.path.normpath(folder))
    return [folder, *folder.parents][: _FOLDERS_UP + 1]


def _folders(folder: Path, pattern: str) -> list[Path]:
    return [Path(each) for each in sorted(glob(f"{escape(str(folder))}/{pattern}/"))]


def _in_any_case(path: Path) -> list[Path]:
    if not os.path.lexists(path.parent):
        return []
    return [each for each in path.parent.glob("*") if each.name.lower() == path.name.lower()]


def _is_named(candidate: Path, name: str, folder: Path) -> bool:
    """Whether it is the folder of that model. Another model's files often have the same names, so
    its model.config must say so, unless it holds the very file that asks."""
    if not os.access(config := candidate / "model.config", os.R_OK):
        return False
    return candidate == folder or f">{name}<" in read_text(config, "model", MEBIBYTE)


def _cached(uri: str) -> Iterator[Path]:
    """The places of a Fuel model, or of one of its files, in Gazebo's cache, newest first."""
    if not (wanted := _FUEL.fullmatch(uri)):
        return
    caches = listed_in("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH")
    caches += [Path.home() / each / "fuel" for each in (".gz", ".ignition")]
    server = wanted["server"].lower()
    servers = [server, *(_NAMES_OF_FUEL - {server} if server in _NAMES_OF_FUEL else ())]
    places = [cache / each for cache in caches for each in servers]
    # Versions of Gazebo differ in the case of these names, and in how they spell a space.
    for name in (wanted["owner"], "models", wanted["name"]):
        folded = unquote(name).lower()
        places = [y for x in places for y in _folders(x, "*") if unquote(y.name).lower() == folded]
    versions = [y for x in places for y in _folders(x, "*") if y.name.isdecimal()]
    for version in sorted(versions, key=lambda each: -int(each.name)):
        if (wanted["version"] or "tip").lower() in ("tip", version.name):
            yield version / (wanted["file"] or "")
