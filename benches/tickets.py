"""Lists 10,000 tickets, and opens the board on them.

python3 benches/tickets.py target/release/agents
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402
from outer import Outer  # noqa: E402

TICKETS, ROUNDS, SLOW_ROUNDS = 10_000, 21, 5
# Of every ten tickets, five are done, one is in progress, and four are open.
STEPS = [["start", "comment", "complete", "accept"]] * 5 + [["start"]] + [[]] * 4
WORDS = "The import hangs on an empty file, and nothing is logged. " * 5


def write_tickets(project: Path) -> None:
    """Each has 300 bytes of text and two criteria, and depends on the one before it."""
    for number in range(TICKETS):
        folder = project / f".agents/tickets/{number:08x}"
        folder.mkdir(parents=True)
        depends = f"depends: [{number - 1:08x}]\n" if number % 10 else ""
        (folder / "ticket.md").write_text(
            f"---\ntitle: Mend the import of file {number}\n{depends}created: 2026-01-01\n---\n"
            f"{WORDS}\n\n### Acceptance criteria\n\n- It ends\n- It logs\n"
        )
        for index, step in enumerate(STEPS[number % 10]):
            (folder / "events").mkdir(exist_ok=True)
            front = f"step: {step}\ntime: 2026-01-02\nby: Bench\nfollows: [{index - 1}]"
            (folder / f"events/{index}.md").write_text(f"---\n{front}\n---\nSo.\n")


def report(
    figure: str, rounds: int, work: Callable[[], object], prepare: Callable[[], object]
) -> None:
    times = []
    for _ in range(rounds):
        prepare()
        start = time.perf_counter()
        work()
        times.append((time.perf_counter() - start) * 1e3)
    print(f"{figure}: {statistics.median(times):.0f} ms")


def measure_board(mux: Agents) -> None:
    mux.run("new", "-n", "it", "-C", "team", "--", "sh", "-c", "echo ready; exec cat")
    with closing(Outer([mux.program, "attach", "it"], mux.env)) as terminal:
        terminal.wait_for(b"ready")

        def close_board() -> None:
            terminal.type(b"q")
            terminal.run_for(0.5)
            terminal.forget()

        def open_board() -> None:
            terminal.type(b"\x1cB")
            terminal.wait_for(b"Mend")

        report("the board, from its key to its cards", ROUNDS, open_board, close_board)


with Agents(sys.argv[1]) as mux:
    (mux.home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    project = mux.home / "team"
    project.mkdir()
    mux.run("team", "init", "-C", "team")
    write_tickets(project)
    script = "git init -q; git add -A; git -c gc.auto=0 commit -qm all; git gc -q"
    subprocess.run(["sh", "-ec", script], cwd=project, env=mux.env, check=True)
    listed = json.loads(mux.run("ticket", "ls", "--json", "-C", "team"))
    assert [len(listed), sum(ticket["state"] == "done" for ticket in listed)] == [10_000, 5000]

    def ticket(*args: str) -> Callable[[], str]:
        return lambda: mux.run("ticket", *args, "-C", "team")

    def restart_server() -> None:
        mux.run("server", "stop")
        mux.run("ls")

    for command in (["ls"], ["ls", "--json"], ["ls", "--ready"], ["show", "00000009"]):
        report(f"ticket {' '.join(command)}", ROUNDS, ticket(*command), lambda: None)
    report("ticket ls after a change", ROUNDS, ticket("ls"), ticket("comment", "00000009", "Hi."))
    report("a server's first ticket ls", SLOW_ROUNDS, ticket("ls"), restart_server)
    measure_board(mux)
