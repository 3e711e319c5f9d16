"""How far a system reaches: to its own host's tools, and to no other host unless it is told to."""

import os
from pathlib import Path

import pytest

from alight.errors import AlightError
from alight_families.drivers import DriverArguments
from alight_families.ground.launch import NavArguments
from alight_ros.discovery import dds_environment, process_environment, settled
from alight_ros.systems.guard import GuardArguments
from benches import assignments, ground_bench
from hosts import HERE, THERE
from support import ALIGHT

RANGE, FAST_DDS, ZENOH = "ROS_AUTOMATIC_DISCOVERY_RANGE", "rmw_fastrtps_cpp", "rmw_zenoh_cpp"
PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
PARTICIPANT = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<participant profile_name="mine" is_default_profile="true"><rtps>{}</rtps>
</participant></profiles>"""
AT_THE_ROBOT = f"<locator><udpv4><address>{THERE}</address>{{}}</udpv4></locator>"
PEERS = f"<builtin><initialPeersList>{AT_THE_ROBOT.format('')}</initialPeersList></builtin>"
# Before Kilted, a client takes a server only by the prefix that `fastdds discovery -i 0` gives it.
SERVER = f"""<prefix>44.53.00.5f.45.50.52.4f.53.49.4d.41</prefix><builtin>
<discovery_config><discoveryProtocol>SERVER</discoveryProtocol></discovery_config>
<metatrafficUnicastLocatorList>{AT_THE_ROBOT.format("<port>11811</port>")}
</metatrafficUnicastLocatorList></builtin>"""


def applied(environment, choice, has_plant, middleware=FAST_DDS):
    changed = environment | dds_environment(environment, settled(choice, has_plant), middleware)
    return {
        name: Path(value).name for name, value in changed.items() if value and "SKIP" not in name
    }


@pytest.mark.parametrize(
    ("environment", "has_plant", "choice", "reach", "profile"),
    [
        ({}, False, "auto", "LOCALHOST", "udp_only.xml"),
        ({RANGE: "SUBNET"}, False, "auto", "SUBNET", "udp_only.xml"),
        ({RANGE: "SUBNET"}, True, "auto", "SYSTEM_DEFAULT", "loopback.xml"),
        ({"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}, True, "auto", "SYSTEM_DEFAULT", "loopback.xml"),
        ({"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}, False, "auto", "SUBNET", "udp_only.xml"),
        ({"ROS_DISTRO": "jazzy"}, True, "network", "SUBNET", "udp_only.xml"),
        ({PROFILE: "mine.xml"}, True, "network", "SUBNET", "mine.xml"),
        ({PROFILE: "mine.xml"}, False, "localhost", "SYSTEM_DEFAULT", "loopback.xml"),
    ],
)
def test_the_reach_follows_the_choice(environment, has_plant, choice, reach, profile):
    variables = applied(environment, choice, has_plant)
    assert variables[RANGE] == reach
    assert [value for name, value in variables.items() if "PROFILES" in name] == [profile]


def test_other_distributions_and_middlewares_are_confined_by_their_own_means():
    humble = {"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}
    assert applied(humble, "auto", True)["ROS_LOCALHOST_ONLY"] == "1"
    assert applied(humble, "auto", False)["ROS_LOCALHOST_ONLY"] == "0"
    cyclone = applied({"CYCLONEDDS_URI": "peers.xml"}, "auto", True, "rmw_cyclonedds_cpp")
    assert (cyclone[RANGE], cyclone.get("CYCLONEDDS_URI")) == ("LOCALHOST", None)
    zenoh = {"RMW_IMPLEMENTATION": ZENOH}
    assert process_environment(zenoh, "localhost")["RMW_IMPLEMENTATION"] == FAST_DDS
    assert "RMW_IMPLEMENTATION" not in process_environment(zenoh, "network")
    with pytest.raises(AlightError, match="must stay on this host"):
        applied(zenoh, "auto", True, ZENOH)


def test_a_system_that_a_confined_process_opens_is_open():
    confined = {x: y for x, y in dds_environment({}, "localhost", FAST_DDS).items() if y}
    assert set(applied(confined, "network", True).values()) == {"SUBNET", "udp_only.xml"}


@pytest.mark.parametrize(
    ("arguments", "chosen"),
    [
        (NavArguments(plant="fast"), "localhost"),
        (NavArguments(plant="hardware"), "localhost"),
        (NavArguments(plant="hardware", discovery="network"), "network"),
        (NavArguments(plant="external"), "auto"),
        (DriverArguments(uris="usb://0"), "localhost"),
        (GuardArguments(), "auto"),
    ],
)
def test_a_system_with_a_simulator_or_drivers_stays_on_its_host(arguments, chosen):
    assert arguments.describe().environment["ALIGHT_DISCOVERY"] == chosen


@pytest.fixture
def ways_out(tmp_path):
    """The variables of the laptop and of the robot, for each way from the one to the other."""
    for name, text in (("peers", PEERS), ("server", SERVER)):
        (tmp_path / f"{name}.xml").write_text(PARTICIPANT.format(text))
    served = {"ROS_DISCOVERY_SERVER": f"{THERE}:11811", "ROS_SUPER_CLIENT": "True"}
    return {
        "subnet": ({RANGE: "SUBNET"}, {}),
        "static peer": ({"ROS_STATIC_PEERS": THERE}, {RANGE: "LOCALHOST"}),
        "the robot's static peer": ({}, {"ROS_STATIC_PEERS": HERE}),
        "profile": ({PROFILE: str(tmp_path / "peers.xml"), RANGE: "SYSTEM_DEFAULT"}, {}),
        "server": (served, {PROFILE: str(tmp_path / "server.xml")}),
        "zenoh": ({"RMW_IMPLEMENTATION": ZENOH, RANGE: "SUBNET"}, {}),
    }


@pytest.mark.thorough
@pytest.mark.parametrize(
    "way",
    [
        "subnet",
        "server",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("static peer", "the robot's static peer", "profile", "zenoh")
        ),
    ],
)
def test_a_simulation_reaches_tools_here_and_nothing_elsewhere(
    other_host, launch, far_node, probe, ways_out, way
):
    laptop, robot = ways_out[way]
    heard_there = far_node("watcher", other_host.prefix, **robot)
    nav = [*ALIGHT, "up", "nav", "plant:=fast", "console:=false", f"namespace:={probe.namespace}"]
    system = launch(nav, os.environ | laptop)
    heard_here = far_node("watcher")
    probe.until(lambda: heard_here() >= {"status", "odom", "move"})
    probe.spin(4)  # DDS announces a node every three seconds.
    assert not heard_there() & {"status", "odom", "move", "stop"}
    system.interrupt()
    if way != "zenoh":  # The wheels lack it.
        launch([*nav, "discovery:=network"], os.environ | laptop)
        probe.until(lambda: "status" in heard_there())


@pytest.mark.thorough
def test_drivers_are_reached_from_another_host_only_when_told(
    other_host, launch, far_node, probe, tmp_path
):
    heard_there = far_node("watcher", other_host.prefix, ROS_STATIC_PEERS=HERE)
    heard_here, sourced = (
        far_node("watcher"),
        os.environ | {RANGE: "SUBNET", "ROS_DISTRO": "kilted"},
    )
    with ground_bench(tmp_path, "opencr") as bench:
        given = bench.arguments | {"plant": "hardware", "namespace": probe.namespace}
        nav = [*ALIGHT, "up", "nav", "console:=false", *assignments(given)]
        system = launch(nav, sourced)
        probe.until(lambda: heard_here() >= {"status", "odom"})
        probe.spin(4)
        assert not heard_there() & {"status", "odom"}
        system.interrupt()
        launch([*nav, "discovery:=network"], sourced)
        probe.until(lambda: heard_there() >= {"status", "odom"})


@pytest.mark.thorough
def test_a_simulation_that_is_open_to_the_network_ends_beside_a_robot_there(
    other_host, up, far_node, probe
):
    heard = far_node("base", other_host.prefix)
    simulation = up(discovery="network")
    probe.until(lambda: simulation.process.poll() is not None)
    assert "a simulation and a real robot share" in simulation.log.read_text()
    assert "move" not in heard()
