"""What all readers of users' files share: paths, limits, and errors."""

import pytest

from alight.errors import AlightError, exit_on_wrong_input
from alight.robots import load_robot
from alight.util.files import MEBIBYTE, read_yaml
from alight.util.paths import user_path
from alight.util.settings import Settings, validate
from alight.util.xml_text import parse_xml
from alight_hardware.cameras.calibration import read_calibration
from alight_hardware.crazyflies.fleet import Member, fleet_of

OPENCV_CALIBRATION = """%YAML:1.0
---
image_width: 640
image_height: 480
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 5.1e+02, 0., 320., 0., 5.2e+02, 240., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   data: [ 1e-3, 0., 0., 0., 0. ]
"""


def saved(folder, text):
    (path := folder / "file.yaml").write_text(text)
    return path


def unfolding(form):
    levels = (f"a{n + 1}: &a{n + 1} {form.replace('X', f'*a{n}')}" for n in range(40))
    return "\n".join(["a0: &a0 {k: 1}", *levels])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (unfolding("[X, X]"), "over the limit of 100,000 values"),
        (unfolding("{<<: [X, X]}"), "over the limit of 100,000 values"),
        ("a: &a [*a]", "over the limit of 100,000 values"),
        ("a: " + "[" * 100_000, "line 1: over the limit of 50 levels"),
        ("#" * (MEBIBYTE + 1), "over the limit of 1 MiB"),
        ("a: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("a: !!bool maybe", "not YAML text"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda text: text[-24:],
)
def test_yaml_past_a_limit_is_refused(tmp_path, text, cause):
    with pytest.raises(AlightError, match=f"file.yaml.*{cause}"):
        read_yaml(saved(tmp_path, text), "file")


def test_a_key_that_is_a_name_keeps_its_case_and_a_field_takes_any(tmp_path):
    class Joint(Settings):
        top_speed: float

    class Arm(Settings):
        joints: dict[str, Joint]

    values = read_yaml(saved(tmp_path, "Joints:\n  LeftElbow: {Top_Speed: 2}"), "file")
    assert validate(Arm, values, "file").joints == {"LeftElbow": Joint(top_speed=2)}


def test_a_key_is_given_twice_also_beside_a_merge(tmp_path):
    with pytest.raises(AlightError, match="line 2: not valid YAML: 'Y' is given twice"):
        read_yaml(saved(tmp_path, "a: &a {x: 1}\nb: {<<: *a, y: 2, Y: 3}"), "file")


def test_ordinary_aliases_are_read(tmp_path):
    text = "a: &a {x: 1, y: 2}\nb: &b {<<: *a, y: 3}\nc: {<<: *b}"
    assert read_yaml(saved(tmp_path, text), "file")["c"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!-- -->\n" + "<a>" * 201, "line 2: over the limit of 200 levels"),
        ("<a>" + "<b/>" * 1_000_000 + "</a>", "over the limit of 1,000,000 elements"),
        ('<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "declares the entity 'e'"),
        ("<a><!-- never closed </a>", "not valid XML"),
    ],
    ids=lambda text: text[-24:],
)
def test_xml_past_a_limit_is_refused(text, cause):
    with pytest.raises(AlightError, match=cause):
        parse_xml(text, "file", {})


def test_a_home_folder_is_expanded_or_named(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~copy.yaml").touch()
    assert user_path("~/map.yaml") == tmp_path / "map.yaml"
    assert user_path("~copy.yaml").is_file()
    with pytest.raises(AlightError, match="~nouser is nobody's home folder"):
        user_path("~nouser/map.yaml")


def test_a_path_that_the_system_refuses_is_a_wrong_input(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"), exit_on_wrong_input():
        (tmp_path / ("x" * 300)).stat()
    assert "File name too long" in capsys.readouterr().err


def test_a_drone_that_is_switched_off_is_never_flown_by_a_slip(tmp_path):
    text = "robots:\n  a: {uri: 'usb://0', type: cf21}\n  b: {uri: 'usb://1', Enabled: false}"
    assert fleet_of(str(saved(tmp_path, text))) == [Member("usb://0")]
    with pytest.raises(AlightError, match="robot b: unknown key 'enabeld': did you mean 'enabled'"):
        fleet_of(str(saved(tmp_path, text.replace("Enabled", "enabeld"))))


def test_a_calibration_that_opencv_saved_is_read(tmp_path):
    lens = read_calibration(saved(tmp_path, OPENCV_CALIBRATION))
    assert (lens.width, lens.matrix[1, 1], lens.distortion[0]) == (640, 520, 0.001)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("radio://0/80/2M/E7E7E7E701", "radio://0/80/2M/e7e7e7e701"),
        ("radio://0/80/2M/E7E7E7E701", "radio://1/080/2M/E7E7E7E701?rate_limit=100"),
        ("radio://0/80/2M/E7E7E7E7E7", "radio://0/80"),
        ("radio://0/80/2M/0000000001", "radio://0/80/2M/1"),
        ("udp://lab:19850", "udp://LAB:19850"),
    ],
)
def test_one_drone_under_two_spellings_is_refused(first, second):
    with pytest.raises(AlightError, match=f"twice, once as {first}"):
        fleet_of(f"{first},{second}")


def test_an_address_may_repeat_on_another_channel_that_exists():
    assert len(fleet_of("radio://0/80/2M/E7E7E7E701,radio://1/90/2M/E7E7E7E701")) == 2
    with pytest.raises(AlightError, match="has channel 800"):
        fleet_of("radio://0/800/2M")


def test_a_chain_of_extends_has_a_limit(tmp_path):
    for number in range(1500):
        base = f"{number - 1}.yaml" if number else "jackal"
        (tmp_path / f"{number}.yaml").write_text(f"extends: {base}")
    assert load_robot(tmp_path / "99.yaml").mass == load_robot("jackal").mass
    with pytest.raises(AlightError, match=r"1499\.yaml is over the limit of 100 chained `extends`"):
        load_robot(tmp_path / "1499.yaml")
