import math

import pytest

from alight.core.family import family_of
from alight.errors import AlightError
from alight.readings import STOP, Command
from alight_policies.runtime.gamepad import Gamepad, Meant

# Axes, buttons, and the indices of the left shoulder, Start and the right stick's x.
PADS = {"xbox": (8, 11, 4, 7, 3), "playstation": (8, 13, 4, 9, 3), "sdl": (6, 21, 9, 6, 2)}


class Held:
    def __init__(self, robot, kind="xbox"):
        self.pad, self.now = Gamepad("auto", family_of(robot).teleop(robot)), 0.0
        self.axes, self.buttons, self.shoulder, self.start, self.right = PADS[kind]

    def send(self, *pressed, axes=None, after=0.05):
        self.now += after
        values = [(axes or {}).get(index, 0.0) for index in range(self.axes)]
        return self.pad.hear(self.now, values, [index in pressed for index in range(self.buttons)])


@pytest.mark.parametrize("kind", PADS)
def test_each_layout_drives_only_with_the_dead_man_button(kind, turtlebot, crazyflie):
    held = Held(turtlebot, kind)
    assert held.send(axes={1: 1}) == Meant()
    assert held.send(held.shoulder, axes={0: 0.08, 1: math.nan}).teleop == STOP
    assert held.send(held.shoulder, axes={0: -1, 1: 1}).teleop == (
        turtlebot.limits.speed,
        -1.5,
        0,
        0,
    )
    assert [held.send(held.start).request for _ in range(2)] == ["start", None]
    assert held.send(held.shoulder, 1, axes={1: 1}) == Meant(request="stop")
    flown = Held(crazyflie, kind)
    axes = {0: 1, flown.right: -1, flown.right + 1: 1}
    assert flown.send(flown.shoulder, axes=axes).teleop == Command(0, -1.5, 1, 0.5)


def test_letting_go_hands_back_and_a_pad_that_drops_out_does_not(turtlebot):
    held = Held(turtlebot)
    held.send(held.shoulder, axes={1: 1})
    meant = [held.send(after=0.04) for _ in range(10)]
    assert meant == [Meant(STOP)] * 7 + [Meant(request="release")] + [Meant()] * 2

    held.send(held.shoulder, axes={1: 1})
    assert held.send() == Meant(STOP)
    assert {held.send(after=3), *(held.send() for _ in range(20))} == {Meant()}


def test_an_unknown_pad_is_refused_and_not_guessed_at(turtlebot):
    with pytest.raises(AlightError, match="6 axes and 12 buttons"):
        Gamepad("auto", family_of(turtlebot).teleop(turtlebot)).hear(0, [0] * 6, [1] * 12)
    with pytest.raises(AlightError, match="gamepad:=sdl"):
        Gamepad("sdl", family_of(turtlebot).teleop(turtlebot)).hear(0, [0] * 2, [1] * 4)
