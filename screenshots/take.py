#!/usr/bin/env python3
"""take.py LIBRARIAN: drives that binary on the demo, and writes the pictures beside this file.

It needs tmux, chromium, the DejaVu and Noto fonts, and the Python package rich.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from html import escape
from pathlib import Path

from rich.cells import split_graphemes
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

CELL, LINE, MARGIN = 9, 18, 12
ANSI = ["1d1f21", "e06c75", "98c379", "e5c07b", "61afef", "c678dd", "56b6c2", "d7dae0"]
COLOURS = [(int(code[:2], 16), int(code[2:4], 16), int(code[4:], 16)) for code in ANSI]
THEME = TerminalTheme(COLOURS[0], COLOURS[7], COLOURS)
# A name, the size, then each run of keys with the text that shows it has taken effect.
SCENES: list[tuple[str, int, int, list[tuple[list[str], str]]]] = [
    ("browsing", 130, 32, []),
    ("searching", 130, 32, [(["/", "grace period"], "Dunning email schedule")]),
    ("tidy", 130, 36, [(["/", "pricing", "Enter"], "Nonprofit"), (["C"], "duplicate of")]),
    ("dry-run", 130, 30, [(["/", "pricing", "Enter", "C"], "duplicate of"), (["c"], "Dry run")]),
    ("reader", 100, 32, [(["/", "idempotency", "Enter", "v"], " find")]),
    ("narrow", 60, 15, [(["/", "postgres", "Enter"], "RabbitMQ")]),
]


def draw(capture: str, columns: int, rows: int) -> str:
    """An SVG with every character in its own cell, whatever its font's width."""
    console = Console()
    shapes: list[str] = []
    paper = THEME.background_color.hex
    for row, line in enumerate(Text.from_ansi(capture).split("\n")):
        x, y = MARGIN, MARGIN + row * LINE
        for start, end, width in split_graphemes(line.plain)[0]:
            style = line.get_style_at_offset(console, start)
            ink = (style.color.get_truecolor(THEME) if style.color else THEME.foreground_color).hex
            is_filled = style.bgcolor and not style.bgcolor.is_default
            fill = style.bgcolor.get_truecolor(THEME).hex if style.bgcolor and is_filled else paper
            if style.reverse:
                ink, fill = fill, ink
            box = f'x="{x}" y="{y}" width="{width * CELL}" height="{LINE}"'
            shapes.insert(0, f'<rect {box} fill="{fill}"/>')
            look = f'fill="{ink}" opacity="{0.6 if style.dim else 1}"'
            look += ' font-weight="bold"' * bool(style.bold)
            look += ' text-decoration="underline"' * bool(style.underline)
            shapes.append(
                f'<text x="{x}" y="{y + 14}" {look}>{escape(line.plain[start:end])}</text>'
            )
            x += width * CELL
    size = f'width="{columns * CELL + 2 * MARGIN}" height="{rows * LINE + 2 * MARGIN}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="DejaVu Sans Mono"'
        f' font-size="15"><rect {size} fill="{paper}"/>{"".join(shapes)}</svg>'
    )


def take(program: Path, columns: int, rows: int, steps: list[tuple[list[str], str]]) -> str:
    with tempfile.TemporaryDirectory() as home:
        environment = {"HOME": home, "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}

        def tmux(*arguments: str) -> str:
            command = ["tmux", "-S", f"{home}/socket", "-f", "/dev/null", *arguments]
            return subprocess.check_output(command, env=environment, cwd=home, text=True)

        def wait_for(text: str) -> None:
            last, deadline = "", time.monotonic() + 30
            while (screen := tmux("capture-pane", "-p")) != last or text not in screen:
                if time.monotonic() > deadline:
                    raise SystemExit(f"no {text!r} on the screen:\n{screen}")
                last = screen
                time.sleep(0.5)

        tmux(
            "new", "-d", "-x", str(columns), "-y", str(rows), f"{shlex.quote(str(program))} --demo"
        )
        try:
            wait_for("redis debug")
            for keys, sign in steps:
                tmux("send-keys", *keys)
                wait_for(sign)
            return tmux("capture-pane", "-p", "-e", "-N")
        finally:
            tmux("kill-server")


def photograph(picture: str, columns: int, rows: int, target: Path) -> None:
    with tempfile.TemporaryDirectory() as home:
        page = Path(home, "page.html")
        page.write_text(f'<meta charset="utf-8"><body style="margin:0;overflow:hidden">{picture}')
        flags = [
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-sync",
        ]
        flags += ["--disable-background-networking", "--disable-component-update"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        flags += [f"--window-size={columns * CELL + 2 * MARGIN},{rows * LINE + 2 * MARGIN}"]
        command = [
            "chromium",
            *flags,
            f"--user-data-dir={home}",
            f"--screenshot={target}",
            str(page),
        ]
        subprocess.run(command, env=os.environ | {"HOME": home}, check=True, capture_output=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        raise SystemExit(__doc__)
    for name, columns, rows, steps in SCENES:
        picture = draw(take(Path(sys.argv[1]).resolve(), columns, rows, steps), columns, rows)
        photograph(picture, columns, rows, Path(__file__).resolve().with_name(f"{name}.png"))
