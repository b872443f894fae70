// Tells librarian which session this terminal has open. `librarian connect pi --remove` takes it out.
import { spawnSync } from "node:child_process";

export default function (pi) {
  const tell = (event, context) => {
    if (context.mode !== "tui" || event.reason === "reload") return;
    const input = JSON.stringify({
      hook_event_name: event.type,
      reason: event.reason,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      cwd: context.cwd,
    });
    spawnSync("sh", ["-c", COMMAND], { input, stdio: ["pipe", "ignore", "ignore"], timeout: 2000 });
  };
  pi.on("session_start", tell);
  pi.on("session_shutdown", tell);
}
