//! When a trace is written, and which lines it has.

use super::*;

#[test]
fn our_commit_holds_a_trace_that_names_who_wrote_its_lines() {
    let home = project();
    home.write("project/.agents/rules.md", "Be brief.\n");
    home.ok(&["persona", "new", "tester"]);
    work(&home, "job", &["--persona", "tester", "--model", "gpt-5"], ADD_FUNCTION);
    assert_eq!(commit(&home, "job", "Add up").unwrap(), "committed on agents/job");
    assert_eq!(home.shell("git log --format='%an: %s' main..agents/job"), "Pat: Add up\n");
    assert_eq!(in_worktree(&home, "job", "git status --porcelain"), "");

    let [path] = &traces(&home, "agents/job")[..] else { panic!("expected one trace") };
    let text = home.shell(&format!("git show agents/job:{path}"));
    assert!(!text.contains(home.root.to_str().unwrap()), "{text}");
    let trace: Value = text.parse().unwrap();
    assert_eq!(*path, format!(".agents/traces/{}.json", trace["id"].as_str().unwrap()));
    assert_eq!([&trace["version"], &trace["files"][0]["path"]], ["0.1.0", "app.txt"]);
    let conversation = &trace["files"][0]["conversations"][0];
    assert_eq!(conversation["contributor"]["model_id"], "openai/gpt-5");
    let range = &conversation["ranges"][0];
    assert_eq!([&range["start_line"], &range["end_line"]], [4, 7]);

    let file = format!("{}/app.txt", dir_of(&home, "job"));
    let [found] = &blame(&home, &[&format!("{file}:5")])[..] else { panic!("expected one range") };
    let facts = ["tool", "model", "persona", "session"].map(|key| found[key].as_str().unwrap());
    assert_eq!(facts, ["scribe", "gpt-5", "tester", "job"]);
    assert_eq!([&found["conversation_id"], &found["ticket"]], [&Value::Null; 2]);
    assert_eq!(found["trace"], trace["id"]);
    home.ok(&["rules"]);
    assert_has(&home.file("project/AGENTS.md"), found["rules_version"].as_str().unwrap());

    home.ok(&["merge", "job"]);
    assert_eq!(traces(&home, "main"), std::slice::from_ref(path));
}

#[test]
fn our_commit_is_traced_as_its_hooks_leave_it_and_a_refused_one_is_not() {
    let home = project();
    work(&home, "job", &[], ADD_FUNCTION);
    home.install("hook", "exit 1");
    home.shell("ln -s $TEST_ROOT/bin/hook .git/hooks/pre-commit");
    assert_has(&commit(&home, "job", "Add up").unwrap_err(), "hook");
    assert_eq!(in_worktree(&home, "job", "git status --porcelain"), "M  app.txt\n");

    home.install("hook", "sed -i s/items/things/ app.txt; git add -u");
    commit(&home, "job", "Add up").unwrap();
    assert_eq!(marks(&home, &format!("{}/app.txt", dir_of(&home, "job"))), ".+.++++");
}

#[test]
fn a_commit_that_a_hook_has_pushed_is_not_rewritten() {
    let home = project();
    home.shell("git init -q --bare ../remote; git remote add origin $TEST_ROOT/remote");
    home.install("hook", "git push -q origin HEAD");
    home.shell("ln -s $TEST_ROOT/bin/hook .git/hooks/post-commit");
    work(&home, "job", &[], ADD_FUNCTION);
    commit(&home, "job", "Add up").unwrap();
    home.ok(&["push", "job"]);
    assert_eq!(traces(&home, "origin/agents/job").len(), 1);
}

