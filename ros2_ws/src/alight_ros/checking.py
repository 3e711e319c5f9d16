"""One run of `alight check`: its options, and the checks that suit every family."""

import os
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from alight.core.checks import Check, Finding
from alight.core.contract import check_shared_contract
from alight.core.family import HARDWARE, family_of
from alight.core.topics import LONE
from alight.plant import PlantSetup, make_simulator
from alight_policies.runtime.behaviour import PilotSetup, task_for
from alight_policies.runtime.control import Pilot
from alight_ros.discovery import Discovery, process_environment, settled
from alight_ros.lookalikes import Naming


class CheckRun(NamedTuple):
    robot: Any
    plant: str
    devices: dict[str, str]
    """Those keys of the robot file's `drivers` that the user has replaced."""
    isaac_python: str = ""
    namespace: str = "/"
    discovery: Discovery = "auto"
    move: bool | None = None
    """Whether a real robot may move. This and the next are asked for where they are None."""
    saw: str | None = None
    remappings: Mapping[str, str] = {}
    frames: Mapping[str, str] = {}
    """Launch arguments such as `base_frame`."""
    robot_name: str = ""
    """As a launch line would give it."""
    draft: Path | None = None
    """Where to draft the robot's file, if the user has named none. `robot` is then a stand-in."""
    force: bool = False

    def shared_contract(self, braking_seconds: float) -> list[Check]:
        fresh_plant = partial(make_simulator, self.plant, PlantSetup(self.robot))
        fresh_pilot = partial(Pilot, PilotSetup(None, self.robot))
        return check_shared_contract(fresh_plant, fresh_pilot, braking_seconds)

    def topic_findings(self) -> list[Finding]:
        """The types and rates of the family's topics in the running graph. Nothing is sent."""
        rate = task_for(None, self.robot).control_rate
        with self.probe() as probe:
            return list(probe.findings(family_of(self.robot).topics(LONE), rate))

    @contextmanager
    def probe(self) -> Iterator[Any]:
        """Yields a Probe. rclpy is imported only now, once the environment says how far to look."""
        reach = settled(self.discovery, self.plant == HARDWARE)
        os.environ.update(process_environment(os.environ, reach))
        from alight_ros.probe import Probe
        from alight_ros.running import ros_session

        with (
            ros_session(False, ["check"]) as stop,
            closing(Probe(Naming(self.namespace, dict(self.remappings)), stop)) as probe,
        ):
            yield probe
