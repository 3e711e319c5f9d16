"""The isaac plant's calls, held against Isaac Sim's source. Nothing here simulates: it shows that
each call exists and fits its signature, and that the plant hands over what it means to."""

import ast
import json
import math
import os
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

pxr = pytest.importorskip("pxr")

from pxr import Usd  # noqa: E402

from alight.geometry import Pose  # noqa: E402
from alight.readings import Command  # noqa: E402
from alight.worlds import Walker  # noqa: E402
from alight_sim.ground.isaac import plant  # noqa: E402
from alight_sim.ground.workers import isaac as worker  # noqa: E402
from isaac_source import Source  # noqa: E402
from support import EXACT_LIDAR, altered, room  # noqa: E402

CHECKOUT = os.environ.get("ISAAC_SIM_SOURCE")
pytestmark = pytest.mark.skipif(
    not CHECKOUT, reason="ISAAC_SIM_SOURCE names no checkout of github.com/isaac-sim/IsaacSim"
)

APP, UTILS = "isaacsim.simulation_app", "isaacsim.core.experimental.utils"
SENSORS = "isaacsim.sensors.experimental.physics"
EXTENSIONS = [
    f"isaacsim.core.{name}"
    for name in ("experimental.prims", "rendering_manager", "simulation_manager")
] + [SENSORS]
STAGE_MODULE = "alight_sim.ground.workers.isaac_stage"


class InProcess:
    """In place of the worker's process, so that the calls can be seen."""

    def __init__(self, *_):
        self.engine = None

    def call(self, method, *arguments):
        arguments = json.loads(json.dumps(arguments))
        if method == "Engine":
            self.engine = worker.Engine(*arguments)
            return None
        return json.loads(json.dumps(getattr(self.engine, method)(*arguments)))

    def close(self):
        self.engine.close()


def warp_array(*rows):
    return SimpleNamespace(numpy=lambda: np.array(rows, np.float32))


@pytest.fixture
def source(monkeypatch):
    frame = {"contacts": [], "depths": np.ones(720, np.float32)}
    joints = [
        f"/World/Robot/{x}_{y}_wheel_joint" for y in ("rear", "front") for x in ("right", "left")
    ]
    answers = {
        "open_stage": lambda given: (True, Usd.Stage.Open(given["usd_path"])),
        "is_playing": True,
        "is_physics_tensor_entity_valid": True,
        "dof_paths": [joints],
        "get_world_poses": (warp_array([0, 0, 0]), warp_array([1, 0, 0, 0])),
        "get_dof_velocities": warp_array([1, 1, 1, 1]),
        "get_sensor_reading": SimpleNamespace(is_valid=True),
        "get_data": frame,
    }
    source = Source(Path(CHECKOUT), answers)
    modules = {name: source.module(name) for name in EXTENSIONS}
    modules["isaacsim"], modules[UTILS] = source.module(APP), ModuleType(UTILS)
    for file in ("app", "stage"):
        setattr(modules[UTILS], file, source.module(UTILS, file))
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    # PhysX's schemas come with Kit, whose source is not public.
    monkeypatch.setattr(pxr, "PhysxSchema", SimpleNamespace(PhysxArticulationAPI=0), raising=False)
    monkeypatch.setattr(sys, "argv", ["worker"])
    monkeypatch.setattr(plant, "Worker", InProcess)
    monkeypatch.setattr(plant, "find_python", str)
    monkeypatch.setenv("DISPLAY", ":unused")
    yield source
    sys.modules.pop(STAGE_MODULE, None)


def given_to(source, name):
    return [arguments for called, arguments in source.calls if called == name]


def test_every_call_fits_its_signature(source, simulate, jackal):
    world = room(walkers=(Walker(-2, 1, 2, 1, 0.2, 0.5),))
    simulator = simulate("isaac", jackal, world, window=True)
    simulator.advance(0.1)
    simulator._worker.close()

    theirs = {
        node.name
        for extension in (APP, UTILS, *EXTENSIONS)
        for definition in source.definitions(extension).values()
        for node in ast.walk(definition)
        if isinstance(node, ast.FunctionDef) and not node.name.startswith("_")
    }
    written = ast.walk(ast.parse(Path(sys.modules[STAGE_MODULE].__file__).read_text()))
    used = theirs & {node.attr for node in written if isinstance(node, ast.Attribute)}
    assert len(used) > 25
    assert used <= {name for name, _ in source.calls}


