"""Opens a conversation of 100 MB in the cockpit, and searches it for its first word.

python3 benches/reading.py target/release/agents
"""

from __future__ import annotations

import json
import statistics
import sys
import time
import uuid
from collections import defaultdict
from contextlib import closing
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402
from outer import Outer  # noqa: E402
from probes import ECHO, attach  # noqa: E402

SIZE, ROUNDS = 100_000_000, 5
ANSWER = "It **works** now, as `cargo test` shows.\n\n```sh\ncargo test\n```\n\n" * 10


def record(role: str, content: object) -> str:
    message = {"role": role, "content": content}
    place = {"cwd": "/srv/app", "timestamp": "2026-01-01T00:00:00Z"}
    return json.dumps({"type": role, "uuid": str(uuid.uuid4()), "message": message} | place) + "\n"


def write_transcript(folder: Path) -> None:
    """Claude Code's format with nothing but messages."""
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "cargo test"}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "test it ... ok\n" * 250}
    folder.mkdir(parents=True)
    with (folder / f"{uuid.uuid4()}.jsonl").open("w") as file:
        file.write(record("user", "Long") + record("assistant", "ZEBRAFIG QUOLLNUT"))
        while file.tell() < SIZE:
            file.write(record("user", "go on"))
            file.write(record("assistant", [{"type": "text", "text": ANSWER}, call]))
            file.write(record("user", [result]))
        file.write(record("assistant", "0123456789"))


def timed(terminal: Outer, keys: bytes, shown: bytes) -> float:
    terminal.run_for(0.5)
    terminal.forget()
    start = time.perf_counter()
    terminal.type(keys)
    terminal.wait_for(shown)
    return (time.perf_counter() - start) * 1e3


with Agents(sys.argv[1]) as mux:
    write_transcript(mux.home / ".claude/projects/app")
    with closing(attach(mux, mux.start([ECHO], []))) as terminal:
        (mux.home / "agents/config.toml").write_text("capture.outside = true\n")
        assert len(json.loads(mux.run("history", "--json"))) == 1
        times = defaultdict(list)
        for _ in range(ROUNDS):
            timed(terminal, b"\x1cr", b"Long")
            times["key to its end on the screen"].append(timed(terminal, b"\x0f", b"0123456789"))
            times["search for its first word"].append(timed(terminal, b"/zebrafig\r", b"QUOLLNUT"))
            terminal.type(b"q")
    for figure, each in times.items():
        print(f"{figure}: {statistics.median(each):.0f} ms")
