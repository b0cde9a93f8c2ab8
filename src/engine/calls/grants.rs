//! Pairing devices, sharing sessions, and taking any access back.

use std::time::Duration;

use super::{Call, Caller, Permit, Stream};
use crate::base::ids::GrantId;
use crate::base::text::printable;
use crate::engine::grants::{Grant, Pass};
use crate::engine::launch::ClientProcess;
use crate::engine::session::Handle;
use crate::engine::{ChatUser, Engine, Error, Level, Result, Scope, on_worker, public_address};
use crate::terminal::TerminalColors;

const PAIRING_TIME: Duration = Duration::from_secs(10 * 60);
const USUAL_LINK_TIME: Duration = Duration::from_secs(60 * 60);
const MAX_LINK_DAYS: u64 = 30;
const MAX_QUOTED_ID: usize = 40;
const UNSAVED: &str = "it is revoked, but that could not be saved, so a reboot would undo it";

pub struct ShareRequest {
    pub level: Level,
    pub lasts: Option<Duration>,
    /// Whom it is for.
    pub name: String,
    /// The user knows that a link which prompts is then as good as a shell.
    pub accepts_no_sandbox: bool,
    pub client: ClientProcess,
}

pub struct ListedGrant {
    pub grant: Grant,
    /// Empty for a device.
    pub session_name: String,
    pub connections: u32,
}

/// Whoever may come in from the network.
pub enum Holder {
    Grant(ListedGrant),
    Chat(ChatUser),
}

pub struct Invitation {
    pub listed: ListedGrant,
    pub link: String,
    /// The secret in the link.
    pub code: String,
}

impl Caller {
    pub async fn pair_device(&self, name: String, client: ClientProcess) -> Result<Invitation> {
        let permit = self.as_run_by(&client).await?.permit(Call::PairDevice)?;
        let engine = self.engine.clone();
        let inviting = async move { engine.invite(Scope::Device, &name, PAIRING_TIME).await };
        self.carry_out(permit, None, inviting).await
    }

    pub async fn share_session(&self, session: &str, request: ShareRequest) -> Result<Invitation> {
        let permit = self.as_run_by(&request.client).await?.permit(Call::ShareSession)?;
        let handle = permit.session(session)?;
        let engine = self.engine.clone();
        self.carry_out(permit, Some(handle.clone()), async move {
            let ShareRequest { level, lasts, name, accepts_no_sandbox, .. } = request;
            let lasts = lasts.unwrap_or(USUAL_LINK_TIME);
            if lasts.is_zero() || lasts > Duration::from_hours(24 * MAX_LINK_DAYS) {
                let limit =
                    format!("a link lasts more than 0 seconds, and at most {MAX_LINK_DAYS} days");
                return Err(Error::Invalid(limit));
            }
            let info = handle.current().await?;
            if level != Level::Observe && info.sandbox.is_none() && !accepts_no_sandbox {
                return Err(Error::failed(format!(
                    "`{}` has no sandbox, so whoever can prompt it has as good as your shell; \
                     --unsandboxed accepts that",
                    info.name
                )));
            }
            engine.invite(Scope::Link { session: handle.id, level }, &name, lasts).await
        })
        .await
    }

    pub async fn list_grants(&self) -> Result<Vec<Holder>> {
        self.permit(Call::ListGrants)?;
        let grants = self.engine.grants.all();
        let grants = grants.iter().map(|pass| Holder::Grant(self.engine.listed(pass)));
        Ok(grants.chain(self.engine.chat_users().await?.into_iter().map(Holder::Chat)).collect())
    }

    /// By its id, or the start of that.
    pub async fn revoke_grant(&self, id: &str) -> Result<Holder> {
        let permit = self.permit(Call::RevokeGrant)?;
        let start = id.trim().to_lowercase();
        let is_meant = |id: &GrantId| !start.is_empty() && id.as_str().starts_with(&start);
        let mut passes = self.engine.grants.all();
        passes.retain(|pass| is_meant(&pass.grant.id));
        let mut users = self.engine.chat_users().await?;
        users.retain(|user| is_meant(&user.id));
        let id = printable(id, MAX_QUOTED_ID);
        match (&passes[..], &users[..]) {
            ([], []) => Err(Error::NoSuchGrant(id)),
            ([pass], []) => self.revoke(permit, pass.clone()).await.map(Holder::Grant),
            ([], [user]) => self.revoke_chat_user(permit, user.clone()).await.map(Holder::Chat),
            _ => Err(Error::Invalid(format!("several ids begin with `{id}`; give more of it"))),
        }
    }

