"""The console in a real browser, driving simulated robots over ROS 2."""

import json
import math
import sys
from contextlib import closing
from urllib.parse import urlsplit

import numpy as np
import pytest
from browsing import LAPTOP, PHONE, Cable, Commands, address_of, chromium

from alight.core import messages
from alight.core.messages import BOOL, POLYGON, STRING, TWIST
from alight.quadrotor.messages import POSE
from alight.readings import STOP, Command
from alight.recording.reader import RecordingReader
from alight_cli.report.survey import survey_recording
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.versions import Versions
from lineage import child_of
from support import room, write_map

BACK = "s"


@pytest.fixture
def visit():
    """Opens pages, and fails the test if a script of one does."""
    errors = []

    def open_page(url, device=LAPTOP, until="body[data-driver]:not([data-driver=trouble])"):
        page = browser.new_context(**device).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        page.goto(url)
        page.wait_for_selector(until)
        return page

    with chromium() as browser:
        yield open_page
    assert errors == []


@pytest.fixture
def drive_about(up, probe, tmp_path):
    """A TurtleBot3 that picks its own goals in a large empty room. Returns it and its address."""

    def start(**arguments):
        world = write_map(tmp_path, room(half=8).grid(0.1))
        system = up(console=True, world=world, **arguments)
        probe.until_status(driver="policy")
        return system, address_of(system, probe)

    return start


def shows(page, selector, text):
    page.locator(selector, has_text=text).first.wait_for()


def touch(page, kind, selector, x=0.0, y=0.0, finger=0):
    """At x and y from -1 to 1 in the element. Other fingers stay where they are."""
    box = page.locator(selector).bounding_box()
    at = {"x": box["x"] + box["width"] * (1 + x) / 2, "y": box["y"] + box["height"] * (1 + y) / 2}
    if not hasattr(page, "screen"):
        page.screen = page.context.new_cdp_session(page)
    page.screen.send(
        "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [at | {"id": finger}]}
    )


def tap_with_a_second_finger(page, selector):
    for kind in ("touchStart", "touchEnd"):
        touch(page, kind, selector, finger=1)


def keeps_driving(probe, seconds=1.2):
    probe.until_status(started=True)
    probe.heard["status"].clear()
    probe.spin(seconds)
    assert {json.loads(each.data)["started"] for each in probe.heard["status"]} == {True}


def take_over(page, probe):
    page.keyboard.down(BACK)
    probe.until(lambda: probe.status["driver"] == "operator" and probe.status["command"][0] < 0)


def stays_stopped(probe):
    probe.until_status(driver="stopped")
    probe.heard["status"].clear()
    probe.spin(1.2)
    assert {json.loads(each.data)["driver"] for each in probe.heard["status"]} == {"stopped"}
    assert probe.call("start").success
    probe.until_status(driver="policy")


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


def test_a_stop_outlasts_the_link_and_a_second_finger_is_heard(drive_about, visit, probe):
    _, url = drive_about()
    probe.listen(STRING, "mark")
    with closing(Cable(urlsplit(url).port)) as cable:
        page = visit(cable.url, PHONE)
        touch(page, "touchStart", "#left-stick", y=0.9)
        probe.until_status(driver="operator")
        tap_with_a_second_finger(page, "[data-mark=collision]")
        shows(page, "#totals", "1 collision, 1 takeover")
        assert page.locator("#left-stick.held").count() == 1
        tap_with_a_second_finger(page, "#stop")
        probe.until_status(started=False)
        touch(page, "touchEnd", "#left-stick", y=0.9)
        assert [each.data for each in probe.heard["mark"]] == ["collision"]
        shows(page, "#driver", "Stopped")
        page.tap("#start")
        probe.until_status(started=True)

        cable.is_whole.clear()
        page.tap("#estop")
        shows(page, "#alerts", "The emergency stop is not confirmed")
        cable.forget()
        cable.is_whole.set()
        probe.until_status(reason="emergency stop")
        page.wait_for_selector("#alerts .help", state="detached")
        page.tap("#lift")
        page.tap("#start")
        keeps_driving(probe)


@pytest.mark.thorough
def test_a_stop_outlasts_a_reload_and_waits_for_its_pilot(up, launch, visit, probe):
    """The pilot comes last, and would start by itself."""
    console = [sys.executable, "-m", "alight_cli.console", "--ros-args"]
    url = address_of(launch([*console, "-r", f"__ns:={probe.namespace}"]), probe)
    with closing(Cable(urlsplit(url).port)) as cable:
        page = visit(cable.url, until="#reason:has-text('Waiting for its status')")
        page.route("**/halt", lambda route: route.abort())
        cable.forget()
        page.click("#stop")
        page.keyboard.press("Enter")
        page.reload()
        shows(page, "#driver", "The pilot is silent")
        shows(page, "#alerts", "The stop is not confirmed")
        up()
        page.wait_for_selector("#alerts .help", state="detached")
        probe.until_status(reason="waiting for start")
        probe.spin(2)
        stays_stopped(probe)
        page.reload()
        keeps_driving(probe)


