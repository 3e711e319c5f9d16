"""`alight up guard`, on a robot whose link to its pilot is cut."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from test_external import Drivers

from alight.core import messages
from alight.core.messages import TWIST, TWIST_STAMPED
from alight.readings import STOP, Command
from support import ALIGHT


@pytest.mark.parametrize(
    ("topic", "type_name"), [("cmd_vel_remote", TWIST_STAMPED), ("cmd_vel", TWIST)]
)
def test_it_sends_zeros_once_commands_stop_and_then_leaves_the_topic(
    launch, probe, topic, type_name
):
    drivers, ahead = Drivers(probe), Command(0.1, 0.2)
    launch([*ALIGHT, "up", "guard", f"namespace:={probe.namespace}"])
    fields = messages.twist_fields(ahead)
    fields = fields if type_name == TWIST else {"twist": fields}
    probe.publish(type_name, topic, fields)
    timer = probe.node.create_timer(0.05, lambda: probe.publish(type_name, topic, fields))
    probe.until(lambda: "relay" in probe.node.get_node_names() and drivers.is_driven())
    probe.spin(3)
    assert set(drivers.commands[-20:]) == {ahead}
    timer.cancel()
    assert 0.2 < probe.until(lambda: drivers.commands[-1] == STOP) < 0.5
    probe.spin(1.2)
    count = len(drivers.commands)
    probe.spin(0.5)
    assert len(drivers.commands) == count


@pytest.mark.slow
@pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("ip"), reason="it needs root and iproute2"
)
def test_a_cut_link_stops_the_robot(probe):
    script = Path(__file__).with_name("cut_link.py")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run(
        ["unshare", "--net", "--mount", sys.executable, script],
        env=environment,
        check=True,
        timeout=200,
    )
