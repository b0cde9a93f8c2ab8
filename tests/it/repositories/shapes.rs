//! Each shape of repository, through all that we do with one.

use super::{HOST, checkout_of, files_in, hand_to, home_for, ready};
use crate::harness::*;

/// Its parts are shell scripts.
struct Shape {
    /// Adds to the project before it is published.
    history: &'static str,
    /// Makes a user's copy of `$URL` in `$TO`, on the branch `$BRANCH`.
    clone: &'static str,
    /// The checkout within such a copy, and the folder within that where the session starts.
    checkout: &'static str,
    subfolder: &'static str,
    /// The agent's work: what it commits, and what it leaves uncommitted.
    committed: &'static str,
    loose: &'static str,
    /// Files that the diff must name.
    shown: &'static [&'static str],
}

const PLAIN: Shape = Shape {
    history: "mkdir src docs; echo 1 >src/lib; echo 1 >src/old; echo 1 >docs/page",
    clone: "git clone -q -b $BRANCH $URL $TO",
    checkout: "",
    subfolder: "",
    committed: "echo 2 >>src/lib; git rm -q src/old; printf '\\0\\1' >src/blob",
    loose: "echo 3 >>src/lib; echo new >src/run; chmod +x src/run
            ln -s ../src src/link; : >src/nil",
    shown: &["src/lib", "src/old", "src/run"],
};

const SUBMODULES: Shape = Shape {
    history: "
        git init -q ../inner; (cd ../inner; echo 1 >deep; git add .; git commit -qm inner)
        git clone -q --bare ../inner ../inner.git
        git init -q ../outer; (cd ../outer; echo 1 >code; git submodule -q add ../inner.git inner
                               git add .; git commit -qm outer)
        git clone -q --bare ../outer ../outer.git
        git submodule -q add ../outer.git 'vendor/a lib'; git submodule -q add ../inner.git idle",
    clone: "git clone -q --recurse-submodules -b $BRANCH $URL $TO",
    committed: "(cd 'vendor/a lib'; (cd inner; echo 2 >>deep; git commit -qam deep)
                 echo 2 >>code; git commit -qam code)
                echo 2 >>app.txt",
    loose: "cd 'vendor/a lib'; echo 3 >>code; echo new >inner/fresh",
    shown: &["lib/code", "inner/deep", "inner/fresh"],
    ..PLAIN
};

const LFS: Shape = Shape {
    history: "git lfs install >/dev/null; git lfs track '*.bin' >/dev/null
              for name in model kept draft; do seq 999 | sed s/^/$name/ >$name.bin; done",
    committed: "echo trained >>model.bin; printf '\\0added' >added.bin",
    loose: "echo more >>draft.bin; echo again >>model.bin; echo new >loose.bin",
    shown: &["model.bin", "added.bin", "loose.bin"],
    ..PLAIN
};

const SHALLOW: Shape = Shape { clone: "git clone -q --depth 1 -b $BRANCH $URL $TO", ..PLAIN };

const PARTIAL_AND_SPARSE: Shape = Shape {
    clone: "git -C $TEST_ROOT/remote config uploadpack.allowFilter true
            git clone -q --filter=blob:none --sparse -b $BRANCH $URL $TO
            git -C $TO sparse-checkout set src",
    ..PLAIN
};

const BORROWED_OBJECTS: Shape = Shape {
    clone: "git clone -q --mirror $URL $TO.cache; git clone -q --shared --bare $TO.cache $TO.near
            git clone -q --reference $TO.near -b $BRANCH $URL $TO",
    ..PLAIN
};

const BARE_WITH_WORKTREES: Shape = Shape {
    clone: "git clone -q --bare $URL $TO/.bare; cd $TO; echo 'gitdir: ./.bare' >.git
            git config remote.origin.fetch '+refs/heads/*:refs/remotes/origin/*'; git fetch -q
            git worktree add -q trunk $BRANCH",
    checkout: "trunk",
    ..PLAIN
};

const MONOREPO_SUBFOLDER: Shape = Shape {
    clone: "git clone -q -c diff.relative=true -b $BRANCH $URL $TO",
    subfolder: "src",
    committed: "echo 2 >>lib; echo 2 >>../docs/page",
    loose: "echo new >fresh; echo new >../top",
    shown: &["src/lib", "docs/page", "src/fresh"],
    ..PLAIN
};

const UNUSUAL_NAMES: Shape = Shape {
    history: r#"for name in HEAD main '*' 'a b/c' "$(printf 'caf\351')"
                do mkdir -p "$(dirname "./$name")"; echo 1 >"./$name"; done"#,
    clone: "git clone -q -b $BRANCH $URL $TO; cd $TO
            git switch -qc 'fix/ünï#1;$x'; [ $BRANCH != main ] || git branch agents
            git tag 'fix/ünï#1;$x'; git tag agents-job HEAD~",
    committed: r#"for name in HEAD '*' 'a b/c' --force "$(printf 'caf\351')"
                  do echo 2 >>"./$name"; done
                  git add -A; git commit -qm '[wip] Quote a patch' -m 'diff --git a/x b/x'
                  echo 2 >>main"#,
    loose: r#"for name in - '"quoted\' ':(top)x' 日本 "$(printf 'two\nlines')" \
                  "$(printf 'na\357ve')"
              do echo new >"./$name"; done"#,
    shown: &["a b/c", "--force", ":(top)x"],
    ..PLAIN
};

