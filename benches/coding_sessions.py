"""Claude Code sessions of the size and make-up of real coding work.

The means are those of 130 real transcripts: 340 kB and 96 records each, of which tool output is
60% of the bytes, progress records 17%, and what was said under 2%. The words are made up.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from libraries import RARE, Author, Record, has_rare_word, start_of, write_claude

CALLS = 21
CALLS_TO_A_PROMPT = 7.5


def code(author: Author, mean_words: int) -> str:
    """Short indented lines with quotation marks, as a parser pays for each escape."""
    words = author.text(mean_words, 1.3).split()
    lines = (words[at : at + 6] for at in range(0, len(words), 6))
    return "\n".join(f'    {line[0]}("{" ".join(line[1:])}");' for line in lines)


def reply(name: str, block: Record) -> Record:
    usage = {"input_tokens": 9, "cache_read_input_tokens": 40_000, "output_tokens": 200}
    message = {"id": f"msg_{name}", "role": "assistant", "model": "mock-1", "content": [block]}
    return {"type": "assistant", "message": message | {"usage": usage}}


def step(author: Author, name: str) -> Iterator[Record]:
    """One tool call, with what surrounds it."""
    chance, path = author.random.random, f"/srv/src/{author.text(2, 0.1).replace(' ', '/')}.rs"
    if chance() < 0.17:
        yield reply(name, {"type": "thinking", "thinking": author.text(380)})
    if chance() < 0.45:
        yield reply(name, {"type": "text", "text": author.text(35)})
    output = code(author, 280)
    # Claude Code stores a result twice: as the model saw it, and with details for its own screen.
    kinds: list[tuple[str, Record, Record]] = [
        ("Bash", {"command": author.text(15)}, {"stdout": output, "stderr": ""}),
        ("Read", {"file_path": path}, {"file": {"filePath": path, "content": output}}),
        (
            "Edit",
            {"file_path": path, "old_string": code(author, 70), "new_string": code(author, 90)},
            {"filePath": path, "originalFile": code(author, 1900)},
        ),
    ]
    tool, arguments, details = author.random.choice(kinds)
    call = f"toolu_{name}"
    yield reply(name, {"type": "tool_use", "id": call, "name": tool, "input": arguments})
    while chance() < 0.63:
        yield {"type": "progress", "data": {"type": "bash_progress", "output": code(author, 130)}}
    result = {"tool_use_id": call, "type": "tool_result", "content": output}
    message = {"role": "user", "content": [result]}
    yield {"type": "user", "message": message, "toolUseResult": details}


def conversation(author: Author, calls: int, ending: str) -> Iterator[Record]:
    for at in range(calls):
        if at == 0 or author.random.random() < 1 / CALLS_TO_A_PROMPT:
            yield {"type": "user", "message": {"role": "user", "content": author.text(130)}}
        yield from step(author, author.random.randbytes(12).hex())
    yield reply("last", {"type": "text", "text": author.text(100) + ending})


def build(home: Path, count: int) -> None:
    author, found = Author(), []
    usual: Record = {"userType": "external", "version": "2.1.358", "gitBranch": "main"}
    for number in range(count):
        planted = has_rare_word(number, count)
        records = conversation(author, author.skewed(CALLS, 1.4, 400), f" {RARE}" * planted)
        whole = [usual | record for record in records]
        name = write_claude(home, author, number, count, start_of(number, count), whole)
        found += [name] * planted
    (home / "planted.json").write_text(json.dumps(found))
