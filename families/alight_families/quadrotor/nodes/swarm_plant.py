"""alight_swarm_plant: the plant's node, with the parameters and defaults of a swarm."""

from alight.core.family import family_named
from alight_ros.nodes import plant


def main() -> None:
    plant.main(family_named("quadrotor"))


if __name__ == "__main__":
    main()
