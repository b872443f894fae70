"""measure.py FOLDER LIBRARIAN [PART...]: measures us and each peer in turn, and prints a table."""

import json
import os
import shutil
import sqlite3
import statistics
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Self

import coding_sessions
import fts5
import libraries
import long_sessions
import opencode_stores
import scanning
import vectors
from agents import Agents
from libraries import BULK_SOURCE, COMMON, LONG_TITLE, MIDDLING_TITLE, NEWEST_TITLE, RARE
from programs import Run, Server, Terminal, high_water_mark, medians, peak_mebibytes, require, run

FOLDER = Path(sys.argv[1])
OURS = sys.argv[2]
HERMES = str(FOLDER / "peers/bin/hermes")
FAST_RESUME = str(FOLDER / "peers/bin/fr")
FAST_RESUME_SCREEN = (FAST_RESUME, "--no-images", "--theme", "dark")
# The library has each of these words, so none is spared its lookup.
QUESTION = "should we change the database timeout for this deploy"
TYPED = [f"{COMMON} timeout", "database cache", "the deploy", RARE]


def report(what: str, ours: float, unit: str, peer: float = 0, floor: str = "") -> None:
    against = f"{peer:,.0f} {unit} | {peer / ours:.1f}" if peer else " | "
    digits = 1 if ours < 100 else 0
    print(f"| {what} | {ours:,.{digits}f} {unit} | {against} | {floor} |", flush=True)


def library(name: str, build: Callable[[Path, int], None], count: int) -> Path:
    home = FOLDER / f"{name}-{count}"
    if not libraries.is_built(home):
        shutil.rmtree(home, ignore_errors=True)
        build(home, count)
    for ours in [".cache", ".local", ".config"]:
        shutil.rmtree(home / ours, ignore_errors=True)
    return home


def timed(home: Path, *command: str, shows: set[str] | None = None) -> Callable[[], float]:
    def once() -> float:
        done = run(home, *command)
        require(all(text in done.output for text in shows or ()), f"{command} lacks one of {shows}")
        return done.milliseconds

    return once


def first_screen(home: Path, *command: str, seconds: float = 1) -> Callable[[], float]:
    def once() -> float:
        with Terminal(home, *command) as terminal:
            return terminal.until(NEWEST_TITLE, seconds)

    return once


def keystrokes(home: Path, *command: str, opening: str = "") -> list[float]:
    """From each key to the last change that it makes on the screen."""
    times = []
    with Terminal(home, *command) as terminal:
        terminal.until(NEWEST_TITLE, 4)
        terminal.settle(opening)
        for query in TYPED:
            times += [terminal.settle(key) for key in query]
            count = len(libraries.planted(home))
            require(query != RARE or str(count) in terminal.text(), f"{command} missed {RARE}")
            terminal.settle("\x7f" * len(query), 1)
    return [moment for moment in times if moment > 0]


def start_floor(home: Path) -> str:
    return f"{medians(10, timed(home, OURS, '--version'))[0]:.1f} ms to start"


def echo_floor(home: Path) -> str:
    with Terminal(home, "cat") as terminal:
        return f"{statistics.median(terminal.settle('x', 0.05) for _ in range(9)):.1f} ms to echo"


def keys_while(terminal: Terminal, busy: str) -> float:
    """The longest that the help takes to open or close, for as long as the screen says `busy`."""
    times, deadline = [], time.perf_counter() + 20
    while busy not in terminal.text() and time.perf_counter() < deadline:
        terminal.watch(0.1)
    while busy in terminal.text():
        for shows in ["╭ Help", "? help"]:
            terminal.send("?")
            times.append(terminal.until(shows, 0.25))
    require(len(times) > 3, f"the screen was not {busy} for long enough:\n{terminal.text()}")
    return max(times)


