import os
import shutil
import subprocess
import tarfile
from contextlib import ExitStack, closing

import pytest

from alight.errors import AlightError
from alight.plant import PlantSetup, make_simulator
from alight.robots import load_robot
from hosts import OtherHost
from support import figures, forget_entry_points, installed, shared_data

# The tests' DDS traffic stays on this host, and out of the user's own domain.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 60)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"


@pytest.fixture(scope="session")
def turtlebot():
    return load_robot("turtlebot3")


@pytest.fixture(scope="session")
def jackal():
    return load_robot("jackal")


@pytest.fixture(scope="session")
def crazyflie():
    return load_robot("crazyflie")


@pytest.fixture
def simulate():
    """Makes simulators, and closes them after the test."""
    with ExitStack() as stack:
        yield lambda plant, *setup, **options: stack.enter_context(
            closing(make_simulator(plant, PlantSetup(*setup, **options)))
        )


@pytest.fixture
def display(monkeypatch):
    if not shutil.which("Xvfb"):
        pytest.skip("a window needs Xvfb here")
    reading, writing = os.pipe()
    command = ["Xvfb", "-displayfd", str(writing), "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[writing]) as server, os.fdopen(reading) as number:
        monkeypatch.setenv("DISPLAY", f":{number.readline().strip()}")
        yield
        server.terminate()


@pytest.fixture(scope="session")
def barn(tmp_path_factory):
    folder = tmp_path_factory.mktemp("barn")
    with tarfile.open(shared_data("barn/test-worlds.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "BARN"


@pytest.fixture(scope="session")
def backbone():
    from alight_policies.classifying import DEFAULT_BACKBONE
    from alight_policies.classifying.backbone import load_weights

    try:
        return load_weights(DEFAULT_BACKBONE)
    except AlightError as error:
        pytest.skip(str(error))


@pytest.fixture
def other_host():
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("making a network namespace needs root and iproute2")
    if len(subprocess.check_output(["ip", "-brief", "link", "show", "up"]).splitlines()) > 1:
        pytest.skip("discovery would leave this machine: run the tests under .ci/isolated")
    host = OtherHost()
    yield host
    host.close()


@pytest.fixture(scope="session")
def reacher_site(tmp_path_factory):
    return installed("reacher", tmp_path_factory.mktemp("reacher"))


@pytest.fixture(scope="module")
def with_reacher(reacher_site):
    """examples/reacher is installed, in this process and in those that it starts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(reacher_site), prepend=os.pathsep)
        patch.syspath_prepend(reacher_site)
        forget_entry_points()
        yield
    forget_entry_points()


@pytest.fixture(scope="module")
def reach_policy(with_reacher, reacher_site):
    """It is trained once."""
    if not (policy := reacher_site.parent / "run/policy.onnx").exists():
        figures("train", "reach", "--steps", 500_000, "--out", policy.parent)
    return policy
