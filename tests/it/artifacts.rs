//! The artifacts pane.

use agents::terminal::attr;

use crate::harness::*;

#[test]
fn it_shows_the_projects_memory_and_follows_it() {
    let home = Home::new();
    home.write("state/config.toml", "[artifacts]\nglobs = ['notes/*.txt']\n");
    home.write(
        "project/AGENTS.md",
        "\u{feff}# Rules\r\n\r\nBe **brief**.\r\n\r\n- one \x1b[31m\r\n",
    );
    home.write(
        "project/.planning/STATE.md",
        "Phase: 3 of 5 (Auth)\nProgress: [██████░░░░] 60%\nNext action: write the tests\n",
    );
    home.write("project/notes/idea.txt", "x");
    home.write("project/README.md", "not memory");
    home.shell(
        "git init -q; git add -A; git -c user.name=t -c user.email=t@example.com commit -qm all
         touch -d '2 days ago' AGENTS.md",
    );
    home.record("agent", "");
    let window = Window::open(&home, Host::sized(200, 40), &[]);
    window
        .wait_for("ready")
        .prefix("a")
        .wait_for("Phase 3 of 5")
        .wait_for("██████░░░░ 60%")
        .wait_for("→ write the tests")
        .wait_for("notes/idea.txt");
    assert!(!window.screen().contains("README") && !window.screen().contains("not committed"));

    home.write("project/.serena/memories/auth.md", "first");
    window.wait_for("not committed");
    assert_eq!(window.find("auth.md").1, window.find("not committed").1);
    assert!(window.find("auth.md").1 < window.find("AGENTS.md").1);

    window
        .send("agmd")
        .wait_gone("idea.txt")
        .send("\r")
        .wait_for("Be brief.")
        .wait_for("• one \u{fffd}[31m");
    assert_ne!(window.style_of("brief").attrs & attr::BOLD, 0);
    home.write("project/AGENTS.md", "Be thorough.");
    window.wait_for("Be thorough.").send("\t").wait_focus("1 agent");
    home.received("agent", "AGENTS.md ");
}

#[test]
fn one_opens_in_the_editor_and_the_layout_returns() {
    let mut home = Home::new();
    home.install("edit", "echo editing $(cat \"$2\"); read _");
    home.set("EDITOR", "edit --wait");
    home.write("project/.agents/handoffs/a $(b).md", "the-handoff");
    home.record("agent", "");
    let window = home.attach("agent");
    window
        .prefix("a")
        .wait_for("a $(b).md")
        .send("\x05")
        .wait_for("editing the-handoff")
        .send("\r")
        .wait_gone("tab 2")
        .wait_for("━ artifacts");
    assert_eq!(home.sessions().len(), 1);
}
