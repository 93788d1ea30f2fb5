//! The signals that ask the command to end.

use std::io;

use tokio::process::Child;
#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows;

#[derive(PartialEq)]
pub enum Signal {
    /// Ctrl-C, which a terminal sends to the command's children too.
    Interrupt,
    Terminate,
    /// The terminal has been closed.
    HangUp,
}

pub struct Signals {
    #[cfg(unix)]
    listeners: (unix::Signal, unix::Signal, unix::Signal),
    #[cfg(windows)]
    listeners: (windows::CtrlC, windows::CtrlBreak, windows::CtrlClose),
}

impl Signal {
    /// Sends it to a child, which may have ended already.
    #[cfg(unix)]
    pub fn pass_on(&self, child: &mut Child) {
        use rustix::process::{self, Pid, kill_process};
        let signal = match self {
            Self::Interrupt => process::Signal::INT,
            Self::Terminate => process::Signal::TERM,
            Self::HangUp => process::Signal::HUP,
        };
        if let Some(pid) = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            let _ = kill_process(pid, signal);
        }
    }

    #[cfg(windows)]
    pub fn pass_on(&self, child: &mut Child) {
        let _ = child.start_kill();
    }
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let listeners =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        #[cfg(windows)]
        let listeners = (windows::ctrl_c()?, windows::ctrl_break()?, windows::ctrl_close()?);
        Ok(Self { listeners })
    }

    pub async fn next(&mut self) -> Signal {
        let (interrupt, terminate, hang_up) = &mut self.listeners;
        tokio::select! {
            _ = interrupt.recv() => Signal::Interrupt,
            _ = terminate.recv() => Signal::Terminate,
            _ = hang_up.recv() => Signal::HangUp,
        }
    }
}
