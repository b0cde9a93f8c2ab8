//! Where the letters of other scripts lie on a keyboard. Most terminals send only the letter.

use super::mods;

/// The keys of a US keyboard, without Shift and with it.
const US: &str = r"`1234567890-=qwertyuiop[]\asdfghjkl;'zxcvbnm,./";
const US_SHIFTED: &str = r#"~!@#$%^&*()_+QWERTYUIOP{}|ASDFGHJKL:"ZXCVBNM<>?"#;

/// What some keys type on a US keyboard, and what in the usual layout of a language. Where the
/// languages of one script disagree about a letter, only the first has it.
const LAYOUTS: [(&str, &str); 13] = [
    // Russian, and what Ukrainian, Belarusian and Kazakh add to it.
    ("`qwertyuiop[]asdfghjkl;'zxcvbnm,.", "ёйцукенгшщзхъфывапролджэячсмитьбю"),
    (r"]\s'o245890-=", "їґієўәңғүұқөһ"),
    // Greek.
    ("wertyuiopasdfghjklzxcvbnm", "ςερτυθιοπασδφγηξκλζχψωβνμ"),
    // Hebrew, where Shift types Latin capitals.
    ("ertyuiopasdfghjkl;zxcvbnm,.", "קראטוןםפשדגכעיחלךףזסבהנמצתץ"),
    // Arabic, and what Persian adds to it.
    ("`qwertyuiop[]asdfghjkl;'zxcvbnm,./", "ذضصثقفغعهخحجدشسيبلاتنمكطئءؤرﻻىةوزظ"),
    ("QWERASXTYPGHJKBN?", "\u{64e}\u{64b}\u{64f}\u{64c}\u{650}\u{64d}\u{652}ﻹإ؛ﻷأـ،ﻵآ؟"),
    ("]d;'mC", "چیکگپژ"),
    // Georgian.
    ("qwertyuiopasdfghjklzxcvbnmWRTSJZC", "ქწერტყუიოპასდფგჰჯკლზხცვბნმჭღთშჟძჩ"),
    // Korean.
    ("qwertyuiopasdfghjklzxcvbnm", "ㅂㅈㄷㄱㅅㅛㅕㅑㅐㅔㅁㄴㅇㄹㅎㅗㅓㅏㅣㅋㅌㅊㅍㅠㅜㅡ"),
    ("QWERTOP", "ㅃㅉㄸㄲㅆㅒㅖ"),
    // Thai.
    (r"145890-=qwertiop[]\asdfgkl;'zxcvm,./", "ๅภถคตจขชๆไำพะรนยบลฃฟหกดเาสวงผปแอทมใฝ"),
    ("ERTIOP{|ASDFGKL:CV<>?", "ฎฑธณฯญฐฅฤฆฏโฌษศซฉฮฒฬฦ"),
    ("67yuhjbnHJ", "\u{e38}\u{e36}\u{e31}\u{e35}\u{e49}\u{e48}\u{e34}\u{e37}\u{e47}\u{e4b}"),
];

/// The character of `to` that stands where `from` has `c`.
fn translate(c: char, from: &str, to: &str) -> Option<char> {
    from.chars().zip(to.chars()).find(|(known, _)| *known == c).map(|(_, other)| other)
}

/// What a key of a US keyboard types with Shift.
pub fn with_shift(key: char) -> Option<char> {
    translate(key, US, US_SHIFTED)
}

/// The key of a US keyboard that types a letter of another script, and the modifiers that it needs.
pub fn place_of(letter: char) -> Option<(char, u8)> {
    if letter.is_ascii() {
        return None;
    }
    let small = letter.to_lowercase().next()?;
    let us = LAYOUTS.iter().find_map(|(us, letters)| translate(small, letters, us))?;
    Some(match translate(us, US_SHIFTED, US) {
        Some(key) => (key, mods::SHIFT),
        None => (us, if small == letter { 0 } else { mods::SHIFT }),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::terminal::input::Key;

    #[test]
    fn every_letter_has_one_key() {
        let mut seen = std::collections::HashSet::new();
        for (us, letters) in LAYOUTS {
            assert_eq!(us.chars().count(), letters.chars().count(), "{us}");
            for (expected, letter) in us.chars().zip(letters.chars()) {
                assert!(seen.insert(letter), "{letter} is there twice");
                assert_eq!(Key::typing(letter).placed().canonical(), Key::new(expected, 0));
            }
        }
    }

    #[test]
    fn a_capital_is_its_key_with_shift_and_the_terminals_word_comes_first() {
        let name = |key: Key| key.placed().canonical().to_string();
        assert_eq!(['Т', 'Ж', 'Ν', 'é', 'n'].map(Key::typing).map(name), ["N", ":", "N", "é", "n"]);
        assert_eq!(name(Key::new('и', mods::CTRL)), "ctrl-b");
        assert_eq!(name(Key::new('ж', mods::SHIFT)), ":");
        assert_eq!(name(Key { base: Some('t'), ..Key::typing('т') }), "t");
    }
}
