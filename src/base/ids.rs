//! Ids and names as types, so that one kind cannot be passed for another.

use std::sync::Arc;

/// Defines a string type that is cheap to clone, and is stored as a plain string.
macro_rules! string_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> $name {
                $name(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> $name {
                $name(text.into())
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }
    };
}

string_id! {
    /// Stands for a session for as long as it is listed. Its name can change; this cannot.
    SessionId
}

string_id! {
    /// The name of an agent's definition, such as `claude`.
    AgentName
}

string_id! {
    /// A client's own id for a headless turn. Asking again with it gives the same turn.
    TurnId
}

string_id! {
    /// Stands for a prompt while it is queued.
    PromptId
}

string_id! {
    /// Stands for a paired device, a shared link or a chat user. It is no secret.
    GrantId
}

impl SessionId {
    pub fn random() -> SessionId {
        uuid::Uuid::new_v4().to_string().into()
    }
}

/// Eight random characters, so that two branches do not choose the same for a team file.
pub fn short_id() -> String {
    const LENGTH: usize = 8;
    /// Base 32, without the letters that look like digits.
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let bytes = uuid::Uuid::new_v4().into_bytes();
    // The first six bytes and the last seven are wholly random.
    let random = bytes[..6].iter().chain(&bytes[9..]).take(LENGTH);
    random.map(|byte| char::from(ALPHABET[usize::from(byte % 32)])).collect()
}

/// Short ids as they were meant, whatever their case and their gaps.
pub fn as_short_id(typed: &str) -> String {
    let meant = |c: char| match c.to_ascii_lowercase() {
        'o' => '0',
        'i' | 'l' => '1',
        c => c,
    };
    typed.chars().filter(|c| c.is_alphanumeric()).map(meant).collect()
}

/// In hexadecimal digits.
pub fn sha256(bytes: &[u8]) -> String {
    hex(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes).as_ref())
}

/// Two digits for each byte, in lower case.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}
