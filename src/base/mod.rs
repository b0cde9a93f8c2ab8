//! What every other folder builds on. It knows nothing of sessions or agents.

pub mod clock;
mod environment;
pub mod files;
pub mod http;
pub mod ids;
pub mod markdown;
pub mod qr;
pub mod rate;
pub mod secrets;
pub mod settings_file;
pub mod tasks;
pub mod text;

pub use environment::Environment;
