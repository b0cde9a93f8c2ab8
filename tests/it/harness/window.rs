//! The user's terminal: a PTY with an emulator on its other end.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use agents::platform;
use agents::terminal::{BACKGROUND, Effect, Rgb, Size, Style, Terminal, TerminalColors, text};
use base64::Engine;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{Home, eventually};

pub const PREFIX: &str = "\x1c";

#[derive(Clone, Copy)]
pub struct Host {
    pub size: (u16, u16),
    pub background: Rgb,
    /// It answers queries.
    pub answers: bool,
}

impl Default for Host {
    fn default() -> Host {
        Host { size: (160, 40), background: Rgb(0x10, 0x10, 0x10), answers: true }
    }
}

impl Host {
    pub fn sized(cols: u16, rows: u16) -> Host {
        Host { size: (cols, rows), ..Host::default() }
    }

    fn colors(background: Rgb) -> TerminalColors {
        TerminalColors {
            colors: [(BACKGROUND, background), (1, Rgb(0xaa, 0x11, 0x22))].into(),
            cell_pixels: None,
        }
    }
}

pub struct Shared {
    pub terminal: Mutex<Terminal>,
    pub raw: Mutex<Vec<u8>>,
    /// Bytes a second; 0 for no limit.
    pub rate: AtomicUsize,
    closing: AtomicBool,
    writing: Mutex<()>,
}

pub struct Window {
    pub shared: Arc<Shared>,
    pub child: Child,
    master: Option<Arc<File>>,
    reader: Option<std::thread::JoinHandle<()>>,
}

impl Window {
    pub fn open(home: &Home, host: Host, args: &[&str]) -> Window {
        Window::run(home.command(args), host)
    }

    pub fn run(mut command: Command, host: Host) -> Window {
        let (master, slave) = platform::open_pty(host.size.0, host.size.1).unwrap();
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        platform::start_session(&mut command, true, 0o022, None);
        let (child, master) = (command.spawn().unwrap(), Arc::new(File::from(master)));
        let terminal = Terminal::new(
            Size { cols: host.size.0, rows: host.size.1 },
            0,
            Host::colors(host.background),
        );
        let shared = Arc::new(Shared {
            terminal: terminal.into(),
            raw: Mutex::default(),
            rate: 0.into(),
            closing: false.into(),
            writing: Mutex::default(),
        });
        let reader = std::thread::spawn({
            let (shared, master) = (shared.clone(), master.clone());
            move || shared.read(&master, host.answers)
        });
        Window { shared, child, master: Some(master), reader: Some(reader) }
    }

