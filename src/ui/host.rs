//! The user's terminal: its modes, its input, what it can do, and how fast it takes output.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use base64::Engine;
use ratatui::layout::Rect;
use tokio::io::Interest;

use super::canvas::Canvas;
use super::paint::Painter;
use crate::base::text::printable;
use crate::config::Alert;
use crate::platform;
use crate::terminal::input::{Decoder, Event, Reply};
use crate::terminal::{Size, TerminalColors};

/// Saved title, alternate screen, no autowrap, bracketed paste, focus and theme reports, and both ways to get more keys.
const ENTER: &str =
    "\x1b[22;0t\x1b[?1049h\x1b[?7l\x1b[?2004h\x1b[?1004h\x1b[?2031h\x1b[>4;2m\x1b[>5u";
const LEAVE: &str = "\x18\x1b[?2026l\x1b]8;;\x1b\\\x1b[0m\x1b[<u\x1b[>4m\x1b[?2031l\x1b[?1004l\x1b[?2004l\x1b[?1003l\x1b[?1002l\x1b[?1000l\x1b[?1006l\
                     \x1b[?7h\x1b[0 q\x1b[?25h\x1b[?1049l\x1b[23;0t";
/// A terminal answers this once it has taken in all that came before.
const MARK: &str = "\x1b[5n";
/// No frame is drawn while this much is still on its way, so a slow link gets fewer frames and never a queue.
const MAX_IN_FLIGHT: usize = 4096;
const MARK_TIMEOUT: Duration = Duration::from_secs(3);
/// Bells that follow one another faster than this ring once.
const BELL_PAUSE: Duration = Duration::from_millis(500);

/// What goes to the terminal besides the picture.
pub enum Output {
    Bell,
    Clipboard(Vec<u8>),
    Notify(String),
}

pub struct Host {
    tty: platform::Watched,
    painter: Painter,
    decoder: Decoder,
    /// When what the decoder holds is taken as it is.
    give_up_at: Option<Instant>,
    unsent: Vec<u8>,
    colors: TerminalColors,
    colors_are_new: bool,
    version: String,
    answers_marks: bool,
    unmarked_bytes: usize,
    /// When the mark that is awaited was sent.
    mark: Option<Instant>,
    open_queries: usize,
    last_bell: Option<Instant>,
}

fn restore() {
    _ = io::stdout().write_all(LEAVE.as_bytes()).and_then(|()| io::stdout().flush());
    _ = crossterm::terminal::disable_raw_mode();
}

impl Host {
    pub fn check() -> Result<()> {
        let usable = io::stdin().is_terminal()
            && io::stdout().is_terminal()
            && std::env::var("TERM").ok().is_none_or(|term| term != "dumb");
        ensure!(
            usable,
            "the cockpit needs a terminal; over SSH use `ssh -t`, and in scripts `agents new`, `send` and `read`"
        );
        Ok(())
    }

