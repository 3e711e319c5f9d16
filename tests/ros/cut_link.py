"""Run in a network namespace of its own, as a robot with stock drivers and the guard. Its pilot is
in another, at the far end of a virtual cable."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from harness import Launched, Probe
from test_external import Drivers

from support import ALIGHT

OWN_MEMORY = "ip link set lo up && mount -t tmpfs tmpfs /dev/shm"


def shell(command):
    subprocess.run(command, shell=True, check=True)


with ExitStack() as stack:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    os.environ.pop("ROS_LOCALHOST_ONLY", None)
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    shell(OWN_MEMORY)
    waiting = f"{OWN_MEMORY} && until ip link set laptop up 2>/dev/null; do sleep 0.1; done"
    waiting += ' && ip address add 10.77.0.2/24 dev laptop && sleep 1 && exec "$@"'
    pilot = "up nav plant:=external guard:=remote autostart:=true discovery:=network"
    command = ["unshare", "--net", "--mount", "sh", "-c", waiting, "sh", *ALIGHT, *pilot.split()]
    laptop = stack.enter_context(closing(Launched(command, folder / "pilot.txt")))
    while (
        Path(f"/proc/{laptop.process.pid}/ns/net").readlink()
        == Path("/proc/self/ns/net").readlink()
    ):
        time.sleep(0.05)
    shell(f"ip link add robot type veth peer name laptop netns {laptop.process.pid}")
    shell("ip address add 10.77.0.1/24 dev robot && ip link set robot up && sleep 1.5")

    guard = [*ALIGHT, "up", "guard", "discovery:=network"]
    stack.enter_context(closing(Launched(guard, folder / "guard.txt")))
    probe = stack.enter_context(closing(Probe("/")))
    drivers = Drivers(probe)
    probe.until_status(started=True)
    probe.send_goal(2.0, 0.0, "odom")
    probe.until(drivers.is_driven)
    shell("ip link set robot down")
    seconds = probe.until(lambda: not drivers.is_driven())
    print(f"zeros came {seconds:.2f} s after the cut")
    assert seconds < 0.5
    probe.spin(2)
    assert not drivers.is_driven()
    shell("ip link set robot up")
    probe.until(drivers.is_driven)
