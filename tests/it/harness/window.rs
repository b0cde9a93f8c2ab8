//! The user's terminal: a PTY with an emulator on its other end.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::process::{Child, Command};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use agents::platform;
use agents::terminal::{BACKGROUND, Effect, Rgb, Size, Style, Terminal, TerminalColors, text};
use base64::Engine;
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags};
use rustix::termios::{self, LocalModes, Winsize};
use unicode_width::UnicodeWidthStr;

use super::{Home, eventually, processes, wait};

/// The cockpit's prefix key, `ctrl-\`.
pub const PREFIX: &str = "\x1c";

const UMASK: u32 = 0o022;
/// How often the reader looks up from a silent program, to answer it or to end.
const READER_TICK: Duration = Duration::from_millis(10);
const READ_SIZE: usize = 4096;
const SLOW_READ_SIZE: usize = 256;
const LEFT_BUTTON: u8 = 0;
const LEFT_DRAG: u8 = 32;

/// What kind of terminal a window is.
#[derive(Clone, Copy)]
pub struct Host {
    /// Columns and rows.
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

/// What a window shares with the thread that reads its PTY.
pub struct Shared {
    pub terminal: Mutex<Terminal>,
    /// All that the program has written.
    pub raw: Mutex<Vec<u8>>,
    /// Bytes a second; 0 for no limit.
    pub rate: AtomicUsize,
    closing: AtomicBool,
    /// Keeps the terminal's replies out of the middle of typed input.
    writing: Mutex<()>,
}

pub struct Window {
    pub shared: Arc<Shared>,
    pub child: Child,
    master: Option<Arc<File>>,
    reader: Option<JoinHandle<()>>,
}

impl Window {
    pub fn open(home: &Home, host: Host, args: &[&str]) -> Window {
        Window::run(home.command(args), host)
    }

    pub fn run(mut command: Command, host: Host) -> Window {
        let (cols, rows) = host.size;
        let (master, slave) = platform::open_pty(cols, rows).unwrap();
        rustix::io::ioctl_fionbio(&master, true).unwrap();
        let master = Arc::new(File::from(master));
        command.stdin(slave.try_clone().unwrap()).stdout(slave.try_clone().unwrap()).stderr(slave);
        platform::start_session(&mut command, true, UMASK, None);
        let child = command.spawn().unwrap();
        let terminal = Terminal::new(Size { cols, rows }, 0, Host::colors(host.background));
        let shared = Arc::new(Shared {
            terminal: terminal.into(),
            raw: Mutex::default(),
            rate: 0.into(),
            closing: false.into(),
            writing: Mutex::default(),
        });
        let reader = std::thread::spawn({
            let shared = shared.clone();
            let master = master.clone();
            move || shared.read(&master, host.answers)
        });
        Window { shared, child, master: Some(master), reader: Some(reader) }
    }

    pub fn screen(&self) -> String {
        let frame = self.shared.terminal.lock().frame();
        text::lines(frame.rows.iter().map(|row| &**row), false, false)
    }

    pub fn raw(&self) -> String {
        String::from_utf8_lossy(&self.shared.raw.lock()).into()
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) -> &Window {
        eventually(|| {
            let screen = self.screen();
            if screen.contains(text) {
                return Ok(self);
            }
            Err(format!("expected {text:?} in:\n{screen}"))
        })
    }

    #[track_caller]
    pub fn wait_gone(&self, text: &str) -> &Window {
        eventually(|| {
            let screen = self.screen();
            if !screen.contains(text) {
                return Ok(self);
            }
            Err(format!("expected no {text:?} in:\n{screen}"))
        })
    }

    #[track_caller]
    pub fn wait_raw(&self, bytes: &str) -> &Window {
        eventually(|| {
            let raw = self.raw();
            if raw.contains(bytes) {
                return Ok(self);
            }
            Err(format!("expected {bytes:?} in {raw:?}"))
        })
    }

    #[track_caller]
    pub fn wait_copied(&self, text: &str) -> &Window {
        let encoded = base64::engine::general_purpose::STANDARD.encode(text);
        self.wait_raw(&format!("\x1b]52;c;{encoded}\x07"))
    }

    /// Waits until the pane with this number and name has the focus.
    #[track_caller]
    pub fn wait_focus(&self, title: &str) -> &Window {
        self.wait_for(&format!("━ {title} "))
    }

    #[track_caller]
    pub fn send(&self, bytes: impl AsRef<[u8]>) -> &Window {
        let _turn = self.shared.writing.lock();
        if let Err(error) = wait::write_all(self.master(), bytes.as_ref()) {
            panic!("cannot type into the window: {error}\n{}", self.screen());
        }
        self
    }

