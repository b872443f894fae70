#!/usr/bin/env python3
"""Accounts for every record of every session in an archived home.

Each part of a record must be shown by `librarian show --tools --branches`, as the right speaker
and as often as it was said, or fall under a named kind. Each message and call that is shown must
come from a record. The rules here are written from the agents' files, and share nothing with the
librarian's readers.
"""

import argparse
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]
FAULT = "FAULT: "


@dataclass
class Said:
    role: str
    texts: list[str]


@dataclass
class Call:
    id: str
    name: str
    arguments: object


@dataclass
class Result:
    id: str
    text: str
    has_failed: bool = False


@dataclass
class Dropped:
    kind: str
    text: object


Part = Said | Call | Result | Dropped
# The parts of a file's records, each with its record's number.
Parts = list[tuple[int, Part]]


def unknown(record: object) -> Dropped:
    return Dropped(FAULT + "a record with no kind", record)


def json_lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip()]


def squeezed(text: str) -> str:
    return " ".join(text.split())


# Claude Code

CLAUDE_BOOKKEEPING = {
    "file-history-snapshot": "backups of files",
    "permission-mode": "change of mode",
    "pr-link": "link to a pull request",
    "summary": "title",
    "progress/agent_progress": "progress note that copies a sub-agent's record",
    "progress/bash_progress": "progress of a command",
    "progress/hook_progress": "progress of a hook",
    "queue-operation/dequeue": "queue bookkeeping",
    "queue-operation/remove": "queue bookkeeping",
    "system/away_summary": "recap for a user who was away",
    "system/compact_boundary": "mark of a compaction",
    "system/stop_hook_summary": "report of a hook",
    "system/turn_duration": "length of a turn",
    "attachment/deferred_tools_delta": "list of tools or skills",
    "attachment/skill_listing": "list of tools or skills",
    "attachment/hook_additional_context": "report of a hook",
    "attachment/hook_success": "report of a hook",
    "attachment/task_reminder": "reminder to the model",
}
CLAUDE_TAGS = {
    "ide_opened_file": "editor's context",
    "ide_selection": "editor's context",
    "system-reminder": "reminder to the model",
    "local-command-stdout": "output of a local command",
    "bash-input": "shell command that the user ran",
    "bash-stdout": "output of the user's shell command",
    "bash-stderr": "output of the user's shell command",
    "task-notification": "notice of a background task",
    "teammate-message": "message from another agent",
}
CLAUDE_META = {
    "Caveat: The messages below": "caveat on local commands",
    "<local-command-caveat>": "caveat on local commands",
    "Base directory for this skill": "text of a skill",
}
LOCAL_COMMANDS = {"clear", "context", "doctor", "exit", "mcp", "model", "status"}
REFUSAL = re.compile(
    r"The user doesn't want to .*?(?:the user said:\n|reason for the rejection:)(.*\S)", re.DOTALL
)


def tagged(tag: str, text: str) -> str:
    found = re.search(f"<{tag}>(.*?)</{tag}>", text, re.DOTALL)
    return found[1].strip() if found else ""


