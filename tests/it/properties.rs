//! Seeded properties of the emulator, the input decoder and the key encoder.

use agents::terminal::input::{self, Decoder, Event, Input, Key};
use agents::terminal::{Effect, Size, Terminal};
use fastrand::Rng;

use crate::emulator::{all_rows, terminal};

const TEXT: &[&str] = &[
    "hello ",
    "a longer stretch of plain words ",
    "日本",
    "é",
    "e\u{301}",
    "👍🏽",
    "\u{27a1}\u{fe0f}",
    "\u{200d}",
    "🇩",
    "\r\n",
    "\r\n",
    "\n",
    "\r",
    "\t",
    "\x08",
    "\x07",
    "\x0e",
    "\x0f",
    "\x18",
];
const ESCAPES: &[&str] = &[
    "7",
    "8",
    "D",
    "E",
    "M",
    "H",
    "(0",
    "(B",
    ")0",
    "#8",
    "=",
    "[s",
    "[u",
    "[0m",
    "[1;31m",
    "[44m",
    "[4:3m",
    "[38;2;1;2;3m",
    "[7m",
    "[4h",
    "[4l",
    "[20h",
    "[20l",
    "[3g",
    "[!p",
    "[>5u",
    "[<u",
    "[=3;1u",
    "[?u",
    "[>4;2m",
    "[6n",
    "[c",
    "[5 q",
    "[22t",
    "[23t",
    "]0;title\x07",
    "]8;;http://a\x1b\\",
    "]8;;\x07",
    "]11;#102030\x07",
    "]11;?\x07",
    "]52;c;aGk=\x07",
    "]7501;state=working\x07",
    "]99;i=a:d=0:e=1;aGk\x07",
    "]99;i=a:p=body;there\x1b\\",
    "[?s",
    "[?r",
    "P$qm\x1b\\",
    "P$qr\x1b\\",
    "[?1049$p",
    "c",
];
const MODES: &[u16] =
    &[1, 6, 7, 25, 47, 1000, 1003, 1004, 1006, 1047, 1048, 1049, 1049, 2004, 2026];

/// Some text, an escape sequence or a stray byte.
fn piece(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..20) {
        0..9 => rng.choice(TEXT).unwrap().as_bytes().to_vec(),
        9..12 => format!("\x1b{}", rng.choice(ESCAPES).unwrap()).into(),
        12..14 => {
            let mode = rng.choice(MODES).unwrap();
            let action = rng.choice(['h', 'h', 'l', 'l', 's', 'r']).unwrap();
            format!("\x1b[?{mode}{action}").into()
        }
        14..17 => {
            let count = rng.u8(..7);
            let action = char::from(*rng.choice(b"@ABCDEFGIJKLMPSTXZbd").unwrap());
            format!("\x1b[{count}{action}").into()
        }
        17..19 => {
            let first = rng.u8(..10);
            let second = rng.u8(..25);
            let action = if rng.u8(..3) == 0 { 'r' } else { 'H' };
            format!("\x1b[{first};{second}{action}").into()
        }
        _ => vec![rng.u8(..)],
    }
}

fn output(rng: &mut Rng) -> Vec<u8> {
    (0..rng.usize(1..30)).flat_map(|_| piece(rng)).collect()
}

fn size(rng: &mut Rng) -> Size {
    Size { cols: rng.u16(2..30), rows: rng.u16(2..10) }
}

/// Whether a bell rang, and the other effects. Bells that come together ring as one.
fn with_one_bell(mut effects: Vec<Effect>) -> (bool, Vec<Effect>) {
    let rang = effects.contains(&Effect::Bell);
    effects.retain(|effect| *effect != Effect::Bell);
    (rang, effects)
}

/// Gives two terminals the same output and resizes. The second gets its output in parts, and
/// `disturb` comes after each part.
fn equals_an_undisturbed_run(disturb: impl Fn(&mut Terminal)) {
    for seed in 0..400 {
        let mut rng = Rng::with_seed(seed);
        let Size { cols, rows } = size(&mut rng);
        let mut whole = terminal(cols, rows, "");
        let mut cut = terminal(cols, rows, "");
        for step in 0..12 {
            let bytes = output(&mut rng);
            whole.feed(&bytes);
            let mut rest = &bytes[..];
            let mut effects = Vec::new();
            while !rest.is_empty() {
                cut.feed(rest.split_off(..rng.usize(1..=rest.len())).unwrap());
                effects.extend(cut.take_effects());
                disturb(&mut cut);
            }
            let context =
                format!("seed {seed}, step {step}, after {:?}", String::from_utf8_lossy(&bytes));
            assert_eq!(with_one_bell(effects), with_one_bell(whole.take_effects()), "{context}");
            assert_eq!(cut.frame(), whole.frame(), "{context}");
            assert_eq!(cut.modes(), whole.modes(), "{context}");
            assert_eq!(cut.title(), whole.title(), "{context}");
            assert_eq!(cut.status(), whole.status(), "{context}");
            assert_eq!(all_rows(&mut cut), all_rows(&mut whole), "{context}");
            let cols = usize::from(whole.size().cols);
            assert!(whole.frame().rows.iter().all(|row| row.width() <= cols), "{context}");
            if rng.u8(..4) == 0 {
                let size = size(&mut rng);
                whole.resize(size);
                cut.resize(size);
            }
        }
    }
}

