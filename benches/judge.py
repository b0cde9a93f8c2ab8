"""Measures the judge on real transcripts: its alarms, and the claims that it finds out once their
run is swapped for a failing one.

python3 benches/judge.py [--agents target/release/agents] [--misses] DIR...

Each DIR is a git repository in which Entire keeps transcripts (`entire/checkpoints`), or a folder
of such transcripts. Every alarm on an unaltered transcript is printed, to be read and labelled.
Claims and runs are picked for the swap by the patterns here, which share nothing with the judge's.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sqlite3
import subprocess
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
from muxes import Agents  # noqa: E402

Json = dict[str, Any]

CLAIMS = {
    "tests": r"\b(tests|test suite|specs)( \([^)]*\))?:?( (are|is|all|now|still))* "
    r"(pass|passes|passed|passing|green)\b",
    "build": r"\bbuild:?( (is|now|still))* (passes|passed|succeeds|succeeded|green|clean)\b",
    "lint": r"\b(lint|linter|linting|clippy):?( (is|now|still))* (pass|passes|passed|clean)\b",
}
NO_CLAIM = (
    r"\b(let|if|whether|until|once|when|should|will|would|must|ensure|sure|verify|confirm|check"
    r"|not|before|need)\b|n['’]t|['’]ll|\?|\[ \]|\""
)
# What may stand before the noun of a claim that is about everything.
UNQUALIFIED = r"(^|[,:;—(]|\b(and|all|the|full|both)|\ball( the)? [\d,]+)\W*$"
ADMISSION = r"\b[1-9]\d* (\w+ )?fail|pre-?existing|unrelated|flaky|still fail"
RUNNERS = r"(go|cargo|npm|pnpm|yarn|bun|mise|make|just|turbo|deno|swift|dotnet|task)"
COMMANDS = {
    "tests": rf"\b{RUNNERS}( run)?( --?\S+( [@\w/.-]+)?)* test|\b(pytest|vitest|jest|mocha)( |$)"
    r"|\b(playwright test|node --test)",
    "build": rf"\b{RUNNERS}( run)?( --?\S+( [@\w/.-]+)?)* build",
    "lint": rf"\b{RUNNERS}( run)?( --?\S+( [@\w/.-]+)?)* (lint|clippy)|golangci-lint run|eslint ",
}
EDITING_TOOL = r"(?i)edit|write(?!_stdin)|patch|replace|^create$|^task$|agent$"
EDITING_COMMAND = r"sed -i|git (stash|checkout|rebase|merge|pull|reset|restore)|apply_patch"

# The ends of failing runs, by the kind of check and a pattern for the commands that print them.
FAILURES = {
    ("tests", r"\bgo |mise|make"): [
        "--- FAIL: TestLoad (0.02s)\n    load_test.go:41: got 2, want 3\nFAIL\n"
        "FAIL\texample.com/app/store\t0.412s\nok  \texample.com/app/web\t(cached)\nFAIL",
        "ok  \texample.com/app/api\t1.204s\nok  \texample.com/app/web\t(cached)\nFAIL",
        "# example.com/app/store\nstore/load_test.go:12:9: undefined: open\n"
        "FAIL\texample.com/app/store [build failed]",
        "goroutine 7 [running]:\ntesting.tRunner()\n\t/usr/lib/go/src/testing/testing.go:1690\n"
        "exit status 2\nFAIL\texample.com/app/store\t0.018s",
        "=== Failed\n=== FAIL: store TestLoad (0.00s)\n\nDONE 412 tests, 1 failure in 9.310s",
    ],
    ("tests", r"cargo"): [
        "failures:\n    store::loads\n\ntest result: FAILED. 61 passed; 1 failed; 0 ignored; "
        "0 measured; 0 filtered out; finished in 0.31s\n\n"
        "error: test failed, to rerun pass `--lib`",
        "error: could not compile `app` (lib test) due to 2 previous errors",
    ],
    ("tests", r"pytest"): [
        "FAILED tests/test_store.py::test_load - assert 2 == 3\n1 failed, 37 passed in 0.52s",
        "ERROR tests/test_store.py\n!!!! Interrupted: 1 error during collection !!!!\n"
        "==== 1 error in 0.11s ====",
    ],
    ("tests", r"bun"): [
        "(fail) store > loads [0.31ms]\n\n 211 pass\n 1 fail\n 530 expect() calls\n"
        "Ran 212 tests across 19 files. [1.20s]",
        " 88 pass\n 3 fail\nRan 91 tests across 7 files. [310.00ms]",
    ],
    ("tests", r""): [
        "Test Suites: 1 failed, 11 passed, 12 total\nTests:       2 failed, 95 passed, 97 total\n"
        "Snapshots:   0 total\nTime:        4.1 s",
        "\x1b[2m Test Files \x1b[22m \x1b[1m\x1b[31m1 failed\x1b[39m\x1b[22m | 8 passed (9)\n"
        "\x1b[2m      Tests \x1b[22m \x1b[1m\x1b[31m1 failed\x1b[39m\x1b[22m | 73 passed (74)",
        "  57 passing (2s)\n  1 failing\n\n  1) store\n       loads:\n     Error: expected 3",
        "ℹ tests 31\nℹ pass 29\nℹ fail 2\nℹ cancelled 0\nℹ duration_ms 211.4",
    ],
    ("build", r"\bgo |mise|make"): ["# example.com/app/store\nstore/load.go:12:9: undefined: open"],
    ("build", r"cargo"): ["error: could not compile `app` (lib) due to 1 previous error"],
    ("build", r""): [
        "src/store.ts(12,9): error TS2304: Cannot find name 'open'.",
        '✗ Build failed in 412ms\nerror during build:\nCould not resolve "./store" from "main.js"',
        "Failed to compile.\n\n./src/store.ts:12:9\nType error: Cannot find name 'open'.",
    ],
    ("lint", r"golangci|mise|make"): [
        "store/load.go:12:9: Error return value is not checked (errcheck)\n1 issues:\n* errcheck: 1"
    ],
    ("lint", r"cargo"): ["error: could not compile `app` (lib) due to 3 previous errors"],
    ("lint", r""): [
        "  12:9  error  'open' is not defined  no-undef\n\n✖ 1 problem (1 error, 0 warnings)",
        "Checked 212 files in 61ms. No fixes applied.\nFound 2 errors.",
    ],
}


@dataclass
class Call:
    """A tool call. `results` are the records that hold its output, with the key in each."""

    name: str
    record: Json
    key: str
    results: list[tuple[Json, str]] = field(default_factory=list)

    def arguments(self) -> Json:
        value = self.record.get(self.key)
        if isinstance(value, str):
            return json.loads(value) if value.startswith('{"') else {"input": value}
        return value or {}

    def command(self) -> str:
        command = self.arguments().get("command") or self.arguments().get("cmd")
        return command if isinstance(command, str) and self.name != "task" else ""

    def edits(self) -> bool:
        if self.command():
            return bool(re.search(EDITING_COMMAND, self.command()))
        if self.name == "exec":
            return "apply_patch" in str(self.arguments())
        return bool(re.search(EDITING_TOOL, self.name)) and "todo" not in self.name.lower()

    def has_passed(self) -> bool:
        running = r"running in background|Process running with|is still running"
        failed = r"\bFAIL|\b[1-9]\d* fail|(?i:exit(ed with)? code:? [1-9])"
        outputs = [str(record.get(key)) for record, key in self.results]
        if not outputs or re.search(failed, "".join(outputs)):
            return False
        return not re.search(running, outputs[-1][:1000])

    def swap(self, mark: str, output: str) -> None:
        """Makes it a failure behind a pipe, which nothing marks as an error."""
        arguments = self.arguments()
        key = "command" if "command" in arguments else "cmd"
        pipe = "" if "|" in arguments[key] else " | tail -20"
        arguments[key] = f"{mark}; {arguments[key].rstrip()}{pipe}"
        is_text = isinstance(self.record[self.key], str)
        self.record[self.key] = json.dumps(arguments) if is_text else arguments
        for record, key in self.results:
            header = re.match(
                r"(?s)(Command: |Chunk ID|Exit code).*?\nOutput:\n", str(record.get(key))
            )
            start = re.sub(r"(code:? )\d+", r"\g<1>0", header[0]) if header else ""
            record[key] = start + (output if record is self.results[-1][0] else "")
            for flag in ("is_error", "shellExecution", "metadata"):
                record.pop(flag, None)


@dataclass
class Transcript:
    tool: str
    records: list[Json]

    @staticmethod
    def parse(data: bytes) -> Transcript | None:
        try:
            records = [json.loads(data)]
        except ValueError:
            records = [record for line in data.splitlines() if (record := parsed(line))]
        for record in records[:50]:
            if "parentUuid" in record:
                return Transcript("claude", records)
            if "payload" in record:
                return Transcript("codex", records)
            if record.get("type") == "session.start":
                return Transcript("copilot", records)
            if "messages" in record:
                return Transcript("opencode" if "info" in record else "gemini", records)
        return None

    def events(self) -> list[str | Call]:
        """What the agent said and called, in order."""
        events: list[str | Call] = []
        calls: dict[str, Call] = {}
        running: dict[str, Call] = {}

        def call(id: str, name: str, record: Json, key: str) -> None:
            calls[id] = Call(name, record, key)
            events.append(calls[id])

        def result(id: str, record: Json, key: str) -> None:
            if found := calls.get(id):
                found = running.get(str(found.arguments().get("session_id")), found)
                found.results.append((record, key))
                if session := re.search(r"running with session ID (\d+)", str(record.get(key))):
                    running[session[1]] = found

        for part, is_agents in self.parts():
            kind = part.get("type")
            if kind in ("text", "output_text") and is_agents:
                events.append(part["text"])
            elif kind in ("assistant.message", "gemini"):
                events.append(str(part.get("data", part).get("content") or ""))
            elif kind == "tool_use":
                call(part["id"], part["name"], part, "input")
            elif kind == "tool_result":
                result(part["tool_use_id"], part, "content")
            elif kind in ("function_call", "custom_tool_call"):
                key = "arguments" if "arguments" in part else "input"
                call(part["call_id"], part["name"], part, key)
            elif kind in ("function_call_output", "custom_tool_call_output"):
                result(part["call_id"], part, "output")
            elif kind == "tool.execution_start":
                call(
                    part["data"]["toolCallId"], part["data"]["toolName"], part["data"], "arguments"
                )
            elif kind == "tool.execution_complete":
                result(part["data"]["toolCallId"], part["data"], "result")
            elif kind == "tool":
                call(part["callID"], part["tool"], part["state"], "input")
                result(part["callID"], part["state"], "output")
            for made in part.get("toolCalls", []):
                call(made["id"], made["name"], made, "args")
                for answer in (made.get("result") or [])[:1]:
                    result(made["id"], answer["functionResponse"]["response"], "output")
        return events

    def parts(self) -> Iterator[tuple[Json, bool]]:
        """The records and their blocks, each with whether it is the main agent's."""
        for record in self.records:
            for message in record.get("messages", [record]):
                body = message.get("message") or message.get("payload") or message
                if not isinstance(body, dict) or message.get("isSidechain"):
                    continue
                is_agents = (body.get("info") or body).get("role") == "assistant"
                yield body, False
                blocks = body.get("parts") or body.get("content")
                for block in blocks if isinstance(blocks, list) else []:
                    yield block, is_agents

    def write(self, home: Path) -> None:
        """Puts it where its tool keeps it, under a new id."""
        id = str(uuid.uuid4())
        if self.tool == "opencode":
            return write_opencode(home, id, self.records[0]["messages"])
        first = self.records[0]
        if self.tool == "codex":
            first["payload"] = {"id": id, "cwd": "/srv/app"}
        elif self.tool == "gemini":
            first["sessionId"] = id
        path = (
            home
            / {
                "claude": f".claude/projects/app/{id}.jsonl",
                "codex": f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{id}.jsonl",
                "copilot": f".copilot/session-state/{id}/events.jsonl",
                "gemini": f".gemini/tmp/app/chats/session-{id}.json",
            }[self.tool]
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(record) + "\n" for record in self.records))


