//! The user's terminal: its modes, its input, what it can do, and how fast it takes output.

mod depth;
mod notifier;
mod paint;
mod pen;

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use ratatui::layout::Rect;
use rustix::termios::{self, OptionalActions, Termios};
use tokio::io::Interest;

use super::canvas::Canvas;
use crate::config::Alert;
use crate::platform;
use crate::terminal::input::{Decoder, Event, Reply};
use crate::terminal::{Size, TerminalColors};
pub use depth::Depth;
use notifier::Notifier;
use paint::Painter;

const ENTER: &str = concat!(
    "\x1b[22;0t",  // save the title
    "\x1b[?1049h", // alternate screen
    "\x1b[?7l",    // no autowrap
    "\x1b[?2004h", // bracketed paste
    "\x1b[?1004h", // focus reports
    "\x1b[?2031h", // theme reports
    "\x1b[>4;2m",  // more keys, in xterm's way
    "\x1b[>5u",    // and in kitty's
);
const LEAVE: &str = concat!(
    "\x18\x1b[?2026l\x1b]8;;\x1b\\\x1b[0m", // end any sequence, frame, link and style
    "\x1b[<u\x1b[>4m",                      // plain keys
    "\x1b[?2031l\x1b[?1004l\x1b[?2004l",    // no reports, and plain pastes
    "\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l", // no mouse
    "\x1b[?7h\x1b[0 q\x1b[?25h",            // autowrap, and the usual cursor
    "\x1b[?1049l\x1b[23;0t",                // the main screen, and the saved title
);
const SYNCHRONIZED_OUTPUT: u16 = 2026;
const ASK_SYNCHRONIZED_OUTPUT: &str = "\x1b[?2026$p";
const ASK_VERSION: &str = "\x1b[>0q";
const ASK_DEFAULT_COLORS: &str = "\x1b]10;?\x1b\\\x1b]11;?\x1b\\";
/// Every terminal answers this, so its answer ends those to the questions before it.
const ASK_ATTRIBUTES: &str = "\x1b[c";
/// A terminal answers this once it has taken in all that came before.
const MARK: &str = "\x1b[5n";
const BELL: &str = "\x07";

/// No frame is drawn while this much is still on its way, so a slow link gets fewer frames and
/// never a queue.
const MAX_IN_FLIGHT: usize = 4096;
/// A terminal that has stopped reading gets no more bells, notifications or copies than this.
const MAX_BACKLOG: usize = 1 << 20;
const MARK_TIMEOUT: Duration = Duration::from_secs(3);
const LEAVE_TIMEOUT: Duration = Duration::from_millis(300);
const READ_BYTES: usize = 4096;
const ANSI_COLORS: u8 = 16;
const DEFAULT_AREA: Rect = Rect::new(0, 0, 80, 24);
/// As Rust's own.
const PANIC_EXIT_CODE: i32 = 101;

pub struct Tty {
    device: platform::Watched,
    /// As we found them.
    settings: Termios,
    painter: Painter,
    notifier: Notifier,
    decoder: Decoder,
    /// When what the decoder holds is taken as it is.
    give_up_at: Option<Instant>,
    unsent: Vec<u8>,
    colors: ColorQuery,
    pacing: Pacing,
}

#[derive(Default)]
struct ColorQuery {
    known: TerminalColors,
    are_new: bool,
    unanswered: usize,
}

#[derive(Default)]
struct Pacing {
    answers_marks: bool,
    unmarked_bytes: usize,
    /// When the mark that is awaited was sent.
    mark: Option<Instant>,
}

/// `settings` are those that the terminal had before.
fn restore(settings: &Termios) {
    // These fail when the terminal is gone, and then there is nothing to restore.
    _ = io::stdout().write_all(LEAVE.as_bytes()).and_then(|()| io::stdout().flush());
    _ = termios::tcsetattr(io::stdin(), OptionalActions::Now, settings);
}

impl Tty {
    pub fn check() -> Result<()> {
        let is_dumb = std::env::var("TERM").is_ok_and(|term| term == "dumb");
        ensure!(
            io::stdin().is_terminal() && io::stdout().is_terminal() && !is_dumb,
            "the cockpit needs a terminal; over SSH use `ssh -t`, and in scripts `agents new`, \
             `send` and `read`"
        );
        Ok(())
    }

