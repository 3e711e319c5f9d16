"""What a family may add to the pilot's node. One whose TopicMap says all needs none of it."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any, ClassVar

from rclpy.node import Node

from alight.core.messages import Message
from alight.core.topics import LONE, Topic
from alight.errors import AlightError
from alight_policies.runtime.policy import Policy
from alight_ros import topics
from alight_ros.parameters import PilotParameters
from alight_ros.ports.inbox import Inbox
from alight_ros.ports.robot_link import RobotLink


class PilotPorts:
    parameters: ClassVar[type[PilotParameters]] = PilotParameters
    inbox_type: ClassVar[type[Inbox]] = Inbox
    stopped = "stopped"
    """The answer of the service `stop`."""
    names: Sequence[str] = LONE
    """The namespaces of the robots that this node drives."""
    speaks_for_all = True
    """Whether it has the system's `start`, `stop` and `status`. One node alone may."""
    may_start = True
    config = ""
    """Without a policy, a settings file that says what to observe."""

    def __init__(
        self, node: Node, stack: ExitStack, settings: Any, policy: Policy | None, robot: Any
    ) -> None:
        """It is made before the pilot is."""
        self.node, self.settings = node, settings
        self.options: dict[str, Any] = {}
        """For the family's behaviour."""
        self.refusal = ""
        """Why the last goal, or a reading, was refused; empty if it was not."""

    def attach(self, behaviour: Any, inbox: Inbox, links: Sequence[RobotLink]) -> None:
        """Once the pilot has been made."""
        self.behaviour, self.inbox = behaviour, inbox
        for topic in behaviour.topics.goals:
            for robot in behaviour.topics.robots_of(topic):
                hear = partial(self.hear_goal, topic, robot)
                topics.listen(self.node, topic, behaviour.topics.path(topic, robot), hear)

    def readings(self) -> Sequence[Topic]:
        """Those to subscribe to. Of the messages that wait, the first topic's are taken first."""
        return list(self.behaviour.topics.readings)

    def hear(self, now: float, topic: Topic, robot: int, message: Message) -> None:
        self.inbox.put(now, topic, robot, topic.read(message))

    def hear_goal(self, topic: Topic, robot: int, message: Message) -> None:
        try:
            self.take_goal(topic, robot, message)
            self.refusal = ""
        except AlightError as error:
            self.refuse(topic, robot, error)

    def refuse(self, topic: Topic, robot: int, error: AlightError) -> None:
        refusal = f"{self.behaviour.topics.path(topic, robot)} refused: {error}"
        if refusal != self.refusal:
            self.refusal = refusal
            self.node.get_logger().warning(refusal)

    def take_goal(self, topic: Topic, robot: int, message: Message) -> None:
        self.behaviour.set_goal(topic.name, robot, topic.read(message))

    def check_start(self) -> None:
        """Raises AlightError unless it `may_start`."""

    def warning(self) -> str:
        """It takes the place of the pilot's in `status`."""
        return ""

    def catch_up(self) -> None:
        """After each step: the work that its command need not wait for."""
        self.behaviour.catch_up()
