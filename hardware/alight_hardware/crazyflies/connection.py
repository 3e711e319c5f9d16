"""One Crazyflie's link through cflib: connecting, setting it up, and connecting again."""

import logging
import threading
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any

from alight.errors import AlightError
from alight_hardware.crazyflies.fleet import HEALTH_RATE, Member
from alight_hardware.crazyflies.telemetry import HEALTH_BLOCK, STATE_BLOCK

with warnings.catch_warnings():  # cflib switches on the deprecation warnings of every library.
    import cflib.crtp
    from cflib.crazyflie import Crazyflie
    from cflib.crazyflie.log import LogConfig

PID, KALMAN = 1, 2
_CACHE = Path("~/.cache/alight/crazyflie").expanduser()
_SILENT_SECONDS, _RETRY_SECONDS = 3.0, 1.0
# cflib's 100 end a link within a fraction of a second, and connecting anew takes longer than the
# drone waits. A link that is really dead still ends, when a packet cannot be sent for 2 s.
_RADIO_RETRIES = 2000
_NO_ANSWER = "it does not answer. Switch it on, and check its URI"
Logged = Callable[[int, Mapping[str, float], Any], None]
"""Takes the drone's milliseconds, the values, and their block's LogConfig."""


@cache
def started_crtp() -> Any:
    """cflib's package of link drivers, ready for use."""
    cflib.crtp.init_drivers()
    cflib.crtp.radiodriver.set_retries_before_disconnect(_RADIO_RETRIES)
    logging.getLogger("cflib").setLevel(logging.CRITICAL)  # Its errors come back as `problem`.
    return cflib.crtp


