"""A map or a geofence is sent once, and may come before the frame that it is in."""

from alight.core.messages import Message
from alight.core.topics import Topic
from alight.errors import AlightError
from alight.ground.frames import RobotFrames
from alight.ground.localisation import Localiser
from alight.readings import BASE_FRAME


class Latched:
    """It keeps the last message of each topic until its frame is linked to the robot's."""

    def __init__(self, frames: RobotFrames, localiser: Localiser) -> None:
        self._frames, self._localiser = frames, localiser
        self._kept: dict[Topic, Message] = {}

    def hear(self, topic: Topic, message: Message) -> None:
        self._kept.pop(topic, None)
        is_lifted = topic.name == "geofence" and not message.polygon.points
        if not is_lifted and not self._is_placeable(topic, message):
            self._kept[topic] = message

    def take_placeable(self) -> list[tuple[Topic, Message]]:
        topics = [x for x, message in self._kept.items() if self._is_placeable(x, message)]
        return [(topic, self._kept.pop(topic)) for topic in topics]

    def check_start(self) -> None:
        """A robot must not set off without the geofence that it was given."""
        for message in (each for topic, each in self._kept.items() if topic.name == "geofence"):
            try:
                self._frames.anchor(message.header.frame_id.lstrip("/"))
            except AlightError as error:
                raise AlightError(f"the geofence has an {error}") from error

    def _is_placeable(self, topic: Topic, message: Message) -> bool:
        frames, frame = self._frames, message.header.frame_id.lstrip("/")
        if topic.name == "map":
            return frames.map_from(frame) is not None
        if self._localiser.odometry is None:
            return False
        try:  # base_link serves on any robot, and TF need never link it.
            return frames.anchor(frame)[0] == BASE_FRAME or frames.linked(frame) is not None
        except AlightError:
            return False
