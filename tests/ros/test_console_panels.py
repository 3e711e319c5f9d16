"""What the console shows and sets beside driving, in a real browser."""

import json
import math
import sys

import numpy as np
import pytest
from browsing import (
    address_of,
    shows,
)
from websockets.sync.client import connect

from alight.core import messages
from alight.core.messages import POLYGON, STRING
from alight_cli.report.summary import summarise_recording
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.versions import Versions
from lineage import child_of
from support import room, write_map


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
    probe.until(lambda: probe.last("geofence_in_use").polygon.points)
    drawn = messages.points_of(probe.last("geofence_in_use").polygon.points)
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
    said = {"stage": markup, "findings": [markup]}
    probe.publish(STRING, "learner_status", {"data": json.dumps(said)})
    shows(page, "#learner", markup)
    shows(page, "#findings", f"Found: {markup}")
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
    totals = summarise_recording(folder).totals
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
    shows(page, "#accounts", "Version 0 is in use. It was chosen by the user.")
    probe.send_goal(1.0, 1.0)
    probe.until_status(policy_version=base.version)


@pytest.mark.thorough
def test_a_map_that_was_published_before_the_console_began_is_sent_to_a_page(launch, probe):
    from alight_ros.conversion import to_message
    from alight_ros.topics import LATCHED

    kind, info = "nav_msgs/msg/OccupancyGrid", {"resolution": 0.5, "width": 2, "height": 2}
    fields = {"header": messages.header(0, "map"), "info": info, "data": [0, 0, 0, 100]}
    probe.advertise(kind, "map", LATCHED).publish(to_message(kind, fields))
    console = [sys.executable, "-m", "alight_cli.console.node", "--ros-args"]
    url = address_of(launch([*console, "-r", f"__ns:={probe.namespace}"]), probe)
    state = {}
    with connect(url.replace("http", "ws") + "socket", proxy=None) as link:

        def has_map():
            state.update(json.loads(link.recv(10)))
            link.send("seen")
            return "map" in state

        probe.until(has_map)
    assert state["map"]["resolution"] == 0.5
    assert state["map"]["url"].startswith("data:image/png")
