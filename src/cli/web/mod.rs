//! `agents web`, `share` and `access`.

mod hub;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::args::{Access, Share, Web, WebCommand, WebFlags};
use super::link::Link;
use super::{exit, output};
use crate::api::{self, Empty, Target, age};
use crate::base::{clock, qr};

/// White on black, since a QR code's ink is its light part.
const QR_COLORS: &str = "\x1b[38;5;231;48;5;16m";

pub async fn run(target: Target, command: WebCommand) -> Result<ExitCode> {
    let is_remote = target.host.is_some();
    let mut link = Link::open(target).await?;
    match command {
        WebCommand::Web(Web::Start { settings, json }) => {
            start(&link, wanted_settings(settings, is_remote)?, json).await?;
        }
        WebCommand::Web(Web::Stop) => {
            link.insist(async |client| client.stop_web(Empty {}).await).await?;
            output::line("the web page is off")?;
            let grants = link.client().list_grants(Empty {}).await?.into_inner().grants;
            if grants.iter().any(|grant| grant.channel.is_empty()) {
                output::warn("its devices and links stay valid; `agents access ls` lists them");
            }
        }
        WebCommand::Web(Web::Status { json }) => {
            show(&link.insist(async |client| client.get_web(Empty {}).await).await?, json)?;
        }
        WebCommand::Web(Web::Pair { name, json }) => pair(&link, name, json).await?,
        WebCommand::Web(Web::Hosts) => hub::run(&mut link).await?,
        WebCommand::Share(wanted) => share(&link, wanted).await?,
        WebCommand::Access(Access::Ls { json }) => list(&mut link, json).await?,
        WebCommand::Access(Access::Revoke { ids }) => return revoke(&link, ids).await,
    }
    Ok(exit::SUCCESS.into())
}

/// `None` if no flag was given.
fn wanted_settings(flags: WebFlags, is_remote: bool) -> Result<Option<api::WebSettings>> {
    if flags == WebFlags::default() {
        return Ok(None);
    }
    let file = |path: Option<PathBuf>| -> Result<String> {
        let path = match path {
            // Our folder means nothing there.
            Some(path) if !is_remote => std::path::absolute(path)?,
            path => path.unwrap_or_default(),
        };
        Ok(path.to_string_lossy().into())
    };
    Ok(Some(api::WebSettings {
        listen: flags.listen.unwrap_or_default(),
        url: flags.url.unwrap_or_default(),
        cert: file(flags.cert)?,
        key: file(flags.key)?,
        via: flags.via.unwrap_or_default(),
        via_port: flags.via_port.map(u32::from),
        allow_http: flags.allow_http,
    }))
}

async fn start(link: &Link, settings: Option<api::WebSettings>, json: bool) -> Result<()> {
    let request = api::StartWebRequest { settings, caller: link.caller() };
    show(&link.client().start_web(request).await?.into_inner(), json)?;
    if !json {
        output::warn("`agents web pair` lets a device in, and `agents share` shows one session");
    }
    Ok(())
}

fn show(web: &api::Web, json: bool) -> Result<()> {
    if json {
        return Ok(output::json(&web.to_json())?);
    }
    let Some(settings) = &web.settings else {
        return Ok(output::line("the web page is off; `agents web start` turns it on")?);
    };
    let mut words = format!("the web page is at {}", web.address);
    if !web.address.ends_with(&settings.listen) {
        words += &format!(", listening on {}", settings.listen);
    }
    if !settings.via.is_empty() {
        let own_port = settings.listen.rsplit(':').next().unwrap_or_default();
        let port = settings.via_port.map_or(own_port.into(), |port| port.to_string());
        words += &format!(", with a tunnel from 127.0.0.1:{port} on {}", settings.via);
    }
    if !web.serving && web.problems.is_empty() {
        words += "; it is starting";
    }
    output::line(words)?;
    output::warn_all(&web.problems);
    Ok(())
}

