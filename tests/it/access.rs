//! Every principal against every call of the API, over gRPC. The calls come from the `.proto`, so a
//! new one is tested as refused to agents until it is named here.

use agents::api::{self, editor_request::Subject};
use hyper_util::rt::TokioIo;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, Request};

use crate::harness::*;
use crate::web::client::Web;

/// An agent may make these on the sessions of its project. Their first field is the session.
const ON_A_SESSION: [&str; 10] = [
    "GetSession",
    "StopSession",
    "SendPrompt",
    "ReadRows",
    "WaitFor",
    "Explain",
    "WatchChanges",
    "PreviewConversation",
    "GetLastAnswer",
    "HandOff",
];
/// It may make these too, and they are narrowed to its project.
const NARROWED: [&str; 5] =
    ["GetTeam", "CreateSession", "ListSessions", "SearchConversations", "Ask"];
/// A session's own socket takes these and no others. An agent may also make them on the main one.
const TEAM_OPERATIONS: [&str; 7] = [
    "AddKnowledge",
    "SearchKnowledge",
    "ReadKnowledge",
    "ListTickets",
    "GetTicket",
    "CreateTicket",
    "ReportFindings",
];
/// These are for the gateway's socket alone. It takes the first two from anybody.
const OF_THE_GATEWAY: [&str; 5] = ["ReportWeb", "RedeemCode", "WatchGrant", "WatchHosts", "Unpair"];
/// On that socket, each kind of token allows these, and all of the kinds before it.
const GRANTED: [(&str, &[&str]); 4] = [
    ("observe", &["WatchGrant", "Attach", "GetSession", "ReadConversation", "WatchConversation"]),
    ("interact", &["QueuePrompt", "AnswerDialog", "WakeSession"]),
    ("manage", &["StopSession", "RestartSession"]),
    (
        "device",
        &[
            "ListSessions",
            "GetChoices",
            "ListPersonas",
            "ListTickets",
            "CreateSession",
            "StartTicket",
            "SendInput",
            "ReadRows",
            "WatchQueue",
            "ChangeQueue",
            "WatchChanges",
            "ReadChange",
            "StreamDiff",
            "Integrate",
            "Squash",
            "WatchHosts",
            "Unpair",
        ],
    ),
];
/// On the chat gateway's socket: its own calls, a stranger's, a member's, and the owner's besides.
const OF_A_CHAT: [&[&str]; 4] = [
    &["GetChannel", "ReportChannel", "WatchAlerts"],
    &["Knock"],
    &["GetChatView", "PromptFromChat", "ControlFromChat"],
    &["ReadAlert", "AnswerDialog"],
];
/// The user makes these in many other tests. Here they would end the server.
const ENDING: [&str; 2] = ["StopServer", "UpgradeServer"];

fn all_calls() -> Vec<&'static str> {
    let lines = include_str!("../../assets/agents.proto").lines();
    let mut calls: Vec<&str> =
        lines.filter_map(|line| line.trim().strip_prefix("rpc ")?.split('(').next()).collect();
    // It ends the access of whoever makes it.
    calls.sort_by_key(|call| *call == "Unpair");
    calls
}

struct Client {
    runtime: tokio::runtime::Runtime,
    channel: Channel,
    /// `None` for the user.
    agent: Option<String>,
    /// For the gateway's socket.
    token: Option<String>,
    /// For the chat gateway's.
    sender: Option<api::ChatSender>,
    project: String,
}

impl Client {
    fn new(home: &Home, agent: Option<&str>) -> Client {
        Client::on(home.path("state/run/server.sock"), home, agent)
    }

    fn on(socket: std::path::PathBuf, home: &Home, agent: Option<&str>) -> Client {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let connector = tower::service_fn(move |_| {
            let stream = tokio::net::UnixStream::connect(socket.clone());
            async { stream.await.map(TokioIo::new) }
        });
        let endpoint = Endpoint::from_static("http://agents").timeout(PATIENCE);
        let channel = runtime.block_on(endpoint.connect_with_connector(connector)).unwrap();
        let project = home.path("project").to_str().unwrap().into();
        Client {
            runtime,
            channel,
            agent: agent.map(String::from),
            token: None,
            sender: None,
            project,
        }
    }

