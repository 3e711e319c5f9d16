"""When a pilot steps in real time, and with which readings. This needs no ROS."""

import numpy as np
import pytest

from alight.core.topics import CONTACT
from alight.robots import load_robot
from alight_families.ground.topics import SUCCESS
from alight_policies.runtime.behaviour import PilotSetup
from alight_policies.runtime.control import Pilot
from alight_ros.ports.inbox import Inbox


def inbox_of(robot):
    return Inbox(Pilot(PilotSetup(None, load_robot(robot))).behaviour, is_lockstep=False)


@pytest.mark.parametrize("rate", [10, 50, 100, 500])
def test_it_steps_at_the_control_rate_however_fast_readings_come(with_reacher, rate):
    inbox, steps = inbox_of("reacher"), 0
    (topic,) = inbox.behaviour.topics.readings
    for now in np.arange(0, 10, 1 / rate):
        inbox.put(now, topic, 0, None)
        if inbox.calls_for_step(now, topic):
            inbox.take(now, now)
            steps += 1
    assert steps == 100


@pytest.mark.parametrize("topic", [CONTACT, SUCCESS], ids=lambda topic: topic.name)
def test_an_event_that_ends_between_two_steps_is_told_and_then_its_end(topic):
    inbox = inbox_of("turtlebot3")
    for value in (True, False):
        inbox.put(0.0, topic, 0, value)
    assert [getattr(inbox.take(0.0, 0.0), topic.name) for _ in range(3)] == [True, False, None]