#[test]
fn a_merge_traces_the_agents_own_commits_and_a_second_one_only_what_is_new() {
    for flags in [&[][..], &["--squash"]] {
        let home = with_work();
        home.shell("touch other; git add other; git commit -qm other; echo mine >other");
        let merge = [&["merge", "job"], flags].concat();
        home.ok(&merge);
        assert_eq!(marks(&home, "app.txt"), FUNCTION_MARKS);
        assert_eq!(home.session("job")["branch_state"], "merged");
        assert_has(&home.exits(1, &merge), "already has all");
        if !flags.is_empty() {
            assert_has(&home.shell("git log -1 --format=%B"), "Add up\n\nSquashed-from: ");
        }

        in_worktree(&home, "job", "echo later >>app.txt; git commit -qam later");
        home.ok(&merge);
        assert_eq!(marks(&home, "app.txt"), "...+++++");
        let ranges = blame(&home, &["app.txt"]);
        assert_eq!(Vec::from_iter(ranges.iter().map(|it| &it["start_line"])), [1, 4, 8]);
        assert_eq!(traces(&home, "main").len(), 2);
        assert_eq!(home.shell("git status --porcelain"), " M other\n");
        home.ok(&["rm", "job"]);
    }
}

#[test]
fn a_branch_that_is_pushed_has_its_trace_when_the_forge_squashes_it() {
    let home = with_work();
    home.shell("git clone -q --bare . ../remote; git remote add origin ../remote");
    home.ok(&["push", "job"]);
    home.ok(&["push", "job"]);
    in_worktree(&home, "job", "echo later >>app.txt; git commit -qam later");
    home.ok(&["push", "job"]);
    home.shell(
        "git clone -q ../remote ../forge; cd ../forge
         git merge -q --squash origin/agents/job; git commit -qm 'Pull request 1'",
    );
    assert_eq!(marks(&home, "../forge/app.txt"), "...+++++");
    assert_eq!(traces(&home, "origin/agents/job").len(), 2);
}

#[test]
fn a_refused_merge_commits_nothing() {
    let home = with_work();
    let before = home.shell("git rev-parse agents/job");
    in_worktree(&home, "job", "touch loose");
    assert_has(&home.exits(1, &["merge", "job"]), "not committed");
    in_worktree(&home, "job", "rm loose");
    home.shell("echo clash >>app.txt; git commit -qam clash");
    assert_has(&home.exits(1, &["merge", "job"]), "nothing was changed");
    assert_eq!(home.shell("git rev-parse agents/job"), before);
}

#[test]
fn a_merge_that_the_server_dies_in_neither_loses_nor_doubles_the_trace() {
    let home = with_work();
    home.shell("git commit -q --allow-empty -m other");
    home.install("stall", "touch $TEST_ROOT/stalled; exec sleep 999");
    home.shell("ln -s $TEST_ROOT/bin/stall .git/hooks/commit-msg");
    let _merge = home.spawn(&["merge", "job"]);
    until_equal(|| home.path("stalled").exists(), true);
    kill(pid(&home.server()["pid"]));
    until_equal(|| home.server()["problems"].to_string().contains("was undone"), true);
    assert_eq!(home.shell("rm .git/hooks/commit-msg; git status --porcelain"), "");

    // So the worktree is if the server dies just after it has moved the branch.
    in_worktree(&home, "job", "git rm -qr .agents/traces");
    home.ok(&["merge", "job"]);
    assert_eq!(traces(&home, "main").len(), 1);
    assert_eq!(marks(&home, "app.txt"), FUNCTION_MARKS);
}

#[test]
fn what_the_branch_found_merged_or_picked_is_not_the_agents() {
    let home = project();
    let add = |name: &str| {
        format!("echo 'line of {name}' >{name}; git add {name}; git commit -qm {name}")
    };
    home.shell(&format!("git switch -qc mine; {}; git switch -q main", add("found")));
    work(&home, "job", &["--branch", "mine"], &format!("{ADD_FUNCTION}; git commit -qam 'Add up'"));
    home.shell(&format!(
        "git switch -qc side; {}; git switch -qc old main; {} --date=2020-01-01T00:00
         git switch -q main; sed -i s/one/ONE/ app.txt; git commit -qam main",
        add("merged"),
        add("picked")
    ));
    in_worktree(&home, "job", "git merge -q main; git merge -q side; git cherry-pick old");
    home.ok(&["merge", "job", "--squash"]);
    let all = ["app.txt", "found", "merged", "picked"].map(|path| marks(&home, path));
    assert_eq!(all, [FUNCTION_MARKS, ".", ".", "."]);
}