    pub fn enter() -> Result<Tty> {
        // Opened anew, so that the shell's own descriptor stays blocking.
        let file = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open("/dev/tty")
            .context("cannot open the terminal")?;
        let device = platform::watched(OwnedFd::from(file), Interest::READABLE)?;
        let settings = termios::tcgetattr(io::stdin())?;
        let mut raw = settings.clone();
        raw.make_raw();
        termios::tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        let before = settings.clone();
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore(&before);
            report(panic);
            std::process::exit(PANIC_EXIT_CODE);
        }));
        let mut tty = Tty {
            device,
            settings,
            painter: Painter::new(Depth::of_terminal()),
            notifier: Notifier::default(),
            decoder: Decoder::default(),
            give_up_at: None,
            unsent: [ENTER, ASK_SYNCHRONIZED_OUTPUT, ASK_VERSION, MARK].concat().into(),
            colors: ColorQuery::default(),
            pacing: Pacing::default(),
        };
        tty.ask_for_colors();
        tty.flush();
        Ok(tty)
    }

    pub async fn leave(mut self) {
        // A terminal that is gone or does not answer is restored all the same.
        _ = tokio::time::timeout(LEAVE_TIMEOUT, self.settle()).await;
        restore(&self.settings);
    }

    /// Waits for the answers that are due. One that came later would be typed into the shell.
    async fn settle(&mut self) -> io::Result<()> {
        while !self.can_paint() || self.colors.unanswered > 0 {
            self.ready().await?;
            self.exchange(Duration::ZERO)?;
        }
        Ok(())
    }

    fn ask_for_colors(&mut self) {
        self.unsent.extend(ASK_DEFAULT_COLORS.bytes());
        for slot in 0..ANSI_COLORS {
            self.unsent.extend(format!("\x1b]4;{slot};?\x1b\\").bytes());
        }
        self.unsent.extend(ASK_ATTRIBUTES.bytes());
        self.colors.unanswered += 1;
    }

    pub fn take_colors(&mut self) -> Option<TerminalColors> {
        std::mem::take(&mut self.colors.are_new).then(|| self.colors.known.clone())
    }

    pub fn area(&mut self) -> Rect {
        let size = termios::tcgetwinsize(self.device.get_ref()).ok();
        let Some(size) = size.filter(|size| size.ws_col > 0 && size.ws_row > 0) else {
            self.colors.known.cell_pixels = None;
            return DEFAULT_AREA;
        };
        let width = size.ws_xpixel / size.ws_col;
        let height = size.ws_ypixel / size.ws_row;
        self.colors.known.cell_pixels = (width > 0 && height > 0).then_some((width, height));
        Rect::new(0, 0, size.ws_col.min(Size::MAX.cols), size.ws_row.min(Size::MAX.rows))
    }

    pub fn resized(&mut self) -> Rect {
        self.painter.forget();
        self.area()
    }

    /// Waits until [`Self::exchange`] has something to do. Safe to cancel.
    pub async fn ready(&mut self) -> io::Result<()> {
        let notification = tokio::select! {
            biased;
            guard = self.device.readable() => {
                let is_closed = guard?.ready().is_read_closed();
                return if is_closed { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) };
            }
            () = platform::room_in(self.device.get_ref()), if !self.unsent.is_empty() => return Ok(()),
            Some(notification) = self.notifier.next_delayed() => notification,
        };
        self.emit(&notification);
        Ok(())
    }

    /// Writes and reads what it can, and fails once the terminal is gone. `escape` is how long a
    /// lone ESC may still turn out to begin a sequence.
    pub fn exchange(&mut self, escape: Duration) -> io::Result<Vec<Event>> {
        self.flush();
        let mut buffer = [0; READ_BYTES];
        let mut events = match platform::read_terminal(&self.device, &mut buffer) {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(len) => self.decoder.feed(&buffer[..len]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Ok(Vec::new()),
            Err(error) => return Err(error),
        };
        self.give_up_at = self.decoder.patience(escape).map(|patience| Instant::now() + patience);
        for event in &events {
            if let Event::Reply(reply) = event {
                self.take_reply(reply);
            }
        }
        events.retain(|event| !matches!(event, Event::Reply(_)));
        Ok(events)
    }

    fn take_reply(&mut self, reply: &Reply) {
        match reply {
            Reply::Color(slot, color) => {
                self.colors.known.colors.insert(*slot, *color);
            }
            Reply::DeviceAttributes => {
                self.colors.are_new = !self.colors.known.colors.is_empty();
                self.colors.unanswered = self.colors.unanswered.saturating_sub(1);
            }
            Reply::Mode { mode: SYNCHRONIZED_OUTPUT, supported } => {
                self.painter.synchronized = *supported;
            }
            Reply::ThemeChanged => self.ask_for_colors(),
            Reply::Version(version) => self.notifier.set_terminal(version),
            Reply::Ready => {
                self.pacing.answers_marks = true;
                self.pacing.mark = None;
            }
            Reply::Mode { .. } | Reply::KittyKeyboard => {}
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        let mark_is_overdue = self.pacing.mark.map(|sent| sent + MARK_TIMEOUT);
        self.give_up_at.into_iter().chain(mark_is_overdue).min()
    }

    /// Returns the input that was held back in case more would follow.
    pub fn expire(&mut self) -> Vec<Event> {
        self.pacing.mark.take_if(|sent| sent.elapsed() >= MARK_TIMEOUT);
        match self.give_up_at.take_if(|time| *time <= Instant::now()) {
            Some(_) => self.decoder.give_up(),
            None => Vec::new(),
        }
    }

    pub fn can_paint(&self) -> bool {
        self.unsent.is_empty() && self.pacing.mark.is_none()
    }

    pub fn paint(&mut self, canvas: &Canvas) {
        let frame = self.painter.paint(canvas);
        self.unsent.extend(frame.bytes());
        let pacing = &mut self.pacing;
        pacing.unmarked_bytes += frame.len();
        if pacing.answers_marks && pacing.unmarked_bytes >= MAX_IN_FLIGHT {
            self.unsent.extend(MARK.bytes());
            pacing.unmarked_bytes = 0;
            pacing.mark = Some(Instant::now());
        }
    }

    pub fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match rustix::io::write(&self.device, &self.unsent) {
                Ok(written) => {
                    self.unsent.drain(..written);
                }
                Err(rustix::io::Errno::AGAIN) => return,
                // The terminal is gone, which the next read reports.
                Err(_) => self.unsent.clear(),
            }
        }
    }

    pub fn ring(&mut self) {
        self.emit(BELL);
    }

    pub fn copy(&mut self, bytes: &[u8]) {
        let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
        self.emit(&format!("\x1b]52;c;{encoded}\x07"));
    }

    pub fn notify(&mut self, message: &str, alert: Alert) {
        if let Some(notification) = self.notifier.notify(message, alert) {
            self.emit(&notification);
        }
    }

    fn emit(&mut self, sequence: &str) {
        if self.unsent.len() < MAX_BACKLOG {
            self.unsent.extend(sequence.bytes());
        }
    }
}
