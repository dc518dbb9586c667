"""Requests to one server."""

from __future__ import annotations

import json
import os
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

CONNECT_SECONDS = 30


class Error(Exception):
    """A refusal or a failure. status is HTTP's, or None if no reply came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


def _complaint(response: HTTPResponse) -> Error:
    try:
        message = str(json.loads(response.read())["error"])
    except (ValueError, KeyError, TypeError):  # as from a reverse proxy
        message = response.reason
    return Error(message, response.status)


class Client:
    """Each request has a connection of its own, so threads can share a client."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url
        self._parts = urlsplit(url)
        self._token = (token or os.environ.get("AGENTWRAP_API_TOKEN", "")).strip()
        if self._parts.scheme not in ("http", "https") or not self._parts.hostname:
            raise Error(f"{url!r} is not a server's URL; write one like http://127.0.0.1:8765")
        if not self._token:
            raise Error(f"{url} needs a token; pass it, or set AGENTWRAP_API_TOKEN")

    def health(self) -> dict[str, Any]:
        return self.call("GET", "health")

    def sandboxes(self) -> list[dict[str, Any]]:
        return list(self.call("GET", "sandboxes")["sandboxes"])

    def call(
        self, method: str, route: str, body: Mapping[str, object] | None = None, **query: str | bytes
    ) -> dict[str, Any]:
        """A request with JSON both ways. route is what follows /v1/."""
        with self.open(method, route, body, **query) as response:
            return dict(json.load(response))

    def events(self, route: str, body: Mapping[str, object]) -> Generator[dict[str, Any]]:
        """The lines of a streamed reply. Closing it hangs up."""
        with self.open("POST", route, {**body, "stream": True}) as response:
            yield from map(json.loads, response)

    @contextmanager
    def open(
        self, method: str, route: str, body: Mapping[str, object] | bytes | None = None, **query: str | bytes
    ) -> Iterator[HTTPResponse]:
        """Leaving the block early hangs up, which kills a command that is still running."""
        headers = {"Authorization": f"Bearer {self._token}"}
        if isinstance(body, Mapping):
            body = json.dumps({key: value for key, value in body.items() if value is not None}).encode()
            headers["Content-Type"] = "application/json"
        target = f"{self._parts.path.rstrip('/')}/v1/{route}{'?' if query else ''}{urlencode(query)}"
        kind = HTTPSConnection if self._parts.scheme == "https" else HTTPConnection
        connection = kind(self._parts.netloc, timeout=CONNECT_SECONDS)
        try:
            connection.connect()
            connection.sock.settimeout(None)  # The server times each call.
            try:
                connection.request(method, target, body, headers)
            except (BrokenPipeError, ConnectionResetError):
                pass  # The server refused the body, and has said why.
            with connection.getresponse() as response:
                if response.status >= 300:
                    raise _complaint(response)
                yield response
        except (OSError, HTTPException) as failure:
            raise Error(f"no reply from {self.url}: {failure}") from failure
        finally:
            connection.close()
