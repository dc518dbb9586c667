"""The Python client against the real server. python.bats installs it and runs this."""

import multiprocessing
import os
import subprocess
import sys
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from agentwrap import Client, Entry, Error, Sandbox, Server


class Tests(unittest.TestCase):
    def refused(self, status, text, call, *words, **named):
        with self.assertRaisesRegex(Error, text) as caught:
            call(*words, **named)
        self.assertEqual(caught.exception.status, status)

    def test_a_sandbox_alone_has_its_own_server(self):
        with Sandbox(env={"WHO": "you"}) as s:
            result = s.run("cat; echo $WHO; printf '\\377' >&2; exit 3", stdin="é ")
            self.assertEqual((result.exit_code, result.stdout, result.stderr_bytes), (3, "é you\n", b"\xff"))
            self.assertEqual(s.run(["echo", "$WHO"]).stdout, "$WHO\n")
            self.assertEqual(s.run_python("print(6 * 7)").stdout, "42\n")
            self.assertTrue(s.run("sleep 100", timeout=0.2).timed_out)
            name = os.fsdecode(b"a b&c+#\xff")
            s.write_file(f"dir/{name}", bytes(range(256)))
            self.assertEqual(s.read_file(Path("dir", name)), bytes(range(256)))
            self.assertEqual(s.list_files("dir"), [Entry(name, "file", 256)])
            self.refused(404, "No such file", s.read_file, "missing")
            self.refused(413, "16 MiB", s.run, "cat", stdin="x" * (17 << 20))
        self.refused(None, "no reply", s.run, "true")

    def test_output_comes_while_the_command_runs(self):
        with Sandbox() as s:
            heard = []

            def listen(stream, text):
                heard.append((stream, text))
                s.write_file("go", "")

            result = s.run("echo a; until [ -e go ]; do sleep 0.05; done; echo b >&2", on_output=listen, timeout=20)
            self.assertEqual(heard, [("stdout", "a\n"), ("stderr", "b\n")])
            self.assertEqual((result.stdout, result.stderr, result.exit_code), ("a\n", "b\n", 0))
            with self.assertRaises(FileNotFoundError):
                s.run("echo; sleep 100", on_output=lambda *_: Path("missing").read_text())
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(100,))
            child.start()
        self.assertTrue(child.is_alive())
        child.kill()

    def test_changes_to_a_project_are_kept_unless_discarded(self):
        with Sandbox(".") as s:
            s.write_file("made", "text\n")
            self.assertIn(b"+text", s.diff())
            review = s.changes()["review"]
        self.assertTrue(s.kept)
        subprocess.check_output(["agentwrap", "--sync-out", "--dry-run", "--reviewed", review, "--name", s.id])
        self.assertEqual(subprocess.check_output(["agentwrap", "--check-diff", "--name", s.id]), b"A made\n")
        with Sandbox(".") as s:
            s.run("touch made")
            s.close(discard=True)
        self.assertNotIn(s.id.encode(), subprocess.check_output(["agentwrap", "--list"]))

    def test_threads_share_a_server(self):
        with Server(options=["--timeout", "30"]) as server, ThreadPoolExecutor(4) as threads:

            def square(number):
                with Sandbox(client=server) as s:
                    return int(s.run(f"expr {number} '*' {number}").stdout)

            self.assertEqual(list(threads.map(square, range(8))), [number**2 for number in range(8)])
            self.assertEqual(server.sandboxes(), [])
            self.refused(403, "at most 30", Sandbox, client=server, timeout=31)
            self.refused(401, "token", Client(server.url, "wrong").health)
            with (
                mock.patch.dict(os.environ, AGENTWRAP_URL=server.url, AGENTWRAP_API_TOKEN=server._token),
                Sandbox(),
            ):
                self.assertEqual(server.health()["sandboxes"], 1)

    def test_a_server_that_cannot_start_says_why(self):
        self.refused(None, "cannot find the project", Sandbox, "missing")
        self.refused(None, "no-such-program", Server, program="no-such-program")

    def test_the_server_ends_when_its_program_is_killed(self):
        code = "import agentwrap, os; s = agentwrap.Sandbox(); print(s.id, flush=True); os.kill(os.getpid(), 9)"
        name = subprocess.run([sys.executable, "-c", code], stdout=subprocess.PIPE).stdout.strip()
        self.assertRegex(name, b"^s-")
        deadline = time.monotonic() + 20
        while name in subprocess.check_output(["agentwrap", "--list", "--json"]):
            self.assertLess(time.monotonic(), deadline)


unittest.main()
