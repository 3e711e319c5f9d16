"""Adding what udp_only.xml says to a user's own profile for Fast DDS, which reads only one."""

import atexit
import logging
import tempfile
from pathlib import Path
from xml.dom.minidom import Document, Element, parseString
from xml.parsers.expat import ExpatError

_LOCATORS = "defaultUnicastLocatorList"
_log = logging.getLogger(__name__)


def with_udp_only(profile: Path) -> str | None:
    """The path of a copy whose default participant offers no shared memory, which lasts as long
    as this process. None where the profile has made that choice itself, or cannot be read."""
    try:
        document = parseString(profile.read_bytes())
        if not _amend(document):
            return None
        with tempfile.NamedTemporaryFile(prefix="alight-", suffix=".xml", delete=False) as copy:
            atexit.register(Path(copy.name).unlink, missing_ok=True)
            copy.write(document.toxml("utf-8"))
    except (OSError, ExpatError) as error:
        _log.warning("cannot keep Fast DDS's profile %s from shared memory: %s", profile, error)
        return None
    return copy.name


def _amend(document: Document) -> bool:
    """Whether there was anything to change."""
    participants = document.getElementsByTagName("participant")
    defaults = [each for each in participants if each.getAttribute("is_default_profile") == "true"]
    if not defaults:
        root = document.getElementsByTagName("*")[0]
        profiles = root if root.tagName == "profiles" else _child(document, root, "profiles")
        defaults = [profiles.appendChild(document.createElement("participant"))]
        defaults[0].setAttribute("profile_name", "alight")
        defaults[0].setAttribute("is_default_profile", "true")
    rtps = _child(document, defaults[-1], "rtps")
    if rtps.getElementsByTagName(_LOCATORS) or not _has_udp(document, rtps):
        return False
    _child(document, rtps, _LOCATORS, "locator", "udpv4")
    return True


def _has_udp(document: Document, rtps: Element) -> bool:
    """Whether it uses UDPv4, and no TCP, which a locator of UDP alone would shut out."""
    used = _texts(rtps, "transport_id")
    kinds = {
        kind
        for each in document.getElementsByTagName("transport_descriptor")
        if used & _texts(each, "transport_id")
        for kind in _texts(each, "type")
    }
    if "false" not in _texts(rtps, "useBuiltinTransports"):
        kinds |= _texts(rtps, "builtinTransports") or {"DEFAULT"}
    return bool(kinds - {"SHM"}) and kinds <= {"SHM", "UDPv4", "DEFAULT"}


def _texts(element: Element, tag: str) -> set[str]:
    found = element.getElementsByTagName(tag)
    return {(part.nodeValue or "").strip() for each in found for part in each.childNodes}


def _child(document: Document, element: Element, *tags: str) -> Element:
    """The element down that path of tags, which is made where it is missing."""
    for tag in tags:
        found = element.getElementsByTagName(tag)
        element = found[0] if found else element.appendChild(document.createElement(tag))
    return element
