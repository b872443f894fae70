"""Scanning for secrets, and redacting in a long session.

A module called `secrets` would hide the one that Python comes with.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

import long_sessions
from programs import medians, peak_mebibytes, require, run

# What was measured, the figure, and its unit.
Row = tuple[str, float, str]
KEY = "gh" + "p_" + "a1B2c3" * 6


def scan(home: Path, ours: str, title: str, word: str) -> Iterator[Row]:
    def from_nothing(*command: str) -> float:
        shutil.rmtree(home / ".cache", ignore_errors=True)
        return run(home, ours, *command).milliseconds

    index, first = medians(3, lambda: from_nothing("list", word), lambda: from_nothing("secrets"))
    times = f"{first / index:.1f} times the {index:,.0f} ms of the first index; the goal is 2"
    yield f"{title}: first scan for secrets ({times})", first, "ms"
    (again,) = medians(9, lambda: run(home, ours, "list", "has:secret").milliseconds)
    yield f"{title}: `has:secret` after it", again, "ms"


def redact(session: long_sessions.Session, ours: str, title: str) -> Iterator[Row]:
    home = session.home
    session.say("user", f"Push with {KEY}")
    session.call(f"TOKEN={KEY}")
    run(home, ours, "list")
    commands = [("redact", "--force", long_sessions.ID), ("commit", "--dry-run"), ("commit", "-y")]
    results = [peak_mebibytes(home, ours, *command) for command in commands]
    require("no secret" in run(home, ours, "secrets").output, "the key is still there")
    times, peaks = zip(*results, strict=True)
    yield f"{title}: staging a redaction, its dry run and its commit", sum(times), "ms"
    yield f"{title}: their peak memory (the goal is 250 MB)", max(peaks), "MiB"
