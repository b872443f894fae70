"""Turns screens into pictures: SVG on a grid of cells, which chromium then paints."""

import math
import os
import re
import subprocess
import tempfile
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from html import escape
from pathlib import Path

from PIL import Image
from rich.cells import split_graphemes
from rich.color import blend_rgb, parse_rgb_hex
from rich.color_triplet import ColorTriplet
from rich.console import Console
from rich.style import Style
from rich.terminal_theme import TerminalTheme
from rich.text import Text
from terminal import Screen

# At this size a letter of the first font is exactly one cell wide.
FONT = "15px 'JetBrains Mono', 'DejaVu Sans Mono', 'Noto Color Emoji', 'Noto Sans Mono CJK SC'"
CELL, LINE, BASELINE, MARGIN, CAPTION, GAP = 9, 20, 15, 12, 32, 8
# Two regional indicators, which rich would part.
FLAG = "[\U0001f1e6-\U0001f1ff]{2}"
ARMS = {
    "UP": [(0, -1)],
    "DOWN": [(0, 1)],
    "LEFT": [(-1, 0)],
    "RIGHT": [(1, 0)],
    "VERTICAL": [(0, -1), (0, 1)],
    "HORIZONTAL": [(-1, 0), (1, 0)],
}
# Left, top, width and height, in eighths of a cell.
BLOCKS = {
    **{block: (0, 7 - n, 8, n + 1) for n, block in enumerate("▁▂▃▄▅▆▇█")},
    **{block: (0, 0, n + 1, 8) for n, block in enumerate("▏▎▍▌▋▊▉")},
    "▀": (0, 0, 8, 4),
    "▔": (0, 0, 8, 1),
    "▐": (4, 0, 4, 8),
    "▕": (7, 0, 1, 8),
}


def palette(paper_and_ink: str, normal: str, bright: str) -> TerminalTheme:
    def colours(codes: str) -> list[tuple[int, int, int]]:
        return [parse_rgb_hex(code) for code in codes.split()]

    paper, ink = colours(paper_and_ink)
    return TerminalTheme(paper, ink, colours(normal), colours(bright))


DARK = palette(
    "1d1f21 d7dae0",
    "1d1f21 e06c75 98c379 e5c07b 61afef c678dd 56b6c2 d7dae0",
    "6b717d f08a92 b1d994 f0d197 82c3fa d99aea 7bcdd7 ffffff",
)
LIGHT = palette(
    "ffffff 24292f",
    "24292f cf222e 116329 9a6700 0969da 8250df 1b7c83 d0d7de",
    "6e7781 a40e26 1a7f37 7d4e00 218bff a475f9 3192aa ffffff",
)


def stroke(path: str, width: int = 1) -> str:
    return f'<path d="{path}" fill="none" stroke="currentColor" stroke-width="{width}"/>'


@cache
def shape(character: str) -> str | None:
    """A line or a block that reaches the edges of its cell, as a font's own may not."""
    if block := BLOCKS.get(character):
        x, y, width, height = (n * side / 8 for n, side in zip(block, [CELL, LINE] * 2))
        return f'<path d="M{x} {y}h{width}v{height}h{-width}z" shape-rendering="crispEdges"/>'
    name = unicodedata.name(character[0], "")
    if not name.startswith("BOX DRAWINGS") or re.search("DOUBLE|DASH|DIAGONAL", name):
        return None
    x, y = CELL // 2 + 0.5, LINE // 2 + 0.5

    def edge(across: int, down: int) -> str:
        return f"{(0, x, CELL)[across + 1]} {(0, y, LINE)[down + 1]}"

    if "ARC" in name:
        across, down = 1 if "RIGHT" in name else -1, 1 if "DOWN" in name else -1
        curve = f"V{y + 4 * down}Q{x} {y} {x + 4 * across} {y}"
        return stroke(f"M{edge(0, down)}{curve}L{edge(across, 0)}")
    strokes, width = [], 1
    # As in "DOWN LIGHT AND RIGHT HEAVY". A part that names no weight has that of the one before.
    for part in name.split(" AND "):
        width = 3 if "HEAVY" in part else 1 if "LIGHT" in part else width
        for across, down in (arm for word in part.split() for arm in ARMS.get(word, [])):
            start = f"{x - across * width / 2} {y - down * width / 2}"
            strokes.append(stroke(f"M{start}L{edge(across, down)}", width))
    return "".join(strokes)


def colours(style: Style, theme: TerminalTheme) -> tuple[ColorTriplet, ColorTriplet]:
    ink = style.color.get_truecolor(theme) if style.color else theme.foreground_color
    paper = style.bgcolor.get_truecolor(theme, False) if style.bgcolor else theme.background_color
    if style.reverse:
        ink, paper = paper, ink
    return blend_rgb(ink, paper, 0.4) if style.dim else ink, paper


