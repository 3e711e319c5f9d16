"""alight_swarm_pilot: the pilot's node, with the parameters and defaults of a swarm."""

from alight.core.family import family_named
from alight_ros.nodes import pilot


def main() -> None:
    pilot.main(family_named("quadrotor"))


if __name__ == "__main__":
    main()
