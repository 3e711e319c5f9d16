"""A family's topics, declared once for the plant node, the pilot node and the recorder.

This needs no ROS: a message is written as plain fields, and read from any class that has them.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from alight.core import messages
from alight.core.messages import Fields, Message
from alight.errors import AlightError

LONE = ("",)
"""The namespaces of a robot that is not one of a group."""


@dataclass(frozen=True, eq=False)
class Topic:
    name: str
    type: str
    """As in "sensor_msgs/msg/JointState"."""
    encode: Callable[[Any, float], Fields] | None = None
    """From a value and the stamp in seconds. Without it, alight neither sends nor records it."""
    decode: Callable[[Message], Any] = lambda message: message
    per_robot: bool = True
    """Whether each robot of a group has its own, in its namespace."""
    period: float = 0.0
    """The least seconds between two of a plant's messages."""
    is_latched: bool = False
    """Whether a message that was published before the pilot began still counts."""
    is_event: bool = False
    """Whether each message counts, and not only the newest."""

    def fields(self, value: Any, stamp: float) -> Fields:
        assert self.encode is not None
        return self.encode(value, stamp)

    def read(self, message: Message) -> Any:
        """`decode`, which anybody's message may be too short or too odd for."""
        try:
            return self.decode(message)
        except (LookupError, ValueError, TypeError, ArithmeticError) as error:
            raise AlightError(f"it cannot be read as this robot's: {error!r}") from error


class Item(NamedTuple):
    """The value of one message."""

    topic: Topic
    robot: int
    """An index into `names`; 0 for a topic that a group shares."""
    value: Any


CMD_VEL = Topic(
    "cmd_vel", messages.TWIST_STAMPED, messages.stamped_twist_fields, messages.command_of
)
"""Its value is a Command. The nodes fit it to a Twist at the other end, too."""
ODOM = Topic(
    "odom",
    messages.READING_TYPES["odom"],
    lambda x, _: messages.odometry_fields(x),
    messages.odometry_of,
)
GROUND_TRUTH = Topic("ground_truth", ODOM.type, ODOM.encode, ODOM.decode)
CONTACT = Topic("contact", messages.BOOL, lambda x, _: {"data": x}, lambda x: x.data, is_event=True)


class TopicMap:
    """The methods here suit a lone robot whose readings are a dict, by topic name, of the values
    that are new, and whose command is the value of its one topic of commands."""

    readings: Sequence[Topic]
    """From the plant to the pilot, in the order of publishing. The last has a header, and tells
    that a step is complete."""
    commands: Sequence[Topic]
    """From the pilot to the plant."""
    goals: Sequence[Topic] = ()
    """From anybody to the pilot: goals, maps, geofences."""
    truths: Sequence[Topic] = ()
    """What only a simulator publishes."""
    services: Sequence[str] = ()
    """The plant's Triggers. For each, it has a method of that name that takes a robot's index."""
    pilots_services: Sequence[str] = ()
    """Those of them that a pilot calls. It does not start without them."""
    stop_service = ""
    """Which of them a pilot calls as it ends, beside sending what stops its robots."""

    def __init__(self, names: Sequence[str] = LONE) -> None:
        self.names = tuple(names)
        self.prefixes = [name and f"{name}/" for name in names]
        self.is_lone = self.names == LONE

    def path(self, topic: Topic, robot: int) -> str:
        """The topic's name, relative to the system's namespace."""
        return self.prefixes[robot] + topic.name if topic.per_robot else topic.name

    def robots_of(self, topic: Topic) -> range:
        return range(len(self.names) if topic.per_robot else 1)

    def split_readings(self, readings: Any) -> Iterable[Item]:
        """What is new in them, in the order of `readings`."""
        return (Item(x, 0, readings[x.name]) for x in self.readings if x.name in readings)

    def join_readings(self, news: Mapping[tuple[Topic, int], Any], stamp: float) -> Any:
        """From the newest value that has come for each topic and robot since the last step."""
        return {topic.name: value for (topic, _), value in news.items()}

    def split_commands(self, commands: Any, to_all: bool = False) -> Iterable[Item]:
        """In lockstep they go `to_all`: the plant waits for an answer to each robot."""
        return [Item(self.commands[0], 0, commands)]

    def join_commands(self, items: Sequence[Item]) -> Any:
        """From those that have come since the last were sent, oldest first. A lone robot's go
        one by one, and a group's once a step."""
        return items[-1].value

    def split_truth(self, truth: Any, stamp: float) -> Iterable[Item]:
        return ()

    def command_values(self, commands: Any) -> Sequence[Sequence[float] | None]:
        """For `status`: each robot's command as numbers."""
        return [[float(each) for each in commands]]

    def answered_stamp(self, message: Message) -> float:
        """Of the readings that a command answers; 0 if it does not say."""
        return messages.stamp_of(message) if hasattr(message, "header") else 0.0
