"""`python -m alight_sim.precompile` fills the kernels' cache, so that no first run has to."""

from alight.core.family import families


def main() -> None:
    print("Compiling the simulator, which takes a minute or two", flush=True)
    for family in families():
        family.precompile()


if __name__ == "__main__":
    main()
