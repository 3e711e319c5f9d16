"""Nodes that may be killed must not share memory."""

from pathlib import Path

import pytest

from alight.core.messages import READING_TYPES
from alight_ros.transport import transport_environment


def datagrams_received():
    lines = Path("/proc/net/snmp").read_text().splitlines()
    names, counts = (line.split() for line in lines if line.startswith("Udp:"))
    return int(counts[names.index("InDatagrams")])


def test_the_pilot_gets_its_readings_over_udp(up, probe):
    up()
    probe.until(lambda: probe.status["started"])
    probe.listen(READING_TYPES["odom"], "odom")  # The probe's own come through shared memory.
    probe.last_odometry()
    probe.spin(1)
    before, heard = datagrams_received(), len(probe.heard["odom"])
    probe.until(lambda: len(probe.heard["odom"]) > heard + 60)
    assert datagrams_received() - before >= 60


@pytest.mark.parametrize("prefix", ["FASTDDS", "FASTRTPS"])
def test_a_users_profile_is_left_in_force(prefix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [Path(each).is_file() for each in transport_environment({}).values()] == [True]
    assert transport_environment({f"{prefix}_DEFAULT_PROFILES_FILE": "mine.xml"}) == {}
    (tmp_path / f"DEFAULT_{prefix}_PROFILES.xml").touch()
    assert transport_environment({}) == {}