def hermes() -> None:
    home = library("hermes", libraries.build_hermes, 10_000)
    start, echo, newest = start_floor(home), echo_floor(home), {NEWEST_TITLE}
    with Terminal(home, OURS) as terminal:
        worst = keys_while(terminal, "indexing")
        report("Hermes: worst key while the index is built", worst, "ms", floor=echo)
    shutil.rmtree(home / ".cache")
    with Terminal(home, OURS) as terminal:
        terminal.until(NEWEST_TITLE, 15)
        terminal.settle(f"/{RARE}\r")
        report(
            "Hermes: the screen's peak memory, first index included",
            high_water_mark(terminal.child.pid),
            "MiB",
        )
        terminal.watch(3)
        before = terminal.cpu_seconds()
        terminal.watch(30)
        report("Hermes: the screen left idle", (terminal.cpu_seconds() - before) / 30 * 100, "%")
        terminal.settle(f"/\x15{LONG_TITLE}\r", 2)
        keys = [terminal.settle(key) for key in ["v", "G", "\x1b[5~", "\x1b[5~", "g", "\x1b[6~"]]
        report("Hermes: open and scroll 20,000 messages, worst key", max(keys), "ms", floor=echo)
    timed(home, OURS, "list", RARE, shows=libraries.planted(home))()

    listing = timed(home, OURS, "list", shows=newest)
    their_listing = timed(home, HERMES, "sessions", "list", shows=newest)
    ours, peer = medians(21, listing, their_listing)
    report("Hermes: `list`, nothing changed", ours, "ms", peer, start)
    ours, peer = medians(
        5, first_screen(home, OURS), first_screen(home, HERMES, "sessions", "browse", seconds=3)
    )
    report("Hermes: first screen", ours, "ms", peer, start)

    (home / ".config/librarian").mkdir(parents=True)
    (home / ".config/librarian/config.toml").write_text('commands.hermes = "echo"\n')
    resume = timed(home, OURS, "resume", NEWEST_TITLE, shows={"--resume"})
    report("Hermes: `resume NAME`, to the agent's start", medians(9, resume)[0], "ms", floor=start)
    handoff = timed(home, OURS, "handoff", MIDDLING_TITLE, "--out", str(home / ".local/handoffs"))
    report("Hermes: `handoff` of 2,000 messages", medians(5, handoff)[0], "ms", floor=start)
    report("Hermes: `tidy`", medians(3, partial(tidy, home))[0], "ms", floor=start)
    serve(home)

    def export(*command: str) -> float:
        shutil.rmtree(home / ".local/exports", ignore_errors=True)
        (home / ".local/exports").mkdir()
        elapsed = run(home, *command).milliseconds
        require(megabytes(home / ".local/exports") > 1, f"{command} wrote too little")
        return elapsed

    for form, target in [("jsonl", ".local/exports/all.jsonl"), ("md", ".local/exports")]:
        mine = (
            OURS,
            "export",
            "--format",
            form,
            "--where",
            f"source:{BULK_SOURCE}",
            "--out",
            ".local/exports",
        )
        theirs = (HERMES, "sessions", "export", "--format", form, "--source", BULK_SOURCE, target)
        ours, peer = medians(3, partial(export, *mine), partial(export, *theirs))
        report(f"Hermes: export 1,000 as {form}", ours, "ms", peer, start)


def tidy(home: Path) -> float:
    (home / ".cache/tidy.json").unlink(missing_ok=True)
    return timed(home, OURS, "--plan", ".cache/tidy.json", "tidy", shows={"archive"})()


def serve(home: Path) -> None:
    start = time.perf_counter()
    with Server(home, OURS, "mcp") as server:
        report("MCP: start and initialize", (time.perf_counter() - start) * 1000, "ms")

        def search(word: str) -> float:
            found = server.call("search", query=word)
            require(found.output.count(word) >= 5, f"the server did not find {word}")
            return found.milliseconds

        report(
            "MCP: search, the slowest of six",
            max(search(word) for word in [RARE, COMMON] * 3),
            "ms",
        )


