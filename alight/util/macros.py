"""Expanding a xacro file with the `xacro` package.

That evaluates Python expressions from the file, and keeps its state in globals. So it runs in a
process of its own, with limits on time and memory, where some of its functions are replaced.
"""

import io
import os
import re
import resource
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from types import CodeType
from typing import Any
from xml.dom import minidom
from xml.etree.ElementTree import Element, tostring

from alight.errors import AlightError, suggest
from alight.util.files import MEBIBYTE, read_text
from alight.util.packages import Packages, as_installed
from alight.util.xml_text import parse_xml

LARGEST = 16 * MEBIBYTE
_SECONDS, _MEMORY = 20.0, 1024 * MEBIBYTE
_ABSENT = "/absent-package/"
"""What `$(find name)` gives before the name. Many such paths are never opened."""
_INTERNAL = re.compile("__.*|vars|(gi|ag|cr)_frame")
_PARTS = ("model", "link", "joint", "origin", "mesh", "box", "cylinder", "sphere")
_SUBSTITUTION = re.compile(r"\$\{|\$\((arg|find|env|optenv|eval|dirname)\b")
_EXPANDED, _REFUSED = b"+", b"-"


class MacroError(Exception):
    """Its text follows the file's name, and gives the cause and the way out."""


def has_macros(root: Element) -> bool:
    """A plugin's settings may look like macros in a file that needs no expanding."""
    texts = [x for tag in _PARTS for element in root.iter(tag) for x in element.attrib.values()]
    if "xmlns:xacro" in root.attrib:
        texts += [text for text in root.itertext() if "$(find" not in text]
    is_tagged = any(element.tag.startswith("xacro:") for element in root.iter())
    return is_tagged or any(map(_SUBSTITUTION.search, texts))


def expand(path: Path, arguments: Mapping[str, str]) -> str:
    """The XML that xacro makes of it. A file of a package that is absent becomes `package://`."""
    receiver, sender = Pipe(duplex=False)
    # multiprocessing starts no process from a daemon, such as a worker of a vector environment.
    if not (child := os.fork()):
        try:
            _answer(sender, path, arguments)
        finally:
            os._exit(0)
    sender.close()
    try:
        if not receiver.poll(_SECONDS):
            raise MacroError(f"xacro has not expanded it in {_SECONDS:g} s. Look for a loop in it")
        answer = receiver.recv_bytes(LARGEST)
    except (EOFError, OSError):
        raise MacroError(
            f"it expands to over the limit of {LARGEST // MEBIBYTE} MiB. Look for a loop in it"
        ) from None
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        receiver.close()
    if answer.startswith(_REFUSED):
        raise MacroError(answer[1:].decode())
    return re.sub(f"(file://)?{_ABSENT}", "package://", answer[1:].decode())


def _answer(sender: Connection, path: Path, arguments: Mapping[str, str]) -> None:
    sys.stdout = sys.stderr = io.StringIO()  # xacro warns of what is deprecated.
    with suppress(OSError, ValueError):
        size = int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (size + _MEMORY, size + _MEMORY))
    try:
        mark, text = _EXPANDED, _Expansion(path, arguments).text()
    except MacroError as error:
        mark, text = _REFUSED, str(error)
    sender.send_bytes(mark + text.encode(errors="replace"))


class _Arguments(dict[str, str]):
    """It remembers which ones the file asks for: xacro passes over one that is mistyped."""

    def __init__(self, given: Mapping[str, str]) -> None:
        super().__init__(given)
        self.asked: set[str] = set()

    def __contains__(self, name: object) -> bool:
        self.asked.add(str(name))
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        if name not in self:
            raise MacroError(f"it needs the argument '{name}'. Add {name}:=VALUE to the command")
        return super().__getitem__(name)


