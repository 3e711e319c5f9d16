"""Who may reach the console. Whoever does can drive the robot."""

import hmac
import ipaddress
import os
import re
import secrets
import socket
from urllib.parse import urlsplit

from alight.errors import AlightError

TOKEN_VARIABLE = "ALIGHT_CONSOLE_TOKEN"
USUAL_PORT = 8400
_PORTS_TRIED = 50
_OWN_NAMES = ("localhost", "127.0.0.1", "::1")


def listen(host: str, port: int) -> socket.socket:
    """Port 0 is the first free one from the usual port up."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for tried in [port] if port else range(USUAL_PORT, USUAL_PORT + _PORTS_TRIED):
        try:
            return socket.create_server((host, tried), family=family)
        except (OSError, ValueError, TypeError) as error:
            cause = error
    raise AlightError(
        f"the console cannot listen on '{host}', port {port or USUAL_PORT}: "
        f"{str(cause).partition(' (while')[0]}. Change console_host or console_port"
    )


class Access:
    """The token is the first part of each path, so that the page's relative links carry it."""

    def __init__(self, listener: socket.socket, host: str) -> None:
        self.address, self.port = listener.getsockname()[:2]
        self.names, self.token = {*_OWN_NAMES, host.lower()}, os.environ.get(TOKEN_VARIABLE, "")
        if self.token and not re.fullmatch(r"[\w-]{16,}", self.token, re.ASCII):
            raise AlightError(f"{TOKEN_VARIABLE} needs 16 or more letters, digits, - or _")
        if not ipaddress.ip_address(self.address).is_loopback:
            name = socket.gethostname().lower()
            self.names |= {name, f"{name}.local"}
            self.token = self.token or secrets.token_urlsafe(16)

    @property
    def url(self) -> str:
        host = f"[{self.address}]" if ":" in self.address else self.address
        if ipaddress.ip_address(self.address).is_unspecified:
            host = socket.gethostname()
        return f"http://{host}:{self.port}/{self.token}{'/' * bool(self.token)}"

    def admit(self, target: str, hosts: list[str], origins: list[str], reached_at: str) -> str:
        """Returns the name that is asked for. `hosts` and `origins` are the request's headers.
        Another site's page gives itself away by its Origin, or by its Host if its name has been
        pointed at this machine."""
        try:
            (host,) = hosts
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            raise PermissionError("the request needs one Host") from None
        if "@" in host or name not in {*self.names, reached_at}:
            raise PermissionError("this is not the console's own address")
        if any(origin not in (f"http://{host}", f"https://{host}") for origin in origins):
            raise PermissionError("pages of other sites may not use the console")
        path = target.partition("?")[0].removeprefix("/")
        if self.token:
            given, path = path[: len(self.token) + 1], path[len(self.token) + 1 :]
            if not hmac.compare_digest(given.encode(errors="replace"), f"{self.token}/".encode()):
                raise PermissionError("open the address that the console printed, with its token")
        return path