    fn request<M>(&self, message: M) -> Request<M> {
        let mut request = match (&self.token, &self.sender) {
            (Some(token), _) => api::with_token(message, token),
            (_, Some(sender)) => api::from_chat(message, sender),
            _ => Request::new(message),
        };
        if let Some(agent) = &self.agent {
            let value = tonic::metadata::MetadataValue::from_bytes(agent.as_bytes());
            request.metadata_mut().insert_bin(api::AGENT_HEADER, value);
        }
        request
    }

    /// How the server answers the opening of a call.
    fn code<M: prost::Message + 'static>(&self, call: &str, message: M) -> Code {
        self.runtime.block_on(async {
            let mut grpc = tonic::client::Grpc::new(self.channel.clone());
            grpc.ready().await.unwrap();
            let path = format!("/agents.v1.Agents/{call}").parse().unwrap();
            let codec = tonic_prost::ProstCodec::<M, api::Empty>::default();
            let answer = grpc.server_streaming(self.request(message), path, codec).await;
            answer.map_or_else(|status| status.code(), |_| Code::Ok)
        })
    }

    fn is_denied(&self, call: &str) -> bool {
        // There are more calls than a socket takes at once.
        let code = eventually(|| match self.attempt(call) {
            Code::ResourceExhausted => Err(format!("{call} stays limited")),
            code => Ok(code),
        });
        assert_ne!(code, Code::Unimplemented, "{call}");
        code == Code::PermissionDenied
    }

    /// With a request that is well formed, and changes nothing.
    fn attempt(&self, call: &str) -> Code {
        match call {
            "CreateSession" => {
                let taken = api::CreateRequest {
                    name: "me".into(),
                    agent: "claude".into(),
                    dir: self.project.clone(),
                    ..Default::default()
                };
                self.code(call, taken)
            }
            "OpenEditor" => {
                let subject = Some(Subject::Path("missing".into()));
                self.code(call, api::EditorRequest { subject, ..Default::default() })
            }
            "AnswerDialog" => {
                let answer = Some(api::answer_request::Answer::Deny(api::Empty {}));
                self.code(call, api::AnswerRequest { answer, ..Default::default() })
            }
            "ChangeQueue" => {
                let kind = Some(api::queue_change::Kind::Paused(true));
                self.code(call, api::QueueChange { kind, ..Default::default() })
            }
            // The steps that agents may take are tried with real tickets.
            "ChangeTicket" => {
                self.code(call, api::TicketChange { step: "accept".into(), ..Default::default() })
            }
            // With no folder, it would write into the home.
            "InitTeam" => {
                let team = Some(api::TeamRef { dir: "/missing".into(), caller: None });
                self.code(call, api::InitTeamRequest { team, adopt: false })
            }
            "AddKnowledge" => {
                self.code(call, api::NewEntry { r#type: "bug".into(), ..Default::default() })
            }
            // With the usual address, it would open a port.
            "StartWeb" => {
                let settings = api::WebSettings { listen: "0.0.0.0".into(), ..Default::default() };
                self.code(call, api::StartWebRequest { settings: Some(settings), caller: None })
            }
            _ => self.code(call, api::Empty {}),
        }
    }
}

fn two_projects() -> Home {
    let home = Home::new();
    home.start("me", "exec cat");
    home.ok(&["new", "-n", "far", "-C", "~", "--", "cat"]);
    home
}

#[test]
fn every_principal_has_just_its_calls() {
    let home = two_projects();
    let calls = all_calls();
    assert!(calls.len() > 30, "{calls:?}");
    let user = Client::new(&home, None);
    for call in calls.iter().filter(|call| !ENDING.contains(call)) {
        let is_of_a_chat = OF_A_CHAT.concat().contains(call) && *call != "AnswerDialog";
        let is_a_gateways = OF_THE_GATEWAY.contains(call) || is_of_a_chat;
        assert_eq!(user.is_denied(call), is_a_gateways, "{call} by the user");
    }
    for name in ["me", &user.project] {
        let agent = Client::new(&home, Some(name));
        for call in &calls {
            let is_granted = ON_A_SESSION.contains(call)
                || NARROWED.contains(call)
                || TEAM_OPERATIONS.contains(call);
            assert_eq!(agent.is_denied(call), !is_granted, "{call} by the agent {name}");
        }
        for call in ON_A_SESSION {
            let code = agent.code(call, api::SessionRef::from("far"));
            assert_eq!(code, Code::PermissionDenied, "{call} reached another project");
        }
    }
    assert_eq!(home.session("far")["state"], "unknown");
}

#[test]
fn an_agent_lists_only_its_project_and_its_denials_are_on_record() {
    let home = two_projects();
    let agent = Client::new(&home, Some("me"));
    let mut client = api::agents_client::AgentsClient::new(agent.channel.clone());
    let listing = client.list_sessions(agent.request(api::ListRequest::default()));
    let sessions = agent.runtime.block_on(listing).unwrap().into_inner().sessions;
    assert_eq!(sessions.iter().map(|session| &session.name).collect::<Vec<_>>(), ["me"]);

    let mut events = home.spawn(&["events", "--all", "far"]);
    events.next_line();
    agent.code("StopSession", api::SessionRef::from("far"));
    let event: serde_json::Value = events.next_line().parse().unwrap();
    let by = format!("agent:{}", sessions[0].id);
    assert_eq!([&event["by"], &event["call"], &event["outcome"]], [&by, "stop_session", "denied"]);
}

#[test]
fn a_sessions_own_socket_takes_only_the_team_operations_whatever_it_is_told() {
    let home = crate::team::with_team();
    home.shell("git init -q ../other");
    home.ok(&["team", "init", "-C", "../other"]);
    home.ok(&["knowledge", "add", "-C", "../other", "bug", "Of another project."]);
    crate::team::launch(&home, "me", &[]);
    let socket = crate::team::socket_of(&home, "me");
    let other = home.path("other").to_str().unwrap().to_owned();
    let channel = Client::on(socket.clone(), &home, Some(&other));
    let team = Some(api::TeamRef { dir: other, caller: None });
    let mut client = api::agents_client::AgentsClient::new(channel.channel.clone());
    let query = api::KnowledgeQuery { team: team.clone(), ..Default::default() };
    let found = channel.runtime.block_on(client.search_knowledge(channel.request(query)));
    assert_eq!(found.unwrap().into_inner().entries, []);
    let new = api::NewEntry { team, r#type: "bug".into(), text: "Mine.".into(), ..<_>::default() };
    assert_eq!(channel.code("AddKnowledge", new.clone()), Code::Ok);
    assert_has(&home.ok(&["knowledge", "ls"]), "proposed  Mine.");
    assert!(!home.ok(&["knowledge", "ls", "-C", "../other"]).contains("Mine."));

    // Nor does naming another session in its environment make it that one.
    let stranger = home.ok(&["new", "-n", "stranger", "-a", "bot", "-C", "../other"]);
    let env = vec![format!("AGENTS_SESSION_ID={}", stranger.trim()).into_bytes()];
    let caller = Some(api::Caller { env, ..Default::default() });
    let team = Some(api::TeamRef { dir: String::new(), caller });
    let query = api::KnowledgeQuery { team, ..Default::default() };
    let found = channel.runtime.block_on(client.search_knowledge(channel.request(query)));
    assert_eq!(found.unwrap().into_inner().entries, []);

    let huge = api::NewEntry { text: "x".repeat(40 << 10), ..new };
    assert_eq!(channel.code("AddKnowledge", huge), Code::OutOfRange);
    for call in all_calls() {
        // One connection carries too few bytes for all of them.
        let channel = Client::on(socket.clone(), &home, channel.agent.as_deref());
        assert_eq!(channel.is_denied(call), !TEAM_OPERATIONS.contains(&call), "{call}");
    }
    let is_limited = || {
        let client = Client::on(socket.clone(), &home, None);
        (0..200).any(|_| client.code("ReadKnowledge", api::Empty {}) == Code::ResourceExhausted)
    };
    until_equal(is_limited, true);
    assert_eq!(home.session("me")["name"], "me");
}

/// As the gateway would call, if it were not to be trusted.
fn on_gateway_socket(web: &Web, level: &str) -> Client {
    let token = match level {
        "device" => web.token(&["web", "pair"]),
        level => web.token(&["share", "me", "--access", level, "--unsandboxed"]),
    };
    let client = Client::on(web.home.path("state/run/web.sock"), web.home, None);
    Client { token: Some(token), ..client }
}

#[test]
fn the_gateways_socket_gives_a_token_just_its_calls_and_nobody_the_users() {
    let home = two_projects();
    let web = Web::start(&home);
    let mut nobody = Client::on(home.path("state/run/web.sock"), &home, Some("me"));
    for call in all_calls() {
        assert_eq!(nobody.is_denied(call), !OF_THE_GATEWAY[..2].contains(&call), "{call}");
    }
    nobody.token = Some("a guess".into());
    assert_eq!(nobody.code("GetSession", api::SessionRef::from("me")), Code::Unauthenticated);

    let mut granted = Vec::new();
    for (level, calls) in GRANTED {
        granted.extend(calls);
        let client = on_gateway_socket(&web, level);
        let team = Some(api::TeamRef { dir: client.project.clone(), caller: None });
        let session = Some(api::CreateRequest { dir: client.project.clone(), ..<_>::default() });
        let is_denied = |call| match call {
            "AnswerDialog" => {
                let answer = Some(api::answer_request::Answer::Deny(api::Empty {}));
                let request = api::AnswerRequest { session: "me".into(), answer, ..<_>::default() };
                client.code(call, request) == Code::PermissionDenied
            }
            "ListPersonas" | "ListTickets" => {
                let request = api::PersonaRef { team: team.clone(), ..Default::default() };
                client.code(call, request) == Code::PermissionDenied
            }
            "StartTicket" => {
                let session =
                    session.clone().map(|it| api::CreateRequest { agent: "shell".into(), ..it });
                let request = api::StartTicketRequest { session, ..<_>::default() };
                client.code(call, request) == Code::PermissionDenied
            }
            // Their first field is the session.
            _ if GRANTED[..3].iter().any(|(_, calls)| calls[..].contains(&call))
                && !["WatchGrant", "Attach"].contains(&call) =>
            {
                client.code(call, api::SessionRef::from("me")) == Code::PermissionDenied
            }
            _ => client.is_denied(call),
        };
        for call in all_calls() {
            assert_eq!(is_denied(call), !granted.contains(&&call), "{call} at {level}");
        }
    }
}

#[test]
fn the_engine_narrows_a_device_whatever_the_gateway_sends() {
    let home = two_projects();
    let web = Web::start(&home);
    let device = on_gateway_socket(&web, "device");
    let plain =
        api::CreateRequest { agent: "shell".into(), dir: device.project.clone(), ..<_>::default() };
    let open_network = api::Workplace { network: "open".into(), ..Default::default() };
    for request in [
        api::CreateRequest { args: vec!["-c".into()], ..plain.clone() },
        api::CreateRequest { model: "m".into(), ..plain.clone() },
        api::CreateRequest { beside: "far".into(), ..plain.clone() },
        api::CreateRequest { resume: "far".into(), ..plain.clone() },
        api::CreateRequest { branch: "main".into(), ..plain.clone() },
        api::CreateRequest { workplace: Some(open_network), ..plain.clone() },
    ] {
        assert_eq!(device.code("CreateSession", request), Code::PermissionDenied);
    }
    let caller = Some(api::Caller { env: vec![b"PS1=planted".into()], ..Default::default() });
    let planted = api::CreateRequest { name: "new".into(), caller, ..plain };
    assert_eq!(device.code("CreateSession", planted), Code::Ok);
    home.wait_for("new", "^\\$");

    let guest = on_gateway_socket(&web, "observe");
    let search = api::PageRequest { conversation: "me".into(), find: "a".into(), ..<_>::default() };
    assert_eq!(guest.code("ReadConversation", search), Code::PermissionDenied);
    let me = home.session("me")["id"].as_str().unwrap().to_owned();
    let size = Some(api::Size { cols: 33, rows: 11 });
    let views = ["far", &me].map(|session| api::View { session: session.into(), size }).into();
    let key = api::Input { kind: Some(api::input::Kind::KeyName("q".into())) };
    let messages = [
        api::client_message::Kind::Layout("planted".into()),
        api::client_message::Kind::Input(api::InputRequest {
            session: me.clone(),
            inputs: vec![key],
        }),
        api::client_message::Kind::Views(api::Views {
            views,
            focused: me.clone(),
            claim: true,
            away: false,
        }),
    ];
    let messages = tokio_stream::iter(messages.map(|kind| api::ClientMessage { kind: Some(kind) }));
    let messages = tokio_stream::StreamExt::chain(messages, tokio_stream::pending());
    let mut client = api::agents_client::AgentsClient::new(guest.channel.clone());
    let attached = guest.runtime.block_on(client.attach(guest.request(messages)));
    let mut updates = attached.unwrap().into_inner();
    loop {
        let update = guest.runtime.block_on(updates.message()).unwrap().unwrap();
        assert_eq!(update.welcome.unwrap_or_default(), api::Welcome::default());
        assert!(update.sessions.iter().all(|session| session.id == me));
        if let [frame] = &update.frames[..] {
            assert_eq!(frame.session, me);
            break;
        }
    }
    assert_eq!(home.size("me"), "80x24");
    home.ok(&["keys", "me", "z"]);
    home.wait_for("me", "^z");
    assert!(!home.file("state/state.json").contains("planted"));
}

/// As the chat gateway would call, if it were not to be trusted.
fn in_chat(home: &Home, user: &str, chat: &str) -> Client {
    let sender = api::ChatSender {
        channel: "command".into(),
        user: user.into(),
        chat: chat.into(),
        private: user == chat,
        ..Default::default()
    };
    Client { sender: Some(sender), ..Client::on(home.path("state/run/chat.sock"), home, None) }
}

#[test]
fn the_chat_gateways_socket_gives_each_sender_just_their_calls() {
    let (home, _) = crate::chat::home_for("command");
    let chat = crate::chat::Chat::started(&home, "command");
    chat.add_settings("groups = ['group']\nsandbox = 'bwrap'");
    crate::answers::install_asker(&home);
    crate::answers::ask(&home, "it", &[&format!("ghp_{}", "aB3d".repeat(9))]);
    let [own, stranger, member, owner] = OF_A_CHAT;
    for (client, granted) in [
        (Client::on(home.path("state/run/chat.sock"), &home, None), own.to_vec()),
        (in_chat(&home, "eve", "eve"), stranger.to_vec()),
        (in_chat(&home, "eve", "group"), stranger.to_vec()),
        (in_chat(&home, "ann", "another group"), stranger.to_vec()),
        (in_chat(&home, "bob", "bob"), member.to_vec()),
        (in_chat(&home, "ann", "group"), member.to_vec()),
        (in_chat(&home, "ann", "ann"), [member, owner].concat()),
    ] {
        for call in all_calls() {
            assert_eq!(
                client.is_denied(call),
                !granted.contains(&call),
                "{call}: {:?}",
                client.sender
            );
        }
    }

    for client in [in_chat(&home, "bob", "bob"), in_chat(&home, "ann", "group")] {
        let prompt = api::ChatPrompt { session: "it".into(), text: "go".into(), ..<_>::default() };
        assert_eq!(client.code("PromptFromChat", prompt), Code::PermissionDenied);
        let stop = api::ChatControl { kind: Some(api::chat_control::Kind::Stop("it".into())) };
        assert_eq!(client.code("ControlFromChat", stop), Code::PermissionDenied);
    }
    let answer = Some(api::answer_request::Answer::Allow(api::Empty {}));
    let dialog = crate::answers::dialog_id(&home, "it");
    let allow = api::AnswerRequest { session: "it".into(), dialog, answer, ..<_>::default() };
    assert_eq!(in_chat(&home, "ann", "ann").code("AnswerDialog", allow), Code::PermissionDenied);
    assert_eq!(home.file("project/it"), "");
}