    pub fn screen(&self) -> String {
        text::lines(self.shared.terminal.lock().frame().rows.iter().map(|row| &**row), false, false)
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shared.raw.lock()).into()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> &Window {
        eventually(|| {
            self.screen()
                .contains(text)
                .then_some(self)
                .ok_or_else(|| format!("expected {text:?} in:\n{}", self.screen()))
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, text: &str) -> &Window {
        eventually(|| {
            (!self.screen().contains(text))
                .then_some(self)
                .ok_or_else(|| format!("expected no {text:?} in:\n{}", self.screen()))
        })
    }

    #[track_caller]
    pub fn wait_raw(&self, bytes: &str) -> &Window {
        eventually(|| {
            self.raw()
                .contains(bytes)
                .then_some(self)
                .ok_or_else(|| format!("expected {bytes:?} in {:?}", self.raw()))
        })
    }

    #[track_caller]
    pub fn wait_copied(&self, text: &str) -> &Window {
        self.wait_raw(&format!(
            "\x1b]52;c;{}\x07",
            base64::engine::general_purpose::STANDARD.encode(text)
        ))
    }

    /// Waits until the pane with this number and name has the focus.
    #[track_caller]
    pub fn wait_focus(&self, title: &str) -> &Window {
        self.wait_for(&format!("━ {title} "))
    }

    pub fn send(&self, bytes: impl AsRef<[u8]>) -> &Window {
        let _turn = self.shared.writing.lock();
        self.master.as_deref().unwrap().write_all(bytes.as_ref()).unwrap();
        self
    }

    pub fn prefix(&self, keys: &str) -> &Window {
        self.send(format!("{PREFIX}{keys}"))
    }

    /// The column and row where `text` first shows.
    #[track_caller]
    pub fn find(&self, text: &str) -> (usize, usize) {
        let place = |screen: String| {
            screen.lines().enumerate().find_map(|(row, line)| {
                Some((unicode_width::UnicodeWidthStr::width(&line[..line.find(text)?]), row))
            })
        };
        eventually(|| {
            place(self.screen()).ok_or_else(|| format!("expected {text:?} in:\n{}", self.screen()))
        })
    }

    pub fn style_of(&self, text: &str) -> Style {
        let (col, row) = self.find(text);
        let frame = self.shared.terminal.lock().frame();
        frame.rows[row].placed_cells().find(|(at, _)| *at == col).unwrap().1.style.clone()
    }

    /// An SGR report: `M` for a press or move, `m` for a release.
    pub fn mouse(&self, button: u8, (col, row): (usize, usize), end: char) -> &Window {
        self.send(format!("\x1b[<{button};{};{}{end}", col + 1, row + 1))
    }

    pub fn click(&self, at: (usize, usize)) -> &Window {
        self.mouse(0, at, 'M').mouse(0, at, 'm')
    }

    pub fn drag(&self, from: (usize, usize), to: (usize, usize)) -> &Window {
        self.mouse(0, from, 'M').mouse(32, to, 'M').mouse(0, to, 'm')
    }

    pub fn resize(&self, cols: u16, rows: u16) -> &Window {
        self.shared.terminal.lock().resize(Size { cols, rows });
        let size =
            rustix::termios::Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 };
        rustix::termios::tcsetwinsize(self.master.as_ref().unwrap(), size).unwrap();
        self
    }

    pub fn set_background(&self, background: Rgb) {
        self.shared.terminal.lock().set_terminal_colors(Host::colors(background));
    }

    pub fn is_cooked(&self) -> bool {
        rustix::termios::tcgetattr(self.master.as_ref().unwrap())
            .unwrap()
            .local_modes
            .contains(rustix::termios::LocalModes::ICANON)
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let code =
            eventually(|| self.child.try_wait().unwrap().ok_or("it still runs".into())).code();
        self.shared.closing.store(true, Ordering::SeqCst);
        self.reader.take().map(std::thread::JoinHandle::join);
        code
    }

    /// Closes the window, and waits for its program to notice.
    pub fn hang_up(mut self) {
        self.shared.closing.store(true, Ordering::SeqCst);
        self.reader.take().map(std::thread::JoinHandle::join);
        self.master = None;
        self.exit_code();
    }
}

impl Shared {
    fn read(&self, mut master: &File, answers: bool) {
        let (mut buffer, mut replies) = ([0; 4096], Vec::new());
        loop {
            let (closing, rate) =
                (self.closing.load(Ordering::SeqCst), self.rate.load(Ordering::SeqCst));
            if poll(
                &mut [PollFd::new(master, PollFlags::IN)],
                Some(&Timespec { tv_sec: 0, tv_nsec: 10_000_000 }),
            ) == Ok(1)
            {
                let Ok(len @ 1..) = master.read(&mut buffer[..if rate == 0 { 4096 } else { 256 }])
                else {
                    return;
                };
                self.raw.lock().extend(&buffer[..len]);
                self.terminal.lock().feed(&buffer[..len]);
                std::thread::sleep(Duration::from_micros(
                    (len * 1_000_000).checked_div(rate).unwrap_or(0) as u64,
                ));
            } else if closing {
                return;
            }
            for effect in self.terminal.lock().take_effects() {
                if let (Effect::Reply(reply), true) = (effect, answers) {
                    replies.extend(reply);
                }
            }
            if let Some(_turn) = self.writing.try_lock() {
                _ = master.write_all(&std::mem::take(&mut replies));
            }
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        _ = (self.child.kill(), self.child.wait());
        self.shared.closing.store(true, Ordering::SeqCst);
    }
}