class Connection:
    """A thread of its own does all that may block, sending too: cflib waits for each packet to be
    acknowledged, and one drone's bad link must not hold up the others. `on_log` is called in one
    of cflib's threads."""

    def __init__(self, member: Member, period: float, is_on_board: bool, on_log: Logged) -> None:
        started_crtp()
        self.member, self._period, self._is_on_board = member, period, is_on_board
        self.crazyflie: Any = None
        """None while it is not set up."""
        self.problem = ""
        self.received = 0
        """Packets that have been dealt with."""
        self._on_log = on_log
        self._closing, self._broken = threading.Event(), threading.Event()
        self._outbox: dict[str, Callable[[Any], object]] = {}
        self._changed, self._is_sending = threading.Condition(), False
        self._thread = threading.Thread(target=self._keep_connected, daemon=True)
        self._thread.start()

    def parameter(self, name: str) -> int | None:
        """As last read from the drone."""
        crazyflie = self.crazyflie
        return _parameter(crazyflie, name) if crazyflie else None

    def post(self, subject: str, method: str, *arguments: object) -> None:
        """Has a method of cflib's Crazyflie called soon, such as "commander.send_setpoint", in
        place of any call on that subject that still waits. Without a link it is dropped."""
        with self._changed:
            if self.crazyflie is not None:
                self._outbox[subject] = lambda crazyflie: attrgetter(method)(crazyflie)(*arguments)
                self._changed.notify_all()

    def wait_until_sent(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not (self._outbox or self._is_sending), seconds)

    @property
    def misconfiguration(self) -> str:
        for name, value in self._settings_of(self.crazyflie).items():
            if (actual := self.parameter(name)) != value:
                return f"{name} is {actual}, and does not change to {value}: update its firmware"
        return ""

    def reconnect(self) -> None:
        with self._changed:
            self._broken.set()
            self._changed.notify_all()

    def close(self) -> None:
        self._closing.set()
        self.reconnect()

    def wait_until_closed(self) -> None:
        self._thread.join(_SILENT_SECONDS)

    def _keep_connected(self) -> None:
        while not self._closing.is_set():
            crazyflie = Crazyflie(rw_cache=_cache_folder())
            try:
                self._open(crazyflie)
                self._set_up(crazyflie)
                self.crazyflie, self.problem = crazyflie, ""
                self._keep_sending(crazyflie)
                self.problem = self.problem or "its link is lost"
            except AlightError as error:
                self.problem = str(error)
            except Exception:  # Sending on a link just as cflib ends it raises anything.
                self.problem = "its link is lost"
            with self._changed:
                self.crazyflie, self._is_sending = None, False
                self._outbox.clear()
            # In a thread, since cflib never returns from closing a radio that was unplugged.
            (closing := threading.Thread(target=crazyflie.close_link, daemon=True)).start()
            closing.join(_SILENT_SECONDS)
            self._closing.wait(_RETRY_SECONDS)
            self._broken.clear()

    def _keep_sending(self, crazyflie: Any) -> None:
        while True:
            with self._changed:
                self._is_sending = False
                self._changed.notify_all()
                self._changed.wait_for(lambda: self._outbox or self._broken.is_set())
                if self._broken.is_set():
                    return
                send, self._is_sending = self._outbox.pop(next(iter(self._outbox))), True
            send(crazyflie)

    def _open(self, crazyflie: Any) -> None:
        connected = threading.Event()
        crazyflie.fully_connected.add_callback(lambda uri: connected.set())
        # Its pings would take a third of the radio, and their thread can block a lost link's end.
        crazyflie.link_statistics.latency.start = lambda: None
        for failure in (crazyflie.connection_failed, crazyflie.connection_lost):
            failure.add_callback(self._on_failure)
        crazyflie.add_header_callback(self._count, 0, 0, 0, 0)
        crazyflie.open_link(self.member.uri)
        self._wait_for(connected)

    def _wait_for(self, event: threading.Event) -> None:
        """For as long as packets keep coming: a first connection fetches hundreds of names."""
        received, idle = self.received, 0.0
        while not event.wait(0.05):
            received, idle = self.received, (idle + 0.05) * (received == self.received)
            if self._broken.is_set() or idle > _SILENT_SECONDS:
                raise AlightError(self.problem or _NO_ANSWER)

    def _settings_of(self, crazyflie: Any) -> dict[str, int | None]:
        """Another program may have left a controller that takes a velocity for a place."""
        own = crazyflie and self._is_on_board and _parameter(crazyflie, "alight.controller")
        return {"stabilizer.estimator": KALMAN, "stabilizer.controller": own or PID}

    def _set_up(self, crazyflie: Any) -> None:
        pad = zip("XYZ", self.member.pad or (), strict=False)
        places = {f"kalman.initial{axis}": value for axis, value in pad}
        try:
            for name, value in (self._settings_of(crazyflie) | places).items():
                self._write(crazyflie, name, value)
            for name, block, period in (
                ("state", STATE_BLOCK, self._period),
                ("health", HEALTH_BLOCK, 1 / HEALTH_RATE),
            ):
                config = LogConfig(name, round(1000 * period))
                for variable, kind in block.items():
                    config.add_variable(variable, kind)
                crazyflie.log.add_config(config)
                config.data_received_cb.add_callback(self._on_log)
                config.start()
        except (KeyError, AttributeError) as error:
            raise AlightError(f"{error.args[0]}. Update its firmware") from error

    def _write(self, crazyflie: Any, name: str, value: float | None) -> None:
        answered = threading.Event()
        group, _, member = name.partition(".")
        crazyflie.param.add_update_callback(group, member, lambda *_: answered.set())
        crazyflie.param.set_value(name, value)
        self._wait_for(answered)

    def _count(self, packet: Any) -> None:
        self.received += 1

    def _on_failure(self, uri: str, message: str) -> None:
        if "Crazyradio" in message or "Access denied" in message:
            self.problem = "no Crazyradio can be opened. Plug it in, and add Bitcraze's udev rules"
        elif not self.problem:
            self.problem = _NO_ANSWER
        self.reconnect()


def _parameter(crazyflie: Any, name: str) -> int | None:
    group, _, member = name.partition(".")
    value = crazyflie.param.values.get(group, {}).get(member)
    return None if value is None else int(value)


def _cache_folder() -> str | None:
    """For the tables of names, which take many seconds to fetch by radio."""
    with suppress(OSError):
        _CACHE.mkdir(parents=True, exist_ok=True)
        return str(_CACHE)
    return None
