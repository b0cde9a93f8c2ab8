//! Turning the chat gateway on and off, letting people in, and what the gateway asks for itself.

mod alerts;
mod desk;
mod own;
mod prompts;
mod view;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::{Call, Caller};
use crate::base::files::private_dir;
use crate::base::{Environment, clock};
use crate::config::chat::{Channel, ServiceKind, check_names};
use crate::config::{Config, InDoubt, SandboxKind};
use crate::engine::access::Principal;
use crate::engine::chat::{ChatSettings, Reading, Sender, Stranger, Verdict, find_channel};
use crate::engine::launch::{ClientProcess, Inputs, Origin};
use crate::engine::{
    ChannelReport, ChannelState, ChatUser, Engine, Error, Health, Result, on_worker,
};
pub use alerts::{Alert, AlertList};
pub use prompts::{ChatProgress, ChatPrompt, ChatTarget};
pub use view::{ChatSession, ChatView};

/// A start waits this long for its channels to connect.
const CONNECT_LIMIT: Duration = Duration::from_secs(20);

/// All is empty while it is off.
#[derive(Default)]
pub struct ChatStatus {
    pub channels: Vec<ChannelReport>,
    pub pid: Option<u32>,
    pub problems: Vec<String>,
}

/// `ChannelSettings` in `assets/agents.proto` describes the fields.
pub struct ChannelSettings {
    pub kind: ServiceKind,
    pub url: String,
    pub tokens: Vec<String>,
    pub command: Vec<String>,
    pub users: Vec<String>,
    pub groups: Vec<String>,
    pub file: PathBuf,
}

impl Caller {
    pub async fn start_chat(&self, client: ClientProcess) -> Result<ChatStatus> {
        let permit = self.as_run_by(&client).await?.permit(Call::StartChat)?;
        self.engine.shutdown.check()?;
        let engine = self.engine.clone();
        let names = self.carry_out(permit, None, async move { engine.start_chat(client).await });
        let names = names.await?;
        let settled = async {
            self.engine.chat.reports.settled(&names).await;
            Ok(())
        };
        // The status tells of any that still connects.
        _ = self.engine.shutdown.wait(Some(CONNECT_LIMIT), settled).await;
        self.engine.chat_status().await
    }

    pub async fn stop_chat(&self) -> Result<()> {
        let permit = self.permit(Call::StopChat)?;
        let chat = self.engine.chat.clone();
        self.carry_out(permit, None, async move {
            let before = chat.gateway.settings();
            let stopped = chat.gateway.stop().await;
            chat.reports.forget(&before.map(|settings| settings.channels).unwrap_or_default());
            chat.tokens.forget();
            stopped
        })
        .await
    }

    pub async fn chat_status(&self) -> Result<ChatStatus> {
        self.permit(Call::GetChat)?;
        self.engine.chat_status().await
    }

    pub async fn pair_chat_user(&self, code: String, client: ClientProcess) -> Result<ChatUser> {
        let permit = self.as_run_by(&client).await?.permit(Call::PairChatUser)?;
        let engine = self.engine.clone();
        self.carry_out(permit, None, async move {
            let config = engine.chat_config().await?;
            let mut user = engine.chat.users.pair(&code)?;
            user.is_owner = find_channel(&config, &user.channel)
                .is_ok_and(|channel| channel.has(&channel.owner, &user.user));
            let unsaved = "they are paired, but that could not be saved, so a reboot would undo it";
            engine.chat.users.flush().await.then_some(user).ok_or_else(|| Error::failed(unsaved))
        })
        .await
    }

    /// A failure that only a new start can mend is [`Error::Invalid`].
    pub async fn channel_settings(&self, name: String) -> Result<ChannelSettings> {
        self.permit(Call::GetChannel)?;
        let config = self.engine.chat_config().await?;
        // After a reboot, only the server may have what a command needs to get at the token.
        let mut env = Environment::current();
        env.extend(&self.engine.chat.gateway.client()?.env.unwrap_or_default());
        let engine = self.engine.clone();
        on_worker(move || {
            let channel = find_channel(&config, &name)?;
            let folder = engine.paths.state.join("chat");
            private_dir(&folder)?;
            let usable = channel.check().and_then(|()| engine.chat.tokens.of(channel, &env));
            Ok(ChannelSettings {
                tokens: usable.map_err(|error| Error::Invalid(format!("{error:#}")))?,
                kind: channel.kind,
                url: channel.url()?.map(String::from).unwrap_or_default(),
                command: channel.command.as_ref().map(|line| line.words()).unwrap_or_default(),
                users: engine.chat.users.let_into(channel).into_iter().map(|it| it.user).collect(),
                groups: channel.groups.iter().map(|id| channel.spelt(id)).collect(),
                file: folder.join(format!("{name}.{}.json", channel.kind)),
            })
        })
        .await
    }

    pub fn report_channel(&self, report: ChannelReport) -> Result<()> {
        self.permit(Call::ReportChannel)?;
        self.engine.chat.reports.add(report);
        self.engine.chat.gateway.report(Health::Serving);
        Ok(())
    }

    /// What to tell a stranger. It may be empty.
    pub async fn knock(&self) -> Result<String> {
        self.permit(Call::Knock)?;
        let users = &self.engine.chat.users;
        Ok(match &*self.principal {
            Principal::ChatStranger(Stranger::Pairable(id, sender)) => {
                let Some(code) = users.request(id, sender) else { return Ok(String::new()) };
                users.flush().await;
                format!(
                    "I do not know you yet. To let you in, my owner runs this within an hour:\n\n\
                     ```\nagents chat pair {code}\n```\n\nYour id is `{}`.",
                    sender.user
                )
            }
            Principal::ChatStranger(Stranger::KeptOut(why)) => {
                format!("I do not answer in this group. {why}")
            }
            _ => String::new(),
        })
    }
}

