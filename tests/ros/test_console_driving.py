"""Taking over from the console, in a real browser, over ROS 2."""

import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from browsing import (
    BACK,
    PHONE,
    Cable,
    Commands,
    keeps_driving,
    shows,
    stays_stopped,
    take_over,
    touch,
)

from alight.core import messages
from alight.core.messages import BOOL, STRING, TWIST
from alight.readings import STOP, Command
from alight.recording.reader import RecordingReader


def test_keys_and_touch_take_over_and_are_recorded_as_human(drive_about, visit, probe, tmp_path):
    system, url = drive_about(record=tmp_path / "run")
    assert urlsplit(url).hostname == "127.0.0.1"
    laptop = visit(url)
    shows(laptop, "#driver", "The policy drives")
    take_over(laptop, probe)
    shows(laptop, "#driver", "You drive")
    probe.spin(0.6)
    laptop.keyboard.up(BACK)
    probe.until_status(driver="policy")
    shows(laptop, "#rate", "1.0")
    laptop.click("text=Failure")
    laptop.close()

    phone = visit(url, PHONE)
    touch(phone, "touchStart", "#left-stick")
    touch(phone, "touchMove", "#left-stick", x=0.9)
    probe.until_status(driver="operator")
    probe.spin(0.6)
    touch(phone, "touchEnd", "#left-stick", x=0.9)
    probe.until_status(driver="policy")

    assert system.interrupt() == 0
    assert "Traceback" not in system.log.read_text()
    with closing(RecordingReader(tmp_path / "run")) as reader:
        steps = list(reader.steps())
    shown = [
        step.status["human"]
        for step in steps
        if step.status["driver"] == "operator" and step.message("action")
    ]
    assert sum(speed < -0.2 and turn == 0 for speed, turn in shown) >= 4
    assert sum(speed == 0 and turn < -1 for speed, turn in shown) >= 4
    assert [mark.data for step in steps if (mark := step.message("mark"))] == ["failure"]


@pytest.mark.thorough
def test_losing_the_driver_stops_the_robot_and_hands_nothing_back(drive_about, visit, probe):
    _, url = drive_about()
    commands = Commands(probe)
    with closing(Cable(urlsplit(url).port)) as cable:
        page = visit(cable.url)
        page.evaluate("document.body.append(document.createElement('iframe'))")

        def stops_in_time(act):
            assert commands.seconds_until(STOP.__eq__, act) < 0.3

        take_over(page, probe)
        stops_in_time(lambda: page.evaluate("frames[0].focus()"))
        page.evaluate("focus()")
        page.keyboard.down(BACK)  # The key repeats.
        page.keyboard.up(BACK)
        stays_stopped(probe)

        for gap in (0.0, 1.5):  # Beyond the time that it takes to stop.
            take_over(page, probe)
            stops_in_time(cable.is_whole.clear)
            page.keyboard.up(BACK)
            if gap:
                page.keyboard.press("Enter")
                probe.spin(gap)
                shows(page, "#driver", "No connection")
            commands.heard.clear()
            cable.is_whole.set()  # Now comes all that was on its way.
            probe.spin(1.2)
            assert {command for _, command in commands.heard} == {STOP}
            stays_stopped(probe)

        shows(page, "#driver", "The policy drives")
        take_over(page, probe)
        stops_in_time(lambda: page.close(run_before_unload=True))
        stays_stopped(probe)


@pytest.mark.thorough
def test_one_person_drives_and_anyone_stops(drive_about, visit, probe):
    _, url = drive_about()
    driver, other = visit(url), visit(url)
    take_over(driver, probe)
    shows(other, "#driver", "Another person drives")
    probe.heard["status"].clear()
    other.keyboard.press("a", delay=300)
    shows(other, "#note", "somebody else is driving")
    other.keyboard.press("Enter")
    probe.spin(0.8)
    for _ in range(10):
        probe.publish(TWIST, "cmd_vel_teleop", messages.twist_fields(Command(0.1, 1.0)))
        probe.spin(0.03)
    statuses = [json.loads(each.data) for each in probe.heard["status"]]
    assert {(each["driver"], each["command"][1]) for each in statuses} == {("operator", 0)}

    other.click("#stop")
    probe.until_status(started=False)
    driver.keyboard.up(BACK)  # Letting go starts no robot that was stopped.
    stays_stopped(probe)

    other.click("#estop")
    probe.until_status(reason="emergency stop")
    assert not probe.call("start").success
    probe.publish(BOOL, "estop", {"data": True})
    driver.click("#lift")
    driver.click("#start")
    shows(driver, "#note", "the emergency stop is held")
    probe.publish(BOOL, "estop", {"data": False})
    probe.spin(0.3)
    driver.click("#start")
    probe.until_status(driver="policy")


@pytest.mark.thorough
def test_the_focused_control_has_its_own_keys(drive_about, visit, probe):
    page = visit(drive_about()[1])
    probe.listen(STRING, "mark")
    pace = float(page.input_value("#pace"))
    page.press("#pace", "ArrowLeft", delay=200)
    assert float(page.input_value("#pace")) == pytest.approx(pace - 0.05)
    page.press("[data-mark=failure]", "Space")
    probe.until(lambda: probe.heard["mark"])
    shows(page, "#totals", "0 of 1 goal unassisted, 0 collisions, 0 takeovers")
    keeps_driving(probe, 0.5)

    page.press("#estop", "Space")
    probe.until_status(reason="emergency stop")
    page.wait_for_selector("#lift")
    page.press("#lift", "Space")
    page.wait_for_selector("#start:enabled")
    page.press("#start", "Space")
    probe.until_status(started=True)
    page.keyboard.press("Space")
    probe.until_status(started=False)

    page.hover("#start")  # A press that slips off a button leaves it the focus.
    page.mouse.down()
    page.mouse.move(5, 300)
    page.mouse.up()
    stays_stopped(probe)
    page.keyboard.press("Space")
    stays_stopped(probe)
    page.press("#pace", "Control+x")
    probe.until_status(reason="emergency stop")


@pytest.mark.slow
def test_a_gamepad_in_the_browser_needs_its_dead_man_button(drive_about, visit, probe):
    """Chromium cannot be given a pad, so the page is handed the state that it would report."""
    page = visit(drive_about()[1])

    def hold(*pressed):
        buttons = [{"pressed": index in pressed} for index in range(17)]
        pad = {"mapping": "standard", "axes": [0, 1, 0, 0], "buttons": buttons}
        page.evaluate("pad => { navigator.getGamepads = () => [null, pad] }", pad)

    hold()
    probe.spin(0.5)
    assert probe.status["driver"] == "policy"
    for pressed, driver in (((4,), "operator"), ((), "policy"), ((4,), "operator")):
        hold(*pressed)
        probe.until_status(driver=driver)
    page.evaluate(
        "navigator.getGamepads = () => []; dispatchEvent(new Event('gamepaddisconnected'))"
    )
    stays_stopped(probe)
    hold(1)
    probe.until_status(started=False)