def changes() -> None:
    original, home = library("hermes", libraries.build_hermes, 10_000), FOLDER / "hermes-changed"
    store = home / ".hermes/state.db"

    def copy() -> None:
        shutil.rmtree(home, ignore_errors=True)
        shutil.copytree(original, home)
        run(home, OURS, "list", RARE)
        run(home, "sync")

    def ask(sql: str) -> str:
        with closing(sqlite3.connect(store)) as database:
            return str(database.execute(sql).fetchone()[0])

    copy()
    newest = ask(f"SELECT id FROM sessions WHERE title = '{NEWEST_TITLE}'")

    listings = [(OURS, "list"), (HERMES, "sessions", "list")]
    ours, peer = medians(15, *(partial(after_message, home, *listing) for listing in listings))
    report("Hermes: `list`, just after a message", ours, "ms", peer, scan_floor(store))

    def rename(*command: str) -> float:
        title = f"Renamed {time.time_ns()}"
        elapsed = run(home, *command, newest, title).milliseconds
        require(ask(f"SELECT title FROM sessions WHERE id = '{newest}'") == title, f"{command}")
        return elapsed

    ours, peer = medians(
        15, partial(rename, OURS, "rename", "--now"), partial(rename, HERMES, "sessions", "rename")
    )
    sync = f"{medians(9, partial(sync_floor, home))[0]:.1f} ms for each sync"
    report("Hermes: `rename --now`", ours, "ms", peer, f"{start_floor(home)}; {sync}")

    left = f"SELECT count(*) FROM sessions WHERE source = '{BULK_SOURCE}'"
    commit = [("commit", "--dry-run"), ("commit", "--yes")]
    steps = [("delete", "--where", f"source:{BULK_SOURCE}"), *commit]

    def undo() -> float:
        elapsed = run(home, OURS, "undo", "--yes").milliseconds
        require(ask(left) == "1000", "the undo left sessions out")
        return elapsed

    with LockProbe(store) as probe:
        for step in steps:
            run(home, OURS, *step)
        require(ask(left) == "0", "the delete left sessions")
        undo()
        for step in [("delete", LONG_TITLE), *commit, ("undo", "--yes")]:
            run(home, OURS, *step)

    def delete(program: str, *commands: tuple[str, ...]) -> float:
        copy()
        elapsed = sum(run(home, program, *command).milliseconds for command in commands)
        require(ask(left) == "0", f"{program} left sessions")
        return elapsed

    prune = ("sessions", "prune", "--source", BULK_SOURCE, "--yes")
    ours, undone, peer = medians(
        3, partial(delete, OURS, *steps), undo, partial(delete, HERMES, prune)
    )
    copy()
    bulk = f"SELECT id FROM sessions WHERE source = '{BULK_SOURCE}'"
    sql = f"DELETE FROM messages WHERE session_id IN ({bulk});"
    sql += f"DELETE FROM sessions WHERE id IN ({bulk})"
    floor = f"{sql_milliseconds(store, sql):,.0f} ms under one lock, with no undo"
    report("Hermes: delete 1,000, staging and dry run included", ours, "ms", peer, floor)
    ratio("Hermes: undo that", undone, ours, "the delete", 1)
    report("Hermes: longest hold of the write lock, 20,000 messages included", probe.longest, "ms")
    copy()
    run(home, OURS, "delete", "--where", f"source:{BULK_SOURCE}")
    with Terminal(home, OURS) as terminal:
        terminal.until(NEWEST_TITLE, 2)
        terminal.settle("c", 3)
        terminal.settle("y")
        worst = keys_while(terminal, "Committing")
        report("Hermes: worst key while that is committed", worst, "ms", floor=echo_floor(home))
    shutil.rmtree(home)


def after_message(home: Path, *command: str) -> float:
    with closing(sqlite3.connect(home / ".hermes/state.db")) as database, database:
        database.execute(
            "INSERT INTO messages (session_id, role, content, timestamp)"
            " SELECT id, 'user', 'more', ? FROM sessions WHERE title = ?",
            (time.time(), NEWEST_TITLE),
        )
        sql = "UPDATE sessions SET message_count = message_count + 1 WHERE title = ?"
        database.execute(sql, (NEWEST_TITLE,))
    return timed(home, *command, shows={NEWEST_TITLE, "now"})()


def sql_milliseconds(store: Path, sql: str) -> float:
    start = time.perf_counter()
    with closing(sqlite3.connect(store)) as database:
        database.executescript(f"BEGIN; {sql}; COMMIT")
    return (time.perf_counter() - start) * 1000


def scan_floor(store: Path) -> str:
    sql = "SELECT sum(archived) FROM sessions; SELECT sum(active) FROM messages"
    elapsed = medians(5, partial(sql_milliseconds, store, sql))[0]
    return f"{elapsed:.0f} ms for SQLite to read one flag of every row"


def sync_floor(home: Path) -> float:
    with (home / "synced").open("ab", buffering=0) as file:
        start = time.perf_counter()
        file.write(b"x")
        os.fsync(file.fileno())
        return (time.perf_counter() - start) * 1000


class LockProbe(threading.Thread):
    """Tries the write lock every few milliseconds, and notes the longest that it was refused."""

    def __init__(self, store: Path) -> None:
        super().__init__()
        self.store, self.longest, self.over = store, 0.0, threading.Event()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.over.set()
        self.join()

    def run(self) -> None:
        with closing(sqlite3.connect(self.store, timeout=0, isolation_level=None)) as database:
            free = time.perf_counter()
            while not self.over.wait(0.003):
                try:
                    database.executescript("BEGIN IMMEDIATE; ROLLBACK")
                    free = time.perf_counter()
                except sqlite3.OperationalError:
                    self.longest = max(self.longest, (time.perf_counter() - free) * 1000)


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def first_index(home: Path, rounds: int, *command: str) -> list[float]:
    """Milliseconds, peak MiB and MB on disk."""
    results = []
    for _ in range(rounds):
        shutil.rmtree(home / ".cache", ignore_errors=True)
        results.append((*peak_mebibytes(home, *command), megabytes(home / ".cache")))
    return [statistics.median(column) for column in zip(*results, strict=True)]


def read_floor(home: Path, folder: str) -> str:
    read = timed(home, "sh", "-c", f"find {folder} -type f -exec cat {{}} + >/dev/null")
    return f"{medians(1, read)[0]:,.0f} ms to read every byte"