impl Engine {
    /// It is read for each call, so whoever is taken out of `allow` is out at once.
    pub(super) async fn chat_config(&self) -> Result<Config> {
        Ok(self.chat_config_and_doubts().await?.0)
    }

    async fn chat_config_and_doubts(&self) -> Result<(Config, Vec<InDoubt>)> {
        self.chat.users.check_version()?;
        let settings = self.settings.clone();
        on_worker(move || {
            let (config, doubts) = settings.config_for_chat()?;
            check_names(&config.chat)?;
            Ok((config, doubts))
        })
        .await
    }

    pub(super) async fn chat_principal(&self, sender: Sender) -> Result<Principal> {
        let config = self.chat_config().await?;
        let channel = find_channel(&config, &sender.channel)?;
        Ok(match Verdict::on(sender, channel, &config, &self.chat.users) {
            Verdict::Member(member) => Principal::ChatMember(member),
            Verdict::Stranger(stranger) => Principal::ChatStranger(stranger),
        })
    }

    /// Returns the names of its channels.
    async fn start_chat(&self, client: ClientProcess) -> Result<Vec<String>> {
        let (Config { chat: channels, .. }, doubts) = self.chat_config_and_doubts().await?;
        if let Some(doubt) = doubts.into_iter().next() {
            return Err(doubt.into());
        } else if channels.is_empty() {
            let file = self.paths.config_file();
            return Err(Error::failed(format!(
                "{} has no [[chat]] table; `agents chat start --help` shows one",
                file.display()
            )));
        }
        let names: Vec<String> = channels.iter().map(Channel::name).collect();
        let mut origin = Origin::of(client, &self.settings.catalog());
        let env = origin.env.clone();
        let reading = on_worker(move || Ok(Reading::of(&channels, &env)));
        let tokens = self.shutdown.wait(None, reading).await?;
        for token in tokens.all() {
            origin.env.remove_holding(token);
        }

        let before = self.chat.gateway.settings();
        let since = before.as_ref().map_or(clock::now(), |settings| settings.since);
        // The old process must not have the last word on a channel.
        self.chat.gateway.leave().await;
        self.chat.reports.forget(&before.map(|settings| settings.channels).unwrap_or_default());
        self.chat.tokens.hold(&tokens);
        self.chat.gateway.start(ChatSettings { channels: names.clone(), since }, origin).await?;
        self.flush().await;
        Ok(names)
    }

    async fn chat_status(self: &Arc<Self>) -> Result<ChatStatus> {
        let Some(gateway) = self.chat.gateway.status() else { return Ok(ChatStatus::default()) };
        let names = gateway.settings.channels;
        let mut status = ChatStatus {
            channels: names.iter().map(|name| self.chat.reports.of(name)).collect(),
            pid: gateway.pid,
            problems: gateway.problems,
        };
        for report in status.channels.iter_mut().filter(|_| !gateway.is_serving) {
            report.state = ChannelState::Connecting;
        }
        let (config, doubts) = match self.chat_config_and_doubts().await {
            Ok(both) => both,
            Err(error) => {
                status.problems.push(error.to_string());
                return Ok(status);
            }
        };
        status.problems.extend(doubts.iter().map(InDoubt::to_string));
        for report in &mut status.channels {
            report
                .problems
                .extend(find_channel(&config, &report.name).err().map(|it| it.to_string()));
        }
        let client = self.chat.gateway.client()?;
        let engine = self.clone();
        on_worker(move || {
            let inputs = Inputs { config, ..engine.launcher.read_inputs_leniently(client) };
            for channel in &inputs.config.chat {
                let name = channel.name();
                match status.channels.iter_mut().find(|report| report.name == name) {
                    Some(report) => report.problems.extend(engine.advice_on(channel, &inputs)),
                    None => status
                        .problems
                        .push(format!("`{name}` is new; `agents chat start` starts it")),
                }
            }
            Ok(status)
        })
        .await
    }

    /// What in a channel's settings will not do what the user is likely to expect. Blocks.
    fn advice_on(
        &self,
        channel: &Channel,
        Inputs { config, origin, catalog, .. }: &Inputs,
    ) -> Vec<String> {
        let users = &self.chat.users;
        let mut advice = Vec::new();
        if users.let_into(channel).is_empty() {
            advice
                .push("nobody is let in yet; whoever writes to the bot gets a code to pair".into());
        } else if channel.owner.is_some() && users.owner_of(channel).is_none() {
            advice.push(
                "its owner gets no alerts, being revoked, or neither in `allow` nor paired".into(),
            );
        }
        let sandbox = channel.sandbox.unwrap_or(config.sandbox.default);
        if !channel.groups.is_empty() && sandbox == SandboxKind::None {
            advice.push("its groups get no answers, since it has no `sandbox`".into());
        }
        if let Some(Err(error)) = channel.dir.as_ref().map(|dir| origin.folder(dir)) {
            advice.push(format!("{error:#}"));
        }
        if let Some(Err(error)) =
            channel.agent.as_ref().map(|name| catalog.require(&name.to_lowercase()))
        {
            advice.push(error.to_string());
        }
        advice
    }
}
