"""Runs librarian in a home of its own, in a tmux of its own."""

import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

POLL_SECONDS, QUIET_POLLS, PATIENCE_SECONDS = 0.1, 4, 120
THEMES = {"dark": "COLORFGBG=15;0", "light": "COLORFGBG=0;15", "none": "NO_COLOR=1"}


@dataclass(frozen=True)
class Size:
    columns: int
    rows: int

    def __str__(self) -> str:
        return f"{self.columns}x{self.rows}"


@dataclass(frozen=True)
class Screen:
    """What a terminal showed, with its escape sequences."""

    text: str
    size: Size
    theme: str


class Librarian:
    """The program on the demo, or on a copy of a home. All that it writes is in `scratch`."""

    def __init__(self, program: Path, scratch: Path, original: Path | None = None) -> None:
        self.scratch, self.home = scratch, scratch / "home"
        if original:
            # Links are followed, and librarian's own folders left out, as either could lead a
            # commit to the original's sessions.
            ours = shutil.ignore_patterns("librarian")
            shutil.copytree(original, self.home, ignore=ours, ignore_dangling_symlinks=True)
        self.home.mkdir(exist_ok=True)
        # In this zone it is afternoon, so the demo has sessions from today.
        zone = f"UTC{time.gmtime().tm_hour - 15:+d}"
        # With nothing on the path, no key can start an agent.
        self.variables = [f"HOME={self.home}", f"PATH={scratch / 'nothing'}", f"TZ={zone}"]
        self.variables += ["LANG=C.UTF-8", "TERM=xterm-256color", "COLORTERM=truecolor"]
        self.program = [str(program), *([] if original else ["--demo"])]

    def run(self, *arguments: str) -> str:
        command = ["env", "-i", *self.variables, *self.program, *arguments]
        done = subprocess.run(command, check=False, cwd=self.home, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"librarian {' '.join(arguments)}:\n{done.stdout}{done.stderr}")
        return done.stdout

    @contextmanager
    def browse(self, size: Size, theme: str, query: str = "") -> Iterator["Terminal"]:
        terminal = Terminal(self.scratch / f"tmux-{time.monotonic_ns()}", size, theme)
        command = ["env", "-i", *self.variables, THEMES[theme], *self.program, "browse", query]
        place = ["-x", str(size.columns), "-y", str(size.rows), "-c", str(self.home)]
        process = terminal.tmux("new-session", "-d", "-P", "-F", "#{pane_pid}", *place, *command)
        terminal.process = int(process)
        try:
            terminal.settle()
            yield terminal
        finally:
            terminal.tmux("kill-server")


@dataclass
class Terminal:
    socket: Path
    size: Size
    theme: str
    process: int = 0

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-S", str(self.socket), "-f", "/dev/null", *arguments]
        return subprocess.check_output(command, text=True)

    def press(self, *keys: str) -> Screen:
        """Each is tmux's name for a key, or else text to type."""
        for key in keys:
            self.tmux("send-keys", key)
            self.settle()
        return self.screen()

    def screen(self) -> Screen:
        return Screen(self.tmux("capture-pane", "-p", "-e", "-N"), self.size, self.theme)

    def settle(self) -> None:
        """Waits until the screen has stopped changing, and the program has stopped working."""
        last, quiet, deadline = "", 0, time.monotonic() + PATIENCE_SECONDS
        while quiet < QUIET_POLLS:
            if time.monotonic() > deadline:
                raise SystemExit(f"the screen does not settle:\n{last}")
            time.sleep(POLL_SECONDS)
            text = self.screen().text
            quiet = quiet + 1 if text == last and text.strip() and not self.is_busy() else 0
            last = text

    def is_busy(self) -> bool:
        """Whether a thread is running or waiting for the disk. Only Linux tells."""
        try:
            threads = [it.read_text() for it in Path(f"/proc/{self.process}/task").glob("*/stat")]
        except OSError:
            return True
        return any(thread.rpartition(") ")[2][0] in "RD" for thread in threads)
