"""Stops from the console in a real browser, over links that fail."""

import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from browsing import (
    PHONE,
    Cable,
    address_of,
    keeps_driving,
    shows,
    stays_stopped,
    tap_with_a_second_finger,
    touch,
)

from alight.core.messages import STRING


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
    console = [sys.executable, "-m", "alight_cli.console.node", "--ros-args"]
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


@pytest.mark.slow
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
        shows(page, "#note", "started anew after that request to stop")
        keeps_driving(probe)

        cable.is_whole.clear()
        stop_and_start()  # The page has not seen it, and yet its stop is the later.
        page.click("#stop")
        cable.is_whole.set()
        stays_stopped(probe)
        keeps_driving(probe)


@pytest.mark.slow
def test_a_stop_outlasts_a_tab_that_is_closed_while_its_link_is_down(drive_about, visit, probe):
    _, url = drive_about()
    with closing(Cable(urlsplit(url).port)) as cable:
        page = visit(cable.url)
        cable.is_whole.clear()
        page.click("#stop")
        with page.expect_event("dialog") as warning:
            page.close(run_before_unload=True)
        with page.expect_event("close"):
            warning.value.accept()
        probe.spin(0.5)  # For the cable to take up all that the tab has sent.
        cable.forget()
        cable.is_whole.set()
        keeps_driving(probe)

        page.context.new_page().goto(cable.url)
        stays_stopped(probe)
        page.context.new_page().goto(cable.url)
        keeps_driving(probe)
