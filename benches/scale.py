"""What the yardstick leaves out: a flood's frame rate, a slow link, a neighbour's heavy work, a
crash, and many sessions.

python3 benches/scale.py target/release/agents
"""

from __future__ import annotations

import json
import os
import re
import select
import signal
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

sys.dont_write_bytecode = True
from muxes import HISTORY, Agents  # noqa: E402
from outer import Outer  # noqa: E402
from probes import (  # noqa: E402
    DONE,
    ECHO,
    SAY_DONE,
    SAY_READY,
    attach,
    build_log,
    echo_times,
    total,
)


def flood(mux: Agents) -> None:
    log = build_log(mux.home / "log", 20_000)
    job = f'trap "{SAY_DONE}; exec sleep 99" INT; {SAY_READY}; read _; while :; do cat {log}; done'
    with closing(attach(mux, mux.start([job], []))) as terminal:
        terminal.type(b"\r")
        terminal.run_for(3)
        print(
            f"frames a second in a flood: {len(re.findall(rb'.[?]2026h', terminal.seen)) / 3:.0f}"
        )
        start, pressed = time.perf_counter(), None
        while DONE.encode() not in terminal.seen[-20_000:]:
            select.select([terminal.fd], [], [])
            data = os.read(terminal.fd, 200)
            terminal.seen += data
            time.sleep(len(data) / 20_000)
            if b"\x1b[5n" in terminal.seen[-len(data) - 3 :]:
                os.write(terminal.fd, b"\x1b[0n")
            if not pressed and time.perf_counter() - start > 3:
                pressed = time.perf_counter()
                os.write(terminal.fd, b"\x03")
        print(f"Ctrl-C to its effect at 20 kB/s: {time.perf_counter() - (pressed or start):.2f} s")


def report_echo(terminal: Outer, beside: str) -> None:
    times = echo_times(terminal)
    print(
        f"echo beside {beside}: median {statistics.median(times):.2f} ms, most {times[-1]:.2f} ms"
    )


def resets(mux: Agents) -> None:
    """In one piece, in reads as small as an echo, and in synchronized frames."""
    frame = r"\033[?2026h%s\033[?2026l"
    jobs = {
        "a flood of resets": "while :; do cat resets; done",
        "bursts of resets": "while sleep 0.01; do head -c 1000 resets; done",
        "frames of resets": f"while sleep 0.01; do printf '{frame}' $(cat resets); done",
    }
    (mux.home / "resets").write_bytes(b"\x1bc" * 10_000)
    with closing(attach(mux, mux.start([ECHO], []))) as terminal:
        for name, job in jobs.items():
            mux.run("new", "-n", "neighbour", "--size", "200x50", "--", "sh", "-c", job)
            report_echo(terminal, name)
            mux.run("rm", "-f", "neighbour")


def resizes(mux: Agents) -> None:
    """Another terminal, which shows 100,000 lines, keeps changing its width."""
    (mux.home / "agents").mkdir(mode=0o700)
    (mux.home / "agents/config.toml").write_text("history.lines = 100000\n")
    job = f"cat {build_log(mux.home / 'log', 100_100)}; {SAY_READY}; exec sleep 999"
    argv = mux.start([ECHO], [job])
    with closing(attach(mux, [mux.program, "attach", "s1"])) as other:
        with closing(attach(mux, argv)) as terminal, ThreadPoolExecutor() as pool:
            typing = pool.submit(report_echo, terminal, "resizes of 100,000 lines")
            while not typing.done():
                other.resize(200 if other.cols < 200 else 90, 50)
                other.run_for(0.3)
            typing.result()


def fleet(mux: Agents, count: int) -> None:
    job = f"cat {build_log(mux.home / 'log', HISTORY + 100)}; echo full; exec sleep 999"
    argv = mux.start([ECHO], [job] * count)
    for n in range(count):
        mux.run("wait", f"s{n + 1}", "--text", "full")
    with closing(attach(mux, argv)) as terminal:
        terminal.run_for(4)
        memory = total(mux, "smaps_rollup", r"^Pss:\s+(\d+)") / 1024
        echo = statistics.median(echo_times(terminal))
        start = time.perf_counter()
        os.kill(json.loads(mux.run("server", "status", "--json"))["pid"], signal.SIGKILL)
        mux.run("ls")
        back = time.perf_counter() - start
        print(
            f"{count} full sessions: {memory:.0f} MiB, echo {echo:.2f} ms, "
            f"all back {back:.2f} s after kill -9"
        )


def stop(mux: Agents, count: int) -> None:
    for _ in range(count):
        mux.run("new", "--", "cat")
    start = time.perf_counter()
    mux.run("server", "stop")
    print(f"server stop with {count} sessions: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    for trial in (flood, resets, resizes):
        with Agents(sys.argv[1]) as agents:
            trial(agents)
    for sessions in (20, 200):
        with Agents(sys.argv[1]) as agents:
            fleet(agents, sessions)
    for sessions in (50, 500):
        with Agents(sys.argv[1]) as agents:
            stop(agents, sessions)
