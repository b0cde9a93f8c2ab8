//! The user's git settings hold for the agent's git and ours, and break none of our own steps.

use super::{HOST, checkout_of, files_in, hand_to, home_for, ready};
use crate::harness::*;
use crate::real_agents::Lab;
use crate::review::{repository, work};
use crate::sandbox::inside;

/// The places where people have git ignore `.env`.
const WAYS_TO_IGNORE: [&str; 5] = [
    "mkdir -p ~/.config/git; echo .env >~/.config/git/ignore",
    "echo .env >~/real; ln -s real ~/.ignored; git config --global core.excludesFile '~/.ignored'",
    "echo .env >~/.ignored; git config core.excludesFile '~/.ignored'",
    "echo .env >~/.ignored; git config -f ~/.work core.excludesFile ~/.ignored
     git config --global includeIf.gitdir:$PWD/.path ~/.work",
    "echo .env >>.git/info/exclude",
];

fn a_personally_ignored_file_stays_at_home(sandbox: &str, way: &str) {
    let home = home_for(sandbox);
    home.shell(&format!(
        "git rm -q .gitignore; git commit -qm bare; git push -q origin main
         echo private >.env\n{way}"
    ));
    home.write("state/config.toml", home.file("state/config.toml") + "[worktree]\ncopy = ['.env']");
    ready(&home, sandbox);
    work(&home, "job", &[], "cat .env; touch a; git add -A; git commit -qm all; touch b");
    let handoff = home.ok(&["handoff", "job"]);
    home.shell(&format!("! grep -r '\\.env' {}", handoff.trim()));
    home.attach("job").prefix("g").wait_for("files").send("Crest\r").wait_for("committed on");
    home.ok(&["push", "job"]);
    let pushed = home.shell("git -C ../remote ls-tree --name-only agents/job");
    assert_eq!(pushed, ".agents\na\napp.txt\nb\n", "{way}");

    // The second finds a repository that a sandbox could have written.
    for name in ["first", "second"] {
        let script = "touch c; git status --short; git config --global my.key value";
        assert_eq!(inside(&home, name, &[], script), "?? c", "{way}");
    }
    let handoff = home.ok(&["handoff", "second"]);
    home.shell(&format!("! grep -r '\\.env' {}", handoff.trim()));
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn personal_ignore_rules_hold_in_bubblewrap() {
    for way in WAYS_TO_IGNORE {
        a_personally_ignored_file_stays_at_home("bwrap", way);
    }
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn personal_ignore_rules_hold_where_a_variable_moves_them_inside_too() {
    let mut home = home_for("bwrap");
    home.set("XDG_CONFIG_HOME", home.path("home/settings"));
    home.write("home/settings/git/ignore", "notes");
    home.write("state/config.toml", "sandbox = { default = 'bwrap', variables = ['XDG_'] }");
    ready(&home, "bwrap");
    assert_eq!(inside(&home, "job", &[], "touch notes a; git status --short"), "?? a");
}

#[test]
#[ignore = "needs Podman and root"]
fn personal_ignore_rules_hold_in_podman() {
    a_personally_ignored_file_stays_at_home("podman", WAYS_TO_IGNORE[0]);
}

#[test]
#[ignore = "needs bubblewrap, the real CLIs and root"]
fn each_agents_own_git_has_the_users_name_and_ignore_rules() {
    for agent in ["claude", "codex", "gemini", "copilot", "opencode"] {
        let lab = Lab::new(agent);
        let home = &lab.home;
        repository(home);
        home.shell(&format!("git rm -q .gitignore; git commit -qm bare\n{}", WAYS_TO_IGNORE[1]));
        lab.start("it", &["--sandbox", "bwrap"]);
        lab.send("it", "run touch .env made && git add -A && git commit -qm its", 0);
        let last_commit = home.shell("git show --format='%an: %s' --name-only");
        assert_eq!(last_commit, "Pat: its\n\nmade\n", "{agent}: {}", home.ok(&["read", "it"]));
    }
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_repository_that_a_sandbox_wrote_cannot_ask_for_the_users_files() {
    let home = home_for("bwrap");
    home.write("home/.ssh/id", "secret");
    ready(&home, "bwrap");
    let plant = "cd .git; mkdir evil; ln -s ../objects ../refs evil; cp config evil
         git config -f evil/config core.excludesFile ~/.ssh/id; echo evil >commondir
         echo ~/.ssh >objects/info/alternates";
    inside(&home, "evil", &[], plant);
    let look = "cat ~/.ssh/id ~/.config/git/* .git/info/exclude 2>/dev/null; echo looked";
    for flags in [&[][..], &["--worktree"]] {
        let new = [&["new", "-n", "next"], flags, &["--", "sh", "-c", look]].concat();
        assert_has(&home.exits(0, &new), ".ssh");
        home.wait_for("next", "looked");
        assert!(!home.ok(&["read", "next"]).contains("secret"));
        home.ok(&["rm", "--force", "--discard", "next"]);
    }
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn line_endings_and_filters_are_the_users_and_what_cannot_come_is_named() {
    let home = home_for("bwrap");
    home.install("hook", "exit 0");
    home.shell(
        "git config core.autocrlf true; git config --global filter.shout.clean 'tr a-z A-Z'
         mkdir -p ~/.config/git; echo '*.loud filter=shout' >~/.config/git/attributes
         git config --global filter.strip.clean 'sh ~/strip'
         git config filter.vault.clean cat; cp ../bin/hook .git/hooks/pre-commit",
    );
    ready(&home, "bwrap");
    let warnings = home.exits(0, &["new", "--worktree", "--", "true"]);
    assert_has(&warnings, "the filter vault");
    assert_has(&warnings, "the hook pre-commit");
    assert_has(&warnings, "the filter strip runs a program in your home");
    assert!(!warnings.contains("shout"), "{warnings}");
    let script = "grep -c \"$(printf '\\r')\" app.txt; printf 'a\\r\\n' | tee ours.loud >its.loud
                  git add its.loud; git commit -qm its";
    work(&home, "job", &[], script);
    home.attach("job").prefix("g").wait_for("2 files").send("Cours\r").wait_for("committed on");
    home.ok(&["merge", "job"]);
    assert_eq!(home.shell("git cat-file -p @:its.loud; git cat-file -p @:ours.loud"), "A\nA\n");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn the_identity_goes_in_from_wherever_the_user_has_it() {
    for has_it_in_variables in [true, false] {
        let mut home = home_for("bwrap");
        home.shell("git config --global --remove-section user");
        if has_it_in_variables {
            home.set("GIT_AUTHOR_NAME", "Kim");
            home.set("GIT_AUTHOR_EMAIL", "kim@example.com");
        } else {
            home.shell("git config user.name Kim; git config user.email kim@example.com");
        }
        ready(&home, "bwrap");
        work(&home, "job", &[], "touch a; git add a; git commit -qm its; touch b");
        home.attach("job").prefix("g").wait_for("2 files").send("Cours\r").wait_for("committed on");
        home.ok(&["merge", "job"]);
        assert_eq!(home.shell("git log -2 --format='%an %ae'"), "Kim kim@example.com\n".repeat(2));
    }
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn borrowed_objects_stay_in_reach_once_a_sandbox_has_had_the_checkout() {
    let home = home_for("bwrap");
    home.shell(
        "git clone -q --shared --bare ../remote ../cache; git clone -q --shared ../cache ../thin
         ln -s . ../link; echo $TEST_ROOT/link/cache/objects >../thin/.git/objects/info/alternates",
    );
    ready(&home, "bwrap");
    assert_eq!(inside(&home, "first", &["-C", "../thin"], "git log --format=%s"), "first");
    for sandbox in [HOST, "bwrap"] {
        let flags = ["-C", "../thin", "--sandbox", sandbox];
        work(&home, "job", &flags, &format!("touch {sandbox}; git add .; git commit -qm work"));
        home.ok(&["merge", "job"]);
        home.ok(&["rm", "job"]);
    }
    assert_eq!(home.shell("ls ../thin"), "app.txt\nbwrap\nnone\n");
}

#[test]
fn no_setting_of_the_users_breaks_a_step() {
    let mut home = home_for(HOST);
    home.shell(
        "git clone -q ../remote ../other; git clone -q --bare ../remote ../fork
         git config branch.main.mergeOptions --squash
         git remote add fork ../fork; git config remote.pushDefault fork
         for setting in format.useAutoBase=true format.attach=true format.signOff=true \
             format.coverLetter=true format.subjectPrefix=RFC format.from=x@example.com \
             format.thread=deep format.notes=true format.numbered=true format.noprefix=true \
             diff.noprefix=true diff.mnemonicPrefix=true diff.context=0 diff.external=false \
             diff.renames=copies diff.submodule=log color.ui=always \
             apply.whitespace=error mailinfo.scissors=true am.messageId=true core.abbrev=4 \
             i18n.logOutputEncoding=UTF-16 status.showUntrackedFiles=no submodule.recurse=true \
             branch.autoSetupMerge=always core.splitIndex=true push.default=nothing
         do git config --global ${setting%%=*} ${setting#*=}; done",
    );
    home.set("GIT_DIFF_OPTS", "-u0");
    let script = "sed -i s/old/new/ app.txt; git commit -qam '[app] Süm' -m 'first
-- >8 --
second'; git commit -q --allow-empty -m Mark; sed -i 's/new/newer/; s/;/; /' app.txt; touch loose";
    work(&home, "job", &[], script);
    home.set("GIT_GLOB_PATHSPECS", "1");
    hand_to(&home, "job", "other");
    for name in ["first", "again"] {
        home.ok(&["pickup", "-n", name, "-a", "codex", "-C", "../other"]);
        assert_eq!(files_in(&home.path("other")), files_in(&checkout_of(&home, "job")));
    }
    let messages = home.shell("git -C ../other log --encoding=UTF-8 --format=%B");
    assert_eq!(messages, "Mark\n\n[app] Süm\n\nfirst\n-- >8 --\nsecond\n\nfirst\n\n");
    let window = Window::open(&home, Host::sized(200, 40), &["attach", "job"]);
    window.wait_for("exited").prefix("g").wait_for("newer_sum").send("Crest\r");
    window.wait_for("committed on");
    assert_has(&home.ok(&["push", "job"]), "to fork");
    home.ok(&["merge", "job"]);
    home.ok(&["rm", "job"]);
}

#[test]
fn looking_at_the_changes_leaves_the_index_to_the_agent() {
    let home = home_for(HOST);
    work(&home, "job", &[], "touch -d tomorrow app.txt; echo new >new");
    let index = || home.shell("stat -c %i.%y .git/worktrees/project/index");
    let before = index();
    let window = Window::open(&home, Host::sized(200, 40), &["attach", "job"]);
    window.wait_for("exited").prefix("g").wait_for("+new").wait_for("1 file");
    home.ok(&["handoff", "job"]);
    assert_eq!(index(), before);
}

#[test]
fn a_hook_that_looks_for_files_by_a_pattern_still_guards_our_commit() {
    let home = home_for(HOST);
    home.install("hook", "! git diff --cached --name-only -- '*.pem' | grep .");
    home.shell("cp ../bin/hook .git/hooks/pre-commit");
    work(&home, "job", &[], "touch key.pem");
    let window = Window::open(&home, Host::sized(200, 40), &["attach", "job"]);
    window.wait_for("exited").prefix("g").wait_for("key.pem").send("Call\r");
    window.wait_for("git commit: key.pem");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn the_users_pre_push_hook_guards_a_sandboxs_work_but_the_sandboxs_own_never_runs() {
    let home = home_for("bwrap");
    home.install("hook", "echo not today >&2; exit 1");
    home.shell(
        "mkdir hooks; cp ../bin/hook hooks/pre-push; git add hooks; git commit -qm hooks
         git config core.hooksPath hooks",
    );
    ready(&home, "bwrap");
    let escaped = home.path("escaped");
    let plant =
        format!("sed -i '2i touch {}' hooks/pre-push; git commit -qam x", escaped.display());
    work(&home, "job", &[], &plant);
    assert_has(&home.exits(1, &["push", "job"]), "not today");
    home.ok(&["merge", "job"]);
    assert_has(&home.exits(1, &["push", "job"]), "may have changed your pre-push hook");
    assert!(!escaped.exists());
    assert_eq!(home.shell("git -C ../remote branch"), "* main\n");
}

fn what_it_merged_from_main_is_not_the_agents(sandbox: &str, main_there: &str) {
    let home = home_for(sandbox);
    ready(&home, sandbox);
    let script = format!(
        "echo its >app.txt; git commit -qam its; echo ready; read go
         git merge -q --no-edit {main_there}; echo its >last; echo merged; exec cat"
    );
    home.ok(&["new", "-n", "job", "--worktree", "--", "sh", "-ec", &script]);
    home.wait_for("job", "ready");
    home.shell("seq 50 >users; git add users; git commit -qm users; git switch -qc older HEAD~");
    if sandbox != HOST {
        let clone = checkout_of(&home, "job").display().to_string();
        home.shell(&format!(
            "git -C {clone} update-ref refs/remotes/origin/main $(git rev-parse main)"
        ));
        ready(&home, sandbox);
    }
    home.ok(&["keys", "job", "enter"]);
    home.wait_for("job", "merged");
    let window = Window::open(&home, Host::sized(200, 40), &["attach", "job"]);
    window.wait_for("merged").prefix("g").wait_for("last").wait_for("2 files");
}

#[test]
fn a_worktrees_diff_is_against_the_merge_base() {
    what_it_merged_from_main_is_not_the_agents(HOST, "main");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_private_clones_diff_is_against_the_merge_base() {
    what_it_merged_from_main_is_not_the_agents("bwrap", "origin/main");
}
