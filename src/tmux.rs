//! Every call to tmux. Each has a time limit, as a server that is stopped never answers.

use std::ffi::OsStr;
use std::io::{self, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::session::{Environment, Error, Order, Pane, Result, text};

const TIME_LIMIT: Duration = Duration::from_secs(10);
/// Listings wait for this one.
const LISTING_TIME_LIMIT: Duration = Duration::from_secs(1);
const MOST_OUTPUT_BYTES: u64 = 16 << 20;

/// One tmux server.
#[derive(Clone, Copy)]
pub struct Tmux<'a> {
    socket: Option<&'a Path>,
    time_limit: Duration,
}

/// The server that a process runs in. tmux sets `TMUX` to its socket, its process id and the
/// session's number, with commas between them. Only the socket can hold a comma itself.
pub struct Server<'a> {
    pub socket: Option<&'a Path>,
    pub pid: Option<&'a str>,
}

impl<'a> Server<'a> {
    /// `None` outside tmux.
    pub fn of(environment: &'a Environment) -> Option<Self> {
        let mut parts = environment.var("TMUX")?.rsplitn(3, ',').skip(1);
        Some(Self { pid: parts.next(), socket: parts.next().map(Path::new) })
    }
}

pub fn is_inside(environment: &Environment) -> bool {
    Server::of(environment).is_some()
}

pub struct ListedPane {
    pub pane: Pane,
    /// Such as `/dev/pts/3`.
    pub terminal: String,
}

impl<'a> Tmux<'a> {
    /// The server that we run in, else the user's default one.
    pub fn current() -> Self {
        Self { socket: None, time_limit: TIME_LIMIT }
    }

    pub fn at(socket: &'a Path) -> Self {
        Self { socket: Some(socket), ..Self::current() }
    }

    /// Runs a command and returns what it printed. The error's message is only the cause.
    pub fn run(self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String> {
        self.run_with_input(arguments, &[])
    }

    pub fn run_with_input(
        self,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        input: &[u8],
    ) -> Result<String> {
        let mut command = Command::new("tmux");
        if let Some(socket) = self.socket {
            command.arg("-S").arg(socket);
        }
        command.args(arguments);
        match self.output_of(command, input) {
            Ok((true, output)) => Ok(output),
            Ok((false, output)) => Err(Error::failed(text::one_line(&output))),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => {
                Err(Error::failed("its server does not answer"))
            }
            Err(cause) => Err(Error::failed(cause.to_string())),
        }
    }

    /// Whether it succeeded, and all that it printed.
    fn output_of(self, mut command: Command, input: &[u8]) -> io::Result<(bool, String)> {
        // A socket, since a pipe has no time limit. Killing the client would not close a pipe
        // either: it has passed its end on to the server.
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.time_limit))?;
        command.stdout(OwnedFd::from(theirs.try_clone()?)).stderr(OwnedFd::from(theirs));
        command.stdin(Stdio::null());
        if !input.is_empty() {
            let mut file = tempfile::tempfile()?;
            file.write_all(input).and_then(|()| file.rewind())?;
            command.stdin(file);
        }
        let mut client = command.spawn()?;
        // It holds their end of the socket open.
        drop(command);
        let mut output = Vec::new();
        let read = ours.take(MOST_OUTPUT_BYTES).read_to_end(&mut output);
        if read.is_err() {
            let _ = client.kill();
        }
        let status = client.wait();
        read?;
        Ok((status?.success(), String::from_utf8_lossy(&output).into()))
    }
}

/// The panes of the server at `socket` that have a process. A pane that is in several tmux
/// sessions comes first under one that is attached.
pub fn panes(socket: &Path) -> Result<Vec<ListedPane>> {
    const FORMAT: &str = "#{pane_dead} #{session_attached} #{pane_id} #{pane_tty} \
        #{session_name}:#{window_index}.#{pane_index}";
    let tmux = Tmux { time_limit: LISTING_TIME_LIMIT, ..Tmux::at(socket) };
    // Without `-u` and a UTF-8 locale, it garbles names.
    let output = tmux.run(["-u", "list-panes", "-a", "-F", FORMAT])?;
    let parse = |line: &str| {
        let fields: Vec<_> = line.splitn(5, ' ').collect();
        let ["0", clients, id, terminal, name] = fields[..] else { return None };
        let pane = Pane { socket: socket.into(), id: id.into(), name: text::one_line(name) };
        Some((clients == "0", ListedPane { pane, terminal: terminal.into() }))
    };
    let mut panes: Vec<_> = output.lines().filter_map(parse).collect();
    panes.order_by_key(|(is_detached, _)| *is_detached);
    Ok(panes.into_iter().map(|(_, pane)| pane).collect())
}
