"""Measures the chat gateway: its memory, its wake-ups while idle, and its share of a reply's time.

python3 benches/chat.py target/release/agents

Its channel is of the kind `command`, and its agent only repeats the prompt. The web gateway idles
beside it.
"""

from __future__ import annotations

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, TextIO

MESSAGES, IDLE_SECONDS = 100, 30


def wake_ups(pid: int) -> int:
    texts = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return sum(int(re.search(r"(?m)^voluntary_ctxt_switches:\s+(\d+)", it)[1]) for it in texts)


def own_memory(pid: int) -> float:
    """In MiB, without the program's own pages."""
    return int(re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def write(link: TextIO, **line: Any) -> None:
    print(json.dumps(line), file=link, flush=True)


def reply_time(lines: TextIO, link: TextIO, number: int) -> float:
    began = time.monotonic()
    write(link, type="message", id=str(number), chat="me", user="me", private=True, text="hello")
    request = next(line for line in map(json.loads, lines) if line["type"] == "send")
    taken = time.monotonic() - began
    write(link, type="done", request=request["request"], id=f"reply-{number}")
    return taken


def main(binary: str, home: Path) -> None:
    env = {"HOME": str(home), "AGENTS_HOME": str(home), "PATH": os.defpath}

    def agents(*args: str) -> bytes:
        return subprocess.run([binary, *args], env=env, check=True, capture_output=True).stdout

    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(home / "bridge"))
    listener.listen()
    bridge = "import os, socket; s = socket.socket(socket.AF_UNIX); s.connect('bridge');"
    bridge += "os.dup2(s.fileno(), 1 if os.fork() else 0); os.execvp('cat', ['cat'])"
    (home / "agents").mkdir()
    (home / "agents/echo.toml").write_text("command = ['tail', '-n2']\nheadless.format = 'text'")
    (home / "config.toml").write_text(
        f"[[chat]]\nkind = 'command'\ncommand = {json.dumps([sys.executable, '-c', bridge])}\n"
        "allow = ['me']\nowner = 'me'\nagent = 'echo'\ndir = '~'"
    )
    starting = subprocess.Popen([binary, "chat", "start"], env=env, stdout=subprocess.DEVNULL)
    try:
        connection = listener.accept()[0]
        lines, link = connection.makefile("r"), connection.makefile("w")
        write(link, type="ready")
        starting.wait()
        times = [reply_time(lines, link, number) for number in range(MESSAGES)]
        print(f"message to reply, median: {statistics.median(times) * 1000:.0f} ms")

        agents("web", "start", "--listen", "127.0.0.1:0")
        names = ("chat", "web", "server")
        pids = [json.loads(agents(name, "status", "--json"))["pid"] for name in names]
        # Idle workers take this long to end.
        time.sleep(15)
        before = [wake_ups(pid) for pid in pids]
        time.sleep(IDLE_SECONDS)
        for name, pid, earlier in zip(names, pids, before):
            woken = wake_ups(pid) - earlier
            print(f"{name}: {own_memory(pid):.1f} MiB, {woken} wake-ups in {IDLE_SECONDS} s")
    finally:
        agents("server", "stop")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(os.path.abspath(sys.argv[1]), Path(scratch))
