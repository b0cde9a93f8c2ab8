"""Captures 1 GB in 2,000 conversations while keys are echoed, and then searches it.

python3 benches/capture.py target/release/agents
"""

from __future__ import annotations

import json
import random
import re
import statistics
import subprocess
import sys
import time
import uuid
from contextlib import closing
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402
from probes import ECHO, attach, echo_times  # noqa: E402

CONVERSATIONS, EACH = 2000, 500_000


def write_transcripts(folder: Path) -> None:
    """Claude Code's format with nothing but messages, in 200,000 words that occur by Zipf's law."""
    rng = random.Random(1)
    words = [
        "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(2, 11)))
        for _ in range(200_000)
    ]
    text = " ".join(
        rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=4_000_000)
    )

    def some(length: int) -> str:
        start = rng.randrange(len(text) - length)
        return text[start : start + length]

    folder.mkdir(parents=True)
    for number in range(CONVERSATIONS):
        with (folder / f"{uuid.uuid4()}.jsonl").open("w") as file:
            while file.tell() < EACH:
                call = {
                    "type": "tool_use",
                    "id": "t",
                    "name": "Bash",
                    "input": {"command": some(60)},
                }
                turn = [
                    ("user", f"needle{number} {some(200)}"),
                    ("assistant", [{"type": "text", "text": some(800)}, call]),
                    ("user", [{"type": "tool_result", "tool_use_id": "t", "content": some(4000)}]),
                ]
                for role, content in turn:
                    record = {
                        "type": role,
                        "uuid": str(uuid.uuid4()),
                        "cwd": "/srv/app",
                        "timestamp": "2026-01-01T00:00:00Z",
                    }
                    print(
                        json.dumps(record | {"message": {"role": role, "content": content}}),
                        file=file,
                    )


with Agents(sys.argv[1]) as mux:
    write_transcripts(mux.home / ".claude/projects/app")
    with closing(attach(mux, mux.start([ECHO], []))) as terminal:
        quiet = statistics.median(echo_times(terminal))
        (mux.home / "agents/config.toml").write_text("capture.outside = true\n")
        start = time.perf_counter()
        sweep = subprocess.Popen(
            [mux.program, "history", "none"], env=mux.env, stdout=subprocess.DEVNULL
        )
        terminal.type(b"\r")
        busy = statistics.median(echo_times(terminal))
        sweep.wait()
        seconds = time.perf_counter() - start
    assert len(json.loads(mux.run("history", "--json"))) == CONVERSATIONS
    status = Path(
        f"/proc/{json.loads(mux.run('server', 'status', '--json'))['pid']}/status"
    ).read_text()
    peak = int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
    speed = CONVERSATIONS * EACH / 1e6 / seconds
    print(
        f"{speed:.0f} MB/s, {peak:.0f} MiB at most, echo {quiet:.2f} ms before, {busy:.2f} during"
    )
    for query in ("needle1234", "needle12", "needle"):
        times = []
        for _ in range(5):
            start = time.perf_counter()
            found = mux.run("history", query).count("\n") - 1
            times.append((time.perf_counter() - start) * 1e3)
        print(f"agents history {query}: {found} found in {statistics.median(times):.0f} ms")