def stat_floor(home: Path) -> str:
    stat = timed(home, "find", ".claude", "-size", "+9G")
    return f"{medians(5, stat)[0]:.0f} ms to stat every file"


def beside_fast_resume(home: Path, what: str) -> None:
    stat, read = stat_floor(home), read_floor(home, ".claude")
    size = f"{megabytes(home / '.claude'):,.0f} MB of transcripts"
    mine = first_index(home, 3, OURS, "list", RARE)
    theirs = first_index(home, 3, FAST_RESUME, "--list", RARE)
    report(f"{what}: first index", mine[0], "ms", theirs[0], read)
    report(f"{what}: its peak memory", mine[1], "MiB", theirs[1])
    report(f"{what}: index on disk", mine[2], "MB", theirs[2], size)
    for kind, word, shows in [("rare", RARE, libraries.planted(home)), ("common", COMMON, None)]:
        searches = [(OURS, "list", word), (FAST_RESUME, "--list", "--limit", "20", word)]
        ours, peer = medians(21, *(timed(home, *search, shows=shows) for search in searches))
        report(f"{what}: search from the shell, {kind} word", ours, "ms", peer, stat)
    asked, rare = medians(21, timed(home, OURS, "list", QUESTION), timed(home, OURS, "list", RARE))
    report(f"{what}: a question, against a rare word", asked - rare, "ms more")
    ours, peer = medians(7, first_screen(home, OURS), first_screen(home, *FAST_RESUME_SCREEN))
    report(f"{what}: first screen", ours, "ms", peer, start_floor(home))
    keys, their_keys = keystrokes(home, OURS, opening="/"), keystrokes(home, *FAST_RESUME_SCREEN)
    report(
        f"{what}: keystroke to result, median",
        statistics.median(keys),
        "ms",
        statistics.median(their_keys),
        echo_floor(home),
    )
    report(f"{what}: keystroke to result, worst", max(keys), "ms", max(their_keys))


def claude() -> None:
    beside_fast_resume(library("claude", libraries.build_claude, 10_000), "Claude Code")


def coding() -> None:
    beside_fast_resume(library("coding", coding_sessions.build, 10_000), "Coding sessions")


def index() -> None:
    """We read, parse and list the sessions too. FTS5 is handed their text, in memory."""
    home, file = library("claude", libraries.build_claude, 10_000), FOLDER / "fts5.db"
    sessions = fts5.texts(home)
    ours, peer = medians(
        3, lambda: first_index(home, 1, OURS, "list", RARE)[0], partial(fts5.build, file, sessions)
    )
    found = fts5.ask(file, f"SELECT count(*) FROM text('{RARE}')")
    require(found == len(libraries.planted(home)), f"FTS5 found {RARE} in {found} sessions")
    floor = f"{sum(map(len, sessions)) / 1e6:,.0f} MB of text"
    report("The first index, against filling FTS5", ours, "ms", peer, floor)
    size = fts5.ask(home / ".cache/librarian/catalog.db", fts5.OUR_BYTES)
    report("Its words and positions", size / 1e6, "MB", fts5.ask(file, fts5.THEIR_BYTES) / 1e6)
    file.unlink()


def meaning(count: int = 10_000) -> None:
    """It fetches the model, unless LIBRARIAN_MODEL names a folder with it."""
    home = library("claude", libraries.build_claude, count)
    by_words = json.loads(run(home, OURS, "--json", "list", QUESTION).output)["sessions"]
    folder = os.environ.get("LIBRARIAN_MODEL")
    run(home, OURS, "meaning", "on", *(["--from", folder] if folder else []))
    file = vectors.fill(home, OURS, {session["id"] for session in by_words})
    report("Meaning: vectors on disk; the goal is 15", file.stat().st_size / 1e6, "MB")
    warnings = json.loads(run(home, OURS, "--json", "list", QUESTION).output)["warnings"]
    require("words alone" not in str(warnings), f"the model was not used: {warnings}")
    asked, rare = medians(21, timed(home, OURS, "list", QUESTION), timed(home, OURS, "list", RARE))
    report("Meaning: a question, against a rare word; the goal is 100", asked - rare, "ms more")
    # The copied vectors are not marked as complete, so the screen embeds all the while.
    keys = statistics.median(keystrokes(home, OURS, opening="/"))
    report("Meaning: keystroke to result while it embeds, median", keys, "ms")


