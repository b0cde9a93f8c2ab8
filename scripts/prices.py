"""Makes assets/prices.toml anew, from the wheel of a release of LiteLLM.

pip download --no-deps litellm
python3 scripts/prices.py litellm-*.whl > assets/prices.toml
"""

from __future__ import annotations

import json
import re
import sys
import zipfile
from datetime import date
from pathlib import Path
from typing import Any

Entry = dict[str, Any]
Rates = dict[str, float]

DATA = "litellm/model_prices_and_context_window_backup.json"
# A provider, and the keys of its that are taken. The first to have a model counts: the makers drop
# a model when they retire it, while the clouds still list it at the same price.
SOURCES = [
    ("anthropic", r"(claude-.+)"),
    ("openai", r"((?:gpt-[4-9]|o\d).*)"),
    ("gemini", r"gemini/(gemini-.+)"),
    ("bedrock_converse", r"anthropic\.(claude-[\w-]+?)(?:-v\d(?::\d)?)?"),
    ("vertex_ai", r"vertex_ai/(gemini-.+)"),
]
NOT_FOR_CODE = re.compile(r"audio|tts|search|robotics|omni|image|computer-use|-exp|health|law")
DATED = re.compile(r"-(\d{8}|\d{4}-\d\d-\d\d)$")
# Our name for each rate, and LiteLLM's.
RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "cache_read": "cache_read_input_token_cost",
    "cache_write": "cache_creation_input_token_cost",
    "cache_write_1h": "cache_creation_input_token_cost_above_1hr",
}
TIERS = ["flex", "priority", "ultrafast"]
# Claude Code's default models, until LiteLLM has them. Version 2.1.358 reports the same list price
# for each kind of token as for the older model, in the `total_cost_usd` of a turn on a mock.
SAME_PRICE = {"claude-opus-5-6": "claude-opus-5-5", "claude-sonnet-5-6": "claude-sonnet-5-5"}


def rates(entry: Entry, suffix: str, factor: float = 1) -> Rates:
    """In dollars for a million tokens."""
    found = {
        ours: round(entry[theirs + suffix] * factor * 1e6, 6)
        for ours, theirs in RATES.items()
        if theirs + suffix in entry
    }
    # A model with no price for a cache write takes it as any other input.
    if "input" in found and RATES["cache_write"] not in entry:
        found["cache_write"] = found["input"]
    return found


def long_thousands(entry: Entry) -> int | None:
    matches = (re.fullmatch(r"input_cost_per_token_above_(\d+)k_tokens", key) for key in entry)
    return next((int(match[1]) for match in matches if match), None)


def row(entry: Entry) -> list[str]:
    lines = []
    if "max_input_tokens" in entry:
        lines.append(f"context = {entry['max_input_tokens']}")
    lengths = {"price": ""}
    if thousands := long_thousands(entry):
        lines.append(f"long_above = {thousands * 1000}")
        lengths["long_price"] = f"_above_{thousands}k_tokens"

    services = [("", "", 1.0)] + [(f"tiers.{tier}.", f"_{tier}", 1.0) for tier in TIERS]
    if fast := entry.get("provider_specific_entry", {}).get("fast"):
        services.append(("tiers.fast.", "", fast))
    for prefix, tier_suffix, factor in services:
        for key, length_suffix in lengths.items():
            if found := rates(entry, length_suffix + tier_suffix, factor):
                pairs = ", ".join(f"{name} = {rate:g}" for name, rate in found.items())
                lines.append(f"{prefix}{key} = {{ {pairs} }}")
    return lines


def rows(data: dict[str, Entry]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for provider, pattern in SOURCES:
        # So a model comes before its dated versions.
        for key, entry in sorted(data.items()):
            match = re.fullmatch(pattern, key)
            if not match or entry.get("litellm_provider") != provider or NOT_FOR_CODE.search(key):
                continue
            if entry.get("mode") not in ("chat", "responses") or not entry.get(RATES["input"]):
                continue
            name, lines = match[1], row(entry)
            undated = DATED.sub("", name)
            if undated not in found:
                found[undated] = lines
            elif provider in ("anthropic", "openai") and lines != found[undated]:
                found[name] = lines
    return {new: found[old] for new, old in SAME_PRICE.items()} | found


def main(wheel: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        data = json.loads(archive.read(DATA))
    version = wheel.name.split("-")[1]
    print(f"# Made by scripts/prices.py from the data of LiteLLM {version}; see NOTICE.")
    print("# Prices are in US dollars for a million tokens. docs/usage.md explains the keys.")
    print(f'date = "{date.today()}"')
    for name, lines in sorted(rows(data).items()):
        print(f'\n[models."{name}"]', *lines, sep="\n")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
