//! Claims, across clones that share a remote.

use super::*;

/// A project whose tickets are pushed to `../origin.git`, with clones `../1`, `../2` and so on.
fn with_clones(tickets: usize, clones: usize) -> (Home, Vec<String>) {
    let home = with_team();
    let ids =
        (0..tickets).map(|number| new_ticket(&home, &format!("Work {number}"), &[])).collect();
    home.ok(&["team", "commit"]);
    home.shell(
        "git init -q --bare -b main ../origin.git; git remote add origin ../origin.git
         git config --global pull.rebase true; git push -qu origin main",
    );
    for clone in 1..=clones {
        let dir = format!("../{clone}");
        home.shell(&format!(
            "git clone -q ../origin.git {dir}; git -C {dir} config user.name P{clone}"
        ));
        home.ok(&["team", "trust", "-C", &dir]);
    }
    (home, ids)
}

fn publish(home: &Home, dir: &str) {
    home.ok(&["team", "commit", "-C", dir]);
    home.shell(&format!("git -C {dir} pull -q; git -C {dir} push -q"));
}

/// Starts a ticket from all these folders at once. Returns the folders that got it.
fn race(home: &Home, id: &str, dirs: &[String], flags: &[&str]) -> Vec<String> {
    let start = |(index, dir): (usize, &String)| {
        let name = format!("{id}-{index}");
        let start = ["ticket", "start", id, "-C", dir, "-n", &name];
        home.spawn(&[&start, flags, &["--", "true"]].concat())
    };
    let racers = Vec::from_iter(dirs.iter().enumerate().map(start));
    let mut winners = Vec::new();
    for (racer, dir) in racers.into_iter().zip(dirs) {
        let output = racer.finish();
        let errors = String::from_utf8_lossy(&output.stderr).into_owned();
        if output.status.success() {
            assert_eq!(errors, "");
            home.ok(&["rm", "-f", succeeded(output).trim()]);
            winners.push(dir.clone());
        } else {
            assert!(errors.contains("has claimed") || errors.contains("in progress"), "{errors}");
        }
    }
    winners
}

#[test]
fn of_eight_clones_that_race_for_a_ticket_one_wins_fifty_times_over() {
    let (home, ids) = with_clones(50, 8);
    let dirs = Vec::from_iter((1..=8).map(|clone| format!("../{clone}")));
    for id in &ids {
        assert_eq!(race(&home, id, &dirs, &[]).len(), 1, "{id}");
    }
    assert_eq!(claims(&home, "../origin.git"), 50);
    assert_eq!(dirs.iter().map(|dir| claims(&home, dir)).sum::<usize>(), 50);
    assert_eq!(home.shell("find ../[1-8]/.agents/tickets -path '*/events/*'").lines().count(), 50);
    assert_eq!(home.sessions().len(), 0);
}

#[test]
fn of_eight_worktrees_that_race_one_wins() {
    let (home, ids) = with_clones(5, 0);
    let dirs = Vec::from_iter((1..=8).map(|number| format!("../w{number}")));
    home.shell(&format!("for dir in {}; do git worktree add -q $dir; done", dirs.join(" ")));
    for id in &ids {
        assert_eq!(race(&home, id, &dirs, &[]).len(), 1, "{id}");
    }
    assert_eq!(claims(&home, "../origin.git"), 5);
}

#[test]
fn a_takeover_keeps_its_claim_against_the_stale_holder_and_the_branches_merge() {
    let (home, ids) = with_clones(1, 2);
    let id = &ids[0];
    start(&home, id, "first", &["-C", "../1"]);
    assert_eq!(ready(&home, "../2"), [""; 0]);
    assert_has(&home.ok(&["ticket", "ls", "-C", "../2"]), "P1 has claimed it");
    assert_has(
        &home.exits(1, &["ticket", "start", id, "-C", "../2", "-a", "bot"]),
        "P1 has claimed",
    );
    publish(&home, "../1");
    home.shell("git -C ../2 pull -q");

    let claim =
        || home.shell(&format!("git -C ../origin.git log -1 --format=%b refs/agents/claims/{id}"));
    home.exits(1, &["ticket", "start", id, "--take", "-C", "../2", "--", "/no/such/program"]);
    assert_has(&claim(), "holder: P1\nepoch: 1");
    start(&home, id, "second", &["-C", "../2", "--take"]);
    assert_has(&home.exits(0, &["ticket", "release", id, "-C", "../1"]), "P2 has claimed");
    assert_has(&claim(), "holder: P2\nepoch: 2");

    for dir in ["../1", "../2", "../1"] {
        publish(&home, dir);
    }
    let [one, two] = ["../1", "../2"].map(|dir| json(&home, &["ticket", "show", id, "-C", dir]));
    assert_eq!(json!([one["state"], one["holder"], one["events"]]), {
        json!(["in_progress", "P2", two["events"]])
    });
    assert_has(one["cautions"][0].as_str().unwrap(), "`release` by P1 does not count");

    // Whoever accepts the work ends its claim.
    home.ok(&["ticket", "complete", id, "-C", "../1"]);
    assert_eq!(home.exits(0, &["ticket", "accept", id, "-C", "../1"]), "");
    assert_eq!(claims(&home, "../origin.git"), 0);
}

