//! Config, themes, keymaps and agents as users write them.

use agents::terminal::{Color, Rgb};

use crate::harness::*;

#[test]
fn every_built_in_theme_and_keymap_loads() {
    let home = Home::new();
    for (kind, least) in [("theme", 6), ("keymap", 3)] {
        let files: Vec<_> = std::fs::read_dir(fixture(&format!("../{kind}s")))
            .unwrap()
            .flatten()
            .map(|file| file.path())
            .collect();
        assert!(files.len() >= least);
        for file in files {
            home.write("state/config.toml", format!("{kind} = {:?}", file.file_stem().unwrap()));
            home.write(&format!("state/{kind}s/default.toml"), std::fs::read(&file).unwrap());
            home.ok(&["doctor"]);
        }
    }
}

#[test]
fn changes_apply_at_once_and_override_single_keys() {
    let home = Home::new();
    home.start("one", "exec cat");
    let window = home.attach("one");
    home.write("state/config.toml", "\u{feff}theme = 'Nord'\r\n\r\nkeymap = 'tmux'\r\n");
    window.wait_for(" ctrl-b  c new");
    assert_eq!(window.style_of("ctrl-b").bg, Color::Rgb(Rgb(0x2e, 0x34, 0x40)));
    home.write(
        "state/keymaps/tmux.toml",
        "[keys]\nc = 'none'\nn = 'launcher'\n[direct]\nAlt-o = 'Overview'\n",
    );
    home.write("state/themes/nord.toml", "accent = 'RED'");
    window.wait_for("n new  s switch").send("\x1bo").wait_for("overview 1/1");
    until_equal(|| window.style_of("overview").fg, Color::Ansi(1));
    assert_eq!(window.style_of("overview").bg, Color::Rgb(Rgb(0x2e, 0x34, 0x40)));
}

#[test]
fn a_mistake_names_file_and_line_and_costs_only_itself() {
    let home = Home::new();
    home.write("state/config.toml", "keymap = 'tmux'\ntheme = 'nope'\n[ui]\nmouse = 'yes'\n");
    home.write(
        "state/keymaps/tmux.toml",
        "[keys]\nu = 'explode'\n'ctrl-banana' = 'zoom'\ni = 'overview'\n",
    );
    home.write("state/themes/default.toml", "\naccent = 'bluish'\n");
    home.write(
        "state/agents/mine.toml",
        "command = ['cat']\n[[rules]]\nstate = 'idle'\nscreen = '('\n",
    );
    let report = String::from_utf8(home.run(&["doctor"]).stdout).unwrap();
    let expected = [
        "config.toml:2: there is no theme `nope`",
        "config.toml:4: invalid type: string \"yes\", expected a boolean",
        "tmux.toml:2: `explode` is not an action",
        "tmux.toml:3: `ctrl-banana` is not a key",
        "default.toml:2: `bluish` is not a colour",
        "mine.toml:4: expected a regular expression",
    ];
    for mistake in expected {
        assert_has(&report, mistake);
    }
    home.ok(&["new", "-a", "mine"]);
    home.open(&[]).wait_for(".toml:").send("\x02i").wait_for("overview 1/1");
}

#[test]
fn a_users_file_adds_or_adjusts_an_agent() {
    let home = Home::new();
    home.install("codex", "printf '<%s>' \"$@\" \"$TONE\"");
    home.write("state/agents/Codex.toml", "args = ['--model', 'x']\nenv.TONE = 'dry'\n");
    let prompt = "--help; $(id)";
    home.ok(&["new", "-a", "codex", "--size", "200x10", "--prompt", prompt, "--", "--search"]);
    home.wait_for("codex", r"<--model><x><--search><--><--help; \$\(id\)><dry>");
}
