"""An SDF file as one tree, with every model that it includes in its place."""

import os
import re
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from xml.etree.ElementTree import Element, fromstring

from alight.errors import AlightError
from alight.util.files import MEBIBYTE, read_text
from alight.util.macros import MacroError, expand, has_macros
from alight.util.paths import is_file
from alight.util.xml_text import MOST_ELEMENTS, parse_xml
from alight.worlds.sdf.including import customise, merge
from alight.worlds.sdf.poses import UnreadableError, is_true
from alight.worlds.sdf.resources import Resources, is_remote
from alight.worlds.world import some_of

MOST_INCLUDES_DEEP = 30
GROUND = "alight_ground"
"""The name of the link of the plane that stands in for Gazebo's own."""
_CHILDREN = {
    "sdf": ("world", "model"),
    "world": ("model", "include"),
    "model": ("model", "include", "link", "pose"),
    "include": ("uri", "pose"),
    "link": ("collision", "pose"),
    "frame": ("pose",),
    "joint": ("pose",),
    "collision": ("geometry", "pose"),
}
_STOCK = re.compile(r".*/(?:(?P<sun>sun)|ground(?:_| |%20)plane)(?:/\d+|/tip)?/*", re.IGNORECASE)
_NAMES_A_FILE = re.compile(r"uri|filename|diffuse|normal|\w+_map")


def read_sdf(path: Path, what: str, arguments: Mapping[str, str] = {}) -> Element:
    """The <sdf> of a file or of a model's folder, with no <include> left. The URI of each file that
    was found has become an absolute path, and the others are as written. `what` names the file's
    kind in errors, and `arguments` are for xacro."""
    reader = _Reader(path.absolute().parent, what)
    try:
        file = _file_of(path) if _holds_a_model(path) else path
        root = reader.read(file, f"{what} {file}", arguments)
    except UnreadableError as error:
        raise AlightError(f"{what} {path}: {error}") from error
    if reader.missing:
        raise AlightError(f"{what} {path} includes {not_found(reader.missing)}")
    return root


def not_found(uris: list[str]) -> str:
    """The end of a message about models or meshes that are nowhere."""
    ways_out = []
    if remote := next(filter(is_remote, uris), None):
        model = re.sub(r"/files/.*", "", remote)
        ways_out.append(
            "Nothing is fetched from the network: put what is Fuel's into Gazebo's cache, as with "
            f"`gz fuel download -u '{model}'`"
        )
    if not all(map(is_remote, uris)):
        ways_out.append(
            "Put the folder that holds it on GZ_SIM_RESOURCE_PATH, or put it in a folder `models` "
            "beside the file"
        )
    return f"what is not on this computer: {some_of(uris, 20)}. {'. '.join(ways_out)}"


