"""Nodes that may be killed must not share memory."""

import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from alight.core.messages import READING_TYPES
from alight_ros.transport import transport_environment

VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
PEERS = "<builtin><initialPeersList><locator><udpv4/></locator></initialPeersList></builtin>"
ONLY_OWN = """<rtps><userTransports><transport_id>own</transport_id></userTransports>
<useBuiltinTransports>false</useBuiltinTransports></rtps>"""


def profile(participant, is_default="true", transport="UDPv4"):
    """With an empty `rtps`, it is of the kind that a stock TurtleBot 4 sets."""
    return f"""<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles"><profiles>
<transport_descriptors><transport_descriptor><transport_id>own</transport_id>
<type>{transport}</type></transport_descriptor></transport_descriptors>
<participant profile_name="own" is_default_profile="{is_default}">{participant}</participant>
</profiles></dds>"""


def datagrams_received():
    lines = Path("/proc/net/snmp").read_text().splitlines()
    names, counts = (line.split() for line in lines if line.startswith("Udp:"))
    return int(counts[names.index("InDatagrams")])


@pytest.mark.parametrize("has_profile", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_the_pilot_gets_its_readings_over_udp(up, probe, has_profile, monkeypatch, tmp_path):
    if has_profile:
        if len(subprocess.check_output(["ip", "-brief", "link", "show", "up"]).splitlines()) > 1:
            pytest.skip("discovery would leave this machine: run the tests under .ci/isolated")
        (tmp_path / "own.xml").write_text(profile("<rtps/>"))
        monkeypatch.setenv(VARIABLE, str(tmp_path / "own.xml"))
    up(discovery="network" if has_profile else "auto")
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


@pytest.mark.parametrize(
    "text",
    [
        profile("<rtps/>"),
        profile(""),
        profile(f"<rtps>{PEERS}</rtps>"),
        profile(ONLY_OWN),
        profile("<rtps/>", is_default="false"),
    ],
    ids=["empty", "no rtps", "peers", "own transport", "no default"],
)
def test_a_users_profile_gains_the_locator_and_loses_nothing(text, tmp_path):
    (own := tmp_path / "own.xml").write_text(text)
    amended = transport_environment({VARIABLE: str(own)})
    before, after = ElementTree.parse(own), ElementTree.parse(amended[VARIABLE])
    locator = "{*}rtps/{*}defaultUnicastLocatorList/{*}locator/{*}udpv4"
    assert len(after.findall(f"*/{{*}}participant[@is_default_profile='true']/{locator}")) == 1
    assert {x.tag for x in before.iter()} < {x.tag for x in after.iter()}
    assert own.read_text() == text
    assert transport_environment(amended) == {}


@pytest.mark.parametrize("transport", ["TCPv4", "SHM", "UDPv6"])
def test_a_profile_without_udp_is_not_given_its_locator(transport, tmp_path):
    (own := tmp_path / "own.xml").write_text(profile(ONLY_OWN, transport=transport))
    assert transport_environment({VARIABLE: str(own)}) == {}


def test_a_profile_that_fast_dds_finds_by_itself_gains_it_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for prefix in "FASTDDS", "FASTRTPS":
        Path(f"DEFAULT_{prefix}_PROFILES.xml").write_text(profile("<rtps/>"))
    variables = transport_environment({})
    assert variables.pop("SKIP_DEFAULT_XML_FILE") == "1"
    (amended,) = variables.values()
    assert all(x in Path(amended).read_text() for x in ('"own"', "defaultUnicastLocatorList"))