def pieces(text: str) -> Iterator[tuple[str, int]]:
    """Each with its width in cells. Only ASCII is sure to keep to the grid as a run."""
    for run in re.findall(f"[ -~]+|{FLAG}|(?:(?!{FLAG})[^ -~])+", text):
        if run.isascii() or re.fullmatch(FLAG, run):
            yield run, len(run)
        else:
            yield from ((run[start:end], cells) for start, end, cells in split_graphemes(run)[0])


def draw(screen: Screen, caption: str) -> str:
    theme = LIGHT if screen.theme == "light" else DARK
    lines = list(Text.from_ansi(screen.text).split("\n", allow_blank=True))[: screen.size.rows]
    width, height = measure(screen, bool(caption))
    console, backs, fronts = Console(), [], []
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * LINE
        for text, style, _ in line.render(console):
            style = style or Style()
            ink, paper = colours(style, theme)
            look = f'color="{ink.hex}"' + ' font-weight="bold"' * bool(style.bold)
            look += ' font-style="italic"' * bool(style.italic)
            start, marks = x, []
            for piece, cells in pieces(text):
                if drawn := shape(piece):
                    marks.append(f'<g transform="translate({x} {y})">{drawn}</g>')
                elif piece.strip():
                    place = f'x="{x + cells * CELL / 2}" y="{y + BASELINE}"'
                    marks.append(f"<text {place}>{escape(piece)}</text>")
                x += cells * CELL
            for is_ruled, below in [(style.underline, BASELINE + 2.5), (style.strike, 10.5)]:
                marks += [stroke(f"M{start} {y + below}H{x}")] * bool(is_ruled)
            backs.append(f'<path d="M{start} {y}H{x}v{LINE}H{start}z" fill="{paper.hex}"/>')
            fronts.append(f"<g {look}>{''.join(marks)}</g>")
    if caption:
        backs.append(f'<path d="M0 {height}h{width}v-{CAPTION}H0z" fill="#3a404b"/>')
        fronts.append(f'<text x="50%" y="{height - 11}" fill="#fff">{escape(caption)}</text>')
    return (
        f'<svg width="{width}" height="{height}" fill="currentColor" text-anchor="middle"'
        f' style="background:{theme.background_color.hex}">{"".join(backs + fronts)}</svg>'
    )


def measure(screen: Screen, has_caption: bool) -> tuple[int, int]:
    height = screen.size.rows * LINE + 2 * MARGIN + CAPTION * has_caption
    return screen.size.columns * CELL + 2 * MARGIN, height


def photograph(
    screens: Sequence[tuple[Screen, str]], scale: int = 1
) -> tuple[Image.Image, list[Image.Image]]:
    """One sheet of all these screens, each above its caption, and each cut out of it."""
    sizes = [measure(screen, bool(caption)) for screen, caption in screens]
    across, down = (max(sides) + GAP for sides in zip(*sizes))
    columns = math.ceil(math.sqrt(len(screens)))
    page = (
        f'<meta charset="utf-8"><style>body {{margin: 0; background: #888; font: {FONT};'
        " font-variant-ligatures: none; text-rendering: geometricPrecision; overflow: hidden}"
        " div {position: absolute} text {white-space: pre}</style>"
    )
    boxes = []
    for at, ((screen, caption), (width, height)) in enumerate(zip(screens, sizes)):
        x, y = at % columns * across, at // columns * down
        page += f'<div style="left:{x}px;top:{y}px">{draw(screen, caption)}</div>'
        boxes.append((x * scale, y * scale, (x + width) * scale, (y + height) * scale))
    sheet = paint(page, columns * across, math.ceil(len(screens) / columns) * down, scale)
    return sheet, [sheet.crop(box) for box in boxes]


def paint(page: str, width: int, height: int, scale: int) -> Image.Image:
    with tempfile.TemporaryDirectory() as home:
        source, target = Path(home, "page.html"), Path(home, "page.png")
        source.write_text(page, encoding="utf-8")
        flags = ["--headless", "--disable-gpu", "--disable-lcd-text", "--no-first-run"]
        flags += ["--disable-quic", "--disable-sync", "--disable-background-networking"]
        flags += ["--disable-component-update", f"--user-data-dir={home}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        # Some releases take room for their toolbars out of the window.
        flags += [f"--window-size={width},{height + 200}", f"--force-device-scale-factor={scale}"]
        command = ["chromium", *flags, f"--screenshot={target}", str(source)]
        subprocess.run(command, env=os.environ | {"HOME": home}, check=True, capture_output=True)
        with Image.open(target) as painted:
            return painted.convert("RGB").crop((0, 0, width * scale, height * scale))
