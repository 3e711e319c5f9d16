"""What a family adds to the browser console. It needs no ROS."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from alight.core import messages
from alight.core.messages import POINT, POLYGON, POSE, Fields
from alight.core.topics import LONE, Topic
from alight.geometry import Array


class ConsoleView:
    """As it is, it shows a lone robot's goal on a grid."""

    script: Path | None = None
    """A JS module that takes the place of the page's scene.js, which explains what it exports."""
    scene: Mapping[str, Any] = {}
    """What the script draws that never changes, as JSON values."""
    topics: Sequence[Topic] = ()
    """The script gets what their `decode` gives, as JSON values. No simulator's truth is one."""
    names: Sequence[str] = LONE
    menus: Mapping[str, tuple[Topic, Sequence[str]]] = {}
    """By its label, each list's topic of Strings and its choices."""
    columns: Sequence[str] = ()
    """The heads of a command's values, if they are the velocities of the TeleopMap's axes."""
    noun, stop_label = "robot", "Stop"
    cut_labels: tuple[str, str] | None = None
    """Of a button that calls the plant's `emergency`: for the robot called {}, and for all."""

    def prepare(self, settings: Any, robot: Any) -> None:
        """Sets what depends on the robot, or on the `console_parameters` of its system."""

    def click_topics(self, goals: Sequence[Topic]) -> dict[str, Topic]:
        """Which of the TopicMap's `goals` the tools `goal` and `fence` publish on."""
        tools = {POSE: "goal", POINT: "goal", POLYGON: "fence"}
        return {tools[each.type]: each for each in reversed(goals) if each.type in tools}

    def click_fields(self, topic: Topic, points: Array, frame: str, stamp: float) -> Fields:
        """From the points (n, 2) that were clicked on the floor, in metres in that frame."""
        if topic.type == POLYGON:
            return messages.polygon_fields(points, frame, stamp)
        point = messages.vector_fields(points[0].tolist())
        pose = {"position": point, "orientation": {"w": 1.0}}
        body = {"point": point} if topic.type == POINT else {"pose": pose}
        return {"header": messages.header(stamp, frame), **body}


def json_numbers(values: ArrayLike) -> Any:
    """To the millimetre. JSON has no NaN."""
    return np.nan_to_num(np.asarray(values, float), posinf=0, neginf=0).round(3).tolist()


def picture_url(pixels: Array, kind: str) -> str:
    """From (height, width, 3 or 4) uint8 in BGR or BGRA. `kind` is png or jpeg."""
    content = cv2.imencode(f".{kind}", np.ascontiguousarray(pixels))[1].tobytes()
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
