"""A real Chromium on a console, and a link between them that can be cut."""

import json
import re
import select
import shutil
import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from alight.core import messages

BACK = "s"
LAPTOP = {"viewport": {"width": 1280, "height": 720}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield browser
        browser.close()


def address_of(system, probe):
    pattern = r"The console is at (\S+)\n"
    probe.until(lambda: re.search(pattern, system.log.read_text()))
    return re.search(pattern, system.log.read_text())[1]


class Commands:
    """Each `cmd_vel`, with the time at which the probe heard it."""

    def __init__(self, probe, topic="cmd_vel"):
        from alight_ros.topics import subscribe

        self.heard, self._probe = [], probe
        subscribe(probe.node, messages.TWIST_STAMPED, topic, self._hear, 1000)

    def _hear(self, message):
        self.heard.append((time.monotonic(), messages.command_of(message)))

    def seconds_until(self, condition, act):
        """From the start of `act` to the first command that meets the condition."""
        self._probe.spin(0.05)
        self.heard.clear()
        began = time.monotonic()
        act()
        self._probe.until(lambda: any(condition(command) for _, command in self.heard), 10)
        return next(at for at, command in self.heard if condition(command)) - began


class Cable:
    """A TCP relay to a local port. While it is cut, what is sent waits, and neither end is told.
    After `forget`, the connections so far stay open and carry nothing, as if a router restarted."""

    def __init__(self, port):
        self.is_whole = threading.Event()
        self.is_whole.set()
        self._era = 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def close(self):
        self.is_whole.set()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def forget(self):
        self._era += 1

    def _accept(self, port):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                threading.Thread(target=self._relay, args=ends, daemon=True).start()

    def _relay(self, near, far):
        era = self._era
        with near, far, suppress(OSError):
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                for end in select.select([near, far], [], [])[0]:
                    if not (data := end.recv(1 << 16)):
                        return
                    self.is_whole.wait()
                    if era == self._era:
                        (far if end is near else near).sendall(data)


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
