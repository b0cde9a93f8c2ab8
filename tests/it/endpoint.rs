//! `openai-api` against endpoints that the tests play.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Instant;

use serde_json::{Value, json};

use crate::harness::*;

struct Request {
    text: String,
    answered: Instant,
    /// The response goes on until this is dropped.
    _connection: Option<TcpStream>,
}

/// Ends an answer after which the endpoint stays connected, and silent.
const STALL: &str = "<stall>";

/// `answer` is a response without its `HTTP/1.1`. For an empty one the endpoint just hangs up.
fn serve_once(listener: &TcpListener, answer: &str) -> Request {
    let mut client = accept(listener);
    let mut request = Vec::new();
    while !request.ends_with(b"true}}") {
        let mut byte = [0];
        client.read_exact(&mut byte).unwrap();
        request.extend(byte);
    }
    let response = answer.trim_end_matches(STALL);
    if !response.is_empty() {
        write!(client, "HTTP/1.1 {response}").unwrap();
    }
    Request {
        text: String::from_utf8(request).unwrap(),
        answered: Instant::now(),
        _connection: answer.ends_with(STALL).then_some(client),
    }
}

#[test]
fn an_endpoint_is_asked_retried_and_its_failures_reported() {
    let mut home = Home::new();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    home.set("OPENAI_BASE_URL", format!("http://{}/v1", listener.local_addr().unwrap()));
    home.set("OPENAI_API_KEY", "made-up-key");
    let part = "200 OK\r\n\r\ndata: {\"choices\": [{\"delta\": {\"content\": \"hel\"}}]}\n\n";
    let rest = json!({
        "choices": [{ "delta": { "content": "lo" } }],
        "usage": { "prompt_tokens": 9, "completion_tokens": 2 },
    });
    let whole = format!("{part}data: {rest}\n\ndata: [DONE]\n\n");
    let answers = [
        "429 Slow\r\nRetry-After: 1\r\n\r\n",
        &whole,
        "401 No\r\n\r\n{\"error\": {\"message\": \"bad key made-up-key\"}}",
        "429 Slow\r\nRetry-After: 999\r\n\r\n",
        part,
        &whole,
    ]
    .map(String::from);
    let endpoint = std::thread::spawn(move || answers.map(|answer| serve_once(&listener, &answer)));
    let outcome = home.ok(&["ask", "-n", "api", "-a", "openai-api", "--json", "first"]);
    let outcome: Value = outcome.parse().unwrap();
    assert_eq!(outcome["reply"], "hello");
    assert_eq!(outcome["usage"]["input_tokens"], 9);
    assert_eq!(outcome["activity"][2]["type"], "completion");
    for cause in
        ["401 Unauthorized: bad key [key]", "asks to wait 999 s", "before the reply was complete"]
    {
        assert_has(&home.exits(1, &["ask", "-n", "api", "lost"]), cause);
    }
    assert_has(
        &home.exits(1, &["ask", "-n", "api", "--max-tokens", "10", "last"]),
        "used 11 tokens, over its budget of 10",
    );
    let requests = join(endpoint, "the endpoint");
    assert!((requests[1].answered - requests[0].answered).as_secs() >= 1);
    for part in ["Bearer made-up-key", "first", "hello"] {
        assert_has(&requests[5].text, part);
    }
    assert_eq!(home.shell("grep -rla -D skip made-up-key ../state || true"), "");
}

struct Endpoint {
    home: Home,
    listener: TcpListener,
}

/// What `ask --json` printed, and what the endpoint was sent.
struct Turn {
    outcome: Value,
    requests: Vec<String>,
}

impl Endpoint {
    fn new(path: &str) -> Endpoint {
        let mut home = Home::new();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        home.set("OPENAI_BASE_URL", format!("http://{}{path}", listener.local_addr().unwrap()));
        Endpoint { home, listener }
    }

    /// The first turn of a new conversation, which must make one request for each answer.
    fn turn(&self, answers: &[&str], args: &[&str]) -> Turn {
        let name = format!("api{}", self.home.sessions().len());
        let ask = ["ask", "-n", &name, "-a", "openai-api", "--json", "--timeout", "30", "hi"];
        let ask = self.home.spawn(&[&ask, args].concat());
        let requests: Vec<Request> =
            answers.iter().map(|answer| serve_once(&self.listener, answer)).collect();
        let output = ask.finish();
        let outcome: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(outcome["error"].is_string().into()), "{outcome}");
        Turn { outcome, requests: requests.into_iter().map(|request| request.text).collect() }
    }

    #[track_caller]
    fn replies(&self, answers: &[&str], reply: &str) -> Turn {
        let turn = self.turn(answers, &[]);
        assert_eq!(turn.outcome["reply"], reply, "{}", turn.outcome);
        turn
    }

    #[track_caller]
    fn fails(&self, answers: &[&str], cause: &str) -> Turn {
        let turn = self.turn(answers, &[]);
        assert_has(&turn.outcome["error"].to_string(), cause);
        turn
    }
}

