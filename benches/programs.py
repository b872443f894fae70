"""Runs a program in a scratch home, in a pipe or on a terminal, and times it."""

import fcntl
import json
import os
import select
import statistics
import struct
import subprocess
import termios
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyte

COLUMNS, ROWS = 160, 45
# What a terminal answers when asked for the cursor and for its kind.
ANSWERS = {b"\x1b[6n": b"\x1b[1;1R", b"\x1b[c": b"\x1b[?62c"}


def environment(home: Path) -> dict[str, str]:
    return {"HOME": str(home), "PATH": "/usr/bin:/bin", "TERM": "xterm-256color", "LANG": "C.UTF-8"}


def require(holds: bool, what: str) -> None:
    """A fast wrong answer is no result."""
    if not holds:
        raise SystemExit(f"wrong answer: {what}")


@dataclass
class Run:
    milliseconds: float
    output: str


def run(home: Path, *command: str) -> Run:
    start = time.perf_counter()
    done = subprocess.run(
        command,
        env=environment(home),
        cwd=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    elapsed = time.perf_counter() - start
    require(done.returncode == 0, f"{command} failed: {done.stderr.decode()[-500:]}")
    return Run(elapsed * 1000, done.stdout.decode())


def peak_mebibytes(home: Path, *command: str) -> tuple[float, float]:
    """The time that a command takes, and the most memory that it holds."""
    start = time.perf_counter()
    child = subprocess.Popen(command, env=environment(home), cwd=home, stdout=subprocess.DEVNULL)
    peak = 0.0
    while child.poll() is None:
        peak = max(peak, high_water_mark(child.pid))
        time.sleep(0.01)
    require(child.returncode == 0, f"{command} failed")
    return (time.perf_counter() - start) * 1000, peak


def high_water_mark(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return max((int(line.split()[1]) / 1024 for line in lines if "VmHWM" in line), default=0)


def medians(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """Runs the contenders in turn, so that a slow moment costs them all alike."""
    times = [[contender() for contender in contenders] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*times[1:], strict=True)]


class Server:
    """An MCP server on a pipe, once it has been initialized."""

    def __init__(self, home: Path, *command: str) -> None:
        pipe = subprocess.PIPE
        self.child = subprocess.Popen(
            command, env=environment(home), cwd=home, stdin=pipe, stdout=pipe, text=True
        )
        self.requests = 0
        client = {"name": "bench", "version": "0"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        require("serverInfo" in self.request("initialize", hello), "initialize")
        self.send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.communicate()

    def send(self, message: Mapping[str, object]) -> None:
        assert self.child.stdin
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.child.stdin, flush=True)

    def request(self, method: str, params: Mapping[str, object]) -> str:
        assert self.child.stdout
        self.requests += 1
        self.send({"id": self.requests, "method": method, "params": params})
        return self.child.stdout.readline()

    def call(self, tool: str, **arguments: object) -> Run:
        start = time.perf_counter()
        reply = self.request("tools/call", {"name": tool, "arguments": arguments})
        return Run((time.perf_counter() - start) * 1000, reply)


class Terminal:
    """Output is timed as it arrives and drawn afterwards, so that drawing is not measured."""

    def __init__(self, home: Path, *command: str) -> None:
        self.master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.since = time.perf_counter()
        self.child = subprocess.Popen(
            ["setsid", "--ctty", *command],
            env=environment(home),
            cwd=home,
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.wait()
        os.close(self.master)

    def watch(self, seconds: float) -> list[tuple[float, str]]:
        """Each different screen within that time, with its milliseconds since the last input."""
        chunks, end = [], time.perf_counter() + seconds
        while select.select([self.master], [], [], max(0, end - time.perf_counter()))[0]:
            chunk = os.read(self.master, 1 << 16)
            chunks.append(((time.perf_counter() - self.since) * 1000, chunk))
            for question, answer in ANSWERS.items():
                if question in chunk:
                    os.write(self.master, answer)
        screens = [(0.0, self.text())]
        for moment, chunk in chunks:
            self.stream.feed(chunk)
            if self.screen.dirty and (text := self.text()) != screens[-1][1]:
                screens.append((moment, text))
        return screens[1:]

    def text(self) -> str:
        self.screen.dirty.clear()
        rows = (self.screen.buffer[row] for row in range(ROWS))
        return "\n".join("".join(row[column].data for column in range(COLUMNS)) for row in rows)

    def until(self, text: str, seconds: float) -> float:
        moments = [moment for moment, screen in self.watch(seconds) if text in screen]
        require(bool(moments), f"{text!r} is not on the screen:\n{self.text()}")
        return moments[0]

    def send(self, keys: str) -> None:
        self.since = time.perf_counter()
        os.write(self.master, keys.encode())

    def settle(self, keys: str, seconds: float = 0.4) -> float:
        """How long after the keys the screen last changed."""
        self.send(keys)
        return max((moment for moment, _ in self.watch(seconds)), default=0.0)

    def answer(self, keys: str) -> float:
        """How long after the keys the screen first changed."""
        self.send(keys)
        moments = [moment for moment, _ in self.watch(0.6)]
        require(bool(moments), f"{keys!r} changed nothing:\n{self.text()}")
        return moments[0]

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(")")[2].split()
        # With the programs that it has run, such as tmux.
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
