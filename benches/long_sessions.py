"""Writes one long session of Claude Code or Codex, and adds to it as its agent would."""

import json
import random
from pathlib import Path

ID = "00000000-0000-4000-8000-000000000001"
TIME = "2026-01-01T00:00:00.000Z"
OPENING = "Survey the lighthouse"
FILES = {
    "claude": f".claude/projects/-app/{ID}.jsonl",
    "codex": f".codex/sessions/2026/01/01/rollout-2026-01-01T00-00-00-{ID}.jsonl",
}


class Session:
    def __init__(self, home: Path, agent: str) -> None:
        self.home, self.agent, self.path = home, agent, home / FILES[agent]
        self.records = 0
        self.random = random.Random(1)
        self.words = ["".join(self.random.choices("aeioubdklmnrst", k=6)) for _ in range(20_000)]
        self.path.parent.mkdir(parents=True)
        if agent == "codex":
            self.codex("session_meta", {"id": ID, "cwd": "/app", "source": "cli"})
        self.say("user", OPENING)

    def write(self, record: dict[str, object]) -> None:
        self.records += 1
        with self.path.open("a") as file:
            print(json.dumps({**record, "timestamp": TIME}, separators=(",", ":")), file=file)

    def codex(self, kind: str, payload: dict[str, object]) -> None:
        self.write({"type": kind, "payload": payload})

    def claude(self, role: str, block: dict[str, object]) -> None:
        parent = f"r{self.records - 1}" if self.records else None
        reply = {"id": f"m{self.records}"} if role == "assistant" else {}
        message = {**reply, "role": role, "content": [block]}
        place = {"uuid": f"r{self.records}", "cwd": "/app"}
        self.write({"parentUuid": parent, "type": role, "message": message, **place})

    def say(self, role: str, text: str) -> None:
        if self.agent == "claude":
            self.claude(role, {"type": "text", "text": text})
        else:
            kind = "user_message" if role == "user" else "agent_message"
            self.codex("event_msg", {"type": kind, "message": text})

    def call(self, output: str) -> None:
        own, arguments = f"c{self.records}", {"command": f"cat log{self.records}"}
        if self.agent == "claude":
            call = {"type": "tool_use", "id": own, "name": "Bash"}
            self.claude("assistant", {**call, "input": arguments})
            self.claude("user", {"type": "tool_result", "tool_use_id": own, "content": output})
        else:
            call = {"type": "function_call", "call_id": own, "name": "shell_command"}
            self.codex("response_item", {**call, "arguments": json.dumps(arguments)})
            result = {"type": "function_call_output", "call_id": own}
            self.codex("response_item", {**result, "output": output})

    def edit(self, path: str) -> None:
        """Of Claude Code alone."""
        own, code = f"c{self.records}", f"def step():\n    return {self.records}\n"
        arguments = {"file_path": path, "old_string": "", "new_string": code}
        self.claude(
            "assistant", {"type": "tool_use", "id": own, "name": "Edit", "input": arguments}
        )
        self.claude("user", {"type": "tool_result", "tool_use_id": own, "content": "Updated."})

    def prose(self, size: int) -> str:
        line = " ".join(self.random.choices(self.words, k=min(size // 7, 10_000))) + "\n"
        return line * max(1, size // len(line))

    def grow_to(self, megabytes: int, long_lines: int = 0) -> None:
        """Half of the ordinary bytes are said. Long lines are output and pasted text in turn."""
        end = megabytes << 20
        for line in range(long_lines):
            self.grow_to(megabytes * (line + 1) // long_lines - 50)
            if line % 2:
                self.say("user", self.prose(50 << 20))
            else:
                self.call(self.prose(50 << 20))
        while self.path.stat().st_size < end:
            self.say("user", self.prose(300))
            self.call(self.prose(3000))
            self.say("assistant", self.prose(3000))
