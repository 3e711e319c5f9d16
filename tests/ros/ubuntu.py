"""`python3.10 ubuntu.py FOLDER` makes a stand-in for Ubuntu 22.04 with ROS from apt.

FOLDER/usr is a copy of this Python with the versions of Ubuntu's packages, which its `venv` hands
on. FOLDER/ros has the ROS wheels, and a setup.bash. FOLDER/wheels stands in for PyPI.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OF_VENV = ["pip==22.0.2", "setuptools==59.6.0"]
OF_APT = ["click==8.0.3", "numpy==1.21.5", "packaging==21.3", "pyserial==3.5", "scipy==1.8.0"]
OF_APT += ["pyyaml", "wheel==0.37.1"]
COLCON = "bash defaults metadata python-setup-py recursive-crawl ros"
ROS = ["ros-rclpy[fastrtps]", "ros-common-interfaces", "ros-std-srvs"]
VERSION = f"python{sysconfig.get_python_version()}"


def pip(python, *arguments):
    subprocess.run([python, "-m", "pip", "--quiet", *arguments], check=True)


def copy_python(usr):
    library, left_out = usr / "lib" / VERSION, ("site-packages", "test", "idlelib", "*.a")
    shutil.copytree(sysconfig.get_path("stdlib"), library, ignore=shutil.ignore_patterns(*left_out))
    (usr / "bin").mkdir()
    python = Path(shutil.copy(Path(sys.executable).resolve(), usr / "bin/python3"))
    subprocess.run([python, "-m", "ensurepip"], check=True)
    pip(python, "download", "--dest", usr / "share/python-wheels", *OF_VENV)
    ensurepip, setting = library / "ensurepip/__init__.py", "_WHEEL_PKG_DIR = "
    where = f"{setting}'{usr}/share/python-wheels'"
    ensurepip.write_text(re.sub(f"(?m)^{setting}.*", where, ensurepip.read_text()))
    return python


def install_ros(python, ros, locked):
    pip(python, "install", "--no-warn-script-location", "--prefix", ros, "-c", locked, *ROS)
    site = ros / "lib" / VERSION / "site-packages"
    libraries = ":".join(map(str, [ros / "lib", *site.glob("*.libs")]))
    (ros / "setup.bash").write_text(
        f"export ROS_DISTRO=humble AMENT_PREFIX_PATH={ros} PYTHONPATH={site}\n"
        f"export LD_LIBRARY_PATH={libraries}\n"
    )


def make(folder):
    shutil.rmtree(folder, ignore_errors=True)
    python = copy_python(folder / "usr")
    # The newest versions are there too, so that pip can choose as badly as it would on PyPI.
    for limits in ["pip", "setuptools<80"], ["numpy<2"]:
        pip(python, "download", "--dest", folder / "wheels", ROOT, *limits)
    lines = (ROOT / "requirements.lock").read_text().splitlines(keepends=True)
    locked = folder / "constraints.txt"
    locked.write_text("".join(line for line in lines if line.startswith(("colcon-", "ros-"))))
    colcon = (f"colcon-{name}" for name in COLCON.split())
    pip(python, "install", "--no-warn-script-location", "-c", locked, *OF_VENV, *OF_APT, *colcon)
    install_ros(python, folder / "ros", locked)


if __name__ == "__main__":
    make(Path(sys.argv[1]).resolve())
