"""A swarm in the console, in a real browser."""

from contextlib import closing
from urllib.parse import urlsplit

import pytest
from browsing import PHONE, Cable, address_of, shows

from alight.core import messages
from alight.core.messages import POLYGON, POSE, STRING


@pytest.mark.thorough
@pytest.mark.parametrize("pilots", ["one", pytest.param("each", marks=pytest.mark.slow)])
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
            page.locator("#robot").focus()
            page.keyboard.press("ArrowDown")
        assert page.input_value("#robot") == "cf1"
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
        page.select_option("#robot", "")
        page.tap("#stop")
        probe.until_status(started=False)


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
    page.get_by_label("Formation").select_option("line")
    probe.until(lambda: drone("cf2")["goal"] == [0, 0.6, 1.5])
    page.select_option("#robot", "cf1")
    page.wait_for_selector("#camera")
    page.keyboard.down("r")
    probe.until(lambda: drone("cf1")["human"] == [0, 0, 0.25, 0])
    assert drone("cf0")["driver"] == "policy"
    page.keyboard.up("r")
    probe.until(lambda: drone("cf1")["driver"] == "policy")
    page.click("text=Land cf1")
    probe.until(lambda: not drone("cf1")["started"])
    assert drone("cf0")["started"]
