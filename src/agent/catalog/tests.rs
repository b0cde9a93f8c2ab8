use std::path::{Path, PathBuf};

use super::*;
use crate::agent::{ConversationRef, ConversationStart, FirstPrompt, Launch};

/// The built-in agents, and the user's files by name.
pub(in crate::agent) fn catalog_with(files: &[(&str, &str)]) -> Catalog {
    let dir = tempfile::tempdir().unwrap();
    let config = dir.path().to_owned();
    std::fs::create_dir(config.join("agents")).unwrap();
    for (name, text) in files {
        std::fs::write(config.join(format!("agents/{name}.toml")), text).unwrap();
    }
    Catalog::load(&Paths { state: config.clone(), run: config.clone(), config })
}

fn env_of(pairs: &[&str]) -> Environment {
    Environment::from_pairs(pairs.iter().map(|pair| pair.as_bytes().to_vec()).collect())
}

fn names(catalog: &Catalog) -> String {
    catalog.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(" ")
}

/// Those of one tool, in the home `/h`.
fn folders(catalog: &Catalog, tool: &str) -> Vec<PathBuf> {
    let mut sources = catalog.all_transcript_sources(&env_of(&["HOME=/h"]));
    sources.retain(|source| source.tool() == tool);
    sources.iter().map(|source| source.folder().to_owned()).collect()
}

const SECOND_ACCOUNT: &str = "extends = 'claude'\nenv.CLAUDE_CONFIG_DIR = '~/work'";

#[test]
fn the_built_in_files_are_sound_and_tools_that_are_only_read_are_no_agents() {
    let catalog = catalog_with(&[]);
    assert_eq!(catalog.problems, [""; 0]);
    assert_eq!(
        names(&catalog),
        "claude codex copilot gemini openai-api openclaw opencode shell \
         cline hermes kilo kimi pi qwen vibe"
    );
    assert!(matches!(catalog.require("cursor"), Err(CatalogError::Unknown { .. })));
    assert_eq!(folders(&catalog, "cursor").len(), 4);
    assert_eq!(catalog.all_transcript_sources(&env_of(&["HOME=/h"])).len(), 50);
}

#[test]
fn a_command_makes_an_agent_of_a_tool_that_was_only_read() {
    assert!(catalog_with(&[("roo", "command = ['roo']")]).require("roo").is_ok());
    // A user's file that makes Kilo an agent in this way must still work.
    let catalog = catalog_with(&[("kilo", "extends = 'opencode'\ncommand = ['kilo']")]);
    assert!(catalog.require("kilo").unwrap().has_rules());
    assert_eq!(catalog.tool_of("kilo"), Some("kilo"));
    assert_eq!(folders(&catalog, "kilo")[0], Path::new("/h/.local/share/kilo"));
}

#[test]
fn a_chain_of_presets_keeps_all_that_it_does_not_change() {
    let catalog = catalog_with(&[
        ("claude", "env = { A = 'user', B = 'user' }"),
        ("fast", "extends = 'Claude'\nargs = ['--fast']\nenv.B = 'fast'"),
        ("faster", "extends = 'fast'\ntitle = 'Faster'"),
    ]);
    let parent = catalog.require("claude").unwrap();
    let preset = catalog.require("faster").unwrap();
    assert_eq!(preset.title, "Faster");
    assert_eq!(preset.args, ["--fast"]);
    assert_eq!([&preset.env["A"], &preset.env["B"]], ["user", "fast"]);
    assert_eq!(preset.conversation, parent.conversation);
    assert_eq!(preset.sandbox, parent.sandbox);
    assert_eq!(preset.rules, parent.rules);
    assert!(catalog.resumes_natively("faster", "claude"));
    assert!(!catalog.resumes_natively("faster", "codex"));
}

#[test]
fn a_circle_or_an_unknown_parent_is_named_and_costs_only_those_agents() {
    let catalog = catalog_with(&[
        ("a", "extends = 'b'"),
        ("b", "extends = 'a'"),
        ("me", "extends = 'me'\ncommand = ['me']"),
        ("orphan", "extends = 'cluade'\ncommand = ['claude']"),
        ("claude", "extends = 'claude'"),
    ]);
    let error = |name| catalog.require(name).unwrap_err().to_string();
    assert_eq!(error("a"), "a.toml: `extends` goes in a circle: a extends b extends a");
    assert_eq!(error("me"), "me.toml: `extends` goes in a circle: me extends me");
    assert_eq!(
        error("orphan"),
        "orphan.toml: `orphan` extends `cluade`, but no agent has that name"
    );
    assert_eq!(catalog.problems.len(), 4);
    assert_eq!(names(&catalog), names(&catalog_with(&[])));
}

#[test]
fn a_preset_is_not_taken_for_its_parent() {
    let catalog = catalog_with(&[
        ("a", "extends = 'claude'"),
        ("b", "extends = 'claude'\nrecognize = 'claude'"),
    ]);
    assert_eq!(catalog.recognize("/bin/claude").unwrap().as_str(), "claude");
    assert_eq!(catalog.recognize("/bin/claude-work").unwrap().as_str(), "b");
}

#[test]
fn each_folder_is_captured_once_and_a_second_accounts_too() {
    let catalog = catalog_with(&[("a", "extends = 'claude'"), ("work", SECOND_ACCOUNT)]);
    let expected = ["/h/.claude/projects", "/h/work/projects"].map(PathBuf::from);
    assert_eq!(folders(&catalog, "claude"), expected);
}