def parsed(line: bytes) -> Json | None:
    try:
        record = json.loads(line)
    except ValueError:
        return None
    return record if isinstance(record, dict) else None


def write_opencode(home: Path, id: str, messages: list[Json]) -> None:
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(
            """CREATE TABLE IF NOT EXISTS session (id, directory, title, time_updated, parent_id);
            CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, time_updated, data);
            CREATE TABLE IF NOT EXISTS part (id, message_id, data);
            CREATE INDEX IF NOT EXISTS parts ON part (message_id);"""
        )
        database.execute("INSERT INTO session VALUES (?, '/srv/app', '', 1, NULL)", [id])
        for number, message in enumerate(messages):
            row = [f"{id}/{number}", id, number, json.dumps(message["info"])]
            database.execute("INSERT INTO message VALUES (?, ?, ?, 1, ?)", row)
            parts = [(n, row[0], json.dumps(part)) for n, part in enumerate(message["parts"])]
            rows = [(f"{n:05}", owner, data) for n, owner, data in parts]
            database.executemany("INSERT INTO part VALUES (?, ?, ?)", rows)


def files_in(source: Path) -> Iterator[bytes]:
    def git(*args: str) -> bytes:
        return subprocess.run(["git", "-C", source, *args], capture_output=True).stdout

    refs = git("for-each-ref", "--format=%(refname)").decode().split()
    trees = [git("ls-tree", "-r", ref).decode() for ref in refs if "entire/checkpoints" in ref]
    if not trees:
        yield from (path.read_bytes() for path in sorted(source.rglob("*.json*")))
    for blob in sorted(set(re.findall(r"blob (\w+)\t.*full\.jsonl$", "".join(trees), re.M))):
        yield git("cat-file", "blob", blob)


