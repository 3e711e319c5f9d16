import json
import subprocess
import sys

import numpy as np
import onnx
import pytest

from alight.errors import AlightError
from alight_policies.runtime.policy import Policy, load_policy, shipped_names
from support import altered


@pytest.fixture
def model():
    return onnx.load_from_string(load_policy("nav-turtlebot3").content)


def with_metadata(model, **changes):
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | changes)
    return model.SerializeToString()


@pytest.mark.parametrize("name", shipped_names())
def test_shipped_policies_are_sound_and_name_the_command_that_made_them(name):
    policy = load_policy(name)
    onnx.checker.check_model(onnx.load_from_string(policy.content), full_check=True)
    task, kind = name.split("-")
    options = f"--robot {kind}" if task == "nav" else f"--robot crazyflie --action {kind}"
    assert policy.metadata.lineage[0].command.startswith(f"alight train {task} {options} --")
    assert set(policy.metadata.training_ranges) == {each.name for each in policy.metadata.inputs}


def test_changed_weights_are_noticed(model):
    weights = max(model.graph.initializer, key=lambda each: len(each.raw_data))
    weights.raw_data = np.frombuffer(weights.raw_data, np.float32)[::-1].tobytes()
    with pytest.raises(AlightError, match="does not reproduce its own samples"):
        Policy(model.SerializeToString(), "p.onnx")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda model: b"", "not a sound ONNX file"),
        (lambda model: model.SerializeToString()[:9000], "not a sound ONNX file"),
        (
            lambda model: model.ClearField("metadata_props") or model.SerializeToString(),
            "no alight metadata",
        ),
        (lambda model: with_metadata(model, format=2), "Upgrade alight"),
        (lambda model: with_metadata(model, format="one"), "damaged metadata"),
        (lambda model: with_metadata(model, samples=[]), "'samples'"),
    ],
)
def test_a_bad_file_is_refused(model, damage, cause):
    with pytest.raises(AlightError, match=rf"policy p\.onnx.*{cause}"):
        Policy(damage(model), "p.onnx")


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"footprint": {"radius": 0.2}}, "its width is 0.4 m, and the policy's 0.21"),
        ({"lidar": {"field_of_view": 3.14}}, "field of view is 3.14 rad"),
        ({"lidar": {"range_max": 1.5}}, "range is 1.5 m"),
        ({"limits": {"speed": 0.05}}, "top speed is 0.05 m/s"),
    ],
)
def test_a_robot_that_does_not_fit_is_refused_by_the_difference(turtlebot, change, difference):
    with pytest.raises(AlightError, match=difference):
        load_policy("nav-turtlebot3").task_on(altered(turtlebot, **change))


def test_another_lidar_and_lower_limits_fit(turtlebot):
    robot = altered(
        turtlebot, lidar={"beams": 720, "yaw": 3.14, "rate": 10}, limits={"speed": 0.15}
    )
    assert load_policy("nav-turtlebot3").task_on(robot).settings.speeds[1] == 0.22


def test_running_a_policy_imports_no_torch_numba_scipy_or_simulator():
    code = (
        "import sys\n"
        "import alight.recording.recorder, alight_ros.parameters, alight.worlds.ros_map\n"
        "from alight_policies.runtime import pilot, policy\n"
        "shipped = policy.load_policy('nav-jackal')\n"
        "pilot.NavPilot(shipped, shipped.metadata.robot)\n"
        "heavy = {'torch', 'numba', 'scipy', 'pybullet', 'onnx', 'shapely', 'alight.util.macros'}\n"
        "print(sorted(heavy & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