class _Reader:
    def __init__(self, folder: Path, what: str) -> None:
        self.missing: list[str] = []
        self._what, self._resources, self._elements = what, Resources(folder), 0
        self._open: list[Path] = []
        self._is_xacro = False
        self._read: dict[Path, Element] = {}
        self._found: dict[tuple[str, Path], Path | None] = {}

    def read(self, path: Path, source: str, arguments: Mapping[str, str] = {}) -> Element:
        if (real := Path(os.path.realpath(path))) in self._open:
            circle = " includes ".join(map(str, [*self._open[self._open.index(real) :], real]))
            raise UnreadableError(f"its includes go in a circle: {circle}. Remove one")
        if len(self._open) > MOST_INCLUDES_DEEP:
            raise UnreadableError(f"its includes are over {MOST_INCLUDES_DEEP} deep. Flatten them")
        if real not in self._read:
            root = self._parse(path, source, arguments)
            self._open.append(real)
            self._complete(root, path.absolute().parent)
            self._open.pop()
            self._read[real] = root
        return self._read[real]

    def _parse(self, path: Path, source: str, arguments: Mapping[str, str]) -> Element:
        text = read_text(path, self._what, 64 * MEBIBYTE)
        root = parse_xml(text, source, _CHILDREN)
        # Without that word, `${` is for another program, and lies in the settings of a plugin.
        if not (arguments or ("xacro" in text + path.suffix.lower() and has_macros(root))):
            return root
        # Expanding runs the file's expressions, and a plain world's model may be any download.
        if self._open and not self._is_xacro:
            raise AlightError(
                f"{source} has xacro's macros, which Gazebo does not expand in what a file "
                "includes. Save what `xacro` makes of it in its place"
            )
        self._is_xacro = True
        try:
            return parse_xml(expand(path, arguments), f"{source}, after xacro", _CHILDREN)
        except MacroError as error:
            raise AlightError(f"{source}: {error}") from error

    def _complete(self, parent: Element, folder: Path) -> None:
        children = []
        for child in parent:
            if child.tag == "include" and parent.tag in ("world", "model"):
                children += self._included(child, folder)
                continue
            if _NAMES_A_FILE.fullmatch(child.tag) and re.search("[a-zA-Z]{2}", child.text or ""):
                if (key := (child.text or "", folder)) not in self._found:
                    self._found[key] = self._resources.find(*key)
                child.text = str(self._found[key] or key[0].strip())
            elif len(child) and child.tag not in ("state", "plugin"):
                self._complete(child, folder)
            children.append(child)
        parent[:] = children

    def _included(self, include: Element, folder: Path) -> list[Element]:
        if not (uri := include.findtext("uri", "").strip()):
            raise UnreadableError("an <include> has no <uri>. Give it one")
        if place := self._resources.find(uri, folder, _holds_a_model):
            content = self._content_of(_file_of(place))
        elif not (stock := _STOCK.fullmatch(uri)):
            self.missing.append(uri)
            return []
        else:
            content = _sun() if stock["sun"] else _ground_plane()
        for changes in include.findall("experimental:params"):
            self._complete(changes, folder)
        customise(content, include)
        return merge(content) if is_true(include.get("merge")) else [content]

    def _content_of(self, file: Path) -> Element:
        root = self.read(file, f"model {file}")
        found = [each for tag in ("model", "actor", "light") for each in root.findall(tag)]
        if not found:
            raise UnreadableError(f"{file} holds no SDF <model>. Include a model's folder or file")
        self._elements += sum(1 for _ in found[0].iter())
        if self._elements > MOST_ELEMENTS:
            raise UnreadableError(f"it includes over {MOST_ELEMENTS:,} elements. Include fewer")
        return deepcopy(found[0])


def _holds_a_model(place: Path) -> bool:
    return any(map(is_file, (place, place / "model.config", place / "model.sdf")))


def _file_of(place: Path) -> Path:
    """Of a model's folder, the file in the newest version of SDF."""
    if not is_file(config := place / "model.config"):
        return place if is_file(place) else place / "model.sdf"
    # Many are not quite XML, with an `&` in their description, and Gazebo takes them.
    text = re.sub(r"<!--.*?-->", "", read_text(config, "model", MEBIBYTE), flags=re.DOTALL)
    if not (files := re.findall(r"<sdf\b([^<>]*)>\s*([^<\s][^<]*)</sdf>", text)):
        raise UnreadableError(f"{config} names no file. Add <sdf version='1.9'>model.sdf</sdf>")
    versions = [[*map(int, re.findall(r"\d{1,4}", attributes))] for attributes, _ in files]
    return place / str(files[versions.index(max(versions))][1]).strip()


def _sun() -> Element:
    return fromstring(
        "<light name='sun' type='directional'><direction>-0.5 0.1 -0.9</direction></light>"
    )


def _ground_plane() -> Element:
    return fromstring(
        f"<model name='ground_plane'><static>true</static><link name='{GROUND}'>"
        "<collision name='plane'><geometry><plane/></geometry></collision></link></model>"
    )
