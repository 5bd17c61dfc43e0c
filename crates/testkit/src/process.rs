//! A child process with a folder of its own, neither of which can outlive this process.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, io};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tempfile::TempDir;

use crate::wait_until;

/// A shell script that kills the child and removes its folder when the test process ends. It waits
/// for its standard input to close, which the kernel does then, so it covers what `Drop` cannot:
/// statics, Ctrl-C and `kill -9`. It tries SIGQUIT first, which lets PostgreSQL free its shared
/// memory.
const WATCHDOG: &str = r#"
    read -r _
    if read -r pid < "$1/pid"; then
        pkill -CONT -P "$pid"; kill -CONT "$pid"; kill -QUIT "$pid"; sleep 0.5; kill -KILL "$pid"
    fi
    rm -rf "$1""#;

/// A temporary folder, and the child process that runs in it, if any. The child can be stopped and
/// started again in the same folder. Dropping this kills the child and removes the folder.
#[derive(Debug)]
pub struct Process {
    child: Option<Child>,
    watchdog: Child,
    folder: TempDir,
}

impl Default for Process {
    fn default() -> Self {
        let folder = TempDir::with_prefix("shortener-").expect("a temporary folder");
        let watchdog = Command::new("sh")
            .args(["-c", WATCHDOG, "watchdog"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .expect("sh starts");
        Self { child: None, watchdog, folder }
    }
}

impl Process {
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Starts the command in the folder, with both its outputs going to a fresh log.
    pub fn start(&mut self, command: &mut Command) {
        assert!(!self.is_running(), "{command:?} is already running");
        let log = File::create(self.folder().join("log")).expect("a log file");
        let child = command
            .current_dir(self.folder())
            .stdin(Stdio::null())
            .stdout(log.try_clone().expect("a second handle to the log"))
            .stderr(log)
            .process_group(0)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        fs::write(self.folder().join("pid"), format!("{}\n", child.id())).expect("a pid file");
        self.child = Some(child);
    }

    /// Polls `is_ready`. Panics with the child's log if the child exits first.
    pub fn wait_until_ready(&mut self, mut is_ready: impl FnMut(&Self) -> bool) {
        wait_until("the server is ready", || {
            assert!(self.is_running(), "the server ended at its start:\n{}", self.log());
            is_ready(self)
        });
    }

    /// All that the child has written to standard output and standard error since its last start.
    pub fn log(&self) -> String {
        let bytes = fs::read(self.folder().join("log")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    pub fn id(&self) -> u32 {
        self.child.as_ref().expect("a running process").id()
    }

    pub fn resident_mib(&self) -> u64 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap_or_default();
        let kib = status.split_once("VmRSS:").and_then(|(_, rest)| rest.split_whitespace().next());
        kib.and_then(|kib| kib.parse::<u64>().ok()).expect("a running process on Linux") / 1_024
    }

    /// The child's user and system CPU time.
    pub fn cpu_time(&self) -> Duration {
        cpu_time(self.id(), 2).expect("a running process on Linux")
    }

    /// The CPU time of the child and of its own children, running or ended.
    pub fn cpu_time_with_children(&self) -> Duration {
        self.children().into_iter().chain([self.id()]).filter_map(|pid| cpu_time(pid, 4)).sum()
    }

    /// The ids of the processes that the child has started.
    pub fn children(&self) -> Vec<u32> {
        let listed = Command::new("pgrep").args(["-P", &self.id().to_string()]).output();
        String::from_utf8_lossy(&listed.expect("pgrep runs").stdout)
            .lines()
            .map(|pid| pid.parse().expect("pgrep prints numbers"))
            .collect()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.as_mut().is_some_and(|child| matches!(child.try_wait(), Ok(None)))
    }

    pub fn signal(&self, signal: Signal) {
        send(self.id(), signal);
    }

    /// Signals the process and its children, which may have left its process group.
    pub fn signal_all(&self, signal: Signal) {
        // A stopped process can neither start another child nor notice that one has died.
        self.signal(Signal::STOP);
        for pid in self.children() {
            send(pid, signal);
        }
        self.signal(signal);
        if signal != Signal::STOP {
            self.signal(Signal::CONT);
        }
    }

    pub fn kill(&mut self) {
        self.signal_all(Signal::KILL);
        self.wait();
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the process ends", || !self.is_running());
        let _ = fs::remove_file(self.folder().join("pid"));
        self.child.take().expect("a started process").wait().expect("an exit status")
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.is_running() {
            self.kill();
        }
        let _ = self.watchdog.kill().and_then(|()| self.watchdog.wait());
    }
}

/// The sum of a process's first `counters` CPU times, which Linux reports in hundredths of a second: its own user and
/// system time, and then those of its ended children.
fn cpu_time(pid: u32, counters: usize) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let ticks =
        stat.rsplit_once(") ")?.1.split(' ').skip(11).take(counters).flat_map(str::parse::<u64>);
    Some(Duration::from_millis(10 * ticks.sum::<u64>()))
}

fn send(pid: u32, signal: Signal) {
    let pid = Pid::from_raw(pid.cast_signed()).expect("a process id is positive");
    // A child may have ended since it was listed.
    let _ = kill_process(pid, signal);
}

/// Finds a program on `PATH`, or in the folders for daemons, which only root's `PATH` has.
pub fn program(name: &str) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(["/usr/sbin", "/usr/local/sbin"].map(PathBuf::from))
        .map(|folder| folder.join(name))
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("{name} is not installed; the make targets install it"))
}

/// Runs a command to its end and returns its trimmed standard output. If the command fails, the
/// error holds both of its outputs.
pub fn output_of(command: &mut Command) -> io::Result<String> {
    let output = command.stdin(Stdio::null()).output()?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(io::Error::other(format!(
            "{command:?}: {}{}",
            text(&output.stdout),
            text(&output.stderr)
        )))
    }
}