    pub fn enter() -> Result<Host> {
        // Opened anew, so that the shell's own descriptor stays blocking.
        let tty = File::options()
            .read(true)
            .write(true)
            .custom_flags(libc::O_NONBLOCK)
            .open("/dev/tty")
            .context("cannot open the terminal")?;
        let tty = platform::watched(OwnedFd::from(tty), Interest::READABLE | Interest::WRITABLE)?;
        crossterm::terminal::enable_raw_mode()?;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            std::process::exit(101);
        }));
        let mut host = Host {
            tty,
            painter: Painter::default(),
            decoder: Decoder::default(),
            give_up_at: None,
            unsent: format!("{ENTER}\x1b[?2026$p\x1b[>0q{MARK}").into(),
            colors: TerminalColors::default(),
            colors_are_new: false,
            version: String::new(),
            answers_marks: false,
            unmarked_bytes: 0,
            mark: None,
            open_queries: 0,
            last_bell: None,
        };
        host.ask_for_colors();
        host.flush();
        Ok(host)
    }

    pub async fn leave(mut self) {
        // An answer that came later would be typed into the shell.
        let settle = async {
            while (!self.unsent.is_empty() || self.mark.is_some() || self.open_queries > 0)
                && self.ready().await.is_ok()
                && self.exchange(Duration::ZERO).is_some()
            {}
        };
        _ = tokio::time::timeout(Duration::from_millis(300), settle).await;
        restore();
    }

    fn ask_for_colors(&mut self) {
        let mut queries = String::from("\x1b]10;?\x1b\\\x1b]11;?\x1b\\");
        (0..16).for_each(|slot| _ = write!(queries, "\x1b]4;{slot};?\x1b\\"));
        self.unsent.extend(queries.bytes().chain(*b"\x1b[c"));
        self.open_queries += 1;
    }

    pub fn area(&mut self) -> Rect {
        let size = rustix::termios::tcgetwinsize(self.tty.get_ref())
            .ok()
            .filter(|size| size.ws_col > 0 && size.ws_row > 0);
        self.colors.cell_pixels = size
            .map(|size| (size.ws_xpixel / size.ws_col, size.ws_ypixel / size.ws_row))
            .filter(|cell| cell.0 > 0 && cell.1 > 0);
        size.map_or(Rect::new(0, 0, 80, 24), |size| {
            Rect::new(0, 0, size.ws_col.min(Size::MAX.cols), size.ws_row.min(Size::MAX.rows))
        })
    }

    pub fn resized(&mut self) -> Rect {
        self.painter.forget();
        self.area()
    }

    pub async fn ready(&self) -> io::Result<()> {
        let ready = self
            .tty
            .ready(if self.unsent.is_empty() {
                Interest::READABLE
            } else {
                Interest::READABLE | Interest::WRITABLE
            })
            .await?
            .ready();
        if ready.is_read_closed() { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// Writes and reads what it can. `None` once the terminal is gone.
    pub fn exchange(&mut self, escape: Duration) -> Option<Vec<Event>> {
        self.flush();
        let mut buffer = [0; 4096];
        let events = match platform::read_terminal(&self.tty, &mut buffer) {
            Ok(len @ 1..) => self.decoder.feed(&buffer[..len]),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => return Some(Vec::new()),
            _ => return None,
        };
        self.give_up_at = self.decoder.patience(escape).map(|patience| Instant::now() + patience);
        Some(events.into_iter().filter(|event| !self.take_reply(event)).collect())
    }

    fn take_reply(&mut self, event: &Event) -> bool {
        let Event::Reply(reply) = event else { return false };
        match reply {
            Reply::Color(slot, color) => _ = self.colors.colors.insert(*slot, *color),
            Reply::DeviceAttributes => {
                (self.colors_are_new, self.open_queries) =
                    (!self.colors.colors.is_empty(), self.open_queries.saturating_sub(1))
            }
            Reply::Mode { mode: 2026, supported } => self.painter.synchronized = *supported,
            Reply::ThemeChanged => self.ask_for_colors(),
            Reply::Version(version) => self.version = version.to_lowercase(),
            Reply::Ready => (self.answers_marks, self.mark) = (true, None),
            Reply::Mode { .. } | Reply::KittyKeyboard => {}
        }
        true
    }

    pub fn take_colors(&mut self) -> Option<TerminalColors> {
        std::mem::take(&mut self.colors_are_new).then(|| self.colors.clone())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.give_up_at.into_iter().chain(self.mark.map(|sent| sent + MARK_TIMEOUT)).min()
    }

    pub fn expire(&mut self) -> Vec<Event> {
        self.mark.take_if(|sent| sent.elapsed() >= MARK_TIMEOUT);
        self.give_up_at
            .take_if(|at| *at <= Instant::now())
            .map(|_| self.decoder.give_up())
            .unwrap_or_default()
    }

    pub fn can_paint(&self) -> bool {
        self.unsent.is_empty() && self.mark.is_none()
    }

    pub fn paint(&mut self, canvas: &Canvas) {
        let frame = self.painter.paint(canvas);
        self.unsent.extend(frame.bytes());
        self.unmarked_bytes += frame.len();
        if self.answers_marks && self.unmarked_bytes >= MAX_IN_FLIGHT {
            self.unsent.extend(MARK.bytes());
            (self.unmarked_bytes, self.mark) = (0, Some(Instant::now()));
        }
    }

    pub fn flush(&mut self) {
        while !self.unsent.is_empty() {
            match platform::write_terminal(&self.tty, &self.unsent) {
                Ok(written) => drop(self.unsent.drain(..written)),
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
                Err(_) => self.unsent.clear(),
            }
        }
    }

    pub fn emit(&mut self, output: Output, alert: Alert) {
        let sequence = match output {
            Output::Bell if self.last_bell.is_some_and(|rang| rang.elapsed() < BELL_PAUSE) => {
                return;
            }
            Output::Bell => {
                self.last_bell = Some(Instant::now());
                "\x07".into()
            }
            Output::Clipboard(bytes) => {
                format!("\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(bytes))
            }
            Output::Notify(message) => self.notification(&printable(&message, 200), alert),
        };
        // A terminal that has stopped reading gets no backlog of these.
        if self.unsent.len() < 1 << 20 {
            self.unsent.extend(sequence.bytes());
        }
    }

    fn notification(&self, message: &str, alert: Alert) -> String {
        let in_tmux = self.version.starts_with("tmux");
        let outer = if in_tmux { terminal_around_tmux() } else { self.version.clone() };
        let known = [
            ("kitty", Alert::Osc99),
            ("ghostty", Alert::Osc777),
            ("wezterm", Alert::Osc777),
            ("foot", Alert::Osc777),
            ("iterm", Alert::Osc9),
        ];
        let guess = known
            .into_iter()
            .find(|(name, _)| outer.contains(name))
            .map_or(Alert::Bell, |(_, alert)| alert);
        let sequence = match if alert == Alert::Auto { guess } else { alert } {
            // The prefix keeps a message that begins with a number from being read as a command.
            Alert::Osc9 => format!("\x1b]9;agents: {message}\x07"),
            Alert::Osc99 => format!("\x1b]99;;{message}\x1b\\"),
            Alert::Osc777 => format!("\x1b]777;notify;agents;{}\x07", message.replace(';', ",")),
            Alert::Auto | Alert::Bell => return "\x07".into(),
            Alert::Off => return String::new(),
        };
        // The bell marks the tmux window, and is all that is left where passthrough is off.
        if in_tmux {
            format!("\x1bPtmux;{}\x1b\\\x07", sequence.replace('\x1b', "\x1b\x1b"))
        } else {
            sequence
        }
    }
}

fn terminal_around_tmux() -> String {
    let output = std::process::Command::new("tmux")
        .args(["display-message", "-p", "#{client_termtype}"])
        .output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).to_lowercase()).unwrap_or_default()
}
