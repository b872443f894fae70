"""Synthetic OpenCode stores, with the tables and indexes that a session's rows touch."""

import json
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from libraries import END, EVERYDAY, LONG_TITLE, NEWEST_TITLE

LONG_MESSAGES = 20_000

COMMON_TABLES = """
PRAGMA journal_mode = WAL;
CREATE TABLE project (id text PRIMARY KEY);
INSERT INTO project VALUES ('global');
CREATE TABLE event_sequence (aggregate_id text PRIMARY KEY, seq integer NOT NULL, owner_id text);
CREATE TABLE event (id text PRIMARY KEY,
    aggregate_id text NOT NULL REFERENCES event_sequence (aggregate_id) ON DELETE CASCADE,
    seq integer NOT NULL, type text NOT NULL, data text NOT NULL);
CREATE UNIQUE INDEX event_seq ON event (aggregate_id, seq);
CREATE INDEX event_type ON event (aggregate_id, type, seq);
CREATE TABLE {sessions} (id text PRIMARY KEY,
    project_id text NOT NULL REFERENCES project (id) ON DELETE CASCADE, parent_id text,
    fork_session_id text, slug text, directory text, title text, version text, cost real,
    tokens_input integer, tokens_output integer, revert text, model text, time_created integer,
    time_updated integer, time_archived integer, time_suspended integer);
CREATE INDEX session_parent ON {sessions} (parent_id);
CREATE INDEX session_suspended ON {sessions} (time_suspended) WHERE time_suspended IS NOT NULL;
"""
TABLES_1 = """
CREATE TABLE message (id text PRIMARY KEY,
    session_id text NOT NULL REFERENCES session (id) ON DELETE CASCADE,
    time_created integer, time_updated integer, data text);
CREATE INDEX message_time ON message (session_id, time_created, id);
CREATE TABLE part (id text PRIMARY KEY,
    message_id text NOT NULL REFERENCES message (id) ON DELETE CASCADE, session_id text,
    time_created integer, time_updated integer, data text);
CREATE INDEX part_message ON part (message_id, id);
CREATE INDEX part_session ON part (session_id);
"""
TABLES_2 = """
CREATE TABLE session_message (id text PRIMARY KEY,
    session_id text NOT NULL REFERENCES session_v2 (id) ON DELETE CASCADE, type text,
    seq integer, time_created integer, time_updated integer, data text);
CREATE UNIQUE INDEX message_seq ON session_message (session_id, seq);
CREATE INDEX message_type ON session_message (session_id, type, seq);
CREATE INDEX message_session_time ON session_message (session_id, time_created, id);
CREATE INDEX message_time ON session_message (time_created);
"""


def session_id(number: int) -> str:
    return f"ses_{0xFFFFFFFFFFFF - number:012x}{number:014}"


def add_message(
    database: sqlite3.Connection, release: int, session: str, millis: int, text: str
) -> None:
    sql = "UPDATE event_sequence SET seq = seq + 1 WHERE aggregate_id = ? RETURNING seq"
    seq = database.execute(sql, (session,)).fetchone()[0]
    role, name = ("user", "assistant")[seq % 2], f"{millis:012x}{session[-6:]}{seq:08}"
    piece = {"type": "text", "text": text}
    if release == 1:
        part, info = json.dumps(piece), json.dumps({"role": role})
        message = (f"msg_{name}", session, millis, millis)
        database.execute("INSERT INTO message VALUES (?, ?, ?, ?, ?)", (*message, info))
        sql = "INSERT INTO part VALUES (?, ?, ?, ?, ?, ?)"
        database.execute(sql, (f"prt_{name}", *message, part))
        sql = "INSERT INTO event VALUES (?, ?, ?, 'part', ?)"
        database.execute(sql, (f"evt_{name}", session, seq, part))
    else:
        data = json.dumps({"text": text} if role == "user" else {"content": [piece]})
        sql = "INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)"
        database.execute(sql, (f"msg_{name}", session, role, seq, millis, millis, data))


def build(release: int, home: Path, count: int) -> Path:
    """The oldest session is the long one, and a tenth are sub-agents. Returns the database."""
    store, chance = home / ".local/share/opencode/opencode.db", random.Random(7)
    store.parent.mkdir(parents=True)
    sessions = "session" if release == 1 else "session_v2"
    texts = [" ".join(chance.choices(EVERYDAY.split(), k=length)) for length in range(5, 400)]
    titles = {0: LONG_TITLE, count - 1: NEWEST_TITLE}
    model = json.dumps({"id": "oak-2", "providerID": "example"})
    with closing(sqlite3.connect(store)) as database, database:
        tables = TABLES_1 if release == 1 else TABLES_2
        database.executescript(COMMON_TABLES.format(sessions=sessions) + tables)
        for number in range(count):
            name, start = session_id(number), (END - (count - number) * 600) * 1000
            parent = session_id(number - 1) if number % 10 == 5 else None
            title = titles.get(number, f"Errand number {number}")
            database.execute(
                f"INSERT INTO {sessions} VALUES (?, 'global', ?, NULL, 'calm-otter', '/work/app',"
                " ?, '', 0.5, 900, 90, NULL, ?, ?, ?, NULL, NULL)",
                (name, parent, title, model, start, start),
            )
            database.execute("INSERT INTO event_sequence VALUES (?, -1, NULL)", (name,))
            for turn in range(LONG_MESSAGES if number == 0 else 10):
                add_message(database, release, name, start + turn, chance.choice(texts))
    return store
