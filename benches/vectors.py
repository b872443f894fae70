"""Gives a Claude Code library a full file of vectors, without the hours that embedding it takes.

The program embeds a sample, and the sessions that a question ranks first. Every other session gets
copies of the sample's vectors, as many for each byte of its text as the sample has. So the file's
size and the work of a search are true, but the meanings are not.
"""

import importlib
import itertools
import json
import sqlite3
from contextlib import closing
from pathlib import Path

from programs import require, run

SAMPLE = 200
PASSAGE_BYTES = 52


def said_bytes(file: Path) -> int:
    total = 0
    for line in file.read_text().splitlines():
        content = json.loads(line).get("message", {}).get("content", [])
        blocks = [{"text": content}] if isinstance(content, str) else content
        total += sum(len(block.get("text", "")) for block in blocks)
    return total


def filed_as(session: str) -> int:
    # Only the benchmark installs it, so the type checker does not know it.
    digest = importlib.import_module("blake3").blake3(session.encode()).digest()
    return int.from_bytes(digest[:8], "little", signed=True)


def fill(home: Path, program: str, leaders: set[str]) -> Path:
    files = sorted((home / ".claude/projects").glob("*/*.jsonl"), key=lambda file: file.stem)
    others = [file for file in files[SAMPLE:] if file.stem not in leaders]
    sample = set(files) - set(others)
    try:
        for file in others:
            file.rename(home / ".local" / file.name)
        run(home, program, "meaning", "fill")
    finally:
        for file in others:
            if not file.exists():
                (home / ".local" / file.name).rename(file)
    path = home / ".cache/librarian/vectors.db"
    with closing(sqlite3.connect(path)) as database, database:
        rows = database.execute("SELECT session, store, passages FROM sessions").fetchall()
        keys = {filed_as(file.stem) for file in sample}
        require({row[0] for row in rows} == keys, "the sample is not filed as expected")
        real = b"".join(row[2] for row in rows)
        rate = len(real) / PASSAGE_BYTES / sum(map(said_bytes, sample))
        stream = itertools.cycle(real)
        for file in others:
            size = PASSAGE_BYTES * max(1, round(rate * said_bytes(file)))
            row = (filed_as(file.stem), rows[0][1], bytes(itertools.islice(stream, size)))
            database.execute("INSERT INTO sessions VALUES (?, ?, NULL, ?)", row)
    return path
