import click

from alight_cli.output import json_option, report


@click.command("check")
@click.option("--plant", default="fast", help="The simulator: fast or pybullet.")
@click.option("--robot", default="turtlebot3", help="A preset or a YAML file.")
@json_option
def command(plant: str, robot: str, as_json: bool) -> int:
    """Run the contract checks on a plant: signs, frames, units, rates, stopping on silence."""
    from alight import contract
    from alight.plant import PlantSetup, make_simulator
    from alight.robots import Quadrotor, load_robot

    described = load_robot(robot)
    if isinstance(described, Quadrotor):
        checks = contract.check_swarm_contract(
            lambda: contract.contract_simulator(plant, described), described
        )
    else:
        setup = PlantSetup(described, contract.contract_room())
        checks = contract.check_contract(lambda: make_simulator(plant, setup), described)
    passed = not any(check.problem for check in checks)
    report({**{name: problem or "ok" for name, problem in checks}, "passed": passed}, as_json)
    return 0 if passed else 1
