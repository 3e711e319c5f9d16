"""Opening ONNX files. `named` begins each refusal, as in "policy a.onnx"."""

import json
from typing import Any

import onnxruntime

from alight.errors import AlightError
from alight.util.files import MEBIBYTE
from alight.util.settings import Model, validate

LARGEST_FILE = 256 * MEBIBYTE
_SILENT, _PROVIDERS = 4, ["CPUExecutionProvider"]


def open_session(content: bytes, named: str) -> Any:
    """On one thread, which leaves the other cores to control."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = _SILENT
    try:
        # A fallback would print to stdout, and try the same provider again.
        session = onnxruntime.InferenceSession(content, options, _PROVIDERS, enable_fallback=0)
        dict(session.get_modelmeta().custom_metadata_map)  # Only now is its text decoded.
    except Exception as error:  # onnxruntime's errors share no narrower base.
        raise AlightError(f"{named} is not a sound ONNX file. Copy or export it again") from error
    return session


def read_metadata(
    session: Any, key: str, model: type[Model], newest_format: int, named: str, maker: str
) -> Model:
    document = session.get_modelmeta().custom_metadata_map.get(key)
    if document is None:
        raise AlightError(f"{named} has no {key} metadata. Use a file made by `{maker}`")
    try:
        values = json.loads(document)
        is_newer = values["format"] > newest_format
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise AlightError(f"{named} has damaged metadata. Copy or export it again") from error
    if is_newer:
        raise AlightError(
            f"{named} has format {values['format']}, and this alight reads up to {newest_format}. "
            "Upgrade alight"
        )
    return validate(model, values, named)
