"""The manual, held to the code. tests/ros/test_tutorials.py really runs its commands."""

import re
from functools import cache
from importlib import import_module
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import manual
from alight.core.family import family_named
from alight.piloting import OperatorInput
from alight.readings import Readings
from alight.robots import load_robot
from alight_cli.main import alight
from alight_families.ground import parameters as ground
from alight_families.quadrotor import parameters as swarm
from alight_policies.runtime.pilot import NavPilot
from alight_ros import parameters
from support import ROOT

each_page = pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.name)
TOPICS = ROOT / "docs" / "topics.md"


@cache
def launch_arguments(system):
    """Each one's default, as `--show-args` lists it."""
    result = CliRunner().invoke(alight, ["up", system, "--show-args"], catch_exceptions=False)
    return dict(re.findall(r"^(\w+):=(\S*)", result.output, re.MULTILINE))


def unknown_names(arguments):
    """The subcommand, options and launch arguments that `alight` does not have. A sentence may
    quote only part of a command, so nothing is required."""
    has_subcommand = bool(arguments) and not arguments[0].startswith("-")
    command = alight.commands.get(arguments[0]) if has_subcommand else alight
    if command is None:
        return arguments[:1]
    params = command.get_params(click.Context(command))
    known = {"--help", *(x for each in params for x in each.opts + each.secondary_opts)}
    names = [word.partition("=")[0] for word in arguments if word.startswith("--")]
    if command.name == "up" and arguments[1:] and not arguments[1].startswith("-"):
        known |= launch_arguments(arguments[1]).keys()
        names += [word.partition(":=")[0] for word in arguments[2:] if not word.startswith("-")]
    return [name for name in names if name not in known]


def faults_of_commands(text):
    faults = []
    for arguments in filter(None, map(manual.alight_arguments, manual.shell_commands(text))):
        if unknown := unknown_names(arguments):
            faults += unknown
        elif arguments[0] in alight.commands and "--help" not in arguments:
            try:
                alight.commands[arguments[0]].make_context(arguments[0], arguments[1:])
            except click.UsageError as error:
                faults.append(error.format_message())
    quoted = (manual.alight_arguments(span.split()) for span in manual.spans(text) if span)
    return faults + [name for each in filter(None, quoted) for name in unknown_names(each)]


def broken_links(text, page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in manual.anchors(target.read_text()))

    return [link for link in manual.links(text) if not resolves(link)]


@each_page
def test_every_command_parses(page, with_reacher):
    assert faults_of_commands(page.read_text()) == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Run `alight evaluate`.", "evaluate"),
        ("Run `alight eval\n--episode 3`.", "--episode"),
        ("Run `ros2 launch alight swarm.launch.py drone:=3`.", "drone"),
        ("1. Run:\n\n   ```sh\n   cd x && alight up nav \\\n     uris:=a  # b\n   ```", "uris"),
        ('```sh\nsame=(pase:=lockstep)\nalight up nav "${same[@]}"\n```', "pase"),
        ("```sh\ntorchrun -m alight_cli train nav --minutes few\n```", "'few' is not a valid"),
        ("```sh\nalight export jackal\n```", "Missing option '--out'"),
    ],
)
def test_a_wrong_command_would_be_noticed(text, fault):
    (found,) = faults_of_commands(text)
    assert fault in found


@each_page
def test_every_link_resolves(page):
    assert broken_links(page.read_text(), page) == []


def test_a_broken_link_would_be_noticed():
    text = '[a](#status) [b](#state) [c](../README.md#limits) [d](no.md) <img src="no.png">'
    assert broken_links(text, TOPICS) == ["#state", "no.md", "no.png"]


def test_the_readme_leads_to_every_page():
    readme, *pages = manual.PAGES
    linked = {ROOT / link.partition("#")[0] for link in manual.links(readme.read_text())}
    assert set(pages) - linked == set()


@pytest.mark.parametrize(("system", "page"), [("nav", "running.md"), ("swarm", "swarm.md")])
def test_the_table_of_launch_arguments_is_the_systems(system, page):
    rows, defaults = manual.table((ROOT / "docs" / page).read_text(), "argument"), {}
    for names, default, _ in rows:
        # One launch argument may default to another, and most are described in words.
        is_literal = re.fullmatch(r"`[^`]+`", default) and default != "`robot`"
        defaults |= dict.fromkeys(manual.spans(names), default.strip("`") if is_literal else None)
    actual = launch_arguments(system)
    assert defaults == {name: defaults.get(name) and default for name, default in actual.items()}


def test_the_table_of_node_parameters_is_the_nodes():
    def written(name, field):
        if field.is_required():
            return f"**`{name}`**"
        return f"`{name}`" if field.default == "" else f"`{name}:={str(field.default).lower()}`"

    by_family = {"pilot": ground.GroundPilotParameters, "plant": ground.GroundPlantParameters}
    by_family |= {
        "swarm_pilot": swarm.SwarmPilotParameters,
        "swarm_plant": swarm.SwarmPlantParameters,
    }
    consoles = (
        swarm.SwarmConsoleParameters.model_fields | ground.GroundConsoleParameters.model_fields
    )
    actual = {}
    for script in distribution("alight").entry_points.select(group="console_scripts"):
        # Read, since importing a node needs rclpy, and the learner's torch.
        source = Path(find_spec(script.module).origin).read_text()
        read = re.findall(r"read_parameters\(\w+, (\w+)\)", source)
        models = [(vars(ground) | vars(swarm) | vars(parameters))[each] for each in read]
        if model := by_family.get(script.name.removeprefix("alight_")) or next(iter(models), None):
            named = consoles if script.name == "alight_console" else model.model_fields
            actual[f"`{script.name}`"] = {written(*each) for each in named.items()}
    rows = manual.table(TOPICS.read_text(), "executable")
    assert {executable: set(cell.split(", ")) for executable, cell in rows} == actual


def test_the_table_of_status_is_the_pilots():
    rows = manual.table(TOPICS.read_text(), "key of `status`")
    documented = {key for keys, _ in rows for key in manual.spans(keys)}
    pilot = NavPilot(None, load_robot("turtlebot3"))
    assert documented == pilot.step(0.0, Readings(), OperatorInput()).status().keys()


@pytest.mark.parametrize(("family", "prefix"), [("ground", ""), ("quadrotor", "cfN/")])
def test_each_topic_that_a_family_declares_is_in_the_manual(family, prefix):
    table, documented = family_named(family).topics([prefix[:-1]]), manual.spans(TOPICS.read_text())
    topics = [*table.readings, *table.commands, *table.goals, *table.truths]
    assert {table.path(each, 0) for each in topics} | {*table.services} <= {*documented}


def test_each_public_name_is_where_the_manual_says():
    for modules, names in manual.table((ROOT / "docs/python.md").read_text(), "module"):
        if wanted := {*manual.spans(names)}:
            assert wanted <= {
                x for each in manual.spans(modules) for x in vars(import_module(each))
            }