class _Expansion:
    def __init__(self, path: Path, arguments: Mapping[str, str]) -> None:
        import xacro
        from xacro import substitution_args

        self._xacro, self._path, self._arguments = xacro, path.absolute(), _Arguments(arguments)
        self._packages, self._absent = Packages(path.parent), list[str]()
        self._found: set[Path] = set()
        substitution_args._eval_find = substitution_args._eval_dict["find"] = self._find
        substitution_args.eval = xacro.eval = _evaluate
        xacro.parse, xacro.open = self._parse, lambda name: io.StringIO(self._read(name))
        xacro.substitution_args_context["filename"] = str(self._path)  # For $(dirname).

    def text(self) -> str:
        try:
            document = self._xacro.process_file(str(self._path), mappings=self._arguments)
            text: str = document.toxml()
        except Exception as error:  # An expression may raise anything.
            raise MacroError(self._lacking() or self._cause(error)) from error
        if self._absent:
            raise MacroError(self._lacking())
        for name in self._arguments.keys() - (known := self._arguments.asked):
            way_out = suggest(name, known) if known else "it takes none. Leave it out"
            raise MacroError(f"it has no argument '{name}': {way_out}")
        return text

    def _find(self, package: str) -> str:
        if folder := self._packages.find(package):
            self._found.add(folder)
        return str(folder or f"{_ABSENT}{package}")

    def _read(self, name: str) -> str:
        if name.startswith(_ABSENT):
            self._absent.append(name.removeprefix(_ABSENT).partition("/")[0])
            return "<robot/>"  # So that one message names every package that is absent.
        path = Path(name)
        for package in self._found.intersection(path.parents):
            path = as_installed(package, str(Path(name).relative_to(package)))
        return read_text(path, "the included file", LARGEST)

    def _parse(self, _: None, name: str) -> minidom.Document:
        """As leniently as a URDF is read."""
        try:
            root = parse_xml(self._read(name), name, {})
        except AlightError as error:
            self._xacro.filestack.pop()
            is_absent = isinstance(error.__cause__, FileNotFoundError)  # It may be `optional`.
            raise self._xacro.XacroException(exc=error.__cause__ if is_absent else None) from error
        names = {name for element in root.iter() for name in (element.tag, *element.attrib)}
        for prefix in {name.partition(":")[0] for name in names if ":" in name} - {"xml", "xmlns"}:
            root.attrib.setdefault(f"xmlns:{prefix}", prefix)
        return minidom.parseString(tostring(root, "unicode"))

    def _lacking(self) -> str:
        if not (names := list(dict.fromkeys(self._absent))):
            return ""
        return (
            f"it includes files of the package{'s' * bool(names[1:])} {', '.join(names)}, which "
            "alight cannot find. Source the ROS workspace that has them, or put their sources "
            "beside this file's package"
        )

    def _cause(self, error: Exception) -> str:
        inner: BaseException | None = error
        while inner:
            if isinstance(inner, MacroError | AlightError):
                return str(inner)
            if isinstance(inner, RecursionError | MemoryError):
                return "it expands without end. Look for a macro or a file that includes itself"
            inner = inner.__cause__ or inner.__context__
        macros = [each.body.getAttribute("name") for each in self._xacro.macrostack[-1:]]
        place = "".join(f"in the macro '{name}', " for name in macros)
        words = re.sub(r"<class '[\w.]+'>: ", "", " ".join(str(error).split()))[:300]
        file = (self._xacro.filestack or [self._path])[-1]
        return f"{place}in {file}, xacro says: {words}. Correct that"


def _evaluate(expression: str | CodeType, *scopes: Any) -> Any:
    """xacro keeps an expression from Python's internals, but does not look into a lambda."""
    codes = [compile(expression.strip(), "", "eval") if isinstance(expression, str) else expression]
    for code in codes:
        if name := next(filter(_INTERNAL.fullmatch, code.co_names), None):
            raise MacroError(f"an expression uses '{name}', which reaches into Python. Remove it")
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    scopes[0]["__builtins__"] = {}  # `$(eval ...)` would have them all.
    return eval(codes[0], *scopes)