fn delta(delta: Value) -> Value {
    json!({ "choices": [{ "delta": delta, "finish_reason": "" }] })
}

fn says(text: &str) -> Value {
    delta(json!({ "content": text }))
}

fn ends(reason: &str) -> Value {
    json!({ "choices": [{ "delta": {}, "finish_reason": reason }] })
}

fn unfinished(chunks: &[Value]) -> String {
    let events: String = chunks.iter().map(|chunk| format!("data: {chunk}\n\n")).collect();
    format!("200 OK\r\n\r\n{events}")
}

fn stream(chunks: &[Value]) -> String {
    unfinished(chunks) + "data: [DONE]\n\n"
}

fn hello() -> String {
    stream(&[says("hello"), ends("stop")])
}

#[test]
fn a_reply_that_was_cut_or_refused_fails_with_the_cause() {
    let endpoint = Endpoint::new("/v1");
    for reason in ["length", "content_filter", "error"] {
        let answer = stream(&[says("half"), ends(reason)]);
        let turn = endpoint.fails(&[&answer], &format!("finish_reason: {reason}"));
        assert_eq!(turn.outcome["activity"][0]["text"], "half");
    }
    let refuses = |text| delta(json!({ "refusal": text }));
    let thinks = delta(json!({ "reasoning_content": "hm" }));
    let half = unfinished(&[says("half")]);
    for (answer, cause) in [
        (stream(&[refuses("I can"), refuses("not"), ends("stop")]), "refused: I cannot"),
        (stream(&[thinks, says("\n"), ends("stop")]), "gave no reply"),
        (stream(&[ends("tool_calls")]), "finish_reason: tool_calls"),
        (half.clone(), "before the reply was complete"),
        (format!("{half}data: {{\"choi\n\ndata: [DONE]\n\n"), "not JSON"),
        (format!("{half}event: error\ndata: {{\"message\": \"busy\"}}\n\n"), "failed: busy"),
    ] {
        endpoint.fails(&[&answer], cause);
    }
}

