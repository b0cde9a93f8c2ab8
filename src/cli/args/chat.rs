//! The commands that open sessions to a chat.

use clap::Subcommand;

const EXAMPLE: &str = r#"Each bot has a table in config.toml:
  [[chat]]
  kind = "telegram"            # or slack, discord, matrix, command
  token_file = "~/.config/agents/telegram.token"
  allow = ["123456789"]        # or leave it out, and pair
  owner = "123456789"          # gets alerts
  dir = "~/src/api"            # where conversations take place"#;

#[derive(Subcommand)]
pub enum Chat {
    /// Connect the config's bots, until it is stopped. If it is on, it starts again
    #[command(after_help = EXAMPLE)]
    Start {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Disconnect the bots. People stay paired
    Stop,
    /// Say how each bot stands, and what is amiss
    Status {
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
    /// Let in the person who got this code from a bot
    Pair {
        /// As the bot gave it. Take one only from somebody you know
        code: String,
        /// Print a JSON object
        #[arg(long)]
        json: bool,
    },
}
