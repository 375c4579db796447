//! The command that runs under a lock, and the signals that are meant for it.

use std::{
    ffi::OsString,
    io::{self, IsTerminal},
    os::unix::process::ExitStatusExt,
    process::ExitCode,
};

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::{
    process::Command,
    signal::unix::{self, SignalKind},
};

pub struct Child {
    process: tokio::process::Child,
    id: Pid,
    /// In a group of its own, all that it starts is stopped with it. But it could then not read
    /// from a terminal, so at one it stays in ours.
    has_own_group: bool,
    has_ended: bool,
}

impl Child {
    pub fn spawn(command: &[OsString], environment: [(&str, String); 2]) -> anyhow::Result<Self> {
        let (program, arguments) = command.split_first().context("no command was given")?;
        let (mut command, has_own_group) = (Command::new(program), !io::stdin().is_terminal());
        if has_own_group {
            command.process_group(0);
        }
        let process = command
            .args(arguments)
            .envs(environment)
            .spawn()
            .with_context(|| format!("cannot run {}", program.display()))?;
        let id = process
            .id()
            .and_then(|id| Pid::from_raw(id.cast_signed()))
            .context("the command has no process id")?;
        Ok(Self { process, id, has_own_group, has_ended: false })
    }

    pub async fn wait(&mut self) -> anyhow::Result<ExitCode> {
        let status = self.process.wait().await?;
        self.has_ended = true;
        Ok(status.code().map_or_else(
            || ended_by(status.signal().unwrap_or(0)),
            |code| ExitCode::from(code as u8),
        ))
    }

    /// It fails only where nothing is left to stop.
    pub fn signal(&self, signal: Signal) {
        if self.has_own_group {
            _ = kill_process_group(self.id, signal);
        } else if !self.has_ended {
            _ = kill_process(self.id, signal);
        }
    }

    /// A terminal has sent its Ctrl-C to the command already.
    pub fn pass_on(&self, signal: Signal) {
        if self.has_own_group || signal != Signal::INT {
            self.signal(signal);
        }
    }
}

/// As a shell reports it.
pub fn ended_by(signal: i32) -> ExitCode {
    ExitCode::from(128_u8.wrapping_add(signal as u8))
}

pub struct Signals([unix::Signal; 3]);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([
            unix::signal(SignalKind::interrupt())?,
            unix::signal(SignalKind::terminate())?,
            unix::signal(SignalKind::hangup())?,
        ]))
    }

    pub async fn next(&mut self) -> Signal {
        let [interrupt, terminate, hangup] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => Signal::INT,
            _ = terminate.recv() => Signal::TERM,
            _ = hangup.recv() => Signal::HUP,
        }
    }
}
