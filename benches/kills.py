"""Kills the server at random moments, under output, queued prompts and merges, and checks that no
program, prompt or commit is lost. It exits with 1 if one is.

python3 benches/kills.py target/release/agents [--kills 1000] [--seed 1]
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count, pairwise
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402
from outer import Outer  # noqa: E402

PRINTER = """
import itertools, sys, time
for n in itertools.count():
    print(f"line {n} end", flush=True)
    if n % int(sys.argv[1]) == 0:
        time.sleep(0.02)
"""
# An agent with an input box, which logs each prompt that is submitted.
BOT = r"""
import os, sys, time, tty
tty.setraw(0)
show = lambda text: os.write(1, b"\033[H\033[2J" + text)
os.write(1, b"\033[?2004h")
typed = b""
while True:
    text = typed.replace(b"\033[200~", b"").replace(b"\033[201~", b"")
    show(b"READY> " + text)
    typed += os.read(0, 4096)
    while b"\r" in typed:
        line, typed = typed.split(b"\r", 1)
        line = line.replace(b"\033[200~", b"").replace(b"\033[201~", b"")
        if line:
            with open(sys.argv[1], "ab") as log:
                log.write(line + b"\n")
            show(b"BUSY")
            time.sleep(0.1)
"""
BOT_FILE = """
command = {command}
composer = {{ empty = 'READY> ‸', showing = 'READY>' }}
rules = [{{ state = "working", screen = "BUSY" }}, {{ state = "idle", composer = true }}]
"""
PRINTERS = {"slow": 1, "fast": 200}
BOTS = ("bot1", "bot2")


class Lost(Exception):
    pass


def until(what: str, holds: Callable[[], object], patience: int = 60) -> None:
    deadline = time.monotonic() + patience
    while not holds():
        if time.monotonic() > deadline:
            raise Lost(f"waited {patience} s for {what}")
        time.sleep(0.05)


class Trial:
    def __init__(self, mux: Agents) -> None:
        self.mux = mux
        self.repo = mux.home / "repo"
        self.is_over = threading.Event()
        self.may_kill = threading.Lock()
        self.counts: Counter[str] = Counter()
        (mux.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        (mux.home / "agents/agents").mkdir(parents=True)
        (mux.home / "agents").chmod(0o700)
        command = json.dumps([sys.executable, "-c", BOT])
        (mux.home / "agents/agents/bot.toml").write_text(BOT_FILE.format(command=command))
        self.repo.mkdir()
        self.git("init", "-q", "-b", "main")
        self.git("commit", "-q", "--allow-empty", "-m", "Begin")
        for name, burst in PRINTERS.items():
            mux.run("new", "-n", name, "--", sys.executable, "-c", PRINTER, str(burst))
        for name in BOTS:
            mux.run("new", "-n", name, "-a", "bot", "--", f"{name}.log")
        self.keeper = json.loads(mux.run("server", "status", "--json"))["keeper_pid"]
        self.pids = {name: it["pid"] for name, it in self.sessions().items()}

    def git(self, *args: str, folder: Path | None = None) -> str:
        command = ["git", "-C", folder or self.repo, *args]
        return subprocess.check_output(command, env=self.mux.env, text=True)

    def attempt(self, *args: str) -> str | None:
        """None if the command has failed, as it may when its server is killed."""
        try:
            return self.mux.run(*args)
        except RuntimeError as error:
            self.counts[
                f"{args[0]} failed: {re.sub('`.*?`', '…', str(error).split('agents: ')[-1])}"
            ] += 1
            return None

    def ask(self, *args: str) -> list[dict]:
        for _ in range(20):
            if (answer := self.attempt(*args, "--json")) is not None:
                return json.loads(answer)
        raise Lost(f"`{' '.join(args)}` keeps failing")

    def sessions(self) -> dict[str, dict]:
        return {it["name"]: it for it in self.ask("ls")}

    def server(self) -> int | None:
        children = Path(f"/proc/{self.keeper}/task/{self.keeper}/children")
        for child in children.read_text().split():
            with suppress(OSError):
                if Path(f"/proc/{child}/cmdline").read_bytes() == b"agents\0server\0run\0":
                    return int(child)
        return None

    def kill(self, kills: int, rng: random.Random) -> None:
        """One server in five is killed while it still takes over."""
        last = None
        while self.counts["kills"] < kills and not self.is_over.is_set():
            pid = self.server()
            if pid in (None, last):
                time.sleep(0.002)
                continue
            time.sleep(rng.uniform(0, 0.05 if rng.random() < 0.2 else 0.5))
            with self.may_kill:
                os.kill(pid, signal.SIGKILL)
            self.counts["kills"] += 1
            last = pid

    def watch(self) -> None:
        """A cockpit stays attached throughout, and still shows new output at the end."""
        with closing(Outer([self.mux.program, "attach", "slow"], self.mux.env)) as terminal:
            while not self.is_over.is_set():
                terminal.run_for(0.2)
                terminal.forget()
            self.mux.run("rename", "slow", "renamed")
            terminal.wait_for(b"renamed")

    def prompt(self, name: str) -> None:
        """Each prompt that `send` has accepted must arrive once, and in order."""
        log = self.mux.home / f"{name}.log"
        log.touch()
        accepted = []

        def has_at_most(most: int) -> bool:
            queue = self.ask("queue", name)
            if queue and queue[0]["state"] == "paused":
                # As the user is told to: look whether it arrived, and cancel it if so.
                time.sleep(0.2)
                if queue[0]["text"] in log.read_text().split():
                    self.attempt("queue", name, "--cancel", queue[0]["id"])
                    self.counts["pauses after a prompt that had arrived"] += 1
                else:
                    self.counts["pauses before a prompt had arrived"] += 1
                self.attempt("queue", name, "--resume")
            return len(queue) <= most

        for number in count():
            if self.is_over.is_set():
                break
            if self.attempt("send", name, "--queue", f"p{number}") is not None:
                accepted.append(number)
            try:
                until(f"the queue of {name} to move", lambda: has_at_most(3), patience=4)
            except Lost:
                # A new server watches for 5 s whether an interrupted prompt shows up.
                self.counts["breaks, for a server to settle a prompt"] += 1
                with self.may_kill:
                    until(f"the queue of {name} to move", lambda: has_at_most(3))
        until(f"the queue of {name} to empty", lambda: has_at_most(0))
        self.mux.run("wait", name, "--state", "idle")
        lines = log.read_text().split()
        if garbled := [line for line in lines if not re.fullmatch(r"p\d+", line)]:
            raise Lost(f"{name} got {garbled}")
        arrived = [int(line[1:]) for line in lines]
        if missing := set(accepted) - set(arrived):
            raise Lost(f"{name} never got {sorted(missing)}")
        if wrong := [pair for pair in pairwise(arrived) if pair[0] >= pair[1]]:
            raise Lost(f"{name} got prompts twice, or out of order: {wrong}")
        self.counts["prompts"] += len(arrived)

    def merge(self, prefix: str) -> None:
        for number in count():
            if self.is_over.is_set():
                break
            self.merge_one(f"{prefix}{number}", ["--squash"] if number % 2 else [])

    def merge_one(self, name: str, flags: list[str]) -> None:
        """Commits in a new worktree, merges that and removes it. Each step is tried again."""

        def is_started() -> bool:
            self.attempt("new", "-n", name, "-C", str(self.repo), "--worktree", "--", "cat")
            return name in self.sessions()

        def is_removed() -> bool:
            self.attempt("rm", "-f", name)
            return name not in self.sessions()

        until(f"{name} to start", is_started)
        folder = Path(self.sessions()[name]["dir"])
        (folder / name).write_text(name)
        self.git("add", name, folder=folder)
        self.git("commit", "-q", "-m", name, folder=folder)

        def is_merged() -> bool:
            has_succeeded = self.attempt("merge", name, *flags) is not None
            is_on_main = bool(self.git("ls-tree", "main", name))
            if has_succeeded and not is_on_main:
                raise Lost(f"`merge {name}` succeeded, but main lacks its commit")
            return is_on_main

        until(f"{name} to be merged", is_merged)
        self.counts["merges"] += 1
        until(f"{name} to be removed", is_removed)

    def check_programs(self) -> None:
        running = {it["pid"] for it in self.sessions().values() if it["exit_code"] is None}
        for name, pid in self.pids.items():
            if pid not in running or not Path(f"/proc/{pid}").exists():
                raise Lost(f"the program of {name} has ended")
        for name in ("renamed", "fast"):
            text = self.mux.run("read", name, "--history")
            numbers = [int(it) for it in re.findall(r"^line (\d+) end$", text, re.MULTILINE)]
            if len(numbers) < 10 or any(a >= b for a, b in pairwise(numbers)):
                raise Lost(f"the scrollback of {name} is gone, or has lines twice")
            self.counts["gaps in the scrollback"] += sum(b > a + 1 for a, b in pairwise(numbers))

    def check_commits(self) -> None:
        on_main = len(self.git("ls-tree", "main").splitlines())
        if on_main != self.counts["merges"]:
            raise Lost(f"main has {on_main} of {self.counts['merges']} merged files")
        if status := self.git("status", "--porcelain"):
            raise Lost(f"the checkout is not clean:\n{status}")
        self.git("fsck", "--no-dangling", "--no-progress")
        self.counts["worktrees left"] = len(self.git("worktree", "list").splitlines()) - 1
        self.counts["branches left"] = len(self.git("branch").splitlines()) - 1

    def run(self, kills: int, seed: int) -> None:
        with ThreadPoolExecutor(8) as pool:
            work = [pool.submit(self.prompt, name) for name in BOTS]
            work += [pool.submit(self.merge, prefix) for prefix in ("a", "b")]
            work += [pool.submit(self.watch)]
            for one in work:
                one.add_done_callback(lambda _: self.is_over.set())
            try:
                time.sleep(1)
                self.kill(kills, random.Random(seed))
                self.sessions()
            finally:
                self.is_over.set()
        for one in work:
            one.result()
        self.check_programs()
        self.check_commits()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with Agents(args.program) as mux:
        trial = Trial(mux)
        try:
            trial.run(args.kills, args.seed)
        except (Lost, subprocess.SubprocessError):
            kept = mux.home.with_suffix(".kept")
            subprocess.run(["cp", "-a", mux.home, kept], check=False)
            print(f"{kept} has a copy of the state", file=sys.stderr)
            raise
        finally:
            for what, times in sorted(trial.counts.items()):
                print(f"{times:6}  {what}")
    print("Nothing was lost.")


if __name__ == "__main__":
    main()
