//! The install script, on release files that hold a stand-in for the program. `.ci/release` tries
//! it on the real ones.

use std::process::Output;

use crate::harness::*;

/// Writes the files for `version` into `files`, below the folder that commands start in.
fn release(home: &Home, version: &str) {
    home.shell(&format!(
        r#"name=agents-$(uname -m)-linux
        mkdir -p files $name/bin $name/share/man
        printf '#!/bin/sh\necho agents {version}\n' >$name/bin/agents
        chmod +x $name/bin/agents
        echo {version} >$name/share/man/agents.1
        tar -czf files/$name.tar.gz $name
        cd files && sha256sum *.gz >SHA256SUMS"#
    ));
}

fn install(home: &Home, args: &[&str]) -> Output {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/install.sh");
    home.tool("sh").arg(script).args(args).finish()
}

#[test]
fn it_installs_in_the_home_or_a_prefix_and_over_an_older_version() {
    let home = Home::new();
    release(&home, "1");
    assert_has(&succeeded(install(&home, &["files"])), "Installed agents 1 as");
    assert_eq!(home.shell("cat ~/.local/share/man/agents.1").trim(), "1");

    release(&home, "2");
    home.shell(r"sed -i 's/$/\r/' files/SHA256SUMS");
    assert_has(&succeeded(install(&home, &["files/"])), "agents server upgrade");
    assert_eq!(home.shell("~/.local/bin/agents").trim(), "agents 2");

    succeeded(install(&home, &["--prefix", "-my $apps", "files"]));
    assert_eq!(home.shell("'./-my $apps/bin/agents'").trim(), "agents 2");
}

#[test]
fn what_cannot_be_checked_is_refused_and_leaves_the_older_version() {
    let home = Home::new();
    release(&home, "1");
    succeeded(install(&home, &["files"]));
    for (damage, from, cause) in [
        ("for it in files/*.gz; do echo >>$it; done", "files", "does not have the checksum"),
        (": >files/SHA256SUMS", "files", "has no checksum of"),
        ("rm files/SHA256SUMS", "files", "cannot get SHA256SUMS"),
        ("rm files/*.gz", "files", "cannot get agents-"),
        (":", "http://localhost:1", "is not https"),
    ] {
        release(&home, "2");
        home.shell(damage);
        let refused = install(&home, &[from]);
        assert_eq!(refused.status.code(), Some(1), "{damage}");
        assert_has(&String::from_utf8_lossy(&refused.stderr), cause);
        assert_eq!(home.shell("~/.local/bin/agents").trim(), "agents 1");
    }
    assert_eq!(install(&home, &[]).status.code(), Some(2));
}
