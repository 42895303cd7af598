//! A pseudo-terminal with the binary running on it.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pty::{OpenptFlags, grantpt, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

/// Only keeps a broken build from hanging the tests.
const PATIENCE: Timespec = Timespec { tv_sec: 120, tv_nsec: 0 };

pub struct Terminal {
    keyboard_and_screen: File,
    child: Child,
    /// Output that no expectation has gone past yet.
    unread: String,
}

impl Terminal {
    pub fn start(mut command: Command) -> Self {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let ours = openpt(flags).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        tcsetwinsize(&ours, Winsize { ws_row: 50, ws_col: 200, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let theirs = ioctl_tiocgptpeer(&ours, flags).unwrap();
        let copy = || theirs.try_clone().unwrap();
        command.stdin(copy()).stdout(copy()).stderr(copy()).env("TERM", "xterm");
        // Ctrl-C reaches only a process whose controlling terminal this is.
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        Self { keyboard_and_screen: ours.into(), child, unread: String::new() }
    }

    /// Waits for the process to end, and reads nothing meanwhile.
    pub fn ignore(mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard_and_screen.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the prompt, then types.
    #[track_caller]
    pub fn enter(&mut self, keys: &str) -> &mut Self {
        self.expect("updraft> ").press(keys)
    }

    #[track_caller]
    pub fn expect(&mut self, text: &str) -> &mut Self {
        while !self.unread.contains(text) {
            let mut screen = [PollFd::new(&self.keyboard_and_screen, PollFlags::IN)];
            let is_ready = poll(&mut screen, Some(&PATIENCE)).unwrap() > 0;
            let mut buffer = [0; 4096];
            let length =
                if is_ready { self.keyboard_and_screen.read(&mut buffer).unwrap_or(0) } else { 0 };
            assert!(length > 0, "expected {text:?}, saw {:?}", self.unread);
            self.unread += &String::from_utf8_lossy(&buffer[..length]);
        }
        let end = self.unread.find(text).unwrap() + text.len();
        self.unread.drain(..end);
        self
    }

    pub fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