#[test]
fn an_agent_that_builds_on_anothers_branch_takes_none_of_its_lines() {
    let home = with_work();
    home.shell("git init -q --bare ../remote; git remote add origin ../remote");
    home.ok(&["push", "job"]);
    let script = "git merge -q agents/job; sed -i s/all_up/together/ app.txt; git commit -qam next";
    work(&home, "next", &[], script);
    home.ok(&["rm", "job"]);
    assert_eq!(
        home.ok(&["merge", "next", "--squash"]).trim(),
        "merged agents/next into main, squashed"
    );
    assert_eq!(writers(&home, "app.txt").join(" "), ". . . job job next job");
}

#[test]
fn there_is_no_trace_without_team_files_trust_or_an_agent() {
    let home = project();
    let script = "echo $PWD >>app.txt; git commit -qam more";
    crate::review::work(&home, "plain", &[], script);
    home.ok(&["merge", "plain"]);
    home.ok(&["new", "-n", "shell", "-a", "shell", "--worktree"]);
    in_worktree(&home, "shell", script);
    home.ok(&["merge", "shell"]);
    assert!(traces(&home, "main").is_empty());

    home.shell("git clone -q . ../untrusted; git clone -q . ../off");
    home.shell("cd ../off; git rm -qr .agents; git commit -qm off");
    for name in ["untrusted", "off"] {
        work(&home, name, &["-C", &format!("../{name}")], script);
        home.ok(&["merge", name]);
        assert_eq!(home.shell(&format!("git -C ../{name} log --oneline -- .agents/traces")), "");
    }
}

#[test]
fn the_users_ignore_rules_turn_traces_off_and_the_agents_do_not() {
    let home = project();
    let script = format!("{ADD_FUNCTION}; echo .agents >>.gitignore; git commit -qam hide");
    work(&home, "job", &[], &script);
    home.ok(&["merge", "job"]);
    assert_eq!(marks(&home, "app.txt"), FUNCTION_MARKS);

    work(&home, "next", &[], "echo more >>app.txt; git commit -qam more");
    assert_has(&home.ok(&["merge", "next"]), "wrote no trace, as git ignores .agents/traces");
    assert_eq!(traces(&home, "main").len(), 1);
}

#[test]
fn a_secret_in_a_name_stays_out_of_the_trace() {
    let home = project();
    let token = format!("ghp_{}", "a1".repeat(18));
    let script = format!("{ADD_FUNCTION}; echo x >{token}; git add -A; git commit -qm work");
    work(&home, "job", &["--model", &token], &script);
    assert_has(&home.ok(&["merge", "job"]), "found github_token in the trace");
    assert!(!home.shell("cat .agents/traces/*").contains(&token));
    assert_eq!(marks(&home, "app.txt"), FUNCTION_MARKS);
}

#[test]
fn a_handoff_keeps_its_traces_and_its_commits_are_not_the_next_agents() {
    let home = project();
    work(&home, "job", &[], ADD_FUNCTION);
    commit(&home, "job", "Add up").unwrap();
    // As `git am` does with a handoff's patch, on a machine that has not written this trace.
    in_worktree(&home, "job", "git commit -q --amend --no-edit --date=2020-01-01T00:00");
    home.shell("git format-patch --stdout main..agents/job >../patch; rm ../state/traces-written");
    home.ok(&["rm", "job", "--discard"]);
    work(&home, "next", &[], "git am -q $TEST_ROOT/patch; echo x >>app.txt; git commit -qam x");
    assert_eq!(home.ok(&["merge", "next"]).trim(), "merged agents/next into main");
    assert_eq!(writers(&home, "app.txt").join(" "), ". . . job job job job next");
}

#[test]
fn a_line_names_the_ticket_that_it_was_written_for() {
    let home = project();
    let ticket = home.ok(&["ticket", "new", "Add up"]).trim().to_owned();
    let script = format!("do:{ADD_FUNCTION}; git commit -qam 'Add up'");
    home.ok(&["ticket", "start", &ticket, "-n", "job", "-a", "scribe", "--", &script]);
    home.wait_until("job", "exited");
    home.ok(&["merge", "job", "--squash"]);
    assert_eq!(blame(&home, &["app.txt:5"])[0]["ticket"], ticket);
}
