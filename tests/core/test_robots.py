from xml.etree import ElementTree

import numpy as np
import pytest

from alight.errors import AlightError
from alight.export.urdf import to_urdf
from alight.ground.links import parts_of
from alight.robots import Footprint, load_robot
from alight.robots.loading import preset_names
from support import altered


def robot_file(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "my robot é.yaml"
    path.write_bytes(text.encode(encoding))
    return path


def test_the_presets_load():
    names = [load_robot(name).name for name in preset_names()]
    turtlebots = ["turtlebot3", "turtlebot3_waffle", "turtlebot4"]
    assert names == ["crazyflie", "diffbot", "jackal", *turtlebots]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_changes_only_what_it_names(tmp_path, encoding):
    text = "# café\r\nformat: '1'\r\nextends:\xa0jackal\r\nlidar: {noise: 1e-3}\r\n"
    robot = load_robot(robot_file(tmp_path, text, encoding))
    assert robot == altered(load_robot("jackal"), lidar={"noise": 0.001}, name="my robot é")


def test_letter_case_tabs_leading_zeros_and_dates_mean_what_they_seem_to(tmp_path):
    text = "Extends: Jackal\nname: 2026-01-31\nMASS:\t020\t# kg\nDrive: {Kind: Two_Wheel}"
    changes = {"name": "2026-01-31", "mass": 20, "drive": {"kind": "two_wheel"}}
    assert load_robot(robot_file(tmp_path, text)) == altered(load_robot("jackal"), **changes)


def test_a_new_shape_replaces_the_old_one(tmp_path):
    robot = load_robot(robot_file(tmp_path, "extends: jackal\nfootprint: {radius: 0.3}"))
    assert robot.footprint == Footprint(radius=0.3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("extends: diffbot\nlimits: {sped: 1}", "unknown key 'limits.sped': did you mean 'speed'"),
        ("extends: diffbot\ndrive: {track: 280}", "'drive.track' is 280"),
        ("extends: diffbot\nlidar: {yaw: 90}", "'lidar.yaw' is 90"),
        ("extends: diffbot\nmass: .nan", "'mass' is nan"),
        ("extends: diffbot\nmass: 2,5", "'mass' is '2,5'"),
        ("extends: diffbot\nmass: true", "give a number"),
        ("extends: diffbot\nmass: yes", "'mass' is 'yes'"),
        ("extends: diffbot\nmass: 1\nmass: 2", "line 3: not valid YAML: 'mass' is given twice"),
        ("extends: diffbot\ndrive: {kind: skid_steer}", "needs a wheelbase"),
        ("extends: diffbot\nfootprint: {length: 0.3}", "either radius, or length and width"),
        ("extends: my robot é.yaml", "extends itself"),
        ("extends: diffbot\nlidar: {x: 0,5}", "with a point"),
        ("extends: diffbot\nmass:", "'mass' has no value"),
        ("extends: diffbot\nmass: 1:30", "'mass' is '1:30'"),
        ("extends: diffbot\nMass: 1\nmass: 2", "'mass' is given twice"),
        ("extends: diffbot\nlidar:\n\tx: 0", "Indent with spaces"),
        ("extend: diffbot", "did you mean 'extends'"),
        ("extends: difbot", "did you mean 'diffbot'"),
        ("extends: ~nouser/base.yaml", "nobody's home folder"),
        ("mass: 1", "'height' is missing"),
        ("format: 2", "upgrade alight"),
        ("mass: [", "not valid YAML"),
        ("", "key: value"),
        ("\0\1", "is not text"),
        ("mass: \1", "not YAML text"),
    ],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, text, cause):
    with pytest.raises(AlightError) as error:
        load_robot(robot_file(tmp_path, text))
    assert cause in str(error.value)
    assert "my robot é.yaml" in str(error.value)
    assert "\n" not in str(error.value)


def test_clearance_is_the_distance_to_the_outline():
    footprint = Footprint(length=0.6, width=0.4, offset=0.1)
    x, y = np.array([[1.0, 0], [-1, 0], [0, -1], [0.7, 0.6], [0.1, 0.15]]).T
    assert footprint.clearance(x, y) == pytest.approx([0.6, 0.8, 0.8, 0.5, -0.05])
    assert footprint.outer_radius == pytest.approx(np.hypot(0.4, 0.2))


def test_a_name_stays_text_in_the_urdf(jackal):
    root = ElementTree.fromstring(to_urdf('<a & "b">', parts_of(jackal)))
    assert root.get("name") == '<a & "b">'
    assert len(root.findall("joint[@type='continuous']")) == 4