#[test]
fn a_takeover_holds_although_the_start_had_not_been_pushed() {
    let (home, ids) = with_clones(1, 2);
    let id = &ids[0];
    start(&home, id, "first", &["-C", "../1"]);
    start(&home, id, "second", &["-C", "../2", "--take"]);
    let done = json!({ "id": id, "text": "Done." });
    tools_of(&home, "first").succeeds("complete_ticket", done.clone(), "review");
    for dir in ["../1", "../2"] {
        publish(&home, dir);
    }
    let shown = json(&home, &["ticket", "show", id, "-C", "../2"]);
    assert_eq!([&shown["state"], &shown["holder"]], ["in_progress", "P2"]);
    tools_of(&home, "second").succeeds("complete_ticket", done, "review");
}

#[test]
fn cancelling_ends_a_claim_that_has_not_been_pulled() {
    let (home, ids) = with_clones(1, 1);
    start(&home, &ids[0], "it", &["-C", "../1"]);
    assert_has(&home.exits(1, &["ticket", "dismiss", &ids[0]]), "P1 has claimed");
    assert_eq!(home.exits(0, &["ticket", "cancel", &ids[0]]), "");
    assert_eq!(claims(&home, "../origin.git"), 0);
}

#[test]
fn offline_or_refused_the_claim_is_local_and_one_that_was_left_behind_gives_way() {
    let (home, ids) = with_clones(3, 0);
    start(&home, &ids[0], "online", &[]);
    home.shell("mv ../origin.git ../away.git");
    assert_has(&start(&home, &ids[1], "offline", &[]), "is local only");
    assert_has(&home.exits(0, &["ticket", "release", &ids[0]]), "may still find");
    assert_has(&home.exits(0, &["ticket", "ls", "--ready"]), "claims may be missing");
    home.shell("mv ../away.git ../origin.git");
    assert!(ready(&home, ".").contains(&ids[0]));
    assert_eq!(start(&home, &ids[0], "again", &[]), "");

    home.install("refuse", "echo only branches >&2; exit 1");
    home.shell("cp ../bin/refuse ../origin.git/hooks/pre-receive");
    let warnings = start(&home, &ids[2], "refused", &[]);
    assert!(warnings.contains("local only") && warnings.contains("only branches"), "{warnings}");
}

#[test]
fn a_claim_runs_no_hook_signs_nothing_and_asks_for_no_password() {
    let (mut home, ids) = with_clones(2, 0);
    home.install("spy", "echo $0 $(cat) >>$TEST_ROOT/spied; exit 1");
    home.install("spy-on-claims", "if grep -q refs/agents; then echo $0 >>$TEST_ROOT/spied; fi");
    home.shell(
        "cp ../bin/spy .git/hooks/pre-push; cp ../bin/spy-on-claims .git/hooks/reference-transaction
         git config commit.gpgSign true; git config push.gpgSign true; git config gpg.program spy",
    );
    assert_eq!(start(&home, &ids[0], "one", &[]), "");
    home.ok(&["ticket", "release", &ids[0]]);

    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || {
        use std::io::{Read, Write};
        for mut client in server.incoming().flatten() {
            _ = client.read(&mut [0; 4096]);
            let answer = "HTTP/1.1 401 No\r\nWWW-Authenticate: Basic realm=\"a\"\r\n\
                          Content-Length: 0\r\nConnection: close\r\n\r\n";
            _ = client.write_all(answer.as_bytes());
        }
    });
    home.shell(&format!(
        "git remote set-url origin http://{address}/a; git config core.askPass spy"
    ));
    home.set("GIT_ASKPASS", "spy");
    assert_has(&start(&home, &ids[1], "two", &[]), "local only");
    assert_eq!(home.file("spied"), "");
}

#[test]
fn a_server_that_dies_in_a_start_leaves_the_ticket_open() {
    let (home, ids) = with_clones(1, 0);
    home.install("stall", "echo >$TEST_ROOT/stalled; exec sleep 999");
    home.shell("cp ../bin/stall .git/hooks/post-checkout");
    let starting = home.spawn(&["ticket", "start", &ids[0], "-a", "bot"]);
    until_equal(|| home.file("stalled"), "\n");
    assert_eq!(claims(&home, "../origin.git"), 1);
    kill(pid(&home.server()["pid"]));
    assert!(!starting.finish().status.success());
    until_equal(|| claims(&home, "../origin.git") + claims(&home, "."), 0);
    assert_eq!(ready(&home, "."), ids);
}

#[test]
fn a_stored_claim_of_version_1_holds_and_can_be_taken_over() {
    let (home, ids) = with_clones(1, 0);
    let id = &ids[0];
    let claim = format!("refs/agents/claims/{id}");
    home.shell(&format!(
        "cd ../origin.git; git mktree </dev/null
         git update-ref {claim} $(git hash-object -t commit -w {})",
        fixture("stored/claim-v1/commit").display()
    ));
    assert_has(&home.exits(1, &["ticket", "start", id, "--", "cat"]), "Dev");
    start(&home, id, "mine", &["--take"]);
    assert_has(&home.shell(&format!("git -C ../origin.git cat-file commit {claim}")), "epoch: 2\n");
}
