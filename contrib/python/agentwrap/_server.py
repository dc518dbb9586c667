"""A server on this machine, for as long as this program wants it."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from typing import IO

from ._client import Client, Error

# The shell ends the server at a line of input, or when that closes, as it does however this program ends.
_LIFELINE = """
exec 3<&0
{ read -r _ <&3; kill $$; } >/dev/null 2>&1 &
exec "$@" 3<&- </dev/null
"""


def _stop(process: subprocess.Popen[bytes], log: IO[bytes], owner: int) -> None:
    if os.getpid() != owner:
        return
    process.communicate(b"\n")  # A forked child may hold the pipe open.
    log.close()


class Server(Client):
    """Starts agentwrap --serve on a free loopback port. options are agentwrap's, such as ["--profile", "pip"]."""

    def __init__(
        self, project: str | os.PathLike[str] | None = None, options: Sequence[str] = (), program: str = "agentwrap"
    ) -> None:
        words = [program, "--serve=0", "--json", "--expire=365d", *options]
        words += [os.path.abspath(project)] if project else []
        log = tempfile.TemporaryFile()  # noqa: SIM115
        process = subprocess.Popen(
            ["sh", "-c", _LIFELINE, "sh", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            env={**os.environ, "AGENTWRAP_API_TOKEN": ""},
            start_new_session=True,
        )
        self._stop = weakref.finalize(self, _stop, process, log, os.getpid())
        line = process.stdout.readline() if process.stdout else b""
        if not line:
            log.seek(0)
            complaint = log.read().decode(errors="replace").strip()
            self.close()
            raise Error(f"the server did not start: {complaint}")
        super().__init__(**json.loads(line))

    def close(self) -> None:
        """Returns once its sandboxes have ended."""
        self._stop()

    def __enter__(self) -> Server:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