def scale() -> None:
    for name, agent, build in [
        ("claude", "Claude Code", libraries.build_claude),
        ("hermes", "Hermes", libraries.build_hermes),
    ]:
        homes = [library(name, build, count) for count in (10_000, 100_000)]
        home, many = homes[1], f"{agent}, 100,000"
        read = [read_floor(each, f".{name}") for each in homes][1]
        built = [first_index(each, 1, OURS, "list", RARE) for each in homes]
        tidied = medians(3, *(partial(tidy, each) for each in homes))
        small, large = ([*figures, took] for figures, took in zip(built, tidied, strict=True))
        timed(home, OURS, "list", RARE, shows=libraries.planted(home))()
        rows = [("first index", "ms", read), ("its peak memory", "MiB", "")]
        rows += [("index on disk", "MB", ""), ("`tidy`", "ms", "")]
        for (what, unit, floor), few, more in zip(rows, small, large, strict=True):
            report(f"{many}: {what} ({more / few:.1f} times that of 10,000)", more, unit, 0, floor)
        screen = medians(5, first_screen(home, OURS))[0]
        report(f"{many}: first screen", screen, "ms", floor=start_floor(home))
        keys = statistics.median(keystrokes(home, OURS, opening="/"))
        report(f"{many}: keystroke to result, median", keys, "ms", floor=echo_floor(home))


def ratio(what: str, large: float, small: float, than: str, goal: float) -> None:
    times = f"{large / small:.2f} times the {small:,.1f} ms of {than}; the goal is {goal}"
    report(f"{what} ({times})", large, "ms")


def staging(count: int) -> None:
    """One change into a plan of `count`, and into an empty one, over the same library."""
    home = library("claude", libraries.build_claude, count)
    empty, full = ".local/empty.json", ".local/full.json"

    def rows(file: str) -> list[dict[str, str]]:
        return list(json.loads(run(home, OURS, "--plan", file, "--json", "plan").output)["changes"])

    run(home, OURS, "list", RARE)
    run(home, OURS, "--plan", full, "tag", "bulk", "--where", "is:any older:1d")
    require(len(rows(full)) == count, f"the plan does not hold {count} changes")
    session = min(libraries.planted(home))
    staged = {full: count, empty: 0}

    def one(file: str, stage: Callable[[str], Run]) -> float:
        if file == empty:
            run(home, OURS, "--plan", empty, "plan", "clear")
            staged[empty] = 0
        # A tag of its own each time, so that no round finds its change already staged.
        tag = f"round{time.time_ns()}"
        done = stage(tag)
        staged[file] += 1
        found = rows(file)
        require(len(found) == staged[file], f"{file} has {len(found)} changes")
        require(any(row["tag"] == tag for row in found), f"{tag} was not staged: {done.output}")
        return done.milliseconds

    def by_shell(file: str) -> float:
        return one(file, lambda tag: run(home, OURS, "--plan", file, "tag", tag, session))

    def by_server(file: str, server: Server) -> float:
        call = partial(server.call, "stage", action="tag", refs=[session], reason="measured")
        return one(file, lambda tag: call(tag=tag))

    what = f"Stage one change into a plan of {count:,}"
    large, small = medians(9, partial(by_shell, full), partial(by_shell, empty))
    ratio(f"{what}, from the shell", large, small, "an empty plan", 2)
    with (
        Server(home, OURS, "--plan", full, "mcp") as busy,
        Server(home, OURS, "--plan", empty, "mcp") as idle,
    ):
        large, small = medians(9, partial(by_server, full, busy), partial(by_server, empty, idle))
    ratio(f"{what}, by MCP", large, small, "an empty plan", 2)


def pinning(count: int) -> float:
    """Staging, dry run and commit, and a `list`, by the end of which the safety copies are made."""
    home = library("claude", libraries.build_claude, count)
    run(home, OURS, "list", RARE)
    run(home, "sync")
    steps = [("pin", "--where", "is:any older:1d"), ("commit", "--dry-run"), ("commit", "--yes")]
    elapsed = sum(run(home, OURS, *step).milliseconds for step in [*steps, ("list",)])
    pinned = json.loads(run(home, OURS, "--json", "list", "is:pinned").output)["total"]
    require(pinned == count, f"{pinned} of {count} sessions are pinned")
    # Only a session that has a safety copy shows in the trash once it has been swept.
    projects, aside = home / ".claude/projects", home / ".local/swept"
    projects.rename(aside)
    try:
        projects.mkdir()
        copies = json.loads(run(home, OURS, "--json", "trash").output)["total"]
    finally:
        aside.replace(projects)
    require(copies == count, f"{copies} of {count} sessions have a safety copy")
    return elapsed


