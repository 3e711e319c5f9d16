"""Other names for topics, and finding them by their types. No system runs."""

import pytest

from alight.errors import AlightError
from alight.util.settings import validate
from alight_ros.lookalikes import advice, namings
from alight_ros.systems.finding import arguments_named

JACKAL = {
    "scan": ["/j100_0001/sensors/lidar2d_0/scan"],
    "odom": ["/j100_0001/platform/odom/filtered", "/j100_0001/platform/odom"],
    "cmd_vel": [f"/j100_0001/{x}cmd_vel" for x in ("joy_teleop/", "platform/", "")],
}
HUMBLE_CONTROLLER = {
    "scan": ["/scan"],
    "odom": ["/diff_cont/odom"],
    "cmd_vel": ["/cmd_vel_nav", "/diff_cont/cmd_vel_unstamped"],
}
FLEET = {x: [f"/a/{x}", f"/b/{x}"] for x in JACKAL}


def remappings(system, **given):
    return validate(arguments_named(system), given, "test").describe().remappings


@pytest.mark.parametrize(
    ("system", "given", "expected"),
    [
        (
            "nav",
            {"namespace": "r", "odom_topic": "/r/platform/odom", "battery_topic": "/bms"},
            {"odom": "platform/odom", "battery_state": "/bms"},
        ),
        ("nav", {"scan_topic": "/scan", "pose_topic": "amcl_pose"}, {"pose": "amcl_pose"}),
        ("nav", {"guard": "remote", "cmd_vel_topic": "base/in"}, {"cmd_vel": "cmd_vel_remote"}),
        ("nav", {"guard": "remote", "remap": "/cmd_vel:=in"}, {"cmd_vel": "cmd_vel_remote"}),
        (
            "nav",
            {"cmd_vel_topic": "base/cmd_vel", "remap": "cmd_vel_teleop:=cmd_vel, estop := halt,"},
            {"cmd_vel": "base/cmd_vel", "cmd_vel_teleop": "cmd_vel", "estop": "halt"},
        ),
        ("guard", {"cmd_vel_topic": "base/cmd_vel"}, {"cmd_vel": "base/cmd_vel"}),
        ("drivers", {"robot": "diffbot", "scan_topic": "raw"}, {"scan": "raw"}),
        (
            "swarm",
            {"drones": 2, "world": "6x6x3", "odom_topic": "state"},
            {"cf0/odom": "cf0/state", "cf1/odom": "cf1/state"},
        ),
    ],
)
def test_arguments_become_remappings(system, given, expected):
    external = {"plant": "external"} if system in ("nav", "swarm") else {}
    assert remappings(system, **given | external) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"odom_topic": "~/odom"}, "write the node's name in place of ~"),
        ({"odom_topic": "wheel odom"}, "no topic's name"),
        ({"scan_topic": "front/"}, "no topic's name"),
        ({"remap": "scan=front"}, "not of the form from:=to"),
        ({"scan_topic": "a", "remap": "/scan:=b"}, "renamed both a and b"),
        ({"remap": "cmd_vel_teleop:=/cmd_vel"}, "would both be cmd_vel"),
        ({"cmd_vel_topic": "in", "remap": "cmd_vel_teleop:=in"}, "would both be in"),
        ({"remap": "cmd_vel_policy:=base/cmd_vel"}, "alight's own"),
        ({"cmd_vel_topic": "cmd_vel_remote"}, "Give guard:=remote"),
        ({"remap": "_simulator:=x"}, "alight's own"),
        ({"remap": "__ns:=/x"}, "alight's own"),
    ],
)
def test_a_wrong_or_unsafe_name_is_refused(given, message):
    with pytest.raises(AlightError, match=message):
        remappings("nav", plant="external", **given)


def test_drones_cannot_share_one_topic_of_commands():
    with pytest.raises(AlightError, match="cf0/cmd_vel and cf1/cmd_vel would both be"):
        remappings("swarm", plant="external", drones=2, world="6x6x3", cmd_vel_topic="/all")


@pytest.mark.parametrize(
    ("offers", "namespace", "expected"),
    [
        (
            JACKAL,
            "/",
            "add namespace:=/j100_0001 scan_topic:=sensors/lidar2d_0/scan "
            "odom_topic:=platform/odom",
        ),
        (JACKAL, "/j100_0001", "add scan_topic:=sensors/lidar2d_0/scan odom_topic:=platform/odom"),
        (
            HUMBLE_CONTROLLER,
            "/",
            "add odom_topic:=/diff_cont/odom cmd_vel_topic:=/diff_cont/cmd_vel_unstamped",
        ),
        (FLEET, "/", "add namespace:=/a, or namespace:=/b"),
        (FLEET, "/a", ""),
        (FLEET | {"scan": ["/b/scan"]}, "/a", ""),
        ({x: [] for x in JACKAL}, "/", ""),
    ],
)
def test_the_advice_is_the_arguments_that_are_missing(offers, namespace, expected):
    in_use = {usual: f"{namespace.rstrip('/')}/{usual}" for usual in offers}
    assert advice(namings(offers, in_use, namespace), namespace) == expected


@pytest.mark.parametrize("text", ["no", "2026", 'a "b" \\ c', "\x9b\x85\u2028\n", "é🤖"])
def test_any_text_reaches_a_node_as_it_is(text):
    rclpy = pytest.importorskip("rclpy")
    from alight_ros.systems.processes import _as_yaml

    (context := rclpy.Context()).init(["--ros-args", "-p", f"words:={_as_yaml(text)}"])
    node = rclpy.create_node("reader", context=context)
    assert node.declare_parameter("words", "").value == text
    node.destroy_node()
    context.shutdown()
