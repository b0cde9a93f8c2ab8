//! Brings commits from a session's checkout into the main repository, with their LFS objects and
//! the commits of submodules that they point at.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};

use super::submodules::{self, Counterparts, Names};
use super::{Git, lfs, name_some};

const MAX_PACK_BYTES: u64 = 2 << 30;
/// A partial clone lacks objects, which its remote has promised.
const ALLOW_PROMISED: &str = "--missing=allow-promisor";
/// References under this prefix keep a submodule's commits from being pruned.
const KEPT: &str = "refs/agents";

/// `top` is the path of these repositories in the outermost one, with a slash at its end.
pub(super) fn commits(own: &Git, main: &Git, tips: &[&str], top: &str) -> Result<()> {
    let main_head: Vec<String> = main.commit("HEAD")?.into_iter().collect();
    let mut new_pointers = submodules::pointers_set(own, tips, &main_head)?;
    let current = submodules::pointers(own)?;
    if new_pointers.is_empty() && current.is_empty() {
        return objects(own, main, tips);
    }
    let names = Names::at(own, "HEAD")?;
    let counterparts = Counterparts::in_checkout(main)?;
    // The user may have merged the branch by hand, which brings no submodule's commit.
    for (path, pointer) in current {
        if let Some(main) = counterparts.get(names.of(&path))
            && main.commit(&pointer)?.is_none()
        {
            new_pointers.entry(path).or_default().insert(pointer);
        }
    }
    let mut put_away = submodules::put_away(own)?;
    for (path, pointers) in new_pointers {
        let name = names.of(&path);
        if let Some(own) = submodules::open(own, &path).or_else(|| put_away.remove(name)) {
            submodule_commits(&own, counterparts.get(name), &pointers, &format!("{top}{path}"))?;
        }
    }
    objects(own, main, tips)
}

fn submodule_commits(
    own: &Git,
    main: Option<&Git>,
    pointers: &BTreeSet<String>,
    path: &str,
) -> Result<()> {
    // What a shallow clone has fetched may not join up with what the user's has.
    let takes_published = main.is_some() && submodules::shallow_ends(own)?.is_empty();
    let mut wanted = Vec::new();
    for pointer in pointers {
        if own.commit(pointer)?.is_some()
            && (takes_published || !submodules::is_published(own, pointer)?)
        {
            wanted.push(pointer.as_str());
        }
    }
    if wanted.is_empty() {
        return Ok(());
    }
    let path = name_some([&path.into()]);
    let main = main.with_context(|| {
        format!(
            "the submodule {path} has commits that only this worktree has, and the main checkout \
             has no submodule there to take them; push them first"
        )
    })?;
    commits(own, main, &wanted, &format!("{path}/"))
        .with_context(|| format!("cannot bring the commits of the submodule {path} home"))?;
    for pointer in wanted {
        if !submodules::is_published(main, pointer)? {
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
