"""Families of other packages, beside the built-in ones."""

import pytest

from alight.core.checks import Checks
from alight.core.console_view import ConsoleView
from alight.core.family import families, family_named
from alight.core.report_view import ReportView
from alight.core.tools import Tools
from alight.core.training import Training
from alight.errors import AlightError
from alight.robots import load_robot
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from support import forget_entry_points


@pytest.fixture
def install(tmp_path, monkeypatch):
    def with_source(source):
        (info := tmp_path / "odd-1.dist-info").mkdir()
        (info / "METADATA").write_text("Name: odd\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[alight.families]\nodd = {tmp_path.name}:Odd\n")
        (tmp_path / f"{tmp_path.name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        forget_entry_points()

    yield with_source
    monkeypatch.undo()
    forget_entry_points()


def test_a_broken_family_is_named_and_the_others_run(install, caplog):
    install("import missing_library")
    assert load_robot("jackal").family == "ground"
    assert "odd" not in [each.name for each in families()]
    assert "family odd cannot be loaded" in caplog.text
    with pytest.raises(AlightError, match="missing_library"):
        family_named("odd")


def test_no_family_takes_over_anothers_preset(install):
    install("from alight_families.ground import *\nclass Odd(GroundFamily): name = 'odd'")
    with pytest.raises(AlightError, match="ground and odd both have a preset jackal"):
        load_robot("jackal")
    assert load_robot("crazyflie").family == "quadrotor"


def test_a_family_that_is_written_for_one_robot_is_refused_a_group(with_reacher):
    with pytest.raises(AlightError, match="for a group of robots"):
        Pilot(PilotSetup(None, load_robot("reacher"), ("left", "right")))


@pytest.mark.parametrize("name", ["ground", "quadrotor"])
def test_each_part_that_a_built_in_family_names_is_there(name):
    family = family_named(name)
    kinds = {
        "training": Training,
        "checks": Checks,
        "tools": Tools,
        "console_view": ConsoleView,
        "report_view": ReportView,
    }
    for part, kind in kinds.items():
        assert type(getattr(family, part)()).__bases__ == (kind,)
    for part in ("episodes", "launch_arguments", "pilot_ports", "plant_ports"):
        assert getattr(family, part)().__module__.startswith(f"alight_families.{name}.")
