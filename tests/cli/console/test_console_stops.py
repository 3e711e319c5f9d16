"""How the console sees a stop through to its pilot, without ROS or a browser."""

from dataclasses import replace

import pytest

from alight.core.status import Status
from alight.errors import AlightError
from alight_cli.console.requests import Call, Stop
from alight_cli.console.starts import Starts
from alight_cli.console.stops import OVERTAKEN, Stops

DRIVING = Status("policy", counts={})
WAITING = replace(DRIVING, driver="stopped", reason="waiting for start", started=False)
ESTOPPED = replace(WAITING, reason="emergency stop")


class Page:
    def __init__(self):
        self.notes = []

    def tell(self, text):
        self.notes.append(text)


class Rig:
    """The console's side, and services on which nothing is answered until the test says so."""

    def __init__(self, *names):
        self.names, self.now = names or ("",), 100.0
        self.calls, self.estops, self.is_there = [], [], True
        self.stops = Stops(self.names, self, can_cut=bool(names))
        self.starts = Starts(self.stops, self, lambda: self.is_there, lambda: self.now)

    def call(self, robot, service, on_answer):
        if self.is_there:
            self.calls.append((robot, service, on_answer))
        return self.is_there

    def set_estop(self, is_held):
        self.estops.append(is_held)

    def press(self, kind, client=None, **more):
        request = Stop(**{"do": kind, "id": "a", "run": self.stops.run, "pressed": self.now} | more)
        if self.stops.take(self.now, request):
            self.starts.note_stop(client, request)

    def wait(self, seconds, status=DRIVING):
        for _ in range(round(seconds * 8)):
            self.now += 1 / 8
            self.stops.watch(self.now, dict.fromkeys(self.names, status) if status else {})

    def answer(self, only=None, success=True, message=""):
        """Returns what had been asked, of any robot."""
        calls, self.calls = self.calls, []
        for robot, _, on_answer in calls:
            if only in (None, robot):
                on_answer(success, message)
        return [(robot, service) for robot, service, _ in calls]

    @property
    def settled(self):
        return self.stops.parts()["settled"]


def test_a_stop_is_repeated_until_it_is_answered_and_then_never_again():
    rig = Rig()
    rig.press("stop")
    rig.wait(1, WAITING)  # A pilot that stands may be about to start by itself.
    assert (rig.settled, rig.stops.parts()["unconfirmed"]) == ({}, [("stop", "")])
    assert rig.answer() == [("", "stop")] * 5
    rig.press("stop")
    rig.wait(1)
    assert (rig.calls, rig.settled) == ([], {"a": ""})


def test_a_stop_waits_for_a_pilot_that_starts_by_itself():
    rig = Rig()
    rig.is_there = False
    rig.press("stop")
    rig.wait(5, None)
    rig.wait(1, WAITING)
    rig.wait(1)
    rig.is_there = True
    rig.wait(1 / 8)
    assert rig.answer() == [("", "stop")]


def test_a_pilot_that_comes_back_and_starts_by_itself_has_not_answered_a_stop():
    rig = Rig("cf0")
    rig.wait(1)
    rig.press("stop")
    rig.wait(1, Status("stopped", "its pilot is silent", started=False))
    rig.wait(1)
    assert rig.stops.parts()["unconfirmed"] == [("stop", "cf0")]


def test_an_emergency_stop_is_repeated_whenever_a_pilot_does_not_show_it():
    rig = Rig()
    rig.press("estop")
    rig.wait(1, WAITING)
    assert (rig.estops, rig.settled) == ([True] * 5, {})
    rig.wait(1, ESTOPPED)
    assert (len(rig.estops), rig.settled) == (5, {"a": ""})
    rig.wait(1 / 8, WAITING)  # It has restarted.
    assert len(rig.estops) == 6
    rig.stops.lift(rig.now)
    rig.press("estop")  # A repetition that was still on its way.
    rig.wait(1, WAITING)
    assert rig.estops[6:] == [False]


def test_an_emergency_stop_that_is_lifted_unheard_still_stops():
    rig = Rig()
    rig.press("estop")
    rig.stops.lift(rig.now)
    rig.wait(1 / 8)
    assert rig.settled == {}
    assert rig.answer() == [("", "stop")]


@pytest.mark.parametrize("robot", ["", "no such drone"])
def test_each_drone_confirms_for_itself(robot):
    rig = Rig("cf0", "cf1")
    rig.press("stop", robot=robot)
    assert rig.answer(only="cf0") == [("cf0", "stop"), ("cf1", "stop")]
    rig.wait(1 / 4)
    assert rig.settled == {}
    assert rig.answer() == [("cf1", "stop")]


@pytest.mark.parametrize(("kind", "is_obeyed"), [("stop", False), ("cut", False), ("estop", True)])
def test_of_late_requests_only_an_emergency_stop_undoes_a_later_start(kind, is_obeyed):
    rig = Rig("cf0")
    rig.wait(1)
    pressed = rig.now
    rig.wait(1, WAITING)
    rig.wait(1)
    rig.press(kind, pressed=pressed)
    rig.wait(1 / 8)
    assert bool(rig.calls or rig.estops) == is_obeyed
    assert rig.settled == ({} if is_obeyed else {"a": OVERTAKEN})


@pytest.mark.parametrize(
    ("names", "given", "asked"),
    [
        (("cf0", "cf1"), {"robot": "cf1"}, [("cf1", "emergency"), ("cf1", "stop")]),
        (("cf0",), {}, [("cf0", "emergency"), ("cf0", "stop")]),
        (("cf0",), {"robot": "cf7"}, [("cf0", "stop")]),
        (("cf0",), {"run": "an earlier run"}, [("cf0", "stop")]),
        ((), {}, [("", "stop")]),
    ],
)
def test_only_the_motors_that_were_meant_are_cut(names, given, asked):
    rig = Rig(*names)
    rig.press("cut", **given)
    assert rig.answer() == asked


def test_a_start_waits_for_the_stop_before_it_and_is_dropped_by_one_after_it():
    rig, page = Rig(), Page()
    rig.press("stop", page)
    rig.starts.obey(page, Call(do="start", seen=rig.now))
    assert rig.answer() == [("", "stop")]
    (waiting,) = rig.starts.take_waiting()
    rig.starts.obey(*waiting)
    assert rig.answer() == [("", "start")]

    rig.press("stop", page, id="b")
    rig.starts.obey(page, Call(do="start", seen=rig.now))
    rig.press("stop", page, id="c")
    assert rig.starts.take_waiting() == []


@pytest.mark.parametrize("kind", ["start", "lift"])
def test_nobody_undoes_anothers_stop_that_they_have_not_seen(kind):
    rig = Rig()
    rig.press("estop", Page())
    with pytest.raises(AlightError, match="just been stopped"):
        rig.starts.obey(Page(), Call(do=kind, seen=rig.now - 0.1))
    assert (rig.calls, rig.estops) == ([], [True])


def test_a_start_that_overtakes_a_later_stop_is_taken_back():
    rig, page = Rig(), Page()
    rig.starts.obey(page, Call(do="start", seen=rig.now))
    (*_, answer_start), rig.now = rig.calls.pop(), rig.now + 0.1
    rig.press("stop", page)
    rig.answer()
    answer_start(True, "started")
    assert rig.answer() == [("", "stop")]
