"""The page and its WebSocket, served by a thread of their own."""

import asyncio
import json
import logging
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import ServerConnection, serve
from websockets.datastructures import Headers
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from alight_cli.console.access import Access
from alight_cli.console.requests import Call, ClientRequest, Stop, read_request

Parts = dict[str, str]
"""What is to be shown, by name, each as JSON."""
Hear = Callable[["Client | None", ClientRequest], None]
_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Connection": "close",
}
_MOST_CLIENTS, _LARGEST_REQUEST = 16, 1 << 14
_UNSEEN_FRAMES = 3
_REQUEST_HEADER = "Alight-Request"


class Client:
    """One open page. It is sent what has changed, and only as fast as it says that it has seen
    it: a stalled one holds nothing up, and fills no buffer."""

    def __init__(self, connection: ServerConnection) -> None:
        self.own: Parts = {}
        """What only this one is shown."""
        self.picked = ""
        self.wake, self.unseen = asyncio.Event(), 0
        self._connection, self._shown = connection, Parts()

    async def show(self, parts: Callable[[], Parts]) -> None:
        with suppress(ConnectionClosed):
            while await self.wake.wait():
                self.wake.clear()
                if self.unseen < _UNSEEN_FRAMES:
                    shown, self._shown = self._shown, parts() | self.own
                    news = [f'"{k}":{v},' for k, v in self._shown.items() if shown.get(k) != v]
                    self.unseen += 1
                    await self._connection.send(f'{{{"".join(news)}"time":{time.monotonic()}}}')

    def tell(self, text: str) -> None:
        self.own["note"] = json.dumps([text, time.monotonic()])


class Server:
    """`hear` is called in the server's thread, and must not block. A request to stop may also come
    over HTTP to `halt`, from no client: that needs neither a sound socket nor a free place."""

    def __init__(
        self, listener: socket.socket, access: Access, hear: Hear, script: Path | None = None
    ) -> None:
        self.clients: tuple[Client, ...] = ()
        self._access, self._hear, self._parts = access, hear, Parts()
        self._files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _TYPES}
        self._files |= {"scene.js": script} if script else {}
        self._loop, serving = asyncio.new_event_loop(), self._serve(listener)
        threading.Thread(target=self._loop.run_until_complete, args=(serving,), daemon=True).start()

    def show(self, parts: Parts) -> None:
        self._parts = parts
        for client in self.clients:
            self._loop.call_soon_threadsafe(client.wake.set)

    async def _serve(self, listener: socket.socket) -> None:
        (quiet := logging.getLogger(__name__)).setLevel(logging.CRITICAL)
        async with serve(
            self._converse,
            sock=listener,
            process_request=self._answer,
            compression=None,
            max_size=_LARGEST_REQUEST,
            server_header=None,
            logger=quiet,  # Browsers open connections ahead of need, and drop them.
        ) as server:
            await server.serve_forever()

    def _answer(self, connection: ServerConnection, request: Request) -> Response | None:
        """None lets a WebSocket open."""
        hosts, origins = (request.headers.get_all(name) for name in ("Host", "Origin"))
        try:
            name = self._access.admit(request.path, hosts, origins, connection.local_address[0])
        except PermissionError as denial:
            return _response(HTTPStatus.FORBIDDEN, f"Refused: {denial}.\n".encode())
        if name == "socket":
            refusal = _response(HTTPStatus.SERVICE_UNAVAILABLE, b"Too many pages.\n")
            return refusal if len(self.clients) >= _MOST_CLIENTS else None
        if name == "halt":  # By a header, which no link or picture on another site can set.
            stop = read_request("".join(request.headers.get_all(_REQUEST_HEADER)))
            if not isinstance(stop, Stop):
                return _response(HTTPStatus.BAD_REQUEST, b"That is no request to stop.\n")
            self._hear(None, stop)
            return _response(HTTPStatus.ACCEPTED, b"")
        if (path := self._files.get(name or "index.html")) is None:
            return _response(HTTPStatus.NOT_FOUND, b"There is no such page.\n")
        return _response(HTTPStatus.OK, path.read_bytes(), _TYPES[path.suffix])

    async def _converse(self, connection: ServerConnection) -> None:
        self.clients += (client := Client(connection),)
        showing = asyncio.create_task(client.show(lambda: self._parts))
        try:
            with suppress(ConnectionClosed):
                async for text in connection:
                    if text == "seen":
                        client.unseen -= 1
                    elif (request := read_request(text)) is not None:
                        self._hear(client, request)
                    else:
                        client.tell("The console did not understand that")
        finally:
            showing.cancel()
            self.clients = tuple(each for each in self.clients if each is not client)
            self._hear(client, Call(do="leave"))


def _response(status: HTTPStatus, body: bytes, kind: str = "text/plain") -> Response:
    own = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
    return Response(status.value, status.phrase, Headers(_HEADERS | own), body)
