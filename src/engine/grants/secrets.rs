//! The secrets that open a grant. Only their hashes are kept.

use aws_lc_rs::rand::{SystemRandom, generate};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::base::ids::{as_short_id, sha256, short_id};
use crate::engine::{Error, Result};

const TOKEN_BYTES: usize = 32;
const CODE_CHARS: usize = 16;
const GROUP_CHARS: usize = 4;

/// 256 random bits.
pub fn new_token() -> Result<String> {
    let random = generate::<[u8; TOKEN_BYTES]>(&SystemRandom::new());
    let random = random.map_err(|_| Error::Internal("the system gave no random bytes".into()))?;
    Ok(URL_SAFE_NO_PAD.encode(random.expose()))
}

/// 80 random bits, in groups that a person can type.
pub fn new_pairing_code() -> String {
    let letters = short_id() + &short_id();
    let starts = (0..CODE_CHARS).step_by(GROUP_CHARS);
    Vec::from_iter(starts.map(|start| &letters[start..start + GROUP_CHARS])).join("-")
}

/// A pairing code as it was meant, whatever its case and its gaps. `None` for any other secret.
pub fn as_pairing_code(typed: &str) -> Option<String> {
    let letters = as_short_id(typed);
    (letters.len() == CODE_CHARS).then_some(letters)
}

/// Comparing these in variable time tells nothing about a secret.
pub fn hash(secret: &str) -> String {
    sha256(as_pairing_code(secret).as_deref().unwrap_or(secret).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_counts_however_it_is_typed_and_a_token_only_as_it_is() {
        for _ in 0..200 {
            let code = new_pairing_code();
            let typed = code.to_uppercase().replace('-', " ").replace('0', "O").replace('1', "l");
            assert_eq!(hash(&format!(" {typed}\n")), hash(&code), "{typed}");
            assert_ne!(hash(&code), hash(&new_pairing_code()));
            let token = new_token().unwrap();
            assert_ne!(hash(&token), hash(&token.to_uppercase()));
        }
    }
}
