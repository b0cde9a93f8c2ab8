"""Compares `agents usage` with ccusage, by day and by model, and times it.

python3 benches/usage.py target/release/agents FOLDER

FOLDER stands for a home: it has transcripts where their tools keep them, such as in
`.claude/projects/NAME/`. ccusage runs in a network namespace of its own, with its built-in prices.
The exit code is 1 if any figure differs by more than 0.5%.
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402

TOLERANCE = 0.005
# Our name for each figure, and ccusage's.
FIGURES = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadTokens",
    "cache_write": "cacheCreationTokens",
    "known_cost": "cost",
}
# For each day, each model, and the total.
Rows = dict[str, Counter[str]]


def theirs(env: dict[str, str]) -> Rows:
    command = ["unshare", "-rn", "ccusage", "daily", "--offline", "--json", "--timezone", "UTC"]
    report = json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout)
    rows: Rows = defaultdict(Counter)
    for day in report["daily"]:
        for model in day["modelBreakdowns"]:
            for key in day["period"], model["modelName"], "total":
                rows[key].update({ours: model[name] for ours, name in FIGURES.items()})
    return rows


def ours(agents: Agents) -> Rows:
    rows: Rows = defaultdict(Counter)
    for by in "day", "model":
        for row in json.loads(agents.run("usage", "--by", by, "--json")):
            for key in [row["key"] or "none"] + ["total"] * (by == "day"):
                rows[key].update({name: row[name] for name in FIGURES})
    return rows


def difference(one: float, other: float) -> float:
    return (one - other) / max(one, other) if one != other else 0


def compare(our_rows: Rows, their_rows: Rows) -> bool:
    """Prints the total, and each other figure that differs. Returns whether all agree."""
    agree = True
    print(f"{'':40}{'agents':>18}{'ccusage':>18}")
    for key in sorted(our_rows.keys() | their_rows.keys(), key=lambda key: (key == "total", key)):
        for name in FIGURES:
            one, other = our_rows[key][name], their_rows[key][name]
            apart = difference(one, other)
            agree &= abs(apart) <= TOLERANCE
            if abs(apart) > 1e-6 or key == "total":
                digits = 4 if name == "known_cost" else 0
                print(f"{key:28}{name:12}{one:18,.{digits}f}{other:18,.{digits}f}{apart:+10.3%}")
    return agree


def main(program: str, folder: Path) -> bool:
    with Agents(program) as agents:
        agents.env |= {"HOME": str(folder), "TZ": "UTC"}
        config = Path(agents.env["AGENTS_HOME"])
        config.mkdir()
        (config / "config.toml").write_text("capture.outside = true\n")
        # The first call captures everything, which may take longer than `run` allows.
        first = [agents.program, "usage"]
        subprocess.run(first, env=agents.env, stdout=subprocess.DEVNULL, check=True)
        began = time.monotonic()
        days = json.loads(agents.run("usage", "--json"))
        took = time.monotonic() - began
        requests = sum(day["requests"] for day in days)
        print(f"{requests:,} requests on {len(days)} days, added up in {took * 1000:.0f} ms")
        return compare(ours(agents), theirs(agents.env)) and requests > 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(0 if main(sys.argv[1], Path(sys.argv[2]).resolve()) else 1)