def blocks_of(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def claude_prompt(content: str | list[Json]) -> Iterator[Part]:
    """The parts of a prompt: what was typed, less what Claude Code put round it."""
    typed = []
    for text in (block["text"] for block in blocks_of(content) if block["type"] == "text"):
        while (found := re.match(r"\s*<([\w-]+)[^>]*>.*?</\1>", text, re.DOTALL)) and (
            found[1] in CLAUDE_TAGS
        ):
            yield Dropped(CLAUDE_TAGS[found[1]], found[0])
            text = text[found.end() :]
        if re.fullmatch(r"\[Request interrupted by user( for tool use)?\]", text):
            yield Dropped("mark of an interruption", text)
        elif re.match(r"\s*<command-(name|message)>", text):
            name, words = tagged("command-name", text), tagged("command-args", text)
            if name.lstrip("/") in LOCAL_COMMANDS:
                yield Dropped("command that does not go to the model", f"{name} {words}")
            else:
                typed.append(f"{name} {words}".strip())
        elif text.strip():
            typed.append(text)
    if typed:
        yield Said("user", typed)


def claude_result(block: Json, record: Json) -> Iterator[Part]:
    inner = blocks_of(block.get("content") or "")
    text = "\n".join(part["text"] for part in inner if part["type"] == "text")
    body = re.sub(r"</?tool_use_error>", "", text.split("<system-reminder>")[0])
    yield Result(block["tool_use_id"], body, bool(block.get("is_error")))
    if block.get("is_error") and (refusal := REFUSAL.match(text)):
        if refusal[1].startswith("The user wants to clarify these questions."):
            yield Dropped("stock text for a user who left a question open", refusal[1])
        else:
            yield Said("user", [refusal[1]])
    details = record.get("toolUseResult")
    if isinstance(details, dict) and details.get("answers"):
        pairs = details["answers"].items()
        yield Said("user", [line for asked, said in pairs for line in [*asked.split("\n"), said]])


def claude_turn(record: Json, follows_command: bool) -> Iterator[Part]:
    blocks = blocks_of(record["message"]["content"])
    text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
    if record.get("isCompactSummary"):
        yield Dropped("summary of a compaction", text)
    elif record.get("isMeta"):
        kinds = [kind for start, kind in CLAUDE_META.items() if text.startswith(start)]
        kinds += ["template of a slash command"] if follows_command else []
        yield Dropped(kinds[0], text) if kinds else unknown(text)
    elif record["type"] == "user":
        yield from claude_prompt(blocks)
    elif text.strip():
        yield Said("assistant", [text])
    elif any(block["type"] == "text" for block in blocks):
        yield Dropped("blank reply", text)
    for block in blocks:
        match block["type"]:
            case "text":
                pass
            case "thinking":
                yield Dropped("reasoning", block["thinking"])
            case "image":
                yield Dropped("image", block["source"].get("media_type"))
            case "tool_use":
                yield Call(block["id"], block["name"], block["input"])
            case "tool_result":
                yield from claude_result(block, record)
            case _:
                yield unknown(block)


def was_typed(start: str, parts: Parts) -> bool:
    prompts = (part for _, part in parts if isinstance(part, Said) and part.role == "user")
    return any(squeezed(" ".join(it.texts)).startswith(squeezed(start)) for it in prompts)


def relayed_turns(records: list[Json]) -> dict[str, list[Json]]:
    """By sub-agent, the records that its progress notes copy."""
    turns = defaultdict(list)
    for record in records:
        if record.get("data", {}).get("type") == "agent_progress":
            turns[f"agent-{record['data']['agentId']}"].append(record["data"]["message"])
    return turns


def claude_parts(records: list[Json]) -> Parts:
    parts: Parts = []
    commands = set()
    # Where the prompts that wait in the queue are among the parts.
    queued: list[int] = []
    for number, record in enumerate(records, 1):
        inner = record.get("data") or record.get("attachment") or {}
        subtype = record.get("subtype") or record.get("operation") or inner.get("type")
        name = f"{record['type']}/{subtype}" if subtype else record["type"]
        found: Iterable[Part]
        if name in ("user", "assistant"):
            found = claude_turn(record, record.get("parentUuid") in commands)
            if "<command-name>" in str(record["message"]["content"]):
                commands.add(record["uuid"])
        elif name == "queue-operation/enqueue":
            found = claude_prompt(record["content"])
        elif name == "attachment/queued_command":
            found = claude_prompt(inner["prompt"])
        elif name == "system" and re.match(r"(Running )?\x1b\[1m\w+(:\w+)?\x1b", record["content"]):
            found = [Dropped("report of a hook", record["content"])]
        elif name == "last-prompt" and was_typed(record["lastPrompt"].rstrip("…"), parts):
            found = [Dropped("copy of the last prompt", record["lastPrompt"])]
        elif name in CLAUDE_BOOKKEEPING:
            found = [Dropped(CLAUDE_BOOKKEEPING[name], record.get("content") or inner or record)]
        else:
            found = [unknown(record)]
        for part in list(found) or [unknown(record)]:
            if isinstance(part, Said) and name == "queue-operation/enqueue":
                queued.append(len(parts))
            elif isinstance(part, Said):
                for at in [at for at in queued if parts[at][1] == part][:1]:
                    queued.remove(at)
                    kind = "queued prompt that a later record repeats"
                    parts[at] = (parts[at][0], Dropped(kind, part.texts))
            parts.append((number, part))
    return parts


# Codex

CODEX_BOOKKEEPING = {
    "session_meta": "header",
    "turn_context": "settings of a turn",
    "event_msg/agent_reasoning": "reasoning",
    "response_item/reasoning": "reasoning",
    "event_msg/task_started": "start or end of a turn",
    "event_msg/task_complete": "start or end of a turn",
    "event_msg/turn_aborted": "mark of an interruption",
    "event_msg/token_count": "count of tokens",
}
CODEX_INJECTED = {
    "# AGENTS.md instructions for ": "instructions to the model",
    "<environment_context>": "description of the environment",
    "<turn_aborted>": "mark of an interruption",
}


def parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def codex_result(payload: Json) -> Iterator[Part]:
    reply, text = parsed(payload["output"]), payload["output"]
    if isinstance(reply, dict) and "answers" in reply:
        answers = [said for one in reply["answers"].values() for said in one["answers"]]
        yield Said("user", [said.removeprefix("user_note: ") for said in answers])
    elif isinstance(reply, dict) and "output" in reply:
        text = reply["output"]
    head, _, body = text.partition("\nOutput:\n")
    has_failed = re.search(r"(?m)^(Exit code:|Process exited with code) [1-9]", head)
    yield Result(payload["call_id"], body if "\nOutput:\n" in text else text, bool(has_failed))


def codex_parts(records: list[Json]) -> Parts:
    parts: Parts = []
    events = {"user_message": "user", "agent_message": "assistant"}
    payloads = [record["payload"] for record in records]
    announced = [(events[p["type"]], p["message"]) for p in payloads if p.get("type") in events]
    for number, (record, payload) in enumerate(zip(records, payloads), 1):
        name = f"{record['type']}/{payload['type']}" if "type" in payload else record["type"]
        found: list[Part] = []
        match name:
            case "event_msg/user_message" | "event_msg/agent_message":
                found.append(Said(events[payload["type"]], [payload["message"]]))
            case "response_item/message":
                role = payload["role"]
                for text in (block.get("text", "") for block in payload["content"]):
                    kinds = [k for start, k in CODEX_INJECTED.items() if text.startswith(start)]
                    if (role, text) in announced:
                        announced.remove((role, text))
                        found.append(Dropped("the model's copy of a message", text))
                    elif role == "developer":
                        found.append(Dropped("instructions to the model", text))
                    else:
                        found.append(Dropped(kinds[0], text) if kinds else Said(role, [text]))
            case "response_item/function_call" | "response_item/custom_tool_call":
                arguments = parsed(payload.get("arguments") or payload.get("input", ""))
                found.append(Call(payload["call_id"], payload["name"], arguments))
            case "response_item/function_call_output" | "response_item/custom_tool_call_output":
                found.extend(codex_result(payload))
            case _ if name in CODEX_BOOKKEEPING:
                found.append(Dropped(CODEX_BOOKKEEPING[name], payload))
        parts.extend((number, part) for part in found or [unknown(record)])
    return parts


# Gemini CLI


def gemini_record(record: Json) -> Iterator[Part]:
    text = record["content"]
    match record["type"]:
        case "info" | "warning" | "error":
            yield Dropped("notice of the program", text)
        case "user" if text == "System: Please continue.":
            yield Dropped("reminder to the model", text)
        case "user":
            yield Said("user", [text])
        case "gemini":
            yield Said("assistant", [text]) if text.strip() else Dropped("blank reply", text)
        case _:
            yield unknown(record)
    for thought in record.get("thoughts", []):
        yield Dropped("reasoning", thought["description"])
    for call in record.get("toolCalls", []):
        yield Call(call["id"], call["name"], call["args"])
        for result in call.get("result") or []:
            response = result["functionResponse"]["response"]
            text = response.get("output") or response.get("error", "")
            printed = re.search(r"(?ms)^Output: (?:\(empty\)|(.*))\nError: ", text)
            text = printed[1] or "" if printed else text
            yield Result(call["id"], text, call["status"] != "success")


def gemini_parts(records: list[Json]) -> Parts:
    return [(n, part) for n, record in enumerate(records, 1) for part in gemini_record(record)]


# The comparison


@dataclass
class Source:
    """A file of a session, or of one of its sub-agents."""

    path: Path
    ref: str
    parts: Parts
    sub_agent: str | None = None


def sources(home: Path) -> Iterator[Source]:
    for path in sorted(home.glob(".claude/projects/**/*.jsonl")):
        records = json_lines(path)
        if path.name.startswith("agent-"):
            yield Source(
                path, f"claude:{records[0]['sessionId']}", claude_parts(records), path.stem
            )
            continue
        yield Source(path, f"claude:{path.stem}", claude_parts(records))
        for name, turns in relayed_turns(records).items():
            if not any(path.parent.glob(f"**/{name}.jsonl")):
                yield Source(path, f"claude:{path.stem}", claude_parts(turns), name)
    for path in sorted(home.glob(".codex/**/rollout-*.jsonl")):
        records = json_lines(path)
        yield Source(path, f"codex:{records[0]['payload']['id']}", codex_parts(records))
    for path in sorted(home.glob(".gemini/tmp/*/chats/*.json")):
        chat = json.loads(path.read_bytes())
        yield Source(path, f"gemini:{chat['sessionId']}", gemini_parts(chat["messages"]))


def with_branches(shown: Json, name: str) -> Iterator[Json]:
    yield from shown.get(name, [])
    for branch in shown.get("branches", []):
        yield from with_branches(branch, name)


def is_message(shown: Json, said: Said) -> bool:
    """Whether it has the texts in order, with nothing else but the marks of a quotation."""
    rest = squeezed(shown["text"])
    for text in map(squeezed, said.texts):
        before, found, rest = rest.partition(text) if text else ("", "-", rest)
        if not found or before.strip("> "):
            return False
    return shown["role"] == said.role and not rest


@dataclass
class Ledger:
    """What falls under each kind: where it is, and its text."""

    kinds: dict[str, list[tuple[str, object]]] = field(default_factory=lambda: defaultdict(list))

    def add(self, kind: str, place: str, text: object) -> None:
        self.kinds[kind].append((place, text))

    def compare(self, source: Source, shown: Json) -> None:
        messages = list(with_branches(shown, "messages"))
        calls = list(with_branches(shown, "tool_calls"))
        results = {part.id: part for _, part in source.parts if isinstance(part, Result)}
        matched: dict[str, Json] = {}
        whose = "sub-agent's " if source.sub_agent else ""
        for number, part in source.parts:
            place = f"{source.path.name}:{number}"
            match part:
                case Dropped(kind, text):
                    self.add(kind, place, text)
                case Said(role, texts):
                    found = next((it for it in messages if is_message(it, part)), None)
                    if found:
                        messages.remove(found)
                    lost = f"{FAULT}a lost {role} message"
                    self.add(f"shown: {whose}{role} message" if found else lost, place, texts)
                case Call(id, name, arguments):
                    same = [
                        it for it in calls if (it["name"], it["arguments"]) == (name, arguments)
                    ]
                    same.sort(key=lambda it: id in results and not has_result(it, results[id]))
                    if same:
                        matched[id] = same[0]
                        calls.remove(same[0])
                    kind = f"shown: {whose}tool call" if same else FAULT + "a lost tool call"
                    self.add(kind, place, [name, arguments])
                case Result(id, text):
                    is_shown = id in matched and has_result(matched[id], part)
                    kind = (
                        f"shown: {whose}tool result" if is_shown else FAULT + "a lost tool result"
                    )
                    self.add(kind, place, text)
        for message in messages:
            kind = f"{FAULT}a {message['role']} message that no record explains"
            self.add(kind, source.path.name, message["text"])
        for branch in shown.get("branches", []):
            if not branch["messages"]:
                self.add(FAULT + "a branch in which nothing was said", source.path.name, branch)
        for call in calls:
            self.add(FAULT + "a tool call that no record explains", source.path.name, call)


def has_result(shown: Json, result: Result) -> bool:
    if shown["output"] is None or (result.has_failed and not shown["failed"]):
        return False
    return squeezed(result.text) in squeezed(shown["output"])


def show(binary: Path, home: Path, ref: str) -> Json:
    command = [str(binary), "--json", "show", "--tools", "--branches", ref]
    environment = {"HOME": str(home), "PATH": "/usr/bin:/bin"}
    run = subprocess.run(command, env=environment, cwd=home, capture_output=True, check=False)
    if run.returncode != 0:
        print(f"{ref}: {run.stderr.decode().strip()}", file=sys.stderr)
        return {}
    shown: Json = json.loads(run.stdout)
    return shown


def account(binary: Path, home: Path) -> Ledger:
    ledger, files = Ledger(), list(sources(home))
    for path in {path for path in home.glob(".*/**/*") if path.is_file()} - {f.path for f in files}:
        ledger.add(FAULT + "a file with no kind", path.name, path)
    sessions = {it.ref: show(binary, home, it.ref) for it in files if not it.sub_agent}
    for source in files:
        if source.ref not in sessions:
            for number, part in source.parts:
                place = f"{source.path.name}:{number}"
                ledger.add("record of a sub-agent whose session is gone", place, part)
        elif source.sub_agent:
            sub_agents = with_branches(sessions[source.ref], "sub_agents")
            own = next((it for it in sub_agents if it["id"] == source.sub_agent), {})
            ledger.compare(source, own)
        else:
            ledger.compare(source, sessions[source.ref])
    known = {(source.ref, source.sub_agent) for source in files}
    for ref, shown in sessions.items():
        for sub_agent in with_branches(shown, "sub_agents"):
            if (ref, sub_agent["id"]) not in known:
                ledger.add(FAULT + "a sub-agent that no record explains", ref, sub_agent["id"])
    print(f"{len(sessions)} sessions", file=sys.stderr)
    if not sessions:
        ledger.add(FAULT + "no session", home.name, "")
    return ledger


def print_kind(ledger: Ledger, kind: str, most: int | None = None) -> None:
    for place, text in ledger.kinds[kind][:most]:
        print(f"  {place}  {text!r:.300}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="the librarian to check")
    parser.add_argument("archive", type=Path, help="a home, as a tar file")
    parser.add_argument("--kind", action="append", help="print what falls under this kind")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home, tarfile.open(arguments.archive) as archive:
        archive.extractall(home, filter="data")
        ledger = account(arguments.binary.resolve(), Path(home))
    for kind in arguments.kind or []:
        if kind not in ledger.kinds:
            parser.error(f"nothing is of the kind {kind!r}; leave out --kind to list them")
        print(kind)
        print_kind(ledger, kind)
    for kind, entries in [] if arguments.kind else sorted(ledger.kinds.items()):
        print(f"{len(entries):6}  {kind}")
        if kind.startswith(FAULT):
            print_kind(ledger, kind, 5)
    return int(any(kind.startswith(FAULT) for kind in ledger.kinds))


if __name__ == "__main__":
    sys.exit(main())
