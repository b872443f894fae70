"""Synthetic libraries, the same on every run, with rare words planted in known sessions."""

import itertools
import json
import math
import os
import random
import sqlite3
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

EVERYDAY = "the to and of a in is it for that with this on not error file test we run can "
EVERYDAY += "build should use config change server value query cache deploy timeout database token"
COMMON = "error"
# The made-up vocabulary has no q or x, so nothing else comes near these.
RARE = "quixotrope"
RARE_SESSIONS = 12
NEWEST_TITLE = "Xanadu opening"
LONG_TITLE = "Quagmire marathon"
MIDDLING_TITLE = "Quixote errand"
# A tenth of the Hermes sessions have this source, for the bulk operations.
BULK_SOURCE = "batch"
END = 1_780_000_000
YEAR = 365 * 86_400

Record = dict[str, object]


@dataclass
class Turn:
    role: str
    text: str
    command: str = ""


class Author:
    """Writes conversations whose word frequencies follow Zipf's law."""

    def __init__(self) -> None:
        self.random = random.Random(7)
        sounds = [c + v for c in "bcdfghklmnprstvw" for v in "aeiou"]
        words = dict.fromkeys(EVERYDAY.split())
        while len(words) < 60_000:
            words["".join(self.random.choices(sounds, k=self.random.randint(2, 4)))] = None
        weights = list(itertools.accumulate(1 / (rank + 3) for rank in range(len(words))))
        # Cutting texts from one long stream is far quicker than drawing each word.
        self.stream = self.random.choices(list(words), cum_weights=weights, k=12_000_000)

    def skewed(self, mean: float, spread: float, most: int) -> int:
        drawn = self.random.lognormvariate(math.log(mean) - spread**2 / 2, spread)
        return max(2, min(most, round(drawn)))

    def text(self, mean_words: float, spread: float = 1.0) -> str:
        length = self.skewed(mean_words, spread, 20_000)
        start = self.random.randrange(len(self.stream) - length)
        return " ".join(self.stream[start : start + length])

    def conversation(self, records: int, reply_words: int, output_words: int) -> list[Turn]:
        turns: list[Turn] = []
        while len(turns) < records:
            turns.append(Turn("user", self.text(35)))
            while self.random.random() < 0.6 and len(turns) + 1 < records:
                turns.append(Turn("call", "", self.text(reply_words / 6)))
                turns.append(Turn("tool", self.text(output_words, 1.3)))
            turns.append(Turn("assistant", self.text(reply_words)))
        return turns

    def sessions(
        self, count: int, reply_words: int, output_words: int
    ) -> Iterator[tuple[float, bool, list[Turn]]]:
        """Each session's start, whether it has the rare word, and its turns; oldest first."""
        for number in range(count):
            is_newest = number == count - 1
            records = 4 if is_newest else self.skewed(28, 1.15, 2000)
            turns = self.conversation(records, reply_words, output_words)
            planted = has_rare_word(number, count)
            if planted:
                turns[-1].text += f" {RARE}"
            yield start_of(number, count), planted, turns