    async fn revoke_chat_user(&self, permit: Permit, user: ChatUser) -> Result<ChatUser> {
        let engine = self.engine.clone();
        self.carry_out(permit, None, async move {
            engine.chat.users.revoke(&user)?;
            engine.withdraw_prompts_of(&user.id).await;
            engine.chat.users.flush().await.then_some(user).ok_or_else(|| Error::failed(UNSAVED))
        })
        .await
    }

    pub async fn unpair(&self) -> Result<ListedGrant> {
        let permit = self.permit(Call::Unpair)?;
        self.revoke(permit, self.pass()?.clone()).await
    }

    async fn revoke(&self, permit: Permit, pass: Pass) -> Result<ListedGrant> {
        let engine = self.engine.clone();
        let session = engine.shared_by(&pass);
        self.carry_out(permit, session, async move {
            let listed = engine.listed(&pass);
            engine.grants.revoke(&pass.grant.id);
            engine.withdraw_prompts_of(&pass.grant.id).await;
            engine.grants.flush().await.then_some(listed).ok_or_else(|| Error::failed(UNSAVED))
        })
        .await
    }

    /// Returns the token that the code was for.
    pub async fn redeem_code(&self, code: &str, name: &str) -> Result<(ListedGrant, String)> {
        let permit = self.permit(Call::RedeemCode)?;
        self.engine.shutdown.check()?;
        let redeemed = self.engine.grants.redeem(code, name);
        if redeemed.is_err() {
            permit.record(None, &redeemed);
        }
        let (pass, token) = redeemed?;
        let session = self.engine.shared_by(&pass);
        let engine = self.engine.clone();
        self.carry_out(permit.on_behalf_of(pass.clone()), session, async move {
            engine.grants.flush().await;
            Ok((engine.listed(&pass), token))
        })
        .await
    }

    /// Tells of the caller's own grant, and then stays open until that is over. It counts as one
    /// of the grant's connections.
    pub fn watch_grant(&self) -> Result<Stream<(ListedGrant, TerminalColors)>> {
        let permit = self.permit(Call::WatchGrant)?;
        let pass = self.pass()?;
        let connected = pass.connect()?;
        self.engine.grants.note_use(pass);
        let session = self.engine.shared_by(pass);
        permit.record(session.as_ref().map(Handle::info), &Ok(()));
        let watching = session.and_then(|handle| permit.watch(&handle));
        let first = (self.engine.listed(pass), self.engine.preferences.get().colors);
        Ok(self.stream(async move |sink| {
            let _held = (connected, watching);
            sink.send(first).await?;
            std::future::pending().await
        }))
    }

    fn pass(&self) -> Result<&Pass> {
        self.principal.pass().ok_or(Error::NoAccess)
    }
}

impl Engine {
    async fn chat_users(&self) -> Result<Vec<ChatUser>> {
        let settings = self.settings.clone();
        Ok(self.chat.users.all(&on_worker(move || Ok(settings.config())).await?))
    }

    async fn withdraw_prompts_of(&self, id: &GrantId) {
        for queue in self.registry.all().iter().flat_map(|handle| self.queues.of(handle)) {
            queue.withdraw(id, &self.problems).await;
        }
    }

    async fn invite(&self, scope: Scope, name: &str, lasts: Duration) -> Result<Invitation> {
        let address = public_address(&self.web.settings().ok_or(Error::WebIsOff)?);
        let (pass, code) = self.grants.add(scope, name, lasts)?;
        self.grants.flush().await;
        // A fragment is sent to no server, and so gets into no log.
        let link = match pass.grant.scope {
            Scope::Device => format!("{address}/#pair={code}"),
            Scope::Link { .. } if pass.grant.is_unclaimed() => {
                format!("{address}/#once={}.{code}", pass.grant.id)
            }
            Scope::Link { .. } => format!("{address}/#link={}.{code}", pass.grant.id),
        };
        Ok(Invitation { listed: self.listed(&pass), link, code })
    }

    /// A link's session, while that is listed.
    fn shared_by(&self, pass: &Pass) -> Option<Handle> {
        pass.grant.session().and_then(|id| self.registry.get(id))
    }

    fn listed(&self, pass: &Pass) -> ListedGrant {
        let session = self.shared_by(pass);
        ListedGrant {
            grant: pass.grant.clone(),
            session_name: session.map(|handle| handle.info().name.clone()).unwrap_or_default(),
            connections: pass.connections(),
        }
    }
}
