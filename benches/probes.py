"""Work to give a multiplexer, and ways to measure it from outside."""

from __future__ import annotations

import random
import re
import time
from pathlib import Path

from muxes import Mux
from outer import Outer

# One character each, so that no renderer can split them. They are spelled in octal, so that a pane
# title cannot show them.
READY, DONE = "Ж", "Ю"
SAY_READY, SAY_DONE = r"printf '\320\226'", r"printf '\320\256'"
ECHO = f"stty raw -echo; {SAY_READY}; exec cat"


def build_log(path: Path, lines: int) -> Path:
    rng = random.Random(1)
    words = (
        "compiling checking error warning test passed session module "
        "→ größe src/main.rs 0x7f3a 1.95.0"
    ).split()
    with path.open("w", encoding="utf-8") as log:
        for n in range(lines):
            text = " ".join(rng.choices(words, k=rng.randint(3, 14)))
            log.write(f"\x1b[3{n % 6 + 1}m{n:7}\x1b[0m {text}\n")
    return path


def attach(mux: Mux, argv: list[str]) -> Outer:
    terminal = Outer(argv, mux.env)
    terminal.wait_for(READY.encode())
    terminal.run_for(1)
    terminal.forget()
    return terminal


def echo_times(terminal: Outer) -> list[float]:
    rng, times = random.Random(2), []
    for n in range(80):
        key = chr(0x100 + n).encode()
        terminal.run_for(rng.uniform(0.02, 0.04))
        terminal.forget()
        start = time.perf_counter()
        terminal.type(key)
        terminal.wait_for(key)
        times.append((time.perf_counter() - start) * 1e3)
    return sorted(times)


def total(mux: Mux, files: str, pattern: str) -> int:
    return sum(
        int(n)
        for proc in mux.processes()
        for path in proc.glob(files)
        for n in re.findall(pattern, path.read_text(), re.MULTILINE)
    )


def cpu_ms(mux: Mux) -> float:
    ticks = sum(
        int(n)
        for proc in mux.processes()
        for n in (proc / "stat").read_text().rsplit(")")[-1].split()[11:13]
    )
    return ticks * 10.0
