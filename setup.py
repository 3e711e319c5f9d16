"""The parts of the packaging that colcon must find in setup.py; pyproject.toml has the rest."""

import os
import sys
from glob import glob
from pathlib import Path

from setuptools import __version__, find_packages, setup

# Ubuntu 22.04's pip builds with the system's setuptools, which passes over [project]. It would
# report success, and install no dependency.
if "PEP517_BUILD_BACKEND" in os.environ and int(__version__.split(".")[0]) < 61:
    sys.exit("This pip is too old to install alight. Run `pip install --upgrade pip` first")

# The executables run on the Python that has alight's libraries, whichever one runs colcon. So the
# workspace's other packages never meet those libraries. setuptools takes the name from sys.
OWN_PYTHON = Path(__file__).resolve().parent / ".venv/bin/python"
if OWN_PYTHON.exists():
    sys.executable = str(OWN_PYTHON)

PACKAGE_FOLDERS = {
    "alight": "alight",
    "alight_sim": "sim/alight_sim",
    "alight_policies": "policies/alight_policies",
    "alight_hardware": "hardware/alight_hardware",
    "alight_ros": "ros2_ws/src/alight_ros",
    "alight_families": "families/alight_families",
    "alight_cli": "cli/alight_cli",
}

setup(
    name="alight",
    version="0.1.0",
    python_requires=">=3.10",
    # colcon's symlink install refuses a package that is mapped to itself.
    package_dir={name: folder for name, folder in PACKAGE_FOLDERS.items() if name != folder},
    packages=[
        *PACKAGE_FOLDERS,
        *(
            f"{package}.{child}"
            for package, folder in PACKAGE_FOLDERS.items()
            for child in find_packages(folder)
        ),
    ],
    package_data={
        "": [
            "py.typed",
            "*.yaml",
            "*.xml",
            "*.js",
            "presets/*.yaml",
            "shipped/*.onnx",
            "template/*",
            "page/*",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/alight"]),
        ("share/alight", ["package.xml", "resource/path.dsv"]),
        ("share/alight/launch", glob("launch/*.launch.py") + glob("launch/*.rviz")),
    ],
    entry_points={
        "console_scripts": [
            "alight = alight_cli.main:main",
            "alight_camera = alight_ros.nodes.camera:main",
            "alight_console = alight_cli.console.node:main",
            "alight_courier = alight_ros.nodes.recording_sync:main",
            "alight_describe = alight_ros.systems.describing:main",
            "alight_drivers = alight_families.ground.nodes.drivers:main",
            "alight_guard = alight_ros.nodes.guard:main",
            "alight_learner = alight_ros.nodes.learner:main",
            "alight_lookout = alight_ros.nodes.success_detector:main",
            "alight_pilot = alight_ros.nodes.pilot:main",
            "alight_plant = alight_ros.nodes.plant:main",
            "alight_relay = alight_ros.nodes.relay:main",
            "alight_swarm_drivers = alight_families.quadrotor.nodes.swarm_drivers:main",
            "alight_swarm_hub = alight_families.quadrotor.nodes.swarm_hub:main",
            "alight_swarm_pilot = alight_families.quadrotor.nodes.swarm_pilot:main",
            "alight_swarm_plant = alight_families.quadrotor.nodes.swarm_plant:main",
            "alight_tracker = alight_ros.nodes.tracker:main",
        ],
        "alight.families": [
            "ground = alight_families.ground:GroundFamily",
            "quadrotor = alight_families.quadrotor:QuadrotorFamily",
        ],
        "alight.systems": [
            "drivers = alight_families.drivers:DriverArguments",
            "guard = alight_ros.systems.guard:GuardArguments",
            "learner = alight_ros.systems.learner:LearnerArguments",
            "tracker = alight_ros.systems.tracker:TrackerArguments",
        ],
        "alight.bases": [
            "arduino = alight_hardware.bases.arduino:Arduino",
            "create2 = alight_hardware.bases.create2:Create2",
            "kobuki = alight_hardware.bases.kobuki:Kobuki",
            "opencr = alight_hardware.bases.opencr:OpenCr",
        ],
        "alight.lidars": [
            "ld06 = alight_hardware.lidars.ld19:Ld19",
            "ld19 = alight_hardware.lidars.ld19:Ld19",
            "lds01 = alight_hardware.lidars.lds01:Lds01",
            "lds02 = alight_hardware.lidars.lds02:Lds02",
            "rplidar = alight_hardware.lidars.rplidar:Rplidar",
        ],
        "alight.emulators": [
            "arduino = alight_hardware.emulators.ground.arduino:ArduinoEmulator",
            "create2 = alight_hardware.emulators.ground.create2:Create2Emulator",
            "kobuki = alight_hardware.emulators.ground.kobuki:KobukiEmulator",
            "ld06 = alight_hardware.emulators.ground.ldrobot:Ld19Emulator",
            "ld19 = alight_hardware.emulators.ground.ldrobot:Ld19Emulator",
            "lds01 = alight_hardware.emulators.ground.lds01:Lds01Emulator",
            "lds02 = alight_hardware.emulators.ground.ldrobot:Lds02Emulator",
            "opencr = alight_hardware.emulators.ground.opencr:OpenCrEmulator",
            "rplidar = alight_hardware.emulators.ground.rplidar:RplidarEmulator",
        ],
        "alight.tasks": [
            "nav = alight.tasks.nav.task:NavTask",
            "swarm = alight.tasks.swarm.task:SwarmTask",
        ],
        "alight.environments": [
            "nav = alight_sim.nav.environment:NavEnvironment",
            "nav-isaac-lab = alight_sim.isaac_lab.batch:IsaacLabEnvironment",
            "swarm = alight_sim.swarm.environment:SwarmEnvironment",
        ],
    },
)