@pytest.mark.thorough
def test_a_stop_that_comes_late_undoes_no_start_that_followed_it(drive_about, visit, probe):
    _, url = drive_about()
    with closing(Cable(urlsplit(url).port)) as cable:
        page = visit(cable.url)

        def stop_and_start():
            assert probe.call("stop").success
            stays_stopped(probe)
            probe.spin(0.3)

        cable.is_whole.clear()
        page.click("#stop")
        stop_and_start()
        cable.is_whole.set()
        shows(page, "#note", "started anew after that order to stop")
        keeps_driving(probe)

        cable.is_whole.clear()
        stop_and_start()  # The page has not seen it, and yet its stop is the later.
        page.click("#stop")
        cable.is_whole.set()
        stays_stopped(probe)
        keeps_driving(probe)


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


@pytest.mark.thorough
@pytest.mark.parametrize("pilots", ["one", "each"])
def test_on_a_phone_sticks_hide_no_floor_and_motors_are_cut(up_swarm, visit, probe, pilots):
    system = up_swarm(console=True, drones=2, pilots=pilots)
    probe.listen(POLYGON, "geofence")
    probe.listen(POSE, "cf1/goal_pose")
    probe.listen(STRING, "cf1/mark")
    for name in ("cf0", "cf1"):
        probe.listen(messages.READING_TYPES["odom"], f"{name}/ground_truth")

    def drivers():
        return [each["driver"] for each in (probe.status["drones"] or {}).values()]

    def flight_of(name):
        return [messages.odometry_of(each) for each in probe.heard[f"{name}/ground_truth"]]

    probe.until(lambda: drivers() == ["policy"] * 2)
    with closing(Cable(urlsplit(address_of(system, probe)).port)) as cable:
        page = visit(cable.url, PHONE)
        for _ in range(2):
            page.locator("#drone").focus()
            page.keyboard.press("ArrowDown")
        assert page.input_value("#drone") == "cf1"
        boxes = [page.locator(each).bounding_box() for each in ("#left-stick", "#right-stick")]
        left, right = [(x["x"] + x["width"] / 2, x["y"] + x["height"] / 5) for x in boxes]
        page.tap("#goal")
        page.touchscreen.tap(*left)
        probe.until(lambda: probe.heard["cf1/goal_pose"])
        page.tap("#fence")
        for corner in (left, right, (380, 200), (10, 200), left):
            page.touchscreen.tap(*corner)
        probe.until(lambda: probe.heard["geofence"])
        assert len(probe.heard["geofence"][0].polygon.points) == 4
        assert not any('"operator"' in each.data for each in probe.heard["status"])

        page.tap("#arm-cut")
        page.tap("#arm-cut")  # A double tap cuts nothing.
        assert not page.is_visible("#cut")
        page.tap("#arm-cut")
        cable.forget()
        page.tap("#cut")
        probe.until(lambda: flight_of("cf1")[-1].position[2] < 0.1)
        assert min(each.linear[2] for each in flight_of("cf1")) < -1.5  # It did not land.
        probe.until(lambda: not probe.status["drones"]["cf1"]["started"])
        assert flight_of("cf0")[-1].position[2] > 0.3
        probe.until(lambda: probe.heard["cf1/mark"])
        assert [each.data for each in probe.heard["cf1/mark"]] == ["failure"]

        shows(page, "#driver", "cf1: Stopped")
        page.tap("#start")
        probe.until(lambda: drivers()[1] != "stopped")
        page.select_option("#drone", "")
        page.tap("#stop")
        probe.until_status(started=False)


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


