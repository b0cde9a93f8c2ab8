//! The commands that open sessions to a browser.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueHint};

use crate::base::clock::parse_duration;

const WAYS_IN: &str = "\
To reach it from a phone, choose one:
  tailscale serve --bg 8460; agents web start --url https://MACHINE.TAILNET.ts.net
  agents web start --via me@server --url https://agents.example.com
  agents web start --listen 0.0.0.0 --cert FILE --key FILE --url https://NAME:8460
  agents web start --listen 0.0.0.0 --allow-http";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum WebCommand {
    /// Turn the page for phones and browsers on or off, and pair a device
    #[command(subcommand)]
    Web(Web),
    /// Print a link to one session
    Share(Share),
    /// List and revoke devices, links and chat users
    #[command(subcommand)]
    Access(Access),
}

#[derive(Subcommand)]
pub enum Web {
    /// Serve the page until it is stopped. With no flags, one that is on starts again as it is
    #[command(after_help = WAYS_IN)]
    Start {
        #[command(flatten)]
        settings: WebFlags,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Stop serving the page. Devices stay paired
    Stop,
    /// Say whether the page is served, and where
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print a link, and its QR code, that pairs one device
    Pair {
        /// What to call the device [default: its kind]
        #[arg(short, long)]
        name: Option<String>,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    #[command(hide = true)]
    Hosts,
}

#[derive(Args, Default, PartialEq)]
pub struct WebFlags {
    /// An address, a port or both [default: 127.0.0.1:8460]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// The address by which browsers reach it, for links
    #[arg(long)]
    pub url: Option<String>,
    /// Serve HTTPS with this certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "key")]
    pub cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub key: Option<PathBuf>,
    /// Keep an ssh tunnel from the loopback of this machine of yours
    #[arg(long, value_name = "DEST", value_hint = ValueHint::Hostname)]
    pub via: Option<String>,
    /// The tunnel's port there [default: the same as here]
    #[arg(long, value_name = "PORT", requires = "via")]
    pub via_port: Option<u16>,
    /// Accept plain HTTP beyond loopback, where others can read it and take over
    #[arg(long)]
    pub allow_http: bool,
}

#[derive(Args)]
pub struct Share {
    /// The session
    pub name: String,
    /// Observe shows its screen and conversation, interact also prompts and answers, and manage
    /// also stops and restarts
    #[arg(long, value_name = "LEVEL", default_value = "observe", ignore_case = true)]
    #[arg(value_parser = ["observe", "interact", "manage"])]
    pub access: String,
    /// How long it works, such as 30m, 8h or 7d
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = parse_duration)]
    pub expires: Duration,
    /// Whom it is for. The cockpit and the event log show this name
    #[arg(long = "for", value_name = "WHO")]
    pub guest: Option<String>,
    /// Let it prompt a session that has no sandbox, which is as good as a shell
    #[arg(long)]
    pub unsandboxed: bool,
    /// Print a JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Access {
    /// List the paired devices, the shared links and the chat users
    Ls {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Take access away, and end its connections at once
    Revoke {
        /// As `access ls` lists them, or the start of each
        #[arg(value_name = "ID", required = true)]
        ids: Vec<String>,
    },
}
