import click

from alight_cli.output import json_option, report


@click.command("check")
@click.option("--plant", default="fast", help="The simulator: fast or pybullet.")
@click.option("--robot", default="turtlebot3", help="A preset or a YAML file.")
@json_option
def command(plant: str, robot: str, as_json: bool) -> int:
    """Run the contract checks on a plant: signs, frames, units, rates, stopping on silence."""
    from alight.contract import check_contract, contract_room
    from alight.plant import PlantSetup, make_simulator
    from alight.robots import load_robot

    setup = PlantSetup(load_robot(robot), contract_room())
    checks = check_contract(lambda: make_simulator(plant, setup), setup.robot)
    passed = not any(check.problem for check in checks)
    report({**{name: problem or "ok" for name, problem in checks}, "passed": passed}, as_json)
    return 0 if passed else 1