@pytest.mark.slow
def test_goals_the_geofence_the_camera_and_messages_as_text(drive_about, visit, probe):
    _, url = drive_about(goals="own", start="1,1,0")
    page = visit(url)
    page.click("#stop")
    probe.listen(POLYGON, "geofence_in_use")
    probe.listen(messages.READING_TYPES["odom"], "odom")
    probe.spin(1)
    x, y, _ = probe.last_odometry().pose
    box = page.locator("#view").bounding_box()

    def click(east, north):
        metre = box["height"] / 5.5
        at = {"x": box["width"] / 2 + east * metre, "y": box["height"] / 2 - north * metre}
        page.click("#view", position=at)

    page.click("#fence")
    corners = [(2, 1.5), (-1, 1.5), (-1, -1), (2, -1)]
    for corner in [*corners, corners[0]]:
        click(*corner)
    probe.until(lambda: probe.heard["geofence_in_use"][-1].polygon.points)
    drawn = messages.points_of(probe.heard["geofence_in_use"][-1].polygon.points)
    assert drawn == pytest.approx(np.add(corners, (x, y)), abs=0.15)
    page.click("#goal")
    click(3, 0)
    shows(page, "#alerts", "it ends outside the geofence")
    page.click("#goal")
    click(1.5, 1)
    probe.until(lambda: math.dist(probe.status["goal"] or (9, 9), (x + 1.5, y + 1)) < 0.15)

    image = {"width": 4, "height": 2, "step": 12, "encoding": "rgb8", "data": bytes(24)}
    probe.advertise("sensor_msgs/msg/Image", "camera/image_raw")
    probe.spin(0.5)
    probe.publish("sensor_msgs/msg/Image", "camera/image_raw", image)
    page.wait_for_selector("#camera[src^='data:image/jpeg']", state="attached")

    markup = "<img src=x onerror=alert(1)><b>é</b>"
    probe.publish(STRING, "learner_status", {"data": json.dumps({"steps": markup})})
    shows(page, "#learner", markup)
    probe.advertise(STRING, "status")
    probe.spin(0.5)
    for _ in range(50):
        status = probe.status | {"warning": markup, "reason": markup}
        probe.publish(STRING, "status", {"data": json.dumps(status)})
        probe.spin(0.02)
    shows(page, "#alerts", markup)
    assert page.locator("img, b").count() == 3  # The page's own.


@pytest.mark.slow
def test_the_page_its_versions_and_the_report_give_one_count(up, visit, probe, tmp_path):
    world, folder = write_map(tmp_path, room(half=8).grid(0.1)), tmp_path / "run"
    system = up(console=True, world=world, record=folder, finetune=True, learner="remote")
    probe.until_status(driver="policy", goal_number=1)
    page = visit(address_of(system, probe))
    page.click("[data-mark=failure]")
    shows(page, "#totals", "0 of 1 goal")
    probe.send_goal(5.0, 5.0)
    probe.until_status(goal_number=2)
    page.click("[data-mark=collision]")
    shows(page, "#totals", "0 of 2 goals")
    probe.send_goal(0.0, -0.8)
    probe.until_status(goal_number=3, reason="goal reached")
    probe.send_goal(-5.0, 5.0)
    probe.until_status(goal_number=4)
    page.keyboard.press("x")

    shows(page, "#totals", "1 of 4 goals unassisted, 1 collision, 0 takeovers")
    shows(page, "#versions tr", "v0in use1 of 4")
    assert page.inner_text("#success") == "25%"
    assert system.interrupt() == 0
    totals = survey_recording(folder).totals
    assert [totals[name] for name in ("goals", "unassisted", "collisions")] == [4, 1, 1]


@pytest.mark.slow
def test_a_version_is_gone_back_to(drive_about, visit, probe, tmp_path):
    versions, base = Versions(tmp_path / "run"), load_policy("nav-turtlebot3")
    versions.keep(base)
    versions.keep(newer := child_of(base))
    versions.choose(newer.version)
    _, url = drive_about(record=versions.recording, finetune=True, learner="remote")
    probe.until_status(policy_version=newer.version)
    page = visit(url)
    page.get_by_label(f"Use version {base.version}").click()
    shows(page, "#versions tr", f"v{base.version}in use")
    probe.send_goal(1.0, 1.0)
    probe.until_status(policy_version=base.version)


@pytest.mark.slow
def test_a_drone_is_picked_and_flown_and_the_swarm_takes_a_formation(
    up_swarm, visit, probe, tmp_path
):
    (robot := tmp_path / "filming.yaml").write_text("extends: crazyflie\ncamera: {rate: 2}")
    system = up_swarm(console=True, plant="pybullet", robot=robot)

    def drone(name):
        return (probe.status["drones"] or {}).get(name, {})

    probe.until(lambda: drone("cf1").get("driver") == "policy")
    page = visit(address_of(system, probe))
    page.keyboard.press("r", delay=100)
    shows(page, "#note", "pick a drone first")
    page.select_option("#formation", "line")
    probe.until(lambda: drone("cf2")["goal"] == [0, 0.6, 1.5])
    page.select_option("#drone", "cf1")
    page.wait_for_selector("#camera")
    page.keyboard.down("r")
    probe.until(lambda: drone("cf1")["human"] == [0, 0, 0.25, 0])
    assert drone("cf0")["driver"] == "policy"
    page.keyboard.up("r")
    probe.until(lambda: drone("cf1")["driver"] == "policy")
    page.click("text=Land cf1")
    probe.until(lambda: not drone("cf1")["started"])
    assert drone("cf0")["started"]