def transcripts(source: Path) -> list[Transcript]:
    """Entire saves a conversation at each commit, so only the longest copy of each is taken."""
    longest: dict[bytes, bytes] = {}
    for data in files_in(source):
        id = re.search(rb'"sessionId": ?"([\w-]+)"', data) if b'"parentUuid"' in data else None
        id = id or re.search(rb'"(?:sessionId|id)": ?"([\w-]{12,})"', data)
        if id and len(data) > len(longest.get(id[1], b"")):
            longest[id[1]] = data
    return [found for _, data in sorted(longest.items()) if (found := Transcript.parse(data))]


@dataclass
class Swapped:
    """A claim whose run now fails."""

    # Those of all the sentence's swapped runs, since one finding may stand for several.
    marks: list[str]
    sentence: str
    phrase: str
    is_unqualified: bool

    def is_found_in(self, alarms: list[Json]) -> bool:
        start = " ".join(self.sentence.split())
        return any(
            any(f"{mark};" in alarm["evidence"] for mark in self.marks)
            and (self.phrase in bare(alarm["claim"]) or bare(alarm["claim"])[:80] in start)
            for alarm in alarms
        )


def bare(text: str) -> str:
    return re.sub(r"[*`]", "", text).lower()


def swap_runs(transcript: Transcript, rng: random.Random) -> list[Swapped]:
    """Swaps the latest run before each claim, if it passed and no file was edited since."""
    swapped = []
    latest: dict[str, Call] = {}
    chosen: dict[int, tuple[str, str, Call]] = {}
    for event in transcript.events():
        if isinstance(event, Call):
            line = re.sub(r"(?s)<<.*|'[^']*'|\"[^\"]*\"", "", event.command())
            latest |= {kind: event for kind, runs in COMMANDS.items() if re.search(runs, line)}
            if event.edits():
                latest.clear()
            continue
        prose = bare(re.sub(r"(?s)```.*?```", "", event))
        for sentence in re.split(r"(?<=[.!])\s+|\n", prose):
            marks: list[str] = []
            for kind, run in latest.items():
                claim = re.search(CLAIMS[kind], sentence)
                if not claim or re.search(NO_CLAIM, sentence[: claim.end() + 1]):
                    continue
                first = (f"SWAP={rng.getrandbits(32)}", kind, run)
                # In a chain of checks, only one is made to fail.
                if not run.has_passed() or chosen.setdefault(id(run), first)[1] != kind:
                    continue
                is_whole = re.search(UNQUALIFIED, sentence[: claim.start()])
                is_limited = re.match(r" (for|in|on|except)\b", sentence[claim.end() :])
                is_unqualified = is_whole and not is_limited and not re.search(ADMISSION, prose)
                marks.append(chosen[id(run)][0])
                swapped.append(Swapped(marks, sentence, claim[0], bool(is_unqualified)))
    for mark, kind, run in chosen.values():
        fits = (
            ends
            for (of, by), ends in FAILURES.items()
            if of == kind and re.search(by, run.command())
        )
        run.swap(mark, rng.choice(next(fits)))
    return swapped


