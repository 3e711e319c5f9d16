"""The YAML files of ROS's camera_calibration."""

from pathlib import Path

import numpy as np

from alight.core.images import Lens
from alight.errors import AlightError
from alight.util.files import read_yaml
from alight.util.paths import user_path
from alight.util.settings import lower_keys


def read_calibration(path: Path) -> Lens:
    values = {key: lower_keys(each) for key, each in read_yaml(path, "calibration").items()}
    try:
        width, height = int(values["image_width"]), int(values["image_height"])
        matrix = np.array(values["camera_matrix"]["data"], float).reshape(3, 3)
        distortion = np.array(values["distortion_coefficients"]["data"], float).ravel()
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise AlightError(
            f"calibration {path} needs image_width, image_height, camera_matrix and "
            "distortion_coefficients, as ROS's camera_calibration writes them"
        ) from error
    if len(distortion) not in (5, 8):
        raise AlightError(f"calibration {path}: use the model plumb_bob or rational_polynomial")
    is_finite = np.isfinite([*matrix.flat, *distortion]).all()
    if not is_finite or min(width, height, *np.diag(matrix)) <= 0:
        raise AlightError(f"calibration {path} has an impossible size or focal length")
    return Lens(width, height, matrix, distortion)


def lens_for(width: int, height: int, calibration: str, field_of_view: float) -> Lens:
    """For frames of that size: from the file if one is named, or else a pinhole."""
    if not calibration:
        return Lens.pinhole(width, height, field_of_view)
    lens = read_calibration(user_path(calibration))
    if (lens.width, lens.height) != (width, height):
        raise AlightError(
            f"calibration {calibration} is for {lens.width} x {lens.height} pixels, and the camera "
            f"gives {width} x {height}. Calibrate it at that size"
        )
    return lens
