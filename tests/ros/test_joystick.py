"""`alight teleop --gamepad`, on a pty that speaks the kernel's joystick events."""

import os
import pty
import struct
import tty

import pytest

from support import ALIGHT

BUTTON, AXIS, INITIAL = 1, 2, 0x80
LEFT_SHOULDER, START = 4, 7


class Pad:
    """An Xbox pad, as xpad shows it."""

    def __init__(self, path):
        self._near, self._far = pty.openpty()
        tty.setraw(self._far)
        path.unlink(missing_ok=True)
        path.symlink_to(os.ttyname(self._far))
        for kind, count in ((BUTTON, 11), (AXIS, 8)):
            for number in range(count):
                self.send(kind | INITIAL, number, 0)

    def send(self, kind, number, value):
        os.write(self._near, struct.pack("IhBB", 0, value, kind, number))

    def unplug(self):
        os.close(self._near)
        os.close(self._far)


@pytest.mark.thorough
def test_a_gamepad_takes_over_hands_back_and_may_drop_out(up, launch, probe, tmp_path):
    pad = Pad(device := tmp_path / "js0")
    up()
    reader = launch([*ALIGHT, "teleop", "--gamepad", device, "--namespace", probe.namespace])
    probe.until_status(driver="policy")
    pad.send(AXIS, 1, 32767)  # Pulled back.
    pad.send(BUTTON, LEFT_SHOULDER, 1)
    probe.until_status(driver="operator")
    assert probe.status["human"][0] < -0.2
    pad.send(BUTTON, LEFT_SHOULDER, 0)
    probe.until_status(driver="policy")

    pad.send(BUTTON, LEFT_SHOULDER, 1)
    probe.until_status(driver="operator")
    pad.send(BUTTON, LEFT_SHOULDER, 0)  # As the kernel does for a device that goes.
    probe.spin(0.1)
    pad.unplug()
    probe.until_status(driver="stopped")
    pad = Pad(device)
    probe.until(lambda: reader.log.read_text().count("reading") == 2)
    probe.spin(1)
    assert probe.status["driver"] == "stopped"
    pad.send(BUTTON, START, 1)
    pad.send(BUTTON, START, 0)
    probe.until_status(driver="policy")
    pad.unplug()