    #[track_caller]
    pub fn prefix(&self, keys: &str) -> &Window {
        self.send(format!("{PREFIX}{keys}"))
    }

    /// The column and row where `text` first shows.
    #[track_caller]
    pub fn find(&self, text: &str) -> (usize, usize) {
        eventually(|| {
            let screen = self.screen();
            for (row, line) in screen.lines().enumerate() {
                if let Some(offset) = line.find(text) {
                    return Ok((line[..offset].width(), row));
                }
            }
            Err(format!("expected {text:?} in:\n{screen}"))
        })
    }

    #[track_caller]
    pub fn style_of(&self, text: &str) -> Style {
        let (col, row) = self.find(text);
        let frame = self.shared.terminal.lock().frame();
        let (_, cell) = frame.rows[row].placed_cells().find(|(at, _)| *at == col).unwrap();
        cell.style.clone()
    }

    /// An SGR report: `M` for a press or move, `m` for a release.
    pub fn mouse(&self, button: u8, (col, row): (usize, usize), end: char) -> &Window {
        self.send(format!("\x1b[<{button};{};{}{end}", col + 1, row + 1))
    }

    pub fn click(&self, at: (usize, usize)) -> &Window {
        self.mouse(LEFT_BUTTON, at, 'M').mouse(LEFT_BUTTON, at, 'm')
    }

    pub fn drag(&self, from: (usize, usize), to: (usize, usize)) -> &Window {
        self.mouse(LEFT_BUTTON, from, 'M').mouse(LEFT_DRAG, to, 'M').mouse(LEFT_BUTTON, to, 'm')
    }

    pub fn resize(&self, cols: u16, rows: u16) -> &Window {
        self.shared.terminal.lock().resize(Size { cols, rows });
        let size = Winsize { ws_col: cols, ws_row: rows, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(self.master(), size).unwrap();
        self
    }

    pub fn set_background(&self, background: Rgb) {
        self.shared.terminal.lock().set_terminal_colors(Host::colors(background));
    }

    pub fn is_cooked(&self) -> bool {
        termios::tcgetattr(self.master()).unwrap().local_modes.contains(LocalModes::ICANON)
    }

    /// Waits for the program's end, and for the last of its output.
    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        let status = eventually(|| {
            let status = self.child.try_wait().unwrap();
            status.ok_or_else(|| format!("the window's program still runs:\n{}", self.screen()))
        });
        self.stop_reading();
        status.code()
    }

    /// Closes the window, and waits for its program to notice.
    #[track_caller]
    pub fn hang_up(mut self) {
        self.stop_reading();
        self.master = None;
        self.exit_code();
    }

    fn master(&self) -> &File {
        self.master.as_ref().expect("a window that is open")
    }

    #[track_caller]
    fn stop_reading(&mut self) {
        self.shared.closing.store(true, Ordering::SeqCst);
        if let Some(reader) = self.reader.take() {
            wait::join(reader, "the window's output");
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        processes::end_child(&mut self.child);
        self.shared.closing.store(true, Ordering::SeqCst);
    }
}

impl Shared {
    /// Plays the terminal until the PTY closes, or the window is closing and all is read.
    fn read(&self, master: &File, answers: bool) {
        let mut replies = Vec::new();
        loop {
            let closing = self.closing.load(Ordering::SeqCst);
            let mut output = [PollFd::new(master, PollFlags::IN)];
            let is_open = if wait::ready_before(&mut output, Instant::now() + READER_TICK) {
                self.read_once(master)
            } else {
                !closing
            };
            if !is_open {
                return;
            }
            for effect in self.terminal.lock().take_effects() {
                if answers && let Effect::Reply(reply) = effect {
                    replies.extend(reply);
                }
            }
            if let Some(_turn) = self.writing.try_lock() {
                // The program may have left without waiting for its answers.
                _ = wait::write_all(master, &replies);
                replies.clear();
            }
        }
    }

    /// False once the PTY has closed.
    fn read_once(&self, mut master: &File) -> bool {
        let rate = self.rate.load(Ordering::SeqCst);
        let size = if rate == 0 { READ_SIZE } else { SLOW_READ_SIZE };
        let mut buffer = [0; READ_SIZE];
        let len = match master.read(&mut buffer[..size]) {
            Ok(0) => return false,
            Ok(len) => len,
            Err(error) => return error.kind() == ErrorKind::WouldBlock,
        };
        self.raw.lock().extend(&buffer[..len]);
        self.terminal.lock().feed(&buffer[..len]);
        if rate > 0 {
            std::thread::sleep(Duration::from_secs_f64(len as f64 / rate as f64));
        }
        true
    }
}
