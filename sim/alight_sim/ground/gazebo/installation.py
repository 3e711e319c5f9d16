"""Finding conda-forge's Gazebo, and the variables that it runs with."""

import os
import sys
import uuid
from pathlib import Path

from alight.errors import AlightError
from alight.util.paths import user_path

PREFIX_VARIABLE = "ALIGHT_GAZEBO"
_OF_OTHER_INSTALLATIONS = ("PYTHONPATH", "PYTHONHOME", "LD_LIBRARY_PATH", "GZ_CONFIG_PATH")


def find_gazebo() -> Path:
    """The conda environment that ALIGHT_GAZEBO names, or else the one of `make gazebo`."""
    named = os.environ.get(PREFIX_VARIABLE)
    prefix = user_path(named).absolute() if named else Path(sys.prefix, "gazebo")
    if not any(prefix.glob("conda-meta/gz-sim-python-*.json")):
        raise AlightError(
            f"plant gazebo needs Gazebo, and {prefix} has none. Run `make gazebo` in alight's "
            f"folder, or set {PREFIX_VARIABLE} to a conda environment with gz-sim-python 10"
        )
    return prefix


def environment_of(prefix: Path, models: Path | None) -> dict[str, str]:
    """`models` is a further folder in which `model://` is looked up."""
    kept = {name: x for name, x in os.environ.items() if name not in _OF_OTHER_INSTALLATIONS}
    resources = [kept.get("GZ_SIM_RESOURCE_PATH"), *([models, models / "models"] if models else [])]
    return kept | {
        # What activating the environment would set.
        "CONDA_PREFIX": str(prefix),
        "PATH": os.pathsep.join([str(prefix / "bin"), kept.get("PATH", os.defpath)]),
        "OGRE_RESOURCE_PATH": str(prefix / "lib/OGRE"),
        "OGRE2_RESOURCE_PATH": str(prefix / "lib/OGRE-Next"),
        # Its topics stay on this host, and apart from those of every other server.
        "GZ_IP": "127.0.0.1",
        "GZ_PARTITION": f"alight-{uuid.uuid4().hex}",
        "GZ_SIM_RESOURCE_PATH": os.pathsep.join(str(each) for each in resources if each),
    }
