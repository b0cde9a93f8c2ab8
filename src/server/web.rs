//! Translates the calls on the web gateway, its devices and its links.

use std::path::PathBuf;
use std::time::Duration;

use tonic::Status;

use super::{chat, requests};
use crate::api;
use crate::base::text::printable;
use crate::config::web::{Tls, Tunnel, WebSettings};
use crate::engine::{
    GatewayStatus, Health, Holder, Invitation, Level, ListedGrant, OtherHost, OtherSession, Scope,
    ShareRequest, public_address,
};
use crate::terminal::TerminalColors;

const MAX_PROBLEM_CHARS: usize = 500;

pub fn settings(wanted: api::WebSettings) -> Result<WebSettings, Status> {
    let invalid = |error: anyhow::Error| Status::invalid_argument(error.to_string());
    let mut settings = WebSettings { allows_http: wanted.allow_http, ..WebSettings::default() };
    if !wanted.listen.is_empty() {
        settings.listen = WebSettings::parse_listen(&wanted.listen).map_err(invalid)?;
    }
    if !wanted.url.is_empty() {
        settings.url = Some(WebSettings::parse_url(&wanted.url).map_err(invalid)?);
    }
    settings.tls = match (requests::given::<PathBuf>(wanted.cert), requests::given(wanted.key)) {
        (Some(cert), Some(key)) => Some(Tls { cert, key }),
        (None, None) => None,
        _ => return Err(Status::invalid_argument("a certificate and its key go together")),
    };
    let port = wanted.via_port.map(u16::try_from).transpose();
    let port = port.map_err(|_| Status::invalid_argument("a port is at most 65535"))?;
    settings.tunnel = requests::given(wanted.via).map(|destination| Tunnel { destination, port });
    Ok(settings)
}

pub fn status(status: Option<GatewayStatus<WebSettings>>) -> api::Web {
    let Some(GatewayStatus { settings, pid, is_serving, problems }) = status else {
        return api::Web::default();
    };
    let address = public_address(&settings);
    let [cert, key] = settings.tls.map(|tls| [tls.cert, tls.key]).unwrap_or_default();
    let settings = api::WebSettings {
        listen: settings.listen.to_string(),
        url: settings.url.unwrap_or_default(),
        cert: cert.to_string_lossy().into(),
        key: key.to_string_lossy().into(),
        via_port: settings.tunnel.as_ref().and_then(|tunnel| tunnel.port).map(u32::from),
        via: settings.tunnel.map(|tunnel| tunnel.destination).unwrap_or_default(),
        allow_http: settings.allows_http,
    };
    api::Web { settings: Some(settings), address, pid, serving: is_serving, problems }
}

pub fn other_hosts(hosts: Vec<OtherHost>) -> api::OtherHostList {
    let session = |session| {
        let OtherSession { id, name, agent, project, label, needs_you, reason, state_since } =
            session;
        api::OtherSession { id, name, agent, project, label, needs_you, reason, state_since }
    };
    let host = |OtherHost { name, address, is_unreachable, sessions }| api::OtherHost {
        name,
        address,
        unreachable: is_unreachable,
        sessions: sessions.into_iter().map(session).collect(),
    };
    api::OtherHostList { hosts: hosts.into_iter().map(host).collect() }
}

pub fn health(report: api::WebReport) -> Health {
    let problem = requests::given(printable(&report.tunnel_problem, MAX_PROBLEM_CHARS));
    problem.map_or(Health::Serving, Health::NoTunnel)
}

pub fn share(request: api::ShareRequest) -> Result<(String, ShareRequest), Status> {
    let level = if request.access.is_empty() { Ok(Level::Observe) } else { request.access.parse() };
    let unknown = |_| Status::invalid_argument("access is `observe`, `interact` or `manage`");
    let share = ShareRequest {
        level: level.map_err(unknown)?,
        lasts: request.lasts_ms.map(Duration::from_millis),
        name: request.name,
        accepts_no_sandbox: request.unsandboxed,
        client: requests::client(request.caller),
    };
    Ok((request.session, share))
}

pub fn grant(ListedGrant { grant, session_name, connections }: ListedGrant) -> api::Grant {
    let access = match grant.scope {
        Scope::Device => "",
        Scope::Link { level, .. } => level.into(),
    };
    api::Grant {
        id: grant.id.to_string(),
        kind: grant.kind().into(),
        access: access.into(),
        session: grant.session().map(ToString::to_string).unwrap_or_default(),
        session_name,
        created: grant.created,
        expires: grant.expires,
        last_used: grant.last_used,
        unclaimed: grant.is_unclaimed(),
        connections,
        name: grant.name,
        ..Default::default()
    }
}

pub fn holder(holder: Holder) -> api::Grant {
    match holder {
        Holder::Grant(listed) => grant(listed),
        Holder::Chat(user) => chat::user(user),
    }
}

pub fn invitation(Invitation { listed, link, code }: Invitation) -> api::Invitation {
    api::Invitation { grant: Some(grant(listed)), link, code }
}

pub fn own_grant((listed, colors): (ListedGrant, TerminalColors)) -> api::OwnGrant {
    api::OwnGrant { grant: Some(grant(listed)), colors: Some((&colors).into()) }
}
