"""Launches and searches in a project with 10,000 accepted entries, and in one with no team files.

python3 benches/team.py target/release/agents
"""

from __future__ import annotations

import hashlib
import random
import shutil
import statistics
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402

ENTRIES, ROUNDS, SLOW_ROUNDS = 10_000, 21, 5
BOT = """command = ["sh", "-c", "exec cat"]
team.rules.files = [["AGENTS.md"]]
team.launch = [{ args = ["{folder}"] }]
"""


def write_entries(project: Path) -> None:
    """Each has 40 words, names a file, and has an acceptance."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(5000)]
    now = datetime.now(UTC).strftime("%FT%TZ")
    for folder in ("knowledge", "reviews"):
        (project / ".agents" / folder).mkdir()
    for number in range(ENTRIES):
        name = f"{number:08x}"
        text = f"needle{number}x common {' '.join(rng.choices(words, k=38))}"
        entry = f"---\ntype: decision\ncreated: {now}\nfiles: [a.txt]\n---\n{text}\n"
        digest = hashlib.sha256(entry.encode()).hexdigest()
        review = f"---\nentry: {name}\nverdict: accepted\nhash: {digest}\ntime: {now}\n---\n"
        (project / f".agents/knowledge/{name}.md").write_text(entry)
        (project / f".agents/reviews/{name}-0.md").write_text(review)


def commit_all(mux: Agents, project: Path) -> None:
    script = "git init -q; touch a.txt; git add -A; git -c gc.auto=0 commit -qm all; git gc -q"
    subprocess.run(["sh", "-ec", script], cwd=project, env=mux.env, check=True)


def timed(mux: Agents, *args: str) -> float:
    start = time.perf_counter()
    mux.run(*args)
    return (time.perf_counter() - start) * 1e3


def launch(mux: Agents, project: str, *flags: str) -> float:
    millis = timed(mux, "new", "-n", "it", "-a", "bot", "-C", project, *flags)
    mux.run("rm", "-f", "it")
    return millis


def report(figure: str, plain: list[float], team: list[float]) -> None:
    without, with_team = statistics.median(plain), statistics.median(team)
    print(f"{figure}: {without:.0f} ms, {with_team:.0f} ms, {with_team - without:+.0f} ms")


def compare_launches(mux: Agents, figure: str, *flags: str, rounds: int = ROUNDS) -> None:
    pairs = [(launch(mux, "plain", *flags), launch(mux, "team", *flags)) for _ in range(rounds)]
    report(figure, [plain for plain, _ in pairs], [team for _, team in pairs])


def compare_first_launches(mux: Agents, figure: str) -> None:
    times: dict[str, list[float]] = {"plain": [], "team": []}
    for _ in range(SLOW_ROUNDS):
        for project, each in times.items():
            mux.run("server", "stop")
            mux.run("ls")
            each.append(launch(mux, project))
    report(figure, times["plain"], times["team"])


def search(mux: Agents, figure: str, word: str) -> None:
    assert word in mux.run("knowledge", "search", "-C", "team", word)
    times = [timed(mux, "knowledge", "search", "-C", "team", word) for _ in range(ROUNDS)]
    print(f"{figure}: {statistics.median(times):.0f} ms")


with Agents(sys.argv[1]) as mux:
    (mux.home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
    (mux.home / "agents/agents").mkdir(parents=True)
    (mux.home / "agents/agents/bot.toml").write_text(BOT)
    for name in ("plain", "team"):
        (mux.home / name).mkdir()
    mux.run("team", "init", "-C", "team")
    write_entries(mux.home / "team")
    for name in ("plain", "team"):
        commit_all(mux, mux.home / name)
    assert "needle" in mux.run("context", "-a", "bot", "-C", "team")

    compare_launches(mux, "a launch")
    search(mux, "a search that finds one", "needle77x")
    search(mux, "a search that finds all", "common")
    compare_first_launches(mux, "a server's first launch")
    compare_launches(mux, "a launch in a new worktree", "--worktree", rounds=SLOW_ROUNDS)
    if shutil.which("bwrap"):
        sandbox = ("--sandbox", "bwrap")
        compare_launches(mux, "the main checkout's only sandbox", *sandbox)
        mux.run("new", "-n", "first", "-a", "bot", "-C", "team", *sandbox)
        compare_launches(mux, "a second sandbox there", *sandbox)
        mux.run("rm", "-f", "first")
        search(mux, "a search there that finds one", "needle77x")
        compare_first_launches(mux, "a server's first launch there")