async fn pair(link: &Link, name: Option<String>, json: bool) -> Result<()> {
    let request = api::PairRequest { name: name.unwrap_or_default(), caller: link.caller() };
    let invitation = link.client().pair_device(request).await?.into_inner();
    if json {
        return Ok(output::json(&invitation.to_json())?);
    }
    output::line(&invitation.link)?;
    let is_terminal = std::io::stdout().is_terminal();
    for line in qr::lines(&invitation.link).unwrap_or_default() {
        output::line(if is_terminal { format!("{QR_COLORS}{line}\x1b[m") } else { line })?;
    }
    output::warn(&format!(
        "open it on one device within ten minutes, or type {} into the page; that device can then \
         do nearly all that you can",
        invitation.code
    ));
    warn_of_reach(link, &invitation).await
}

async fn share(link: &Link, wanted: Share) -> Result<()> {
    let request = api::ShareRequest {
        session: wanted.name,
        access: wanted.access.to_lowercase(),
        lasts_ms: Some(wanted.expires.as_millis() as u64),
        name: wanted.guest.unwrap_or_default(),
        unsandboxed: wanted.unsandboxed,
        caller: link.caller(),
    };
    let invitation = link.client().share_session(request).await?.into_inner();
    if wanted.json {
        return Ok(output::json(&invitation.to_json())?);
    }
    output::line(&invitation.link)?;
    let grant = invitation.grant.clone().unwrap_or_default();
    let who = if grant.unclaimed { "the first to open it" } else { "anyone who has it" };
    output::warn(&format!(
        "{who} can {} `{}` for {}; `agents access revoke {}` ends that",
        if grant.access == "interact" { "prompt and answer" } else { &grant.access },
        grant.session_name,
        span(0, wanted.expires.as_millis() as i64),
        grant.id
    ));
    warn_of_reach(link, &invitation).await
}

/// Tells of whatever would keep a link from opening.
async fn warn_of_reach(link: &Link, invitation: &api::Invitation) -> Result<()> {
    output::warn_all(&link.client().get_web(Empty {}).await?.into_inner().problems);
    if let Some(notice) = invitation.local_notice() {
        output::warn(notice);
    }
    Ok(())
}

fn span(from: i64, to: i64) -> String {
    age(from, to).0
}

async fn list(link: &mut Link, json: bool) -> Result<()> {
    let grants = link.insist(async |client| client.list_grants(Empty {}).await).await?.grants;
    if json {
        return Ok(output::json_array(grants.iter().map(api::Grant::to_json))?);
    }
    if grants.is_empty() {
        output::warn("no device is paired, no session is shared, and no chat user is let in");
        return Ok(());
    }
    let now = clock::now();
    let row = |grant: &api::Grant| {
        let usage = match grant.last_used {
            _ if grant.connections > 0 => format!("{} connected", grant.connections),
            Some(time) => format!("{} ago", span(time, now)),
            None => "not yet".into(),
        };
        let expiry = grant.expires.map_or("never".into(), |end| format!("in {}", span(now, end)));
        [
            grant.id.clone(),
            grant.level().into(),
            grant.title(),
            grant.session_name.clone(),
            usage,
            expiry,
        ]
    };
    let heading = ["ID", "ACCESS", "NAME", "SESSION", "USED", "EXPIRES"].map(String::from);
    Ok(output::table([heading].into_iter().chain(grants.iter().map(row)))?)
}

/// One that fails does not keep the others in force.
async fn revoke(link: &Link, ids: Vec<String>) -> Result<ExitCode> {
    let mut code = ExitCode::from(exit::SUCCESS);
    for id in ids {
        match link.client().revoke_grant(api::GrantRef { id }).await {
            Ok(revoked) => {
                let grant = revoked.into_inner();
                output::line(
                    format!("revoked {} {} {}", grant.kind, grant.id, grant.title()).trim_end(),
                )?;
            }
            Err(status) => code = exit::report(&status.into()),
        }
    }
    Ok(code)
}
