#!/usr/bin/env python3
"""Drives a librarian binary in tmux, and draws what it shows.

It needs the Python packages rich and pillow, and these programs and fonts, by Debian's names:
tmux chromium fonts-jetbrains-mono fonts-dejavu-core fonts-noto-cjk fonts-noto-color-emoji
"""

import argparse
import itertools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

from drawing import photograph
from PIL import Image
from terminal import THEMES, Librarian, Screen, Size


@dataclass(frozen=True)
class View:
    # As tmux names them, or text to type.
    keys: tuple[str, ...] = ()
    # What the screen opens on.
    query: str = ""


OPEN_AN_EDIT = ("v", "}", "Enter")
# The pictures of the README and the manual. The plan is emptied after each.
PICTURES = {
    "browsing": (Size(130, 34), View()),
    "searching": (Size(130, 34), View(("/", "grace period"))),
    "tidy": (Size(130, 36), View(("C",), "pricing")),
    "dry-run": (Size(130, 30), View(("C", "c"), "pricing")),
    "reader": (Size(110, 40), View(OPEN_AN_EDIT, "commit:7c41e9a")),
    "narrow": (Size(60, 15), View(query="postgres")),
}
# Keys to press, the caption, and for how many seconds the result is shown.
ANIMATION = [
    ((), "Every agent's sessions in one list", 2.0),
    *(((key,), "/ searches all that was said", 0.15) for key in "/draft"),
    (("Enter",), "/ searches all that was said", 1.8),
    (("a",), "a stages an archive. Nothing has changed yet", 1.6),
    (("j", "d"), "d stages a delete", 1.8),
    (("c",), "c shows the dry run", 3.0),
    (("y",), "Only y commits", 2.0),
    (("Escape",), "Only y commits", 1.2),
    (("u",), "u shows what an undo would do", 2.5),
    (("y",), "y undoes it", 1.6),
    (("Escape",), "Both sessions are back", 2.5),
]
SIZES = [Size(200, 50), Size(120, 35), Size(80, 24), Size(60, 15)]
# The views that need a plan and a log. The others are drawn first, with neither.
AFTER_CHANGES = {
    "plan": View(("BTab",)),
    "dry-run": View(("c",)),
    "log": View(("L",)),
    "trash": View(("D",)),
}
VIEWS = ["list", "search", "reader", "statistics", "help", *AFTER_CHANGES]


def capture(librarian: Librarian, view: View, size: Size, theme: str = "dark") -> Screen:
    with librarian.browse(size, theme, view.query) as terminal:
        return terminal.press(*view.keys)


def take_pictures(librarian: Librarian, folder: Path) -> None:
    screens = []
    for size, view in PICTURES.values():
        screens.append((capture(librarian, view, size), ""))
        librarian.run("plan", "clear")
    for name, picture in zip(PICTURES, photograph(screens, scale=2)[1]):
        reduced(picture).save(folder / f"{name}.png", optimize=True)


def take_animation(librarian: Librarian, folder: Path) -> None:
    with librarian.browse(Size(110, 28), "dark") as terminal:
        screens = [(terminal.press(*keys), caption) for keys, caption, _ in ANIMATION]
    if len(json.loads(librarian.run("--json", "log"))["commits"]) != 2:
        raise SystemExit("the animation's keys no longer make a commit and undo it")
    sheet, frames = photograph(screens)
    # With one palette, a frame holds only what has changed.
    shared = reduced(sheet)
    first, *rest = (it.quantize(palette=shared, dither=Image.Dither.NONE) for it in frames)
    durations = [round(seconds * 1000) for *_, seconds in ANIMATION]
    first.save(folder / "tour.gif", save_all=True, append_images=rest, duration=durations, loop=0)


def reduced(picture: Image.Image) -> Image.Image:
    return picture.quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)


def take_sheets(librarian: Librarian, options: argparse.Namespace) -> None:
    refs = [it["ref"] for it in json.loads(librarian.run("--json", "list"))["sessions"]]
    views = {
        "list": View(),
        "search": View(("/", options.search)),
        "reader": View(OPEN_AN_EDIT, f"id:{with_an_edit(librarian, refs)}"),
        "statistics": View(("S",)),
        "help": View(("?",)),
        **AFTER_CHANGES,
    }
    sizes = [size for size in SIZES if not options.size or str(size) in options.size]
    names = [name for name in VIEWS if not options.view or name in options.view]
    sheets: dict[tuple[Size, str], list[tuple[Screen, str]]] = {
        look: [] for look in itertools.product(sizes, options.theme or THEMES)
    }
    for needs_changes, group in itertools.groupby(names, AFTER_CHANGES.__contains__):
        if needs_changes:
            make_changes(librarian, refs)
        for name, ((size, theme), screens) in itertools.product(group, sheets.items()):
            screens.append((capture(librarian, views[name], size, theme), name))
    for (size, theme), screens in sheets.items():
        sheet, pictures = photograph(screens)
        folder = options.folder / f"{size}-{theme}"
        folder.mkdir(exist_ok=True)
        sheet.save(folder.with_suffix(".png"), compress_level=1)
        for name, picture in zip(names, pictures):
            picture.save(folder / f"{name}.png", compress_level=1)


def with_an_edit(librarian: Librarian, refs: list[str]) -> str:
    """The id of the newest session that has a diff, or else of the oldest."""
    for ref in refs:
        shown = json.loads(librarian.run("--json", "show", ref, "--tools"))
        if any(call["diff"] for call in shown["tool_calls"]):
            break
    return str(shown["session"]["id"])


def make_changes(librarian: Librarian, refs: list[str]) -> None:
    """Leaves two commits in the log, three sessions in the trash, and a plan of several kinds."""
    librarian.run("delete", *refs[-3:])
    librarian.run("commit", "--dry-run")
    librarian.run("commit", "--yes")
    librarian.run("tag", "keep", refs[0], "--now")
    librarian.run("rename", refs[1], "A better title")
    librarian.run("archive", *refs[2:4])
    librarian.run("tidy")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path, help="the librarian binary")
    parser.add_argument(
        "folder", type=Path, nargs="?", help="where to write; by default, beside this file"
    )
    sheets = parser.add_argument_group(
        "contact sheets", "In place of the docs' pictures: every view, for each size and theme."
    )
    sheets.add_argument("--sheets", action="store_true", help="draw them; needs a folder")
    sheets.add_argument("--home", type=Path, help="on a copy of this home, and not on the demo")
    sheets.add_argument("--search", default="test", help="what to search for")
    sheets.add_argument("--size", nargs="+", choices=[str(size) for size in SIZES])
    sheets.add_argument("--theme", nargs="+", choices=THEMES)
    sheets.add_argument("--view", nargs="+", choices=VIEWS)
    options = parser.parse_args()
    if options.sheets and not options.folder:
        parser.error("--sheets needs a folder")
    if not options.sheets and (options.home or options.size or options.theme or options.view):
        parser.error("--home, --size, --theme and --view need --sheets")
    folder = options.folder or Path(__file__).parent
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        librarian = Librarian(options.program.resolve(), Path(scratch), options.home)
        # A search fills the index, which the first screen would otherwise be busy with.
        librarian.run("list", "anything")
        if options.sheets:
            take_sheets(librarian, options)
        else:
            take_pictures(librarian, folder)
            take_animation(librarian, folder)


if __name__ == "__main__":
    main()
