"""Loading and running a success classifier."""

import math
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from alight.core.images import THUMBNAIL_SHAPE, decode
from alight.errors import AlightError
from alight.geometry import Array
from alight.readings import Thumbnail
from alight.util.files import read_bytes
from alight.util.paths import user_path
from alight.util.settings import Settings
from alight_policies.runtime.sessions import LARGEST_FILE, open_session, read_metadata

FORMAT, METADATA_KEY = 1, "alight_classifier"
IMAGE, LOGIT = "image", "logit"
_SAMPLE_TOLERANCE = 0.01


class ClassifierMetadata(Settings):
    format: Annotated[int, Field(ge=1)] = FORMAT
    backbone: str
    command: str
    sample_logit: float
    """For `sample_image`."""


def sample_image() -> Array:
    """A batch of one: byte i is i modulo 251."""
    cells = np.arange(math.prod(THUMBNAIL_SHAPE)) % 251
    return cells.astype(np.uint8).reshape(1, *THUMBNAIL_SHAPE)


class Classifier:
    """A checked file. `source` names it in messages."""

    def __init__(self, content: bytes, source: str) -> None:
        self.content, self.source, named = content, source, f"classifier {source}"
        self._session = open_session(content, named)
        self.metadata = read_metadata(
            self._session, METADATA_KEY, ClassifierMetadata, FORMAT, named, "alight classifier"
        )
        try:
            (logit,) = self.logits(sample_image())
        except Exception:  # onnxruntime's errors share no narrower base.
            logit = math.nan
        expected = self.metadata.sample_logit
        if not math.isclose(logit, expected, rel_tol=_SAMPLE_TOLERANCE, abs_tol=_SAMPLE_TOLERANCE):
            raise AlightError(f"{named} does not reproduce its own sample. Copy or train it again")

    def logits(self, images: Array) -> Array:
        """The log odds of success (n,), for uint8 RGB thumbnails (n, height, width, 3)."""
        return np.ravel(self._session.run([LOGIT], {IMAGE: np.ascontiguousarray(images)})[0])

    def sees_success(self, thumbnail: Thumbnail) -> bool:
        """It is given what would be recorded, JPEG's losses and all, as it was in training."""
        pixels = decode(thumbnail)
        return pixels is not None and bool(self.logits(pixels[None])[0] > 0)


def load_classifier(name: str | Path) -> Classifier:
    return Classifier(read_bytes(user_path(name), "classifier", LARGEST_FILE), str(name))
