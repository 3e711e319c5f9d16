"""The console's server and its sums, without ROS or a browser."""

import http.client
import json
import socket
import time
from queue import Queue

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from alight.core.status import Status
from alight.errors import AlightError
from alight_cli.console.access import TOKEN_VARIABLE, Access, listen
from alight_cli.console.metrics import RollingMetrics
from alight_cli.console.server import Server


def serving(host):
    listener, heard = listen(host, 0), Queue()
    access = Access(listener, host)
    return Server(listener, access, lambda _, request: heard.put(request)), access, heard


def status_of(access, path, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", access.port, timeout=5)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status


def socket_at(access, path="socket", **options):
    return connect(f"ws://127.0.0.1:{access.port}/{path}", proxy=None, **options)


@pytest.fixture(scope="module")
def local():
    return serving("127.0.0.1")


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/", {}, 200),
        ("/main.js", {"Host": "localhost:9000"}, 200),
        ("/../server.py", {}, 404),
        ("/", {"Host": "elsewhere.example"}, 403),
        ("/", {"Host": "localhost.elsewhere.example"}, 403),
        ("/", {"Host": "[::1"}, 403),
        ("/", {"Origin": "http://elsewhere.example"}, 403),
        ("/", {"Origin": "null"}, 403),
    ],
)
def test_only_its_own_pages_are_served_to_its_own_name(local, path, headers, status):
    assert status_of(local[1], path, **headers) == status


def test_a_page_on_another_port_gets_no_socket(local):
    with pytest.raises(InvalidStatus, match="403"):
        socket_at(local[1], origin=f"http://127.0.0.1:{local[1].port + 1}")


def test_off_loopback_everything_needs_the_token(monkeypatch):
    if len(socket.if_nameindex()) > 1:
        pytest.skip("this listens on every address, so it runs only under .ci/isolated")
    _, access, heard = serving("0.0.0.0")
    assert len(access.token) > 20
    assert access.url.endswith(f":{access.port}/{access.token}/")
    for path in ("/", "/main.js", f"/{access.token[:-1]}/", "/%C3%A9/"):
        assert status_of(access, path) == 403
    assert status_of(access, f"/{access.token}/") == 200
    assert status_of(access, f"/{access.token}/", Host="elsewhere.example") == 403
    with pytest.raises(InvalidStatus, match="403"):
        socket_at(access)
    with socket_at(access, f"{access.token}/socket") as link:
        link.send('{"do": "stop"}')
        assert heard.get(timeout=5).do == "stop"
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(AlightError, match="16 or more"):
        serving("0.0.0.0")


def test_only_an_request_to_stop_needs_no_socket():
    _, access, heard = serving("127.0.0.1")
    stop = {"Alight-Request": '{"do": "estop", "id": "a"}'}
    assert status_of(access, "/halt") == 400
    assert status_of(access, "/halt", **{"Alight-Request": '{"do": "start"}'}) == 400
    assert status_of(access, "/halt", Origin="null", **stop) == 403
    assert heard.empty()
    assert status_of(access, "/halt", **stop) == 202
    assert heard.get(timeout=5).do == "estop"


def test_a_port_in_use_is_passed_over_unless_it_was_asked_for(local):
    with listen("127.0.0.1", 0) as other:
        assert other.getsockname()[1] != local[1].port
    with pytest.raises(AlightError, match="console_port"):
        listen("127.0.0.1", local[1].port)


def test_wrong_requests_are_dropped_and_a_stalled_page_gets_only_the_newest():
    server, access, heard = serving("127.0.0.1")
    with socket_at(access) as link:
        for wrong in ("{", '{"do": "drive", "sticks": [2, 0, 0, 0], "seen": 0}', '{"do": "run"}'):
            link.send(wrong)
        link.send('{"do": "goal", "points": [[NaN, 0]], "frame": "map"}')
        link.send('{"do": "stop"}')
        assert heard.get(timeout=5).do == "stop"
        for count in range(30):
            server.show({"count": str(count), "same": "1"})
            time.sleep(0.01)
        frames = [json.loads(link.recv(5)) for _ in range(3)]
        assert ["same" in frame for frame in frames] == [True, False, False]
        link.send("seen")
        time.sleep(0.2)
        server.show({"count": "99", "same": "1"})
        assert json.loads(link.recv(5))["count"] == 99
    assert heard.get(timeout=5).do == "leave"


def test_a_console_that_comes_late_shows_the_pilots_count():
    metrics, counts = (
        RollingMetrics(),
        {"goals": 50, "unassisted": 40, "collisions": 3, "takeovers": 7},
    )
    metrics.hear(1.0, {"": Status("policy", counts=counts)})
    assert (metrics.totals, metrics.recent()["goals"], metrics.recent()["success"]) == (
        counts,
        20,
        0.8,
    )


def test_the_metrics_judge_each_goal_once():
    metrics, now = RollingMetrics(), 0.0
    goals = [
        ["policy", "reached"],
        ["policy", "operator", "policy", "operator", "reached"],
        ["policy", "abandoned"],
        ["policy", "reached"],
    ]
    for number, steps in enumerate(goals, 1):
        for step in steps:
            event = step if step in ("reached", "abandoned") else None
            status = Status(
                "stopped" if event else step, event=event, goal_number=number, goal=[1, 1]
            )
            metrics.hear(now := now + 1, {"": status})
    assert metrics.recent() == {"goals": 4, "success": 0.5, "rate": 2}
    for _ in range(20_000):
        metrics.hear(now := now + 1, {})
    assert metrics.recent()["rate"] == 0
    assert len(metrics.history) <= 240
    assert metrics.history[0][0] < 1 < 330 < metrics.history[-1][0]
