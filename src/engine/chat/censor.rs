//! The secret scan for all that goes to a chat. The text leaves this machine, so secrets are taken
//! out even where the policy would only warn of them.

use std::sync::LazyLock;

use regex::Regex;

use super::tokens::Reading;
use crate::base::markdown;
use crate::base::secrets::{Scanner, SecretsMode};
use crate::base::text::printable_lines;

const WITHHELD: &str = "[This holds a secret, so nothing of it is sent: secrets.mode is block.]";
/// Its kind could pass for a password.
static MARK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\[REDACTED:\w+\]").expect("a valid pattern"));

pub struct Censor {
    scanner: Scanner,
    tokens: Reading,
}

impl Censor {
    pub fn new(mut scanner: Scanner, tokens: Reading) -> Censor {
        scanner.mode = scanner.mode.max(SecretsMode::Redact);
        Censor { scanner, tokens }
    }

    pub fn pass(&mut self, text: &str) -> String {
        let shown = printable_lines(text);
        let passed = self.redacted(shown.clone());
        if self.scanner.mode == SecretsMode::Block && passed != shown {
            return WITHHELD.into();
        }
        passed
    }

    /// A secret may show only once escapes and emphasis are gone. Then the text goes without them.
    pub fn pass_markdown(&mut self, text: &str) -> String {
        let passed = self.pass(text);
        let shown = markdown::as_shown(&MARK.replace_all(&passed, "[…]"));
        let again = self.pass(&shown);
        if again == printable_lines(&shown) { passed } else { markdown::code_block("", &again) }
    }

    /// For text from a screen, where the end of a row may have split a secret.
    pub fn pass_rows(&mut self, text: &str) -> String {
        let joined = |text: &str| text.lines().map(str::trim).collect::<String>();
        let by_rows = self.pass(text);
        let as_one = self.pass(&joined(text));
        let has_more = as_one != printable_lines(&joined(text)) && as_one != joined(&by_rows);
        if has_more { as_one } else { by_rows }
    }

    fn redacted(&mut self, mut text: String) -> String {
        for token in self.tokens.all() {
            text = text.replace(token, "[REDACTED:chat_token]");
        }
        self.scanner.clean(&mut text, "a chat message");
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::secrets::Secrets;

    fn censor(mode: SecretsMode) -> Censor {
        Censor::new(Scanner::new(&Secrets { mode, health: false }), Reading::default())
    }

    #[test]
    fn a_secret_is_taken_out_wherever_a_row_ends_in_it() {
        let line = format!("push with ghp_{} now", "aB3d".repeat(9));
        for at in 1..line.len() {
            let passed =
                censor(SecretsMode::Warn).pass_rows(&format!("{}\n  {}", &line[..at], &line[at..]));
            assert!(!passed.contains("aB3d"), "{at}: {passed}");
        }
        assert_eq!(censor(SecretsMode::Redact).pass_rows("Run\n  make"), "Run\n  make");
    }

    #[test]
    fn a_secret_is_taken_out_however_markdown_spells_it() {
        let rest = "aB3d".repeat(9);
        for start in [r"ghp\_", "ghp&#95;", "**ghp**_", "`ghp_`"] {
            let passed = censor(SecretsMode::Redact).pass_markdown(&format!("Use {start}{rest}."));
            assert_eq!(passed, "```\nUse [REDACTED:github_token].\n```");
        }
        let passed = censor(SecretsMode::Redact).pass_markdown(&format!("**Use** ghp_{rest}."));
        assert_eq!(passed, "**Use** [REDACTED:github_token].");
    }

    #[test]
    fn block_withholds_only_a_text_that_has_one() {
        let mut censor = censor(SecretsMode::Block);
        assert_eq!(censor.pass(&format!("see ghp_{}", "aB3d".repeat(9))), WITHHELD);
        assert_eq!(censor.pass("fine"), "fine");
    }
}
