//! Moving conversations in and out.

use super::formats::every_format;
use super::search;
use crate::harness::*;

#[test]
#[ignore = "needs SessionFS"]
fn sessionfs_accepts_our_exports_and_we_import_its_own() {
    let mut home = every_format();
    home.set("PATH", std::env::var("PATH").unwrap());
    home.set("SFS_NO_TELEMETRY", "1");
    let found = search(&home, "");
    for id in found.iter().map(|found| found["id"].as_str().unwrap()) {
        home.ok(&["export", id, "-o", &format!("{id}.sfs")]);
        let python = "$(dirname $(readlink -f $(command -v sfs)))/python";
        let report = home.shell(&format!("{python} -m sessionfs.spec.validate {id}.sfs"));
        assert_has(&report, "Status:  VALID");
    }
    home.shell(
        "sfs import --from claude-code
         sfs export $(ls ../home/.sessionfs/sessions | sed s/.sfs//) --format sfs -o theirs",
    );
    let id = home.ok(&["import", &format!("theirs/{}", home.shell("ls theirs").trim())]);
    assert!(
        search(&home, "made")
            .iter()
            .any(|found| found["id"] == id.trim() && found["tool"] == "claude")
    );
}

#[test]
fn an_archive_goes_to_another_home_and_a_hostile_one_is_refused() {
    let home = every_format();
    let other = Home::new();
    let found = search(&home, "claude");
    let claude = found.iter().find(|found| found["tool"] == "claude").unwrap();
    let id = claude["id"].as_str().unwrap().to_owned();
    home.ok(&["export", &id, "-o", other.path("project/in.tar.gz").to_str().unwrap()]);
    assert_eq!(other.ok(&["import", "in.tar.gz"]).trim(), id);
    assert_eq!(search(&other, "made")[0]["tokens"], 440);
    assert_has(&other.exits(0, &["import", "in.tar.gz"]), "is here already");
    assert_has(&other.ok(&["export", &id, "-o", "-"]), "> say hello\n");
    assert_has(&other.exits(1, &["export", &id, "-o", "out.zip"]), "expected a folder");
    other.install("codex", "exec cat");
    assert_has(&other.exits(0, &["resume", &id, "-a", "codex"]), "is not here, so it goes on in");
    other.shell(
        "ln -s /etc/passwd manifest.json; tar czf link.tgz manifest.json
         touch ../up; tar czPf up.tgz ../up
         truncate -s 61M big; tar czf big.tgz big; echo no >text",
    );
    for (path, cause) in [
        ("link.tgz", "is a link"),
        ("up.tgz", "leads outside"),
        ("big.tgz", "over 60 MiB"),
        ("text", "expected an .sfs"),
        ("../bin", "no manifest.json"),
    ] {
        assert_has(&other.exits(1, &["import", path]), cause);
    }
}