def plan(count: int = 10_000) -> None:
    staging(count)
    large, small = medians(1, partial(pinning, count), partial(pinning, count // 10))
    what = f"Pin {count:,} Claude Code sessions, safety copies included"
    ratio(what, large, small, f"{count // 10:,}", 12)


def opencode_listing(home: Path, store: Path, count: int) -> None:
    listing = timed(home, OURS, "list", shows={NEWEST_TITLE})

    def after_one() -> float:
        with closing(sqlite3.connect(store)) as database, database:
            newest, now = opencode_stores.session_id(count - 1), time.time_ns() // 1_000_000
            opencode_stores.add_message(database, 2, newest, now, "more")
        return timed(home, OURS, "list", shows={NEWEST_TITLE, "now"})()

    run(home, OURS, "list", COMMON)
    # A store's file times are not trusted for a second after a write.
    time.sleep(1.1)
    quiet, changed = medians(15, listing)[0], medians(15, after_one)[0]
    shown = "id parent_id title directory time_created time_updated time_archived model cost"
    cells = ", ".join(
        f"count({column})" for column in f"{shown} tokens_input tokens_output".split()
    )
    sql = f"SELECT {cells} FROM session_v2;"
    sql += "SELECT max(aggregate_id), sum(seq) FROM event_sequence"
    floor = medians(5, partial(sql_milliseconds, store, sql))[0]
    what = f"OpenCode 2: `list` of {count:,}, just after a message"
    ratio(what, changed, quiet, "an unchanged store", 3)
    report("OpenCode 2: SQLite alone, reading every session's row and count", floor, "ms")


def opencode(count: int = 10_000) -> None:
    for release, table in [(2, "session_message"), (1, "message")]:
        home = FOLDER / f"opencode-{release}"
        shutil.rmtree(home, ignore_errors=True)
        store = opencode_stores.build(release, home, count)
        run(home, "sync")
        if release == 2:
            opencode_listing(home, store, count)
        commit = [("commit", "--dry-run"), ("commit", "--yes")]
        with LockProbe(store) as probe, closing(sqlite3.connect(store)) as database:
            sql = f"SELECT count(*) FROM {table}"
            [(whole,)] = database.execute(sql)
            # The long session, among a tenth of the others.
            named = [opencode_stores.session_id(number) for number in range(0, count, 10)]
            for step in [("delete", *named), *commit]:
                run(home, OURS, *step)
            [(left,)] = database.execute(sql)
            require(left < whole - opencode_stores.LONG_MESSAGES, "the delete left messages")
            run(home, OURS, "undo", "--yes")
            require(list(database.execute(sql)) == [(whole,)], "the undo left messages out")
        what = f"OpenCode {release}: longest hold of the write lock, 20,000 messages included"
        report(what, probe.longest, "ms")
        shutil.rmtree(home)


def long_session(agent: str, megabytes: int, long_lines: int = 0) -> long_sessions.Session:
    home = FOLDER / f"long-{megabytes}"
    shutil.rmtree(home, ignore_errors=True)
    session = long_sessions.Session(home, agent)
    session.grow_to(megabytes, long_lines)
    return session


def search_after_message(session: long_sessions.Session) -> float:
    word = f"zebra{session.records}q"
    session.say("user", f"{session.prose(300)} then {word}")
    done = run(session.home, OURS, "--json", "list", word)
    require(f"then {word}" in done.output, "the new message is not in the snippet")
    return done.milliseconds


def screen_beside(session: long_sessions.Session, seconds: int = 20) -> float:
    """The share of a core, in percent."""
    with Terminal(session.home, OURS) as terminal:
        terminal.until(long_sessions.OPENING, 6)
        before = terminal.cpu_seconds()
        for _ in range(seconds):
            session.say("assistant", session.prose(3000))
            terminal.watch(1)
        used = terminal.cpu_seconds() - before
        session.say("user", "the very last words")
        terminal.watch(1)
        terminal.send("vG")
        terminal.watch(1)
        terminal.send("G")
        terminal.watch(1)
        require("the very last words" in terminal.text(), "the screen did not follow the session")
    return 100 * used / seconds


def huge(agent: str) -> None:
    session = long_session(agent, 2048, long_lines=30)
    session.say("user", "the last walrus")
    with Terminal(session.home, OURS) as terminal:
        terminal.until("Sessions", 0.5)
        slowest, opened, end = 0.0, False, time.monotonic() + 300
        # The help opens and closes while the session is listed, indexed and read.
        while not opened or "Reading…" in terminal.text():
            require(time.monotonic() < end, "the reader did not open")
            if not opened and "1 of 1" in terminal.text():
                terminal.settle("v")
                opened = True
            terminal.send("?")
            slowest = max(slowest, terminal.until("Help", 0.5))
            terminal.settle("\x1b")
        terminal.settle("G", 2)
        require("the last walrus" in terminal.text(), "the reader lacks the last message")
        terminal.settle("q")
        terminal.send("/walrus")
        terminal.watch(1)
        while "the last walrus" not in terminal.text() or "indexing" in terminal.text().lower():
            require(time.monotonic() < end, "the session was not indexed")
            terminal.watch(1)
        report(f"{agent}, 2 GB: screen and reader", high_water_mark(terminal.child.pid), "MiB")
        report(f"{agent}, 2 GB: slowest key meanwhile", slowest, "ms")
    shutil.rmtree(session.home / ".cache")
    milliseconds, peak = peak_mebibytes(session.home, OURS, "list", "walrus")
    report(f"{agent}, 2 GB: first search", milliseconds, "ms")
    report(f"{agent}, 2 GB: its memory", peak, "MiB")
    shutil.rmtree(session.home)


def long() -> None:
    for agent in long_sessions.FILES:
        sessions = [long_session(agent, megabytes) for megabytes in (100, 10)]
        large, small = medians(15, *(partial(search_after_message, it) for it in sessions))
        ratio(f"{agent}: search after a message, 100 MB session", large, small, "10 MB", 2)
        report(f"{agent}: screen beside it as it grows", screen_beside(sessions[0]), "% of a core")
        for session in sessions:
            shutil.rmtree(session.home)
        huge(agent)


def reader(turns: int = 10_000) -> None:
    session = long_session("claude", 0)
    for turn in range(turns):
        session.say("user", session.prose(200))
        session.call(session.prose(2000))
        session.edit(f"/app/part{turn % 50}.py")
        session.say("assistant", f"{session.prose(600)}\n```python\nprint({turn})\n```")
    run(session.home, OURS, "list", "lighthouse")
    with Terminal(session.home, OURS) as terminal:
        terminal.until("Goal", 5)
        listed = high_water_mark(terminal.child.pid)
        terminal.send("v")
        report("20,000 messages and calls: opening", terminal.until("▸ run", 2), "ms")
        terminal.send("}\r")
        report("Reading the tools' output, once", terminal.until("+    return", 15), "ms")
        keys = [*"]\r]\rJJKjk}\r{G", "\x1b[5~", *"[\rtttgF", "\x1b", *"\tm"]
        # To the first change: syntax colours come behind it.
        times = [terminal.answer(key) for key in keys]
        report("A key: median", statistics.median(times), "ms", floor=echo_floor(session.home))
        report(f"A key: worst, {keys[times.index(max(times))]!r}", max(times), "ms")
        report("Peak memory before the reader", listed, "MiB")
        report("Peak memory with all the output", high_water_mark(terminal.child.pid), "MiB")
    shutil.rmtree(session.home)


def panes(count: int = 10_000) -> None:
    home = library("hermes", libraries.build_hermes, count)
    timed(home, OURS, "list", RARE)()
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": long_sessions.ID})
    (home / "event.json").write_text(event)
    # The hook looks for its agent among its ancestors.
    (home / "claude").unlink(missing_ok=True)
    (home / "claude").symlink_to("/bin/sh")

    def hundred(command: str) -> Callable[[], float]:
        loop = f"for _ in $(seq 100); do {OURS} {command} <event.json; done"
        return lambda: timed(home, str(home / "claude"), "-c", loop)() / 100

    hook, start = medians(9, hundred("hook claude"), hundred("--version"))
    require(any((home / ".local/share/librarian/sightings").iterdir()), "the hook noted nothing")
    ratio("The hook", hook, start, "starting the program", 2)

    alone = medians(11, first_screen(home, OURS, seconds=0.4), timed(home, OURS, "list"))
    with Agents(home, 8):
        listed = json.loads(run(home, OURS, "list", "is:live", "--json").output)["sessions"]
        require(sum(bool(it["pane"]) for it in listed) == 8, "the agents' panes were not found")
        beside = medians(11, first_screen(home, OURS, seconds=0.4), timed(home, OURS, "list"))
        ratio("First screen, with 8 agents in tmux", beside[0], alone[0], "with none", 1)
        report(f"`list` with them ({alone[1]:.1f} ms with none)", beside[1], "ms")
        with Terminal(home, OURS) as terminal:
            terminal.watch(5)
            before = terminal.cpu_seconds()
            terminal.watch(30)
            report("The screen left idle beside them", (terminal.cpu_seconds() - before) / 0.3, "%")


def earlier() -> None:
    """Beside the build that $LIBRARIAN_EARLIER names, which has a cache of its own."""
    if "LIBRARIAN_EARLIER" not in os.environ:
        return
    home = library("claude", libraries.build_claude, 10_000)
    ours = ("env", f"XDG_CACHE_HOME={home}/.cache/ours", OURS)
    other = ("env", f"XDG_CACHE_HOME={home}/.cache/other", os.environ["LIBRARIAN_EARLIER"])

    def index(*command: str) -> float:
        shutil.rmtree(command[1].partition("=")[2], ignore_errors=True)
        return timed(home, *command, "list", RARE)()

    def keystroke(*command: str) -> float:
        return statistics.median(keystrokes(home, *command, opening="/"))

    trials: list[tuple[str, int, Callable[..., float]]] = [
        ("first index", 5, index),
        ("`list`", 41, lambda *command: timed(home, *command, "list")()),
        ("first screen", 21, lambda *command: first_screen(home, *command, seconds=0.4)()),
        ("keystroke to result", 1, keystroke),
    ]
    for what, rounds, trial in trials:
        now, before = medians(rounds, partial(trial, *ours), partial(trial, *other))
        report(f"Beside the earlier build: {what} ({now / before:.2f} times)", now, "ms", before)


def first_sync(home: Path, store: str, what: str) -> None:
    """The sessions have been listed, as they have when a user is asked to turn the vault on."""
    vault, packed = home / ".local/share/librarian/vault", FOLDER / "packed.tar.zst"
    peaks = []

    def ours() -> float:
        shutil.rmtree(home / ".local", ignore_errors=True)
        (home / ".cache/librarian/vault.db").unlink(missing_ok=True)
        run(home, OURS, "list")
        elapsed, peak = peak_mebibytes(home, OURS, "vault", "on")
        peaks.append(peak)
        return elapsed

    mine, tar = medians(3, ours, timed(home, "sh", "-c", f"tar cf - {store} | zstd -3 >{packed}"))
    ratio(f"{what}: first sync", mine, tar, "`tar` piped to `zstd -3`", 2)
    report(f"{what}: its peak memory", max(peaks), "MiB")
    floor = f"{packed.stat().st_size / 1e6:,.1f} MB by tar and zstd"
    size = f"{megabytes(home / store):,.1f} MB"
    report(f"{what}: the vault of {size}", megabytes(vault), "MB", floor=floor)
    run(home, OURS, "vault", "verify")
    packed.unlink()


def vault() -> None:
    """`REAL_HOME` may name a home with real sessions, which is copied first."""
    if real := os.environ.get("REAL_HOME"):
        shutil.rmtree(FOLDER / "real", ignore_errors=True)
        first_sync(shutil.copytree(real, FOLDER / "real"), ".claude", "Real sessions")
    for agent, title, build in [
        ("claude", "Claude Code", libraries.build_claude),
        ("hermes", "Hermes", libraries.build_hermes),
    ]:
        home = library(agent, build, 10_000)
        first_sync(home, f".{agent}", title)
        run(home, OURS, "list", RARE)
        # The same store, with data and a cache that have never had a vault.
        off = ("env", f"XDG_DATA_HOME={home}/.local/off", f"XDG_CACHE_HOME={home}/.cache/off", OURS)
        on = ("env", OURS)
        run(home, *off, "list", RARE)
        commands = [(*on, "vault", "sync"), (*on, "list"), (*off, "list")]
        sync, listed, plain = medians(41, *(timed(home, *command) for command in commands))
        ratio(f"{title}: a sync with nothing new", sync, listed, "`list`", 2)
        ratio(f"{title}: `list`", listed, plain, "the same with no vault", 1.1)
        screens = medians(15, first_screen(home, *on), first_screen(home, *off))
        ratio(f"{title}: first screen", screens[0], screens[1], "the same with no vault", 1.1)
    session = long_session("claude", 100)
    folder, added = session.home / ".local/share/librarian/vault", []
    run(session.home, OURS, "list")
    run(session.home, OURS, "vault", "on")

    def after_one(*command: str) -> float:
        session.say("user", session.prose(300))
        before, elapsed = megabytes(folder), timed(session.home, OURS, *command)()
        added.append((megabytes(folder) - before) * 1000)
        return elapsed

    sync, listed = medians(15, partial(after_one, "vault", "sync"), partial(after_one, "list"))
    ratio("A sync after one message in 100 MB", sync, listed, "`list` after one", 2)
    report("The most that such a sync added", max(added), "kB")


def secrets() -> None:
    for agent, title, build in [
        ("claude", "Claude Code", libraries.build_claude),
        ("hermes", "Hermes", libraries.build_hermes),
    ]:
        for row in scanning.scan(library(agent, build, 10_000), OURS, title, RARE):
            report(*row)
    for agent, title in [("claude", "Claude Code"), ("codex", "Codex")]:
        for row in scanning.redact(long_session(agent, 1000), OURS, f"1 GB of {title}"):
            report(*row)


PARTS: dict[str, Callable[[], None]] = {
    part.__name__: part
    for part in (
        hermes,
        changes,
        claude,
        coding,
        index,
        earlier,
        meaning,
        opencode,
        panes,
        plan,
        long,
        reader,
        scale,
        secrets,
        vault,
    )
}

if __name__ == "__main__":
    chosen = sys.argv[3:] or list(PARTS)
    if not set(chosen) <= set(PARTS):
        raise SystemExit(f"the parts are: {', '.join(PARTS)}")
    print("| | librarian | Peer | Peer ÷ librarian | Floor |\n|---|---|---|---|---|")
    for name in chosen:
        PARTS[name]()
