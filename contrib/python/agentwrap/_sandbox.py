"""One sandbox, and what comes back from it."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from ._client import Client, Error
from ._server import Server

# Takes "stdout" or "stderr", and the text.
Listener = Callable[[str, str], object]


@dataclass(frozen=True)
class Result:
    exit_code: int
    stdout_bytes: bytes
    stderr_bytes: bytes
    timed_out: bool
    truncated: bool
    out_of_memory: bool
    restarted: bool

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


@dataclass(frozen=True)
class Entry:
    name: str
    type: str
    size: int


def _exact(fields: Mapping[str, Any], key: str) -> bytes:
    encoded = fields.get(f"{key}_base64")
    return base64.b64decode(encoded) if encoded else str(fields.get(key, "")).encode()


def _result(outcome: Mapping[str, Any], stdout: bytes, stderr: bytes) -> Result:
    flags = (outcome[key] for key in ("timed_out", "truncated", "out_of_memory", "restarted"))
    return Result(outcome["exit_code"], stdout, stderr, *flags)


class Sandbox:
    """Creates a sandbox on client, or else on the server at AGENTWRAP_URL, or else on a server of its own.

    Only the last takes a project. The other arguments can lower what the server allows.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] | None = None,
        *,
        client: Client | None = None,
        mode: str | None = None,
        network: bool | None = None,
        timeout: float | None = None,
        expire: float | None = None,
        memory: int | None = None,
        cpus: float | None = None,
        pids: int | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        url = os.environ.get("AGENTWRAP_URL")
        if project and (client or url):
            raise Error("a server that is running has its own project; drop project, or client and AGENTWRAP_URL")
        self.client = client or (Client(url) if url else Server(project))
        self._owns_server = not client and not url
        self._closed = False
        self.kept: bool | None = None
        terms = {"mode": mode, "network": network, "timeout": timeout, "expire": expire}
        limits = {"memory": memory, "cpus": cpus, "pids": pids}
        try:
            made = self.client.call("POST", "sandboxes", {**terms, **limits, "env": dict(env or {})})
        except BaseException:
            self._close_server()
            raise
        self.id: str = made["id"]
        self.directory: str = made["directory"]
        self.limits: dict[str, float | None] = made["limits"]
        self._route = f"sandboxes/{self.id}"

    def run(
        self,
        command: str | Sequence[str],
        *,
        stdin: str | None = None,
        timeout: float | None = None,
        on_output: Listener | None = None,
    ) -> Result:
        """Runs a line for the shell, or a program and its arguments. An exit code is no exception."""
        words = command if isinstance(command, str) else list(command)
        return self._run("run", {"command": words, "stdin": stdin, "timeout": timeout}, on_output)

    def run_python(
        self,
        code: str,
        *,
        stdin: str | None = None,
        timeout: float | None = None,
        on_output: Listener | None = None,
    ) -> Result:
        return self._run("python", {"code": code, "stdin": stdin, "timeout": timeout}, on_output)

    def _run(self, route: str, body: dict[str, object], on_output: Listener | None) -> Result:
        if not on_output:
            reply = self.client.call("POST", f"{self._route}/{route}", body)
            return _result(reply, _exact(reply, "stdout"), _exact(reply, "stderr"))
        output = {stream: bytearray() for stream in ("stdout", "stderr")}
        with closing(self.client.events(f"{self._route}/{route}", body)) as events:
            for event in events:
                if "exit_code" in event:
                    return _result(event, bytes(output["stdout"]), bytes(output["stderr"]))
                for stream in output.keys() & event.keys():
                    output[stream] += _exact(event, stream)
                    on_output(stream, event[stream])
        raise Error(f"{self.client.url} hung up before the command ended")

    def read_file(self, path: str | os.PathLike[str]) -> bytes:
        with self.client.open("GET", f"{self._route}/file", path=os.fsencode(path)) as response:
            return response.read()

    def write_file(self, path: str | os.PathLike[str], content: str | bytes) -> None:
        data = content.encode() if isinstance(content, str) else content
        with self.client.open("PUT", f"{self._route}/file", data, path=os.fsencode(path)):
            pass

    def list_files(self, path: str | os.PathLike[str] = ".") -> list[Entry]:
        entries = self.client.call("GET", f"{self._route}/files", path=os.fsencode(path))["entries"]
        return [Entry(os.fsdecode(_exact(entry, "name")), entry["type"], entry["size"]) for entry in entries]

    def diff(self) -> bytes:
        """The changes, as a patch for git apply."""
        with self.client.open("GET", f"{self._route}/patch") as response:
            return response.read()

    def changes(self) -> dict[str, Any]:
        """The changes as agentwrap --check-diff --json lists them. "review" is the id that --reviewed takes."""
        changes: dict[str, Any] = self.client.call("GET", f"{self._route}/changes")
        return changes

    def close(self, *, discard: bool = False) -> None:
        """Changes to a project stay on the server's machine, and set kept, unless they are discarded."""
        if self._closed:
            return
        self._closed = True
        try:
            self.kept = self.client.call("DELETE", self._route, discard=json.dumps(discard))["kept"]
        except Error as failure:
            if failure.status != 404:  # It has expired.
                raise
        finally:
            self._close_server()

    def _close_server(self) -> None:
        if self._owns_server and isinstance(self.client, Server):
            self.client.close()

    def __enter__(self) -> Sandbox:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
