"""`alight teleop`, beside services of the test's own."""

import pytest

from alight.core.messages import BOOL


@pytest.mark.thorough
def test_a_stop_that_is_pressed_before_its_service_is_found_is_not_lost(probe, press):
    from alight_ros.topics import serve

    press(b"!")
    probe.spin(1)
    called = []
    probe.listen(BOOL, "estop")
    probe.until(lambda: probe.node.count_publishers(f"{probe.namespace}/estop"))
    probe.spin(0.3)
    for service in ("stop", "emergency"):
        serve(probe.node, service, lambda service=service: called.append(service), "done")
    probe.until(lambda: set(called) == {"stop", "emergency"} and probe.heard["estop"], 8)
    assert probe.last("estop").data
