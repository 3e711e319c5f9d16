"""Finding ROS packages, with a sourced ROS or in a plain checkout."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from urllib.parse import unquote

from alight.errors import AlightError
from alight.util.files import MEBIBYTE, read_text
from alight.util.paths import found_in, is_file, listed_in

_FOLDERS_UP, _FOLDERS_DOWN, _MOST_FOLDERS = 4, 4, 20_000
_NAME = re.compile(r"<!--.*?-->|<name>\s*([^<\s]+)\s*</name>", re.DOTALL)
_OF_A_ROOT = (".git", "README.md", "README.rst", "LICENSE")
_BUILT = ("build", "install", "devel", "log", "node_modules", "site-packages")


class Packages:
    """As a file in `folder` sees them."""

    def __init__(self, folder: Path) -> None:
        folder = Path(os.path.abspath(folder))  # noqa: PTH100 (A link keeps its own neighbours.)
        self._above = [folder, *folder.parents]
        self._manifests = {
            name: each for each in reversed(self._above) if (name := _package_in(each))
        }

    def find(self, name: str) -> Path | None:
        """The file's own package comes before an installed copy, which may be stale."""
        return self._manifests.get(name) or next(self._others(name), None)

    def locate(self, uri: str) -> Path | None:
        """The file that a path, or a `package://` or `file://` URI, names. Files from Windows may
        name it in another letter case."""
        scheme, _, rest = uri.replace("\\", "/").rpartition("://")
        if scheme in ("package", "model"):
            package, _, inside = rest.partition("/")
            places = [as_installed(found, inside)] if (found := self.find(package)) else []
            # A download may lack the package's name and its package.xml.
            places += [folder / inside for folder in self._above[:_FOLDERS_UP]]
        else:
            places = [self._above[0] / rest, self._above[0] / unquote(rest)]
        alike = (found_in(x.parent, x.name) for x in places if os.path.isdir(x.parent))  # noqa: PTH112
        return next((each for each in chain(places, alike) if each and is_file(each)), None)

    def _others(self, name: str) -> Iterator[Path]:
        installed = [prefix / "share" / name for prefix in listed_in("AMENT_PREFIX_PATH")]
        installed += [folder / name for folder in listed_in("ROS_PACKAGE_PATH")]
        yield from filter(os.path.isdir, installed)
        if name in self._beside:
            yield self._beside[name]
        yield from filter(os.path.isdir, (folder / name for folder in self._above))

    @cached_property
    def _beside(self) -> dict[str, Path]:
        """The nearest of each name. A checkout's folder seldom has its package's name."""
        tops = [*listed_in("ROS_PACKAGE_PATH"), *self._above[:-1][: self._workspace() + 1]]
        found: dict[str, Path] = {}
        for folder, name in islice(_crawl(tops), _MOST_FOLDERS):
            found.setdefault(name, folder)
        found.pop("", None)
        return found

    def _workspace(self) -> int:
        """How many folders up the search begins: at `src`, or else above the file's repository or
        its package. Further up lie other people's copies."""
        own = max(map(self._above.index, self._manifests.values()), default=-1)
        near = list(enumerate(self._above[: max(own, 1) + _FOLDERS_UP + 1]))[max(own, 0) :]
        for up, folder in near:
            if folder.name == "src":
                return up
        roots = (up for up, x in near if any(os.path.lexists(x / name) for name in _OF_A_ROOT))
        return max(roots, default=own) + 1


def as_installed(package: Path, inside: str) -> Path:
    """The source of a file that is installed at `inside`. A build may leave out a folder, as when
    it installs description/urdf as urdf."""
    places = (folder / inside for folder in (package, *_sources_in(package)))
    return next(filter(is_file, places), package / inside)


def _crawl(tops: list[Path]) -> Iterator[tuple[Path, str]]:
    """Each folder below them, once, with the name of its package if it is one."""
    seen: set[Path] = set()
    for top in tops:
        queue = [(top, 0)]
        for folder, depth in queue:
            if folder not in seen:
                seen.add(folder)
                yield folder, (name := _package_in(folder))
                if depth < _FOLDERS_DOWN and not (name and depth):
                    queue += [(each, depth + 1) for each in _sources_in(folder)]


def _sources_in(folder: Path) -> list[Path]:
    try:
        with os.scandir(folder) as entries:
            names = [each.name for each in islice(entries, _MOST_FOLDERS) if each.is_dir()]
    except OSError:
        return []
    return [folder / name for name in sorted(names) if name[0] != "." and name not in _BUILT]


def _package_in(folder: Path) -> str:
    if not is_file(manifest := folder / "package.xml"):
        return ""
    try:
        return next(filter(None, _NAME.findall(read_text(manifest, "manifest", MEBIBYTE))), "")
    except AlightError:  # It may be anybody's.
        return ""
