import math

import pytest

from alight.errors import AlightError
from alight.ground.contract import check_contract, contract_room
from alight.plant import PlantSetup, make_simulator
from alight.robots.loading import robot_from
from drawing import BOX, cart, joint, link, wheel

LIMITED = '<limit lower="-1" upper="1"/>'
CORNERS = [(x, y) for x in (0.15, -0.15) for y in (0.15, -0.15)]
ROD = '<box size="0.03 0.03 0.2"/>'


def robot(*parts, name="thing", body=BOX):
    return f'<robot name="{name}">{link("base", body, mass=3)}{"".join(parts)}</robot>'


def plugin(name):
    return f'<gazebo><plugin name="p" filename="{name}"/></gazebo>'


def limb(name, at, joints, kind="revolute", down=-1):
    parts, parent = [], "base"
    for number in range(joints):
        own = f"{name}_{number}"
        parts += link(own, ROD, f"0 0 {0.1 * down}")
        parts += joint(own, at, kind, axis="0 1 0", parent=parent, more=LIMITED)
        parent, at = own, f"0 0 {0.2 * down}"
    return "".join(parts)


def swivelling(name, at, kind, trail=0.0):
    fork = link(name) + joint(name, at, kind, more=LIMITED)
    return fork + wheel(f"{name}_roll", f"{-trail} 0 0", parent=name)


def front(kind, name="a", trail=0.0):
    return [swivelling(f"{name}{y}", f"0.35 {y} -0.03", kind, trail) for y in (0.15, -0.15)]


def four_wheels(name="w"):
    return [wheel(f"{name}{n}", f"{x} {y} 0") for n, (x, y) in enumerate(CORNERS)]


def radial(count):
    turns = [(n + 0.5) * math.tau / count for n in range(count)]
    return [
        wheel(f"w{x}", f"{0.2 * math.cos(x)} {0.2 * math.sin(x)} 0").replace(
            "-1.5708 0 0", f"0 1.5708 {x}"
        )
        for x in turns
    ]


ROLLERS = [
    wheel(f"r{n}{m}", f"{0.04 * math.cos(m)} {0.04 * math.sin(m)} 0", 0.01, parent=f"w{n}")
    for n in range(4)
    for m in range(6)
]
ONLY_STEERS = link("wheel", '<sphere radius="0.05"/>') + joint(
    "wheel", "0.3 0 -0.03", "revolute", more=LIMITED
)
BLADES = [
    link(f"b{x}{y}", '<box size="0.2 0.02 0.005"/>') + joint(f"b{x}{y}", f"{x} {y} 0", "continuous")
    for x, y in CORNERS
]
LEGS = [limb(f"l{n}", f"{x} {y} 0", 3) for n, (x, y) in enumerate(CORNERS)]
FEET = [wheel(f"wheel{n}", "0 0 -0.2", parent=f"l{n}_2") for n in range(4)]
MOTORS = [link(f"rotor{n}") + joint(f"rotor{n}", "0 0 0") for n in range(4)]
KINDS = {
    "a car": [
        cart(*front("revolute")),
        cart(*front("continuous")),
        cart(*front("continuous", "steer", 0.03)),
        cart(ONLY_STEERS),
        cart(*(each.replace('"0.05"', '"0.035"') for each in front("revolute"))),
        robot(*(swivelling(f"k{x}{y}", f"{x} {y} 0", "revolute") for x, y in CORNERS)),
        robot(*four_wheels(), plugin("gz-sim-ackermann-steering-system")),
    ],
    "a mecanum or omni base": [
        robot(*four_wheels("mecanum")),
        robot(*four_wheels(), plugin("libgazebo_ros_planar_move.so")),
        robot(*four_wheels(), *ROLLERS),
        robot(*radial(3)),
        robot(*radial(4)),
    ],
    "a legged robot": [
        robot(*LEGS),
        robot(*LEGS, *MOTORS),
        robot(*LEGS, *FEET),
        robot(*(limb(f"l{y}", f"0 {y} 0", 1, "continuous") for y in (0.1, -0.1))),
    ],
    "an arm": [
        robot(limb("a", "0 0 0", 6, down=1)),
        robot(limb("a", "0 0 0", 6, down=1), *MOTORS),
        robot(*(limb(f"a{y}", f"0 {y} 0", 3, "continuous", 1) for y in (0.2, -0.2))),
    ],
    "a drone": [
        robot(*BLADES),
        robot(*MOTORS),
        robot(name="cf2x"),
        robot(plugin("gz-sim-multicopter-motor-model-system")),
    ],
}