def has_rare_word(number: int, count: int) -> bool:
    return number % (count // RARE_SESSIONS) == 5


def start_of(number: int, count: int) -> float:
    """They are spread over a year, and the newest is a day clear of the rest."""
    return END - YEAR * (1 - number / count) + 86_400 * (number == count - 1)


def is_built(home: Path) -> bool:
    return (home / "planted.json").exists()


def planted(home: Path) -> set[str]:
    """The ids of the sessions that have the rare word."""
    return set(json.loads((home / "planted.json").read_text()))


def build_hermes(home: Path, count: int) -> None:
    """Adds a session of 2,000 messages and one of 20,000 to `count` ordinary ones."""
    author, found = Author(), []
    (home / ".hermes").mkdir(parents=True)
    database = sqlite3.connect(home / ".hermes/state.db")
    database.executescript((Path(__file__).parent.parent / "assets/hermes/schema.sql").read_text())
    database.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -500000;"
        "CREATE TEMP TABLE queued (session, role, content, calls, call, time)"
    )
    if count > 10_000:
        # Only Hermes and a delete use its own text indexes, which would take 10 GB.
        triggers = "SELECT name FROM sqlite_schema WHERE type = 'trigger'"
        for (trigger,) in database.execute(triggers).fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
    prompt = author.text(3000, 0.01)[:12_000]

    def add(start: float, turns: list[Turn], title: str | None, source: str) -> str:
        name = (
            time.strftime("%Y%m%d_%H%M%S_", time.gmtime(start)) + author.random.randbytes(3).hex()
        )
        database.execute(
            "INSERT INTO sessions (id, source, model, system_prompt, started_at, ended_at,"
            " end_reason, message_count, input_tokens, cwd, title)"
            " VALUES (?, ?, 'mock-1', ?, ?, ?, 'cli_close', ?, ?, ?, ?)",
            (name, source, prompt, start, start + len(turns), len(turns), 900 * len(turns))
            + (f"/srv/project{author.random.randrange(8)}", title),
        )
        for at, turn in enumerate(turns):
            function = {"name": "terminal", "arguments": json.dumps({"command": turn.command})}
            calls = json.dumps([{"id": f"c{at}", "type": "function", "function": function}])
            row = {
                "call": ("assistant", "", calls, None),
                "tool": ("tool", json.dumps({"output": turn.text}), None, f"c{at - 1}"),
            }.get(turn.role, (turn.role, turn.text, None, None))
            database.execute(
                "INSERT INTO queued VALUES (?, ?, ?, ?, ?, ?)", (name, *row, start + at)
            )
        return name

    for title, length in [(LONG_TITLE, 20_000), (MIDDLING_TITLE, 2_000)]:
        talk = [Turn("assistant" if at % 2 else "user", author.text(50)) for at in range(length)]
        add(END - 2 * YEAR + length, talk, title, "cli")
    for number, (start, has_word, turns) in enumerate(author.sessions(count, 100, 180)):
        named = f"{author.text(4, 0.2)[:60]} {number}" if number % 10 < 7 else None
        source = BULK_SOURCE if number % 10 == 3 else "cli"
        name = add(start, turns, NEWEST_TITLE if number == count - 1 else named, source)
        found += [name] * has_word
    # In one statement, so that the triggers do not flush the indexes after every row.
    database.execute(
        "INSERT INTO messages (session_id, role, content, tool_calls, tool_call_id, timestamp)"
        " SELECT * FROM queued"
    )
    database.commit()
    database.execute("PRAGMA journal_mode = WAL")
    database.close()
    (home / "planted.json").write_text(json.dumps(found))


def claude_message(turn: Turn, at: int, name: str) -> Record:
    if turn.role == "user":
        return {"role": "user", "content": turn.text}
    if turn.role == "tool":
        result = {"type": "tool_result", "tool_use_id": f"toolu_{at - 1}", "content": turn.text}
        return {"role": "user", "content": [result]}
    call = {
        "type": "tool_use",
        "id": f"toolu_{at}",
        "name": "Bash",
        "input": {"command": turn.command},
    }
    return {
        "id": f"msg_{name}{at}",
        "role": "assistant",
        "model": "mock-1",
        "content": [call if turn.role == "call" else {"type": "text", "text": turn.text}],
        "usage": {"input_tokens": 900, "output_tokens": 200},
    }


def write_claude(
    home: Path, author: Author, number: int, count: int, start: float, records: list[Record]
) -> str:
    """Chains the records, saves them as one session of `count`, and returns its id."""

    def new_id() -> str:
        return str(uuid.UUID(bytes=author.random.randbytes(16), version=4))

    name, parent, is_newest = new_id(), None, number == count - 1
    cwd = f"/srv/project{author.skewed(math.isqrt(count) / 5, 1.0, math.isqrt(count))}"
    lines: list[Record] = []
    for at, record in enumerate(records):
        own, when = new_id(), time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(start + at))
        opening = {"parentUuid": parent, "isSidechain": False, "cwd": cwd, "sessionId": name}
        lines.append(opening | record | {"uuid": own, "timestamp": when})
        parent = own
    if number % 7 == 0 or is_newest:
        title = NEWEST_TITLE if is_newest else author.text(4, 0.2)
        lines.append({"type": "custom-title", "customTitle": title, "sessionId": name})
    if is_newest:
        # One peer shows the first prompt where a title would be.
        lines[0]["message"] = {"role": "user", "content": f"{NEWEST_TITLE} {author.text(35)}"}
    path = home / ".claude/projects" / cwd.replace("/", "-") / f"{name}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    os.utime(path, (start + len(records), start + len(records)))
    return name


def build_claude(home: Path, count: int) -> None:
    author, found = Author(), []
    for number, (start, has_word, turns) in enumerate(author.sessions(count, 190, 480)):
        messages = (claude_message(turn, at, f"{number:023}") for at, turn in enumerate(turns))
        records: list[Record] = [{"type": it["role"], "message": it} for it in messages]
        found += [write_claude(home, author, number, count, start, records)] * has_word
    (home / "planted.json").write_text(json.dumps(found))
