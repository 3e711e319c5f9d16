"""The user's own Isaac Lab, which must be in this Python."""

from importlib.util import find_spec

from alight.errors import AlightError, require


def check_isaac_lab() -> None:
    # Isaac Lab 2 has no Newton backend.
    if not all(map(find_spec, ("isaaclab", "isaaclab_newton"))):
        raise AlightError(
            "--simulator isaac-lab needs Isaac Lab 3, and this Python has none. Install it and "
            "alight in one Python 3.12, as docs/isaac.md shows, or use --simulator fast"
        )
    require("newton", "pxr")
