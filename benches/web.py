"""Weighs the web page, and has 50 viewers watch a flood while a key is timed at the desk.

python3 benches/web.py target/release/agents

The viewers need Node. They stand for other machines, so they run at the lowest priority.
"""

from __future__ import annotations

import json
import re
import statistics
import subprocess
import sys
import urllib.request
from contextlib import closing
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402
from outer import Outer  # noqa: E402
from probes import ECHO, attach, build_log, echo_times  # noqa: E402

VIEWERS, ROUNDS, SERIES, MINUTES = 50, 5, 3, 3
PAGE = Path(__file__).parent.parent / "assets/web"


def weigh(address: str) -> None:
    """Every file, though a browser fetches only one of the icons."""
    files = [file.name for file in PAGE.iterdir() if file.suffix != ".ts"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for encoding in ("gzip", "identity"):
        size = 0
        for name in files:
            url = f"{address}/{name.replace('index.html', '')}"
            with opener.open(
                urllib.request.Request(url, None, {"Accept-Encoding": encoding})
            ) as reply:
                size += len(reply.read()) + len(reply.headers.as_bytes())
        print(f"first load, {encoding}: {size / 1e3:.0f} kB in {len(files)} files")


def start_talker(mux: Agents) -> None:
    """An agent whose conversation is over a page long, and grows by 2 kB each second."""
    message = {"type": "assistant", "message": {"content": "It works, as the tests show. " * 70}}
    prompt = {"type": "user", "message": {"content": "Go on."}}
    (mux.home / "message").write_text(f"{json.dumps(prompt)}\n{json.dumps(message)}\n")
    script = (
        "mkdir -p ~/.talker/p; say() { cat ~/message >>~/.talker/p/$0.jsonl; echo said; }; "
        "for n in $(seq 100); do say; done; while sleep 1; do say; done"
    )
    (mux.home / "agents/agents").mkdir(exist_ok=True)
    (mux.home / "agents/agents/talker.toml").write_text(
        f'command = {json.dumps(["sh", "-c", script])}\nreader = "claude"\n'
        'transcripts = [{ folder = ".", files = "*/*.jsonl" }]\n'
        'conversation = { new = ["{id}"], resume = ["{id}"], home = "~/.talker" }\n'
    )
    mux.run("new", "-n", "talker", "-a", "talker")


class Viewers:
    """The first of them never reads."""

    def __init__(self, mux: Agents, address: str, session: str, topic: str) -> None:
        token = json.loads(mux.run("share", session, "--json"))["code"]
        script = str(Path(__file__).with_name("viewers.mjs"))
        argv = ["nice", "-n", "19", "node", script, address, token, session, topic, str(VIEWERS)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, env=mux.env, stdin=pipe, stdout=pipe, text=True)
        assert self.process.stdout and self.process.stdout.readline() == "ready\n"

    def updates_a_second(self) -> list[float]:
        """Ends them."""
        return json.loads(self.process.communicate("", timeout=30)[0])


def memory(pid: int) -> float:
    found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    assert found
    return int(found[1]) / 1024


def compare_echoes(mux: Agents, terminal: Outer, address: str, session: str, topic: str) -> None:
    print(f"the {topic} of `{session}`")
    times: dict[str, list[float]] = {"no viewer": [], f"{VIEWERS} viewers": []}
    for _ in range(ROUNDS):
        for name, series in times.items():
            viewers = None if name == "no viewer" else Viewers(mux, address, session, topic)
            for _ in range(SERIES):
                series += echo_times(terminal)
            if viewers:
                rates = viewers.updates_a_second()
    for name, series in times.items():
        cuts = statistics.quantiles(series, n=20)
        print(f"echo, {name}: median {cuts[9]:.2f} ms, p95 {cuts[18]:.2f} ms")
    print(f"updates a second: {min(rates):.1f} to {max(rates):.1f} for each viewer")


def follow_memory(mux: Agents, terminal: Outer, address: str, gateway: int) -> None:
    server = json.loads(mux.run("server", "status", "--json"))["pid"]
    viewers = Viewers(mux, address, "flood", "screen")
    for seconds in range(0, MINUTES * 60 + 1, 30):
        connections = json.loads(mux.run("access", "ls", "--json"))[-1]["connections"]
        figures = f"server {memory(server):.1f} MiB, gateway {memory(gateway):.1f} MiB"
        print(f"after {seconds} s: {figures}, {connections} connected")
        terminal.run_for(30 if seconds < MINUTES * 60 else 0)
        terminal.forget()
    viewers.updates_a_second()


with Agents(sys.argv[1]) as mux:
    web = json.loads(mux.run("web", "start", "--listen", "0", "--json"))
    weigh(web["url"])
    flood = f"while :; do cat {build_log(mux.home / 'log', 20_000)}; done"
    mux.run("new", "-n", "echo", "--", "sh", "-c", ECHO)
    mux.run("new", "-n", "flood", "--", "sh", "-c", flood)
    with closing(attach(mux, [mux.program, "attach", "flood", "echo"])) as terminal:
        terminal.type(b"\x1cl")
        compare_echoes(mux, terminal, web["url"], "flood", "screen")
        follow_memory(mux, terminal, web["url"], web["pid"])
        mux.run("stop", "flood")
        start_talker(mux)
        compare_echoes(mux, terminal, web["url"], "talker", "activity")
