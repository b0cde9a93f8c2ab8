//! Brings commits from a session's checkout into the main repository, with their LFS objects and
//! the commits of submodules that they point at.

use anyhow::{Result, ensure};

use super::{Git, lfs, submodules};

const MAX_PACK_BYTES: u64 = 2 << 30;
/// A partial clone lacks objects, which its remote has promised.
const ALLOW_PROMISED: &str = "--missing=allow-promisor";
/// References under this prefix keep a submodule's commits from being pruned.
const KEPT: &str = "refs/agents";

/// `top` is the path of these repositories in the outermost one, with a slash at its end.
pub(super) fn commits(own: &Git, main: &Git, tips: &[&str], top: &str) -> Result<()> {
    let main_head: Vec<String> = main.commit("HEAD")?.into_iter().collect();
    let mut new_pointers = submodules::pointers_set(own, tips, &main_head)?;
    // The user may have merged the branch by hand, which brings no submodule's commit.
    for (path, pointer) in submodules::pointers(own)? {
        if let Some(main) = submodules::open(main, &path)
            && main.commit(&pointer)?.is_none()
        {
            new_pointers.entry(path).or_default().insert(pointer);
        }
    }
    for (path, pointers) in new_pointers {
        let Some(own) = submodules::open(own, &path) else { continue };
        let mut present = Vec::new();
        for pointer in pointers {
            present.extend(own.commit(&pointer)?);
        }
        let present: Vec<&str> = present.iter().map(String::as_str).collect();
        submodule_commits(&own, submodules::open(main, &path), &present, &format!("{top}{path}"))?;
    }
    objects(own, main, tips)
}

fn submodule_commits(own: &Git, main: Option<Git>, pointers: &[&str], path: &str) -> Result<()> {
    let Some(main) = main else {
        for pointer in pointers {
            ensure!(
                submodules::is_published(own, pointer)?,
                "the submodule {path} has commits that only this worktree has, and the main \
                 checkout has no repository there to take them; push them first"
            );
        }
        return Ok(());
    };
    if pointers.is_empty() {
        return Ok(());
    }
    commits(own, &main, pointers, &format!("{path}/"))?;
    for pointer in pointers {
        if !submodules::is_published(&main, pointer)? {
            main.run(&["update-ref", &format!("{KEPT}/{pointer}"), pointer])?;
        }
    }
    Ok(())
}

/// A pack is plain data, where a fetch would run git on the host in the sandbox's repository.
fn objects(own: &Git, main: &Git, tips: &[&str]) -> Result<()> {
    let known = main.tips(&[])?;
    let list = ["--objects", "--no-object-names", ALLOW_PROMISED];
    let hashes = own.list_new(&[&list, tips].concat(), &known)?;
    if !hashes.is_empty() {
        let hashes = hashes + "\n";
        lfs::transfer(own, main, &hashes)?;
        let pack_them = ["pack-objects", "--quiet", "--stdout"];
        let pack = own.bytes(&pack_them, hashes.as_bytes(), MAX_PACK_BYTES)?;
        ensure!(
            pack.len() as u64 <= MAX_PACK_BYTES,
            "its work is over {} GiB",
            MAX_PACK_BYTES >> 30
        );
        main.feed(&["index-pack", "--stdin", "--fsck-objects"], &pack)?;
    }
    // The sandbox had a say in that list, so it is checked that nothing is missing.
    let check = ["rev-list", "--objects", "--quiet", ALLOW_PROMISED];
    main.run(&[&check, tips, &["--not", "--all", "--"]].concat())?;
    Ok(())
}
