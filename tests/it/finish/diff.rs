//! Reading a diff: on the command line, and in the pane.

use agents::terminal::attr;
use serde_json::json;

use super::*;

fn open_diff(home: &Home, cols: u16, rows: u16) -> Window {
    let window = Window::open(home, Host::sized(cols, rows), &[]);
    window.wait_for("ready").prefix("g");
    window
}

#[test]
fn the_printed_diff_applies_and_names_renames() {
    let home = project();
    home.shell(
        "seq 100 >staged; seq 200 300 >'by hand'; echo x >gone; echo y >turned; git add .
         git commit -qm more",
    );
    let edits = r"git mv staged kept; git commit -qm move; mv -- 'by hand' -é; echo 301 >>./-é
                  rm gone turned; mkdir turned; echo z >turned/in; git add turned
                  printf 'a\r\n\033[2J\351' >new; chmod +x new; ln -s kept link";
    work(&home, "job", &[], edits);
    home.shell("echo later >app.txt; git commit -qam later");

    let brief = |file: &Value| json!([file["path"], file["status"], file["renamed_from"]]);
    let files = changed_files(&home, "job");
    assert_eq!(
        files.iter().map(brief).collect::<Value>(),
        json!([
            ["-é", "renamed", "by hand"],
            ["gone", "deleted", null],
            ["kept", "renamed", "staged"],
            ["link", "new", null],
            ["new", "new", null],
            ["turned", "deleted", null],
            ["turned/in", "new", null],
        ])
    );
    assert_eq!((&files[0]["lines_added"], &files[0]["lines_removed"]), (&json!(1), &json!(0)));
    assert_has(files[0]["patch"].as_str().unwrap(), "\n+301\n");

    home.write("patch", home.run(&["diff", "job"]).stdout);
    let tree = "git add -A; git write-tree";
    let applied = home.shell(&format!("git reset -q --hard HEAD~; git apply ../patch; {tree}"));
    let mut on_terminal = home.open(&["diff", "job"]);
    assert_eq!(on_terminal.exit_code(), Some(0));
    assert_has(&on_terminal.raw(), "+\u{fffd}[2J");
    assert_eq!(applied, edit(&home, "job", tree));

    assert_has(&home.exits(1, &["diff", "nobody"]), "no session is named");
    home.ok(&["new", "-n", "far", "-C", "~", "--", "cat"]);
    assert_has(&home.exits(1, &["diff", "far"]), "not in a git repository");
}

#[test]
fn a_session_without_a_worktree_has_its_diff_since_it_began() {
    let home = project();
    home.start("job", "exec cat");
    assert_eq!(home.ok(&["diff", "job"]), "");
    home.shell("echo new >app.txt; git commit -qam new");
    assert_has(&home.ok(&["diff", "job"]), "-three\n+new\n");
}

#[test]
fn the_pane_is_wide_wraps_colours_and_finds_hunks_and_text_in_any_file() {
    let home = project();
    home.shell("seq 300 >b.txt; seq 400 500 >old; git add .; git commit -qm more");
    listener(&home, "job");
    edit(
        &home,
        "job",
        r#"echo "let text = \"$(printf '%0200d' 0)\"; // THE_END" >a.rs; mv old renamed
           sed -i 's/^10$/ten/; s/^150$/Needle/; s/^290$/last needle/' b.txt"#,
    );
    let window = open_diff(&home, 160, 24);
    window.wait_for("THE_END").wait_for("old → renamed").wait_for(&"0".repeat(100));
    let colours = ["let ", "text =", "000", "// THE_END"].map(|text| window.style_of(text));
    assert!(colours[0].fg != colours[1].fg && colours[2].fg != colours[1].fg, "{colours:?}");
    assert_ne!(colours[3].attrs & attr::DIM, 0);
    window.send("w").wait_gone("THE_END").send("lllllll").wait_for("THE_END").send("w");

    window.send("}").wait_for("+ten").send("}}").wait_for("+last needle").wait_gone("+ten");
    window.send("}").wait_for("rename from old").send("{").wait_for("+last needle");

    window.send("/the_end\r").wait_for("THE_END");
    assert_ne!(window.style_of("THE_END").attrs & attr::INVERSE, 0);
    window.send("/needle\r").wait_for("+Needle").send("ncsecond\r").wait_for("↳ second");
    assert_eq!(window.find("↳ second").1, window.find("+last needle").1 + 1);
    window.send("/NEEDLE\r").wait_for("no match").send("q").wait_focus("1 job");
}

#[test]
fn comments_and_viewed_marks_outlast_a_detach_and_the_server() {
    for (cols, rows) in [(160, 40), (40, 12)] {
        let home = project();
        home.start("other", "echo ready; exec cat");
        listener(&home, "job");
        edit(&home, "job", "echo four >>app.txt");
        let mut window = Window::open(&home, Host::sized(cols, rows), &["attach", "job"]);
        window.wait_for("ready").prefix("g").wait_for("+four").send("Gv").wait_for("✓ app.txt");
        window.send(format!("cwhy?\r{PREFIX}d"));
        assert_eq!(window.exit_code(), Some(0));

        let window = Window::open(&home, Host::sized(cols, rows), &[]);
        window.wait_for("✓ app.txt").wait_for("↳ why?");
        window.hang_up();
        kill(pid(&home.server()["pid"]));
        let window = Window::open(&home, Host::sized(cols, rows), &[]);
        window.wait_for("✓ app.txt").wait_for("↳ why?");

        // The file changes again, and the comment goes with its line.
        edit(&home, "job", "sed -i 's/three/three\\nmore/' app.txt");
        window.wait_for("+more").wait_gone("✓ app.txt").send("G").wait_for("↳ why?");
        assert_eq!(window.find("↳ why?").1, window.find("+four").1 + 1);
        edit(&home, "job", "sed -i /four/d app.txt");
        window.wait_gone("+four").send("g").wait_for("line 4 has changed: why?").send("s");
        wait_typed(&home, "app.txt:4\n> four\nwhy?");
        let id = home.session("job")["id"].as_str().unwrap().to_owned();
        until_equal(
            || home.file(&format!("state/sessions/{id}/review.json")).contains("why"),
            false,
        );
    }
}

#[test]
fn a_comment_follows_a_rename_and_is_not_sent_once_its_file_has_gone() {
    let home = project();
    listener(&home, "job");
    edit(&home, "job", "echo four >>app.txt; echo scratch >tmp.txt; ln -s app.txt zlink");
    let window = open_diff(&home, 160, 40);
    window.wait_for("+four").send("Gcwhy?\r\t").wait_for("+scratch").send("Gcdrop it\r");
    window.wait_for("2 to send");
    assert_eq!(home.session("job")["lines_added"], 2);
    edit(&home, "job", "mv app.txt main.txt; rm tmp.txt");
    window.wait_for("app.txt → main.txt").wait_for("1 to send").wait_for("↳ why?").send("s");
    wait_typed(&home, "main.txt:4\n> four\nwhy?");
    assert!(!home.file("typed").contains("drop it"));
}

#[test]
fn comments_are_kept_from_a_shell_which_would_run_the_code_that_they_quote() {
    let home = project();
    home.ok(&["new", "-n", "job", "--worktree", "-a", "shell"]);
    edit(&home, "job", "echo 'four; touch ran' >>app.txt");
    let window = Window::open(&home, Host::sized(160, 40), &[]);
    window.wait_for("job").prefix("g").wait_for("+four").send("Gcwhy?\r").wait_for("1 to send");
    window.send("s").wait_for("no agent runs in job").wait_for("↳ why?");
}
