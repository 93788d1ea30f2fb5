//! The signals that ask the command to end.

use std::io;

#[cfg(unix)]
use tokio::signal::unix;
#[cfg(windows)]
use tokio::signal::windows;

#[derive(PartialEq)]
pub enum Signal {
    /// Ctrl-C, which a terminal sends to the command's children too.
    Interrupt,
    Terminate,
}

pub struct Signals {
    #[cfg(unix)]
    listeners: (unix::Signal, unix::Signal),
    #[cfg(windows)]
    listeners: (windows::CtrlC, windows::CtrlClose),
}

impl Signals {
    pub fn listen() -> io::Result<Self> {
        #[cfg(unix)]
        let listeners = (unix::signal(unix::SignalKind::interrupt())?, unix::signal(unix::SignalKind::terminate())?);
        #[cfg(windows)]
        let listeners = (windows::ctrl_c()?, windows::ctrl_close()?);
        Ok(Self { listeners })
    }

    pub async fn next(&mut self) -> Signal {
        let (interrupt, terminate) = &mut self.listeners;
        tokio::select! {
            _ = interrupt.recv() => Signal::Interrupt,
            _ = terminate.recv() => Signal::Terminate,
        }
    }
}