#[test]
fn content_may_be_a_list_of_blocks() {
    let blocks = json!([
        { "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] },
        { "type": "text", "text": "hel" },
        { "type": "text", "text": "l" },
    ]);
    let answer = stream(&[delta(json!({ "content": blocks })), says("o"), ends("eos")]);
    let turn = Endpoint::new("/v1").replies(&[&answer], "hello");
    assert_eq!(turn.outcome["activity"][0]["type"], "thinking");
    assert_eq!(turn.outcome["activity"][0]["text"], "hm");
}

#[test]
fn a_body_that_is_no_stream_is_a_reply_or_a_failure() {
    let endpoint = Endpoint::new("/v1");
    let whole = json!({
        "choices": [{
            "message": { "content": "hello", "refusal": null },
            "finish_reason": "stop",
        }],
        "usage": { "prompt_tokens": 9, "completion_tokens": 2 },
    });
    let turn = endpoint.replies(&[&format!("200 OK\r\n\r\n\n{whole:#}")], "hello");
    assert_eq!(turn.outcome["usage"]["input_tokens"], 9);
    endpoint.fails(&["200 OK\r\n\r\n{\"error\": {\"message\": \"no model\"}}"], "no model");
    endpoint.fails(&["200 OK\r\n\r\n<html>\nPlease log in"], "Please log in");
}

#[test]
fn running_totals_and_cached_input_count_once() {
    let usage = |output: u64| {
        let mut chunk = says("x");
        chunk["usage"] = json!({
            "prompt_tokens": 1200,
            "prompt_tokens_details": { "cached_tokens": 200 },
            "completion_tokens": output,
        });
        chunk
    };
    let chunks: Vec<Value> = (1..=21).map(usage).collect();
    let endpoint = Endpoint::new("/v1");
    let turn = endpoint.replies(&[&stream(&chunks)], &"x".repeat(21));
    assert_eq!(turn.outcome["usage"], json!({ "input_tokens": 1000, "output_tokens": 21 }));
    let turn = endpoint.turn(&[&(unfinished(&chunks) + STALL)], &["--max-tokens", "1010"]);
    assert_has(&turn.outcome["error"].to_string(), "over its budget");
}

#[test]
fn the_query_of_the_base_and_the_variables_of_the_sdk_are_sent() {
    let mut endpoint = Endpoint::new("/deployments/d/?api-version=2024-10-21");
    endpoint.home.set("OPENAI_ORG_ID", "org-1");
    endpoint.home.set("OPENAI_PROJECT_ID", "proj-1");
    endpoint.home.set("OPENAI_CUSTOM_HEADERS", "Api-Key: made-up-key\r\n\r\nX-Team: a:b");
    let turn = endpoint.fails(&["403 No\r\n\r\nnot made-up-key"], "403 Forbidden: not [key]");
    for part in [
        "POST /deployments/d/chat/completions?api-version=2024-10-21 ",
        "openai-organization: org-1\r\n",
        "openai-project: proj-1\r\n",
        "api-key: made-up-key\r\n",
        "x-team: a:b\r\n",
    ] {
        assert_has(&turn.requests[0], part);
    }
    endpoint.home.set("OPENAI_BASE_URL", "no-scheme/v1");
    endpoint.fails(&[], "OPENAI_BASE_URL is not a URL");
}

#[test]
fn only_a_failure_that_may_pass_is_tried_again() {
    let endpoint = Endpoint::new("/v1");
    let soon = |status: &str| format!("{status}\r\nretry-after-ms: 1\r\nRetry-After: 999\r\n\r\n");
    let answers = [&soon("408 Slow"), &soon("409 Locked"), &soon("400 Hm\r\nx-should-retry: true")];
    endpoint.replies(&[answers[0], answers[1], answers[2], &hello()], "hello");
    endpoint.replies(&["", &hello()], "hello");
    endpoint.fails(&[soon("503 Busy").as_str(); 4], "503");
    endpoint.fails(&["500 Hm\r\nx-should-retry: false\r\n\r\n"], "500");
    let broke = json!({ "error": { "message": "pay up", "code": "insufficient_quota" } });
    endpoint.fails(&[&format!("429 No\r\n\r\n{broke}")], "pay up");
}

#[test]
fn a_stream_that_stalls_ends() {
    let endpoint = Endpoint::new("/v1");
    endpoint.replies(&[&(hello() + STALL)], "hello");
    let impatient = |answers: &[&str]| endpoint.turn(answers, &["--", "--idle-timeout", "2"]);
    let stalled = impatient(&[&(unfinished(&[says("half")]) + STALL)]);
    assert_eq!(stalled.outcome["error"], "the endpoint sent nothing for 2 s");
    let ended = unfinished(&[says("hello"), ends("stop")]) + STALL;
    assert_eq!(impatient(&[STALL, &ended]).outcome["reply"], "hello");
}

const MAKE_CERTIFICATES: &str = "
    new() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \"$@\"; }
    mkdir authorities
    new -subj /CN=ours -keyout ca.key -out authorities/ca.pem
    new -subj /CN=other -keyout other.key -out other.pem
    new -subj /CN=server -keyout server.key -out server.pem -CA authorities/ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
    { echo '# The company'; cat other.pem authorities/ca.pem; } | sed 's/$/\\r/' >bundle.pem";

const TLS_MODEL: &str = "
import http.server, mock_model, ssl
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain('server.pem', 'server.key')
server = http.server.HTTPServer(('127.0.0.1', 0), mock_model.Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()";

#[test]
#[ignore = "needs openssl and python3"]
fn an_authority_of_ones_own_is_trusted_once_it_is_named() {
    let mut home = Home::new();
    home.shell(MAKE_CERTIFICATES);
    let mut python = home.tool("python3");
    python.env("PYTHONPATH", fixture("real-agents")).args(["-B", "-c", TLS_MODEL]);
    let mut model = Background::start(&mut python);
    home.set("OPENAI_BASE_URL", format!("https://127.0.0.1:{}/v1", model.next_line()));
    let ask = |name: &str, variable: &str, path: &str| {
        let mut ask = home.command(&["ask", "-n", name, "-a", "openai-api", "hi"]);
        let output = ask.env(variable, home.path("project").join(path)).finish();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    assert_eq!(ask("file", "SSL_CERT_FILE", "bundle.pem"), "Mock session\n");
    assert_eq!(ask("folder", "SSL_CERT_DIR", "authorities"), "Mock session\n");
    assert_has(&ask("unnamed", "UNRELATED", "bundle.pem"), "name that in SSL_CERT_FILE");
    assert_has(&ask("other", "SSL_CERT_FILE", "other.pem"), "UnknownIssuer");
    assert_has(&ask("missing", "SSL_CERT_FILE", "gone.pem"), "gone.pem, which SSL_CERT_FILE names");
}
