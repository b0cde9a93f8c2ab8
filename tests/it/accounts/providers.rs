//! A sandbox reaches the model as its agent does outside: through a cloud, a plan, or a company's
//! proxy. Everything runs in the lab's network namespace.

use super::*;

const MAKE_CERTIFICATES: &str = "cd ../home; mkdir certs; cd certs
    new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
    $new -subj /CN=company -keyout ../../ca.key -out ca.pem 2>&1
    $new -subj /CN=model.example -CA ca.pem -CAkey ../../ca.key -keyout ../../proxy.key \
        -addext subjectAltName=DNS:model.example -addext basicConstraints=CA:FALSE \
        -out ../../proxy.pem 2>&1
    cat ../../proxy.key >>../../proxy.pem";

/// Puts the lab behind a proxy that answers for every host.
fn company_proxy(lab: &mut Lab) -> Background {
    let home = &mut lab.home;
    home.shell(MAKE_CERTIFICATES);
    let mut command = home.tool("nsenter");
    command.args(["-t", &lab.model.id().to_string(), "-n", "sh", "-c"]);
    command.arg(r#"exec python3 -B "$0" 8098 ../proxy.pem 2>../proxy-errors"#);
    let mut proxy = Background::start(command.arg(fixture("real-agents/company_proxy.py")));
    assert_eq!(proxy.next_line(), "8098");
    home.set("HTTPS_PROXY", "http://pat:p%40ss@127.0.0.1:8098");
    proxy
}

#[test]
#[ignore = "needs bubblewrap, the real CLIs and root"]
fn the_agents_work_through_a_companys_proxy_with_its_certificate() {
    for agent in ["claude", "codex", "gemini", "copilot", "opencode"] {
        let mut lab = Lab::new(agent);
        let _proxy = company_proxy(&mut lab);
        let home = &mut lab.home;
        for value in home.env.values_mut() {
            *value = value.replace("http://127.0.0.1:8099", "https://model.example");
        }
        home.shell(
            "cd ../home; sed -i s,http://127.0.0.1:8099,https://model.example, \
             .codex/config.toml .config/opencode/opencode.json",
        );
        let authority = home.path("home/certs/ca.pem");
        home.set("NODE_EXTRA_CA_CERTS", &authority);
        home.set("SSL_CERT_FILE", &authority);
        let told = warnings(home, &["new", "-n", "it", "-a", agent, "--sandbox", "bwrap"]);
        assert_eq!(told, "", "{agent}");
        lab.send("it", "run env >seen", 0);
        let seen = lab.home.file("project/seen");
        assert!(seen.contains("HOME=") && !seen.contains("pat:p"), "{agent}: {seen}");
    }
}

/// Runs a stand-in for an agent in a sandbox. Returns the launch's warnings, and a line for each
/// of the agent's variables and each of `hosts` that it reaches.
fn probe(lab: &Lab, agent: &str, variables: &[&str], hosts: &str) -> (String, String) {
    let script = format!(
        "env
         for host in {hosts}; do curl -skfo /dev/null https://$host && echo reached $host; done"
    );
    let definition = format!("command = ['sh', '-c', '''({script}) >seen''']");
    lab.home.write(&format!("state/agents/{agent}.toml"), definition);
    let mut new = lab.home.command(&["new", "-n", "it", "-a", agent, "--sandbox", "bwrap"]);
    new.envs(variables.iter().filter_map(|pair| pair.split_once('=')));
    let output = new.finish();
    let told = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{told}");
    lab.home.wait_until("it", "exited");
    lab.home.ok(&["rm", "it"]);
    (told, lab.home.file("project/seen"))
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_clouds_variables_and_hosts_go_in_only_where_the_agent_uses_that_cloud() {
    let mut lab = Lab::new("claude");
    let _proxy = company_proxy(&mut lab);
    let bedrock = "bedrock-runtime.eu-west-1.amazonaws.com";
    let hosts = format!("{bedrock} bucket.s3.amazonaws.com");
    let keys = ["AWS_REGION=eu-west-1", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=key"];
    for unused in ["OTHER=1", "CLAUDE_CODE_USE_BEDROCK=0"] {
        let (_, seen) = probe(&lab, "claude", &[&keys[..], &[unused]].concat(), &hosts);
        assert!(!seen.contains("AWS_") && !seen.contains("reached"), "{seen}");
    }
    let on = "CLAUDE_CODE_USE_BEDROCK=1";
    let (told, seen) = probe(&lab, "claude", &[&keys[..], &[on]].concat(), &hosts);
    assert_eq!(told, "");
    assert_has(&seen, "AWS_SECRET_ACCESS_KEY=key");
    assert!(seen.ends_with(&format!("reached {bedrock}\n")), "{seen}");
    assert_has(&probe(&lab, "claude", &[on], "").0, "AWS_REGION");

    let settings = r#"{"env": {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"}}"#;
    lab.home.write("home/.claude/settings.json", settings);
    lab.home.write("home/.aws/credentials", "");
    let (told, seen) = probe(&lab, "claude", &["AWS_PROFILE=work"], &hosts);
    assert_has(&told, "~/.aws");
    assert_has(&seen, &format!("reached {bedrock}"));
    configure(&lab.home, "sandbox.mount = [{ path = '~/.aws' }]");
    assert_eq!(probe(&lab, "claude", &["AWS_PROFILE=work"], "").0, "");

    let vertex = "europe-west4-aiplatform.googleapis.com";
    lab.home.write("home/account.json", "{}");
    let account =
        format!("GOOGLE_APPLICATION_CREDENTIALS={}", lab.home.path("home/account.json").display());
    let variables =
        ["GOOGLE_GENAI_USE_VERTEXAI=true", "GOOGLE_CLOUD_LOCATION=europe-west4", &account];
    let (told, seen) = probe(&lab, "gemini", &variables, vertex);
    assert_has(&told, "~/account.json");
    assert_has(&seen, "GOOGLE_CLOUD_LOCATION=europe-west4");
    assert_has(&seen, &format!("reached {vertex}"));
    lab.home.write("home/.claude/settings.json", "{}");
    let variables = ["CLAUDE_CODE_USE_VERTEX=1", "CLOUD_ML_REGION=europe-west4"];
    let (told, seen) = probe(&lab, "claude", &variables, vertex);
    assert_has(&told, "application_default_credentials.json");
    assert_has(&seen, &format!("reached {vertex}"));
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn opencode_reaches_the_plans_that_it_is_logged_in_to() {
    let mut lab = Lab::new("opencode");
    let _proxy = company_proxy(&mut lab);
    let hosts = "chatgpt.com api.githubcopilot.com";
    let logins = r#"{"openai": {"type": "oauth"}, "github-copilot": {"type": "oauth"}}"#;
    lab.home.write("home/.local/share/opencode/auth.json", logins);
    let (_, seen) = probe(&lab, "opencode", &[], hosts);
    assert_has(&seen, "reached chatgpt.com\nreached api.githubcopilot.com");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_login_a_key_or_a_proxy_that_stays_outside_is_named() {
    let mut lab = Lab::new("copilot");
    lab.home.env.retain(|name, _| !name.starts_with("COPILOT_"));
    let told = |agent: &str, variables: &[&str]| probe(&lab, agent, variables, "").0;
    lab.home.write("home/.copilot/config.json", "// managed\n{\"loggedInUsers\": [{}]}");
    assert_has(&told("copilot", &[]), "COPILOT_GITHUB_TOKEN");
    assert_eq!(told("copilot", &["COPILOT_GITHUB_TOKEN=x"]), "");
    lab.home.write("home/.copilot/config.json", r#"{"copilotTokens": {"pat": "x"}}"#);
    assert_eq!(told("copilot", &[]), "");

    assert_has(&told("codex", &["HTTPS_PROXY=socks5://127.0.0.1:1"]), "HTTPS_PROXY");
    lab.home.write("state/config.toml", "");
    assert_has(&told("codex", &[]), "MOCK_API_KEY");
    lab.home.write("home/.codex/config.toml", "cli_auth_credentials_store = 'keyring'");
    assert_has(&told("codex", &[]), "keyring");
    lab.home.write("home/.claude/settings.json", r#"{"env": {"HTTPS_PROXY": "http://a.example"}}"#);
    assert_has(&told("claude", &[]), "HTTPS_PROXY");
}
