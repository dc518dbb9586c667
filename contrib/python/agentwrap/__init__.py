"""A client for agentwrap's sandboxes.

with Sandbox() as sandbox:
    print(sandbox.run("uname").stdout)
"""

from ._client import Client, Error
from ._sandbox import Entry, Result, Sandbox
from ._server import Server

__all__ = ["Client", "Entry", "Error", "Result", "Sandbox", "Server"]
