//! Stored captures of two removed sessions. Only one's transcript is still in the home.

use super::*;

fn with_sample(name: &str) -> Home {
    let home = Home::new();
    home.shell(&format!("cp -r {}/. ..", fixture(&format!("stored/{name}")).display()));
    home
}

#[test]
fn a_capture_of_version_1_is_read_again_if_its_source_is_there_and_else_stays() {
    for config in ["", "capture.outside = true"] {
        let home = with_sample("captures-v1");
        home.write("state/config.toml", config);
        until_equal(|| only(&home, "kept")["tokens"].clone(), 105);
        let kept = only(&home, "kept");
        assert_eq!(prompts(&home, id(&kept)), ["a source that is kept", "instead", "meanwhile"]);
        assert_eq!(usage(&home, &kept), ["big 0 105 0 0"]);
        assert_has(&stored(&home, &kept, "local.json"), "/tmp/captures/project");

        let gone = only(&home, "gone");
        assert_eq!(gone["tokens"], 111);
        assert_eq!(prompts(&home, id(&gone)), ["a source that is gone", "regretted", "instead"]);
    }
}

#[test]
fn a_capture_of_version_1_stays_if_its_source_has_lost_what_it_has() {
    for damage in [
        "sed -i '3,$d' $FILE",
        "size=$(wc -c <$FILE); sed -i '3,$d' $FILE; truncate -s $size $FILE",
        "sed -i '3,6s/.*/{{{/' $FILE",
    ] {
        let home = with_sample("captures-v1");
        home.shell(&format!("FILE=$(echo ../home/.claude/projects/p/*.jsonl); {damage}"));
        home.write("state/config.toml", "capture.outside = true");
        home.write(claude::FILE, lines(&[claude::user(">a", "swept")]));
        until_equal(|| search(&home, "swept").len(), 1);
        let kept = only(&home, "kept");
        assert_eq!(
            prompts(&home, id(&kept)),
            ["a source that is kept", "regretted", "instead"],
            "{damage}"
        );
    }
}

#[test]
fn reading_again_takes_in_no_conversation_that_the_user_did_not_agree_to() {
    let home = with_sample("captures-v1");
    home.write(claude::FILE, lines(&[claude::user(">a", "private")]));
    until_equal(|| only(&home, "kept")["tokens"].clone(), 105);
    assert_eq!(only(&home, "kept")["dir"], "/tmp/captures/project");
    assert_eq!(search(&home, "").len(), 2);
}

#[test]
fn a_capture_of_version_2_opens_whole_and_keeps_the_requests_that_its_source_has_lost() {
    let home = with_sample("captures-v2");
    home.shell("sed -i /regretted/,+1d ../home/.claude/projects/p/*.jsonl");
    home.write("state/config.toml", "capture.outside = true");
    for word in ["kept", "gone"] {
        let conversation = only(&home, word);
        assert_eq!(conversation["tokens"], 105);
        assert_eq!(prompts(&home, id(&conversation))[1..], ["instead", "meanwhile"]);
        assert_eq!(usage(&home, &conversation), ["big 0 105 0 0"]);
        assert_eq!(requests(&home, &conversation)["second"]["is_undone"], true);
    }
}
