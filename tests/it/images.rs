//! Images that the user pastes or drops into a sandbox.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use crate::harness::*;
use crate::real_agents::Lab;
use crate::sandbox::{hand_over, users_home};

/// Eight by eight red pixels.
const PNG: &str = "iVBORw0KGgoAAAANSUhEUgAAAAgAAAAICAIAAABLbSnc\
                   AAAAEklEQVR4nGP4z8CAFWEXHbQSACj/P8Fu7N9hAAAAAElFTkSuQmCC";

fn put_image(home: &Home, path: &str) -> String {
    home.write(path, BASE64.decode(PNG).unwrap());
    home.path(path).to_str().unwrap().into()
}

fn paste(window: &Window, text: &str) {
    window.send(format!("\x1b[200~{text}\x1b[201~"));
}

fn copies(home: &Home) -> String {
    home.walk("find ../state/sessions -path '*/channel/images/*' -type f")
}

/// Starts `boxed`, which after `prelude` says for each word of its input whether it can read that.
fn reader(home: &Home, prelude: &str) -> Window {
    let script = format!(
        r#"{prelude}; echo ready; while read -r line; do for word in $line; do
               if [ -r "$word" ]; then verb=has; else verb=lacks; fi; echo "$verb ${{word##*/}}."
           done; done"#
    );
    home.ok(&["new", "-n", "boxed", "--", "sh", "-c", &script]);
    let window = home.attach("boxed");
    window.wait_for("ready");
    window
}

fn a_dropped_image_can_be_read(kind: &str) {
    let home = users_home(kind);
    let shot = put_image(&home, "home/Pictures/my shot.PNG");
    let second = put_image(&home, "home/Pictures/second.png");
    let own = put_image(&home, "project/own.png");
    put_image(&home, "disk/linked.png");
    home.shell("ln -s ../disk ../home/Desktop");
    hand_over(&home, kind);
    let window = reader(&home, "true");
    for text in [&format!("'{shot}' {own} "), &format!("file://{second}\r"), "~/Desktop/linked.png"]
    {
        paste(&window, text);
    }
    window.send("\r");
    for name in ["my-shot.png", "own.png", "second.png", "linked.png"] {
        window.wait_for(&format!("has {name}."));
    }
    assert_eq!(copies(&home).lines().count(), 3);
    home.ok(&["rm", "-f", "boxed"]);
    assert_eq!(copies(&home), "");
}

#[test]
#[ignore = "needs bubblewrap and root"]
fn a_dropped_image_can_be_read_in_bubblewrap() {
    a_dropped_image_can_be_read("bwrap");
}

#[test]
#[ignore = "needs Podman and root"]
fn a_dropped_image_can_be_read_in_podman() {
    a_dropped_image_can_be_read("podman");
}

fn with_bubblewrap() -> Home {
    let home = Home::new();
    home.write("state/config.toml", "sandbox.default = 'bwrap'");
    home
}

#[track_caller]
fn assert_refused(home: &Home, path: &str, why: &str) {
    let window = home.attach("boxed");
    paste(&window, path);
    // The message wraps in its box.
    eventually(|| {
        let screen = window.screen();
        let is_told = why.split(' ').all(|word| screen.contains(word));
        if is_told && screen.contains("copied") { Ok(()) } else { Err(screen) }
    });
    let name = path.rsplit('/').next().unwrap();
    window.send("\r");
    home.wait_for("boxed", &format!("lacks {name}"));
    assert_eq!(copies(home), "");
}

