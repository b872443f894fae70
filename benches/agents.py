"""Stand-ins for Claude Code, each with a session open in a pane of a private tmux server."""

import json
import shutil
import time
from pathlib import Path
from typing import Self

from programs import run


class Agents:
    def __init__(self, home: Path, count: int) -> None:
        self.home = home
        self.tmux = ("tmux", "-f", "/dev/null", "-S", str(home / "tmux.socket"))
        registry, project = home / ".claude/sessions", home / ".claude/projects/-app"
        for folder in (registry, project):
            folder.mkdir(parents=True)
        for number in range(count):
            own = f"00000000-0000-4000-8000-{number:012}"
            said = {"role": "user", "content": f"Watch lamp {number}"}
            record = {"type": "user", "uuid": "a", "timestamp": "2020-01-01T00:00:00Z"}
            (project / f"{own}.jsonl").write_text(json.dumps({**record, "message": said}) + "\n")
            agent = (str(home / "claude"), "-c", "read -r _")
            pid = run(home, *self.tmux, "new-session", "-dP", "-F", "#{pane_pid}", *agent).output
            entry = {"pid": int(pid), "sessionId": own, "status": "idle"}
            (registry / f"{int(pid)}.json").write_text(json.dumps(entry))
        time.sleep(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        run(self.home, *self.tmux, "kill-server")
        shutil.rmtree(self.home / ".claude")