#[test]
fn output_cut_at_any_byte_means_the_same() {
    equals_an_undisturbed_run(|terminal| drop(terminal.frame()));
}

#[test]
fn snapshot_restore_and_continue_equals_an_uninterrupted_run() {
    equals_an_undisturbed_run(|terminal| {
        *terminal = Terminal::restore(&terminal.snapshot().unwrap()).unwrap()
    });
}

#[test]
fn a_stowed_screen_looks_the_same_and_continues_the_same() {
    equals_an_undisturbed_run(Terminal::stow);
    equals_an_undisturbed_run(|terminal| {
        terminal.stow();
        *terminal = Terminal::restore(&terminal.snapshot().unwrap()).unwrap()
    });
}

fn decode<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> Vec<Event> {
    let mut decoder = Decoder::default();
    let events: Vec<Event> = parts.into_iter().flat_map(|part| decoder.feed(part)).collect();
    [events, decoder.give_up()].concat()
}

#[test]
fn input_split_at_any_byte_means_the_same() {
    let pieces = [
        "a",
        "Z",
        "日",
        "👍",
        "\r",
        "\x03",
        "\x1b",
        "\x1bb",
        "\x1b[A",
        "\x1bOP",
        "\x1b[1;5C",
        "\x1b[15~",
        "\x1b[13;2u",
        "\x1b[27;2;13~",
        "\x1b[97:65;2:3;65u",
        "\x1b[I",
        "\x1b[<0;10;5M",
        "\x1b[M !!",
        "\x1b[200~a\rb\x1b[20\x1b[201~",
        "\x1b]11;rgb:00/00/00\x1b\\",
        "\x1b[?62c",
        "\x1bP>|x\x1b\\",
        "[",
        "O",
    ];
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let bytes: Vec<u8> = (0..6)
            .flat_map(|_| {
                if rng.u8(..8) == 0 { vec![rng.u8(..)] } else { rng.choice(pieces).unwrap().into() }
            })
            .collect();
        let whole = decode([&bytes[..]]);
        assert_eq!(decode(bytes.chunks(1)), whole, "{bytes:?}");
        for at in 0..bytes.len() {
            assert_eq!(decode([&bytes[..at], &bytes[at..]]), whole, "{bytes:?} at {at}");
        }
    }
}

#[test]
fn an_encoded_key_decodes_to_itself() {
    let names = [
        "a",
        "z",
        "5",
        "/",
        "é",
        "enter",
        "tab",
        "esc",
        "backspace",
        "space",
        "up",
        "home",
        "delete",
        "pagedown",
        "f1",
        "f3",
        "f12",
    ];
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let held: String = ["ctrl-", "alt-", "shift-"].into_iter().filter(|_| rng.bool()).collect();
        let key: Key = format!("{held}{}", rng.choice(names).unwrap()).parse().unwrap();
        assert_eq!(
            key.canonical().to_string().parse::<Key>().unwrap().canonical(),
            key.canonical()
        );
        let mode = if rng.u8(..4) == 0 {
            "\x1b[>4;2m".into()
        } else {
            format!("\x1b[>{}u", rng.u8(..32) | 1)
        };
        let mut bytes = Vec::new();
        input::encode(&Input::Key(key.clone()), &terminal(10, 2, &mode), &mut bytes);
        let [Event::Input(Input::Key(decoded))] = &decode([&bytes[..]])[..] else {
            panic!("{key} under {mode:?} gave {bytes:?}")
        };
        // Shift and Space types a plain space wherever text is sent as text.
        let expected = if bytes == b" " { Key::new(' ', 0) } else { key.canonical() };
        assert_eq!(
            decoded.canonical(),
            expected,
            "{key} under {mode:?} as {:?}",
            String::from_utf8_lossy(&bytes)
        );
    }
}