@pytest.mark.parametrize(
    ("kind", "number"), [(kind, n) for kind, each in KINDS.items() for n in range(len(each))]
)
def test_a_robot_of_another_kind_is_told_what_it_is(draft, kind, number):
    with pytest.raises(AlightError, match=f"it is {kind}.*a family of your own") as refusal:
        draft(KINDS[kind][number])
    assert "continuous" not in str(refusal.value)


WRIST = swivelling("wrist", "0 0 0.5", "revolute")
ROCKERS = [
    link(f"rocker{y}")
    + joint(f"rocker{y}", f"0 {y} 0", "continuous", axis="0 1 0")
    + "".join(wheel(f"w{x}{y}", f"{x} 0 -0.05", parent=f"rocker{y}") for x in (0.1, -0.1))
    for y in (0.15, -0.15)
]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (cart(*front("continuous", trail=0.03)), "two_wheel"),
        (cart(*front("revolute", "caster")), "two_wheel"),
        (cart(WRIST, limb("arm", "0 0 0.1", 4, "continuous", 1)), "two_wheel"),
        (cart(plugin("libgazebo_ros_planar_move.so")), "two_wheel"),
        (cart(wheel("omni", "-0.15 0 -0.06", 0.02)), "two_wheel"),
        (robot(*ROCKERS), "skid_steer"),
        (robot(*four_wheels("skid_steer_wheel")), "skid_steer"),
        (robot(*four_wheels("mecanum"), plugin("gz-sim-diff-drive-system")), "skid_steer"),
    ],
    ids=range(8),
)
def test_casters_rockers_and_an_arm_on_top_make_no_other_kind(draft, content, kind):
    drive = draft(content).values()["drive"]
    assert (drive["kind"], drive["wheel_radius"], drive["track"]) == (kind, 0.05, 0.3)


SLUGGISH = """<gazebo><plugin filename="gz-sim-diff-drive-system">
    <max_linear_acceleration>0.2</max_linear_acceleration>
    <max_angular_acceleration>0.5</max_angular_acceleration></plugin></gazebo>"""


@pytest.mark.parametrize("plant", ["fast", "pybullet"])
@pytest.mark.parametrize(
    ("track", "wheelbase", "more"),
    [
        (0.2, 0.3, SLUGGISH),
        pytest.param(0.27, 0.24, "", marks=pytest.mark.slow),
        pytest.param(0.5, 0.2, "", marks=pytest.mark.slow),
        pytest.param(1.8, 1.9, "", marks=pytest.mark.slow),
    ],
    ids=["long", "square", "wide", "huge"],
)
def test_a_drafted_skid_steer_robot_keeps_the_contract(draft, plant, track, wheelbase, more):
    wheels = [
        wheel(f"w{x}{y}", f"{x * wheelbase} {y * track} 0", wheelbase / 4)
        for x in (0.5, -0.5)
        for y in (0.5, -0.5)
    ]
    body = f'<box size="{wheelbase} {track} {track / 4}"/>'
    drafted = robot_from(draft(robot(*wheels, more, body=body)).values(), "the draft")
    setup = PlantSetup(drafted, contract_room(drafted))
    checks = check_contract(lambda: make_simulator(plant, setup), drafted)
    assert [each for each in checks if each.problem] == []
