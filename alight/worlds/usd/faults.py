"""Why a USD file does not open, or what it lacks once it has."""

import re
from pathlib import Path

from pxr import Pcp, Usd

_LFS_POINTER = b"version https://git-lfs"


def why_unopened(path: Path, error: Exception) -> str:
    """The cause and the way out."""
    try:
        with path.open("rb") as file:
            if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                return "it only points to a file in Git LFS. Run `git lfs pull`"
        said = re.search(r" : '(.*)", str(error))
    except OSError as refusal:
        return f"{refusal.strerror}. Check the path"
    except UnicodeError:  # USD's message quotes the text that it could not read.
        return "it is not UTF-8 text. Save it as that"
    cause = " ".join(said[1].split()).rstrip("'. ")[:300] if said else "it is damaged"
    return f"{cause}. Save it again"


def all_gaps(stage: Usd.Stage) -> list[str]:
    """USD's account of each layer, reference and payload that it could not compose."""
    return [_worded(error) for error in stage.GetCompositionErrors()]


def harmless_gaps(stage: Usd.Stage) -> list[str]:
    """Those of deactivated prims, and references to a prim that a present file does not have,
    which Isaac Sim's URDF importer can leave for a link without visuals."""
    inactive = (prim for prim in stage.TraverseAll() if not prim.IsActive())
    gaps = [_worded(error) for prim in inactive for error in prim.GetPrimIndex().localErrors]
    return gaps + [
        _worded(error)
        for error in stage.GetCompositionErrors()
        if isinstance(error, Pcp.ErrorUnresolvedPrimPath) and "<defaultPrim>" not in str(error)
    ]


def _worded(error: Pcp.ErrorBase) -> str:
    return " ".join(str(error).split()).rstrip(".")
