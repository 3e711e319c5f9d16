import itertools

import pytest

from support import ALIGHT

_numbers = itertools.count()


@pytest.fixture
def probe():
    from harness import Probe

    probe = Probe(f"/robot{next(_numbers)}")
    yield probe
    probe.close()


@pytest.fixture
def launch(tmp_path):
    from harness import Launched

    launched = []

    def start(command, environment=None):
        launched.append(Launched(command, tmp_path / f"log{len(launched)}.txt", environment))
        return launched[-1]

    yield start
    for each in launched:
        each.close()


@pytest.fixture
def up_swarm(launch, probe):
    """`alight up swarm`, in the probe's namespace."""

    def start(**arguments):
        given = {"plant": "fast", "world": "6x6x3", "density": 0, "drones": 3, "goals": "given"}
        given |= {"namespace": probe.namespace, "console": False} | arguments
        return launch([*ALIGHT, "up", "swarm", *(f"{key}:={given[key]}" for key in given)])

    return start


@pytest.fixture
def up(launch, probe):
    """`alight up nav`, in the probe's namespace."""

    def start(**arguments):
        given = {"plant": "fast", "world": "empty", "namespace": probe.namespace, "console": False}
        given |= arguments
        return launch(
            [*ALIGHT, "up", "nav", *(f"{name}:={value}" for name, value in given.items())]
        )

    return start
