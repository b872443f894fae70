"""Our text index beside SQLite's FTS5, over the same text of a Claude Code library."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

# What the catalog holds for searching. Its other tables are the listing and the summaries.
OUR_BYTES = """SELECT (SELECT sum(length(last) + length(body)) FROM pages)
    + (SELECT sum(length(spans)) FROM volumes)"""
THEIR_BYTES = """SELECT (SELECT sum(length(block)) FROM text_data)
    + (SELECT sum(length(term)) FROM text_idx)"""


def indexed_parts(file: Path) -> Iterator[str]:
    """What we index: the messages, and the commands of tool calls."""
    for line in file.read_text().splitlines():
        content = json.loads(line).get("message", {}).get("content", [])
        if isinstance(content, str):
            yield content
            continue
        for block in content:
            yield block.get("text") or block.get("input", {}).get("command", "")


def texts(home: Path) -> list[str]:
    return ["\n".join(indexed_parts(file)) for file in home.glob(".claude/projects/*/*.jsonl")]


def build(file: Path, sessions: list[str]) -> float:
    """Milliseconds. It is FTS5 at its best: one transaction, no copy of the text, no parsing."""
    file.unlink(missing_ok=True)
    start = time.perf_counter()
    with closing(sqlite3.connect(file)) as database, database:
        database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -64000;"
            "CREATE VIRTUAL TABLE text USING fts5(body, content = '', columnsize = 0);"
            "INSERT INTO text (text, rank) VALUES ('hashsize', 32000000)"
        )
        database.executemany("INSERT INTO text (rowid, body) VALUES (?, ?)", enumerate(sessions))
    return (time.perf_counter() - start) * 1000


def ask(file: Path, sql: str) -> int:
    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
        return int(database.execute(sql).fetchone()[0])
