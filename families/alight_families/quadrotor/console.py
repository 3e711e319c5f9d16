"""A swarm in the console."""

from pathlib import Path
from typing import Any

import numpy as np

from alight.core.console_view import ConsoleView, json_numbers
from alight.core.messages import STRING, Message
from alight.core.topics import Topic
from alight.flight.plant import drone_names
from alight.geometry import yaw_of
from alight.quadrotor.messages import STATES, STATES_TOPIC, broadcast_of
from alight.tasks.swarm.formations import SHAPES


def _states(message: Message) -> dict[str, Any]:
    """The poses are x, y, z and yaw, by name."""
    _, names, states = broadcast_of(message)
    yaws = [yaw_of(each) for each in states.orientations.tolist()]
    poses = json_numbers(np.column_stack([states.positions, yaws]))
    return {"frame": message.header.frame_id, "poses": dict(zip(names, poses, strict=True))}


class QuadrotorConsoleView(ConsoleView):
    script, columns = Path(__file__).with_name("scene.js"), ("ahead", "left", "up", "turn")
    topics = (Topic(STATES_TOPIC, STATES, decode=_states),)
    noun, stop_label, cut_labels = "drone", "Land", ("Cut: {} falls", "Cut: all drones fall")

    def prepare(self, settings: Any, robot: Any) -> None:
        self.names, room = drone_names(settings.drones), settings.room()
        prisms = [[json_numbers(x.outline()), x.bottom, x.top] for x in room.obstacles]
        self.scene = {"bounds": room.bounds, "height": room.height, "prisms": prisms}
        formation = Topic("swarm/formation", STRING, per_robot=False)
        self.menus = {"Formation": (formation, list(SHAPES))}
