"""A family of another package, which has no ConsoleView, in the console and in `alight teleop`."""

import math

import pytest
from browsing import PHONE, address_of, shows, touch

from support import ALIGHT

pytestmark = pytest.mark.thorough


@pytest.fixture
def reacher(with_reacher, launch, probe):
    given = "policy:=none", "goals:=given", f"namespace:={probe.namespace}"
    system = launch([*ALIGHT, "up", "reach", *given])
    probe.until_status(started=True)
    return system


def until_it_moves(probe, joint, sign):
    """The command is the targets of the shoulder and the elbow."""
    probe.until_status(driver="operator")
    before = probe.status["command"][joint]
    probe.until(lambda: sign * (probe.status["command"][joint] - before) > 0.2)


def test_the_reacher_is_seen_driven_and_stopped_in_the_console(reacher, visit, probe):
    page = visit(url := address_of(reacher, probe))
    shows(page, "#about", "reacher")
    assert not any(page.is_visible(x) for x in ("#fence", "#motors", "select", "#right-stick"))

    box = page.locator("#view").bounding_box()
    page.click("#goal")
    above = {"x": box["width"] / 2, "y": box["height"] * (1 / 2 - 0.3 / 2.5)}
    page.click("#view", position=above)
    probe.until(lambda: math.dist(probe.status["goal"] or (9, 9), (0, 0.3)) < 0.02)

    page.keyboard.down("s")
    until_it_moves(probe, joint=1, sign=-1)
    shows(page, "#driver", "You drive")
    shows(page, "#commands .Person", "-0.50")
    page.keyboard.up("s")
    probe.until(lambda: probe.status["driver"] != "operator")
    page.click("[data-mark=collision]")
    shows(page, "#totals", "1 collision")

    phone = visit(url, PHONE)
    touch(phone, "touchStart", "#left-stick", x=-0.9)
    until_it_moves(probe, joint=0, sign=1)
    page.click("#stop")
    probe.until_status(started=False)
    touch(phone, "touchEnd", "#left-stick", x=-0.9)
    page.click("#estop")
    probe.until_status(reason="emergency stop")
    page.click("#lift")
    probe.spin(0.5)  # This pilot hears of it at its next step.
    page.click("#start")
    probe.until_status(started=True)
    assert reacher.interrupt() == 0
    assert "Traceback" not in reacher.log.read_text()


def test_the_reacher_is_driven_from_a_terminal(reacher, probe, press):
    holding = probe.node.create_timer(0.05, lambda: press(b"a"))
    until_it_moves(probe, joint=0, sign=1)
    holding.cancel()
    press(b"x")
    probe.until_status(reason="emergency stop")