#[test]
fn a_folder_that_two_accounts_share_through_a_link_is_captured_once() {
    let home = tempfile::tempdir().unwrap();
    let shared = home.path().join(".claude/projects");
    std::fs::create_dir_all(&shared).unwrap();
    std::fs::create_dir(home.path().join("work")).unwrap();
    std::os::unix::fs::symlink(shared, home.path().join("work/projects")).unwrap();
    let env = env_of(&[&format!("HOME={}", home.path().display())]);
    let sources = catalog_with(&[("work", SECOND_ACCOUNT)]).all_transcript_sources(&env);
    assert_eq!(sources.iter().filter(|source| source.tool() == "claude").count(), 1);
}

#[test]
fn a_sandbox_gets_a_second_account_at_the_usual_place() {
    let catalog = catalog_with(&[("work", SECOND_ACCOUNT)]);
    let agent = catalog.require("work").unwrap();
    let dir = tempfile::tempdir().unwrap();
    let variable_at_launch = |sandboxed| {
        let mut env = env_of(&["HOME=/h"]);
        let launch = Launch {
            args: &[],
            model: None,
            session_dir: dir.path(),
            sandboxed,
            prompt: FirstPrompt::None,
            start: &ConversationStart::Usual,
        };
        agent.launch_command(launch, &mut ConversationRef::default(), &mut env).unwrap();
        env.get("CLAUDE_CONFIG_DIR").map(String::from)
    };
    assert_eq!(variable_at_launch(false).as_deref(), Some("/h/work"));
    assert_eq!(variable_at_launch(true), None);
    let moved = agent.moved_folders(&ToolHome::User(env_of(&["HOME=/h"])));
    assert_eq!(moved.locate("/h".as_ref(), ".claude"), Path::new("/h/work"));
    assert_eq!(moved.locate("/h".as_ref(), ".claude.json"), Path::new("/h/work/.claude.json"));
    let sources = catalog.transcript_sources("work", &ToolHome::Private("/private".into()));
    assert_eq!(sources[0].folder(), Path::new("/private/.claude/projects"));
}

#[test]
fn a_reader_alone_means_that_tools_folders_and_own_places_make_a_new_tool() {
    let place = "transcripts = [{ home = '~/.fork', files = '*.jsonl' }]";
    let catalog = catalog_with(&[
        ("wrapped", "command = ['wrapped']\nreader = 'codex'"),
        ("fork", &format!("reader = 'claude'\n{place}")),
        ("no-place", "command = ['x']\nreader = 'cursor-cli'"),
        ("no-reader", place),
    ]);
    assert_eq!(catalog.tool_of("wrapped"), Some("codex"));
    let codex = ["/h/.codex/sessions", "/h/.codex/archived_sessions"].map(Path::new);
    assert_eq!(folders(&catalog, "codex"), codex);
    assert_eq!(folders(&catalog, "fork"), [Path::new("/h/.fork")]);
    assert!(catalog.problems[0].starts_with("no-place.toml: this `reader` needs"));
    assert!(catalog.problems[1].starts_with("no-reader.toml: `[[transcripts]]` needs"));
}

#[test]
fn protective_lists_grow_by_a_users_file_and_never_shrink() {
    let built_in = catalog_with(&[]);
    let catalog = catalog_with(&[
        ("claude", "marks = []\nruns_at_start = []"),
        ("codex", "extends = 'nothing'\nruns_at_start = 7\n[[["),
        ("bot", "extends = 'bot'\nmarks = ['BOT_']\nruns_at_start = ['./.bot/hooks/']"),
    ]);
    let added = |all: &[String], old: &[String]| {
        assert!(old.iter().all(|name| all.contains(name)), "{all:?}");
        all.iter().filter(|name| !old.contains(name)).cloned().collect::<Vec<_>>()
    };
    assert_eq!(added(catalog.runs_at_start(), built_in.runs_at_start()), [".bot/hooks"]);
    assert_eq!(added(catalog.runs_later(), built_in.runs_later()), [".bot"]);
    assert_eq!(
        built_in.runs_later().join(" "),
        ".claude .cline .clinerules .codex .copilot .cursor .gemini .github .kilo .kilocode \
         .kimi-code .mcp.json .opencode .pi .qwen .vibe QWEN.md kilo.json kilo.jsonc \
         opencode.json opencode.jsonc"
    );
    let env = env_of(&["CLAUDECODE=1", "CODEX_CI=1", "BOT_ID=1", "TMUX=1", "KEPT=1"]);
    assert_eq!(catalog.without_marks(env), env_of(&["KEPT=1"]));
}

#[test]
fn a_conversation_goes_on_in_its_preset_or_else_in_its_tool() {
    let catalog = catalog_with(&[("work", SECOND_ACCOUNT)]);
    let agent_for = |tool: &str, agent: &str| {
        let meta = Meta { tool: tool.into(), agent: Some(agent.into()), ..Meta::default() };
        catalog.agent_for(&meta).map(AgentName::as_str)
    };
    assert_eq!(agent_for("claude", "work"), Some("work"));
    assert_eq!(agent_for("claude", "deleted"), Some("claude"));
    assert_eq!(agent_for("cursor", "deleted"), None);
}

#[test]
fn a_fallback_is_the_first_installed_only_if_no_other_is() {
    let installed = "command = ['/bin/sh']";
    let first = |files: &[(&str, &str)]| {
        let env = env_of(&["PATH=/nowhere"]);
        catalog_with(files).first_installed(&env, |_| true).unwrap().to_string()
    };
    assert_eq!(first(&[("cline", installed), ("opencode", installed)]), "opencode");
    assert_eq!(first(&[("cline", installed), ("pi", installed)]), "cline");
}
