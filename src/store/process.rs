//! Whether the process that an agent's file names is still running.

use rustix::process::{Pid, test_kill_process};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// Start times are derived from the boot time, which drifts.
const START_SLACK_SECONDS: f64 = 3.0;

pub fn exists(pid: i64) -> bool {
    let pid = i32::try_from(pid).ok().filter(|&pid| pid > 0).and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// Whether `pid` exists and is not a later process that took the same number.
pub fn exists_since(pid: i64, started_seconds: Option<f64>) -> bool {
    let started_as_told = |told: f64| {
        let pid = sysinfo::Pid::from_u32(u32::try_from(pid).ok()?);
        let mut system = System::new().ok()?;
        system.refresh_processes_specifics(
            ProcessesToUpdate::Some(&[pid]),
            true,
            ProcessRefreshKind::nothing(),
        );
        Some((system.process(pid)?.start_time() as f64 - told).abs() <= START_SLACK_SECONDS)
    };
    exists(pid) && started_seconds.and_then(started_as_told).unwrap_or(true)
}