impl Shape {
    /// Returns the checkout, relative to the home's root.
    fn clone_to(&self, home: &Home, name: &str, branch: &str) -> String {
        let variables =
            format!("URL=file://$TEST_ROOT/remote TO=$TEST_ROOT/{name} BRANCH={branch}");
        home.shell(&format!("{variables}\n{}", self.clone));
        format!("{name}/{}", self.checkout)
    }
}

fn nothing_is_lost(shape: &Shape, sandbox: &str) {
    let home = home_for(sandbox);
    home.shell(shape.history);
    home.shell("git add -A; git commit -qm second; git push -q origin main");
    let mine = shape.clone_to(&home, "mine", "main");
    let colleagues = shape.clone_to(&home, "colleagues", "main");
    // The agent's work builds on a commit that nobody else has.
    home.shell(&format!("cd ../{mine}; echo unpushed >notes; git add notes; git commit -qm notes"));
    ready(&home, sandbox);

    let Shape { committed, loose, subfolder, .. } = shape;
    let script = format!(
        "git log -1 >/dev/null; echo \"ready$(git status --short 2>&1).\"; read go
         {committed}\ngit add -A; git commit -qm work\n{loose}"
    );
    let dir = format!("../{mine}/{subfolder}");
    let new = ["new", "-n", "job", "--worktree", "--sandbox", sandbox, "-C", &dir];
    home.ok(&[&new[..], &["--", "sh", "-ec", &script]].concat());
    home.wait_for("job", r"ready\.");
    let worktree = checkout_of(&home, "job");
    assert_eq!(files_in(&worktree), files_in(&home.path(&mine)), "the new worktree");
    home.ok(&["keys", "job", "enter"]);
    home.wait_until("job", "exited");
    assert_eq!(home.session("job")["exit_code"], 0, "{}", home.ok(&["read", "job"]));
    let work = files_in(&worktree);
    assert_ne!(work, files_in(&home.path(&mine)));

    let window = Window::open(&home, Host::sized(220, 60), &["attach", "job"]);
    window.wait_for("exited").prefix("g");
    for name in shape.shown {
        window.wait_for(name);
    }

    hand_to(&home, "job", &colleagues);
    let dir = format!("../{colleagues}");
    // Podman's test image has no agent.
    let place = if sandbox == "podman" { HOST } else { sandbox };
    home.ok(&[
        "pickup",
        "-n",
        "aside",
        "-a",
        "codex",
        "-C",
        &dir,
        "--worktree",
        "--sandbox",
        place,
    ]);
    assert_eq!(files_in(&checkout_of(&home, "aside")), work, "picked up in a worktree");
    home.ok(&["rm", "--force", "--discard", "aside"]);
    home.ok(&["pickup", "-n", "here", "-a", "codex", "-C", &dir, "--sandbox", HOST]);
    assert_eq!(files_in(&home.path(&colleagues)), work, "picked up");

    assert_has(&home.exits(1, &["rm", "job"]), "unmerged commit");
    window.send("Cthe rest\r").wait_for("committed on");
    let branch = home.session("job")["branch"].as_str().unwrap().to_owned();
    home.ok(&["push", "job"]);
    home.ok(&["merge", "job"]);
    home.ok(&["rm", "job"]);
    assert!(!worktree.exists());
    assert_eq!(files_in(&home.path(&mine)), work, "merged");
    let left_behind = format!(
        "cd ../{mine}; git status --short; git branch --list {branch}; git worktree prune -nv 2>&1
         git fsck --no-dangling --no-progress 2>&1"
    );
    assert_eq!(home.shell(&left_behind), "");
    let reviewers = shape.clone_to(&home, "reviewers", &branch);
    assert_eq!(files_in(&home.path(&reviewers)), work, "pushed");
}

macro_rules! each_shape {
    ($($(#[$on_host:meta])* $name:ident: $shape:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            $(#[$on_host])*
            fn on_the_host() {
                nothing_is_lost(&$shape, HOST);
            }

            #[test]
            #[ignore = "needs bubblewrap, git-lfs and root"]
            fn in_bubblewrap() {
                nothing_is_lost(&$shape, "bwrap");
            }
        }
    )*};
}

each_shape! {
    plain: PLAIN,
    submodules: SUBMODULES,
    #[ignore = "needs git-lfs"]
    lfs: LFS,
    shallow: SHALLOW,
    partial_and_sparse: PARTIAL_AND_SPARSE,
    borrowed_objects: BORROWED_OBJECTS,
    bare_with_worktrees: BARE_WITH_WORKTREES,
    monorepo_subfolder: MONOREPO_SUBFOLDER,
    unusual_names: UNUSUAL_NAMES,
}

#[test]
#[ignore = "needs Podman and root"]
fn submodules_in_podman() {
    nothing_is_lost(&SUBMODULES, "podman");
}