#[test]
#[ignore = "needs bubblewrap"]
fn what_cannot_be_copied_stays_text_and_the_user_is_told_why() {
    let home = with_bubblewrap();
    home.write("home/key.png", "no picture");
    home.shell("mkfifo ../home/pipe.png; truncate -s 1T ../home/huge.png");
    reader(&home, "true");
    assert_refused(&home, "~/gone.png", "no such file");
    assert_refused(&home, "~/key.png", "not a PNG");
    assert_refused(&home, "~/pipe.png", "not a regular file");
    assert_refused(&home, "~/huge.png", "over 32 MiB");
    assert_refused(&home, &["~/many.png"; 11].join(" "), "at most 10");
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_that_a_sandbox_or_an_agent_controls_causes_a_copy() {
    let home = with_bubblewrap();
    let private = put_image(&home, "home/private.png");
    home.write("other/file", "");
    let plant = format!("ln -s {private} link.png; ln -s ~ folder; ln -s {private} ~/mine.png");
    home.ok(&["new", "-n", "other", "-C", "../other", "--", "sh", "-c", &plant]);
    home.wait_until("other", "exited");
    let to_clipboard = format!(r"printf '\033]52;c;{}\007'", BASE64.encode(&private));
    let window = reader(&home, &format!("echo ready; read -r line; {to_clipboard}"));
    window.send("\r").wait_copied(&private);

    let id = home.session("other")["id"].as_str().unwrap().to_owned();
    let in_its_home = format!("state/sessions/{id}/home") + "/mine.png";
    for link in ["other/link.png", "other/folder/private.png", &in_its_home] {
        assert_refused(&home, home.path(link).to_str().unwrap(), "could have made a link");
    }
    assert_refused(&home, &private, "on your clipboard");
    home.ok(&["send", "boxed", &put_image(&home, "home/prompted.png")]);
    home.wait_for("boxed", "lacks prompted.png");
    assert_eq!(copies(&home), "");
}

#[test]
fn without_a_sandbox_the_paste_arrives_as_it_is() {
    let home = Home::new();
    let path = put_image(&home, "home/shot.png");
    home.record("plain", "");
    let window = home.attach("plain");
    paste(window.wait_for("ready"), &path);
    home.received("plain", &path);
}

fn dropped_images_reach_the_model(agent: &'static str) {
    let lab = Lab::new(agent);
    let home = &lab.home;
    let first = put_image(home, "home/Pictures/Screenshot at 10.png");
    let second = put_image(home, "home/Pictures/second.png");
    let sees_images = r#"{"provider": {"mock": {"models": {"mock": {
        "modalities": {"input": ["text", "image"], "output": ["text"]}}}}}}"#;
    home.write("project/opencode.json", sees_images);
    lab.start("it", &["--sandbox", "bwrap"]);
    // In its first moments Codex takes any path for text.
    lab.send("it", "say hello", 0);
    let window = home.attach("it");
    paste(&window, &format!("'{first}' '{second}' "));
    home.wait_for("it", r"(?s)\[(Image|📷).*\[(Image|📷)");
    // Gemini 0.72 sends no image that a prompt names, even one in the project, until its model
    // reads the file.
    let (words, expected) = if agent == "gemini" {
        let copies = copies(home);
        let (_, copy) = copies.lines().next().unwrap().split_once("/channel/").unwrap();
        (format!("\ntool read_file {{\"file_path\": \"/run/agents/channel/{copy}\"}}"), 1)
    } else {
        ("read_file".into(), 2)
    };
    paste(&window, &words);
    window.wait_for("read_file");
    eventually(|| {
        // Some take an early Enter for a part of the paste, and Gemini asks before it reads.
        window.send("\r");
        home.run(&["wait", "it", "--state", "working", "--timeout", "3"]);
        let requests = home.file("requests");
        let images_in = |request: &str| {
            request.matches("\"image/png").count() + request.matches("data:image/").count()
        };
        let most = requests.lines().map(images_in).max();
        if most >= Some(expected) { Ok(()) } else { Err(home.ok(&["read", "it"])) }
    });
}

macro_rules! with_each_agent {
    ($($agent:ident),*) => {$(
        #[test]
        #[ignore = "needs the real CLI, bubblewrap and root"]
        fn $agent() {
            dropped_images_reach_the_model(stringify!($agent));
        }
    )*};
}

with_each_agent!(claude, codex, gemini, copilot, opencode);