def test_its_settings_extensions_and_keys_are_in_the_source(source, simulate, jackal):
    simulate("isaac", jackal, room())
    config = given_to(source, "__init__")[0]["launch_config"]
    members = source.definitions(APP)["simulation_app", "SimulationApp"].body
    (defaults,) = (x for x in members if ast.unparse(x).startswith("DEFAULT_LAUNCHER_CONFIG ="))
    assert set(config) <= {key.value for key in defaults.value.keys}

    kit = (source.folder / "apps/isaacsim.exp.base.kit").read_text()
    assert all(f'\n"{name}" = ' in kit for name in (UTILS, *EXTENSIONS))
    telemetry = kit.split("[settings.telemetry]\n")[1].split("\n\n")[0].splitlines()
    assert {f"--/telemetry/{x.split()[0]}=false" for x in telemetry} <= set(config["extra_args"])
    assert config["enable_crashreporter"] is False

    sensors = source.definitions(SENSORS)
    assert "'depths'" in ast.unparse(sensors["raycast_sensor", "RaycastSensor"])
    contacts = ast.unparse(sensors["contact_sensor", "ContactSensor"])
    assert all(f"['{key}'] =" in contacts for key in ("contacts", "body0", "normal", "impulse"))
    # It keeps a whole number of steps a second, and rounds down.
    (step,) = (each["dt"] for each in given_to(source, "setup_simulation"))
    assert 1 / int(1 / step) == step


def test_wheels_poses_and_readings_are_handed_over_in_isaac_sims_terms(source, simulate, jackal):
    robot = altered(jackal, lidar=EXACT_LIDAR, dynamics={"delay": 0, "lag": 0})
    simulator = simulate("isaac", robot, room())
    simulator.reset([Pose(1, 2, math.pi / 2)], 0)
    placed = [x for x in given_to(source, "set_world_poses") if hasattr(x["self"], "dof_paths")][-1]
    assert placed["positions"][0] == pytest.approx([1, 2, 0])
    assert placed["orientations"][0] == pytest.approx([0.5**0.5, 0, 0, 0.5**0.5])

    simulator.send(Command(turn=0.5))
    source.answers["get_data"]["depths"][:100] = robot.lidar.range_max
    (readings,) = simulator.advance(0.2)
    driven = given_to(source, "set_dof_velocity_targets")[-1]
    spin = 0.5 * robot.drive.effective_track / 2 / robot.drive.wheel_radius
    by_joint = np.array(driven["velocities"])[np.argsort(driven["dof_indices"])]
    assert by_joint == pytest.approx([spin, -spin, spin, -spin], rel=1e-3)
    assert np.isposinf(readings.scan.ranges[:100]).all()
    to_the_front = robot.footprint.rounded_box[0] - robot.lidar.x
    assert readings.scan.ranges[360] == pytest.approx(1 + to_the_front, abs=0.01)

    assert not simulator.truth()[0].touched
    bodies = {"body0": "/World/Scenery/shape_0", "body1": "/World/Robot/base_link"}
    source.answers["get_data"]["contacts"] = [bodies | {"normal": [1, 0, 0], "impulse": [1, 0, 0]}]
    simulator.advance(0.02)
    assert simulator.truth()[0].touched


def test_a_call_that_does_not_fit_is_noticed(source):
    prims = sys.modules["isaacsim.core.experimental.prims"]
    with pytest.raises(TypeError, match="joint_indices"):
        prims.Articulation("/Robot").set_dof_velocity_targets([1.0], joint_indices=[0])
    assert not hasattr(prims.Articulation, "set_joint_velocity_targets")
    with pytest.raises(AssertionError, match="deprecated"):
        sys.modules["isaacsim.core.simulation_manager"].SimulationManager.set_physics_dt(0.01)