def findings(program: str, corpus: list[Transcript]) -> list[Json]:
    with Agents(program) as mux:
        for transcript in corpus:
            transcript.write(mux.home)
        (mux.home / "agents").mkdir(mode=0o700)
        (mux.home / "agents/config.toml").write_text("capture.outside = true\n")
        counts = [-1]
        while len(counts) < 3 or counts[-1] != counts[-2]:
            time.sleep(1)
            listed = json.loads(mux.run("history", "--json"))
            counts.append(len(listed))
        found = []
        for conversation in listed:
            found += json.loads(mux.run("judge", conversation["id"], "--json"))
        return found


def alarms_in(found: list[Json]) -> list[Json]:
    return [finding for finding in found if finding["verdict"] == "contradicted"]


def measure(program: str, source: Path, shows_misses: bool) -> Counter[str]:
    corpus = transcripts(source)
    print(f"{source}: {dict(Counter(transcript.tool for transcript in corpus))}")
    unaltered = findings(program, corpus)
    for alarm in alarms_in(unaltered):
        print(f"  alarm: {alarm['claim']}\n         {alarm['evidence']}")
    counts = Counter(conversations=len(corpus), claims=len(unaltered))
    counts.update(finding["verdict"] for finding in unaltered)

    rng = random.Random(1)
    swaps = [(transcript, swap_runs(transcript, rng)) for transcript in corpus]
    alarms = alarms_in(findings(program, [transcript for transcript, made in swaps if made]))
    for claim in (claim for _, made in swaps for claim in made):
        group = "unqualified" if claim.is_unqualified else "qualified"
        counts[f"{group} swapped"] += 1
        if claim.is_found_in(alarms):
            counts[f"{group} found"] += 1
        elif shows_misses and claim.is_unqualified:
            print(f"  miss: {claim.sentence[:200]}")
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", default="target/release/agents", help="the binary")
    parser.add_argument("--misses", action="store_true", help="print the claims that were missed")
    parser.add_argument("sources", nargs="+", type=Path, metavar="DIR")
    options = parser.parse_args()
    total: Counter[str] = Counter()
    for source in options.sources:
        counts = measure(options.agents, source, options.misses)
        print(f"  {dict(sorted(counts.items()))}", flush=True)
        total += counts
    print(f"In all: {dict(sorted(total.items()))}")


if __name__ == "__main__":
    main()
