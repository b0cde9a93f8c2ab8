//! The popup of keys tells the truth readably, for every keymap and size.

use std::time::Duration;

use crate::api::{self, team::Standing};
use crate::ui::at_hand::is_at_hand;
use crate::ui::keys::{Action, Context, Keymap};
use crate::ui::layout::Side;
use crate::ui::message::Reply;
use crate::ui::testing::*;

const SIDES: [Side; 4] = [Side::Left, Side::Down, Side::Up, Side::Right];
static BUILT_IN: include_dir::Dir = include_dir::include_dir!("$CARGO_MANIFEST_DIR/keymaps");

/// Binds some actions to keys of all lengths, and takes some keys out.
fn random_keymap(random: &mut fastrand::Rng) -> String {
    let mut keys = vec!["h", "l", "H", "5", "right", "shift-up", "f12", "日", "alt-h", "ctrl-left"];
    keys.extend(["alt-pagedown", "ctrl-alt-f11", "shift-enter", "alt-1", "backspace"]);
    let entries = Context::Global.section().entries;
    let mut text = String::from("[keys]\n");
    for key in keys {
        let name = if random.bool() { "none" } else { random.choice(entries).unwrap().name };
        text += &format!("'{key}' = '{name}'\n");
    }
    text
}

/// The actions that a line of the popup stands for. Fails unless its keys do just those.
fn actions_of(item: &str, keymap: &Keymap) -> Vec<Action> {
    let (key, about) = item.split_once(' ').unwrap_or_else(|| panic!("{item:?} is not whole"));
    let entries = Context::Global.section().entries;
    let actions: Vec<Action> = match about {
        "focus a pane" => SIDES.map(Action::Focus).into(),
        "resize the pane" => SIDES.map(Action::Resize).into(),
        "session 1 to 9" => (1..=9).map(Action::Session).collect(),
        _ => entries.iter().filter(|it| it.about == about).map(|it| it.action).collect(),
    };
    let groups = [
        ("arrows", "left down up right"),
        ("hjkl", "h j k l"),
        ("HJKL", "H J K L"),
        ("1…9", "1 2 3 4 5 6 7 8 9"),
    ];
    let group = groups.iter().find_map(|(name, keys)| Some((key.strip_suffix(name)?, *keys)));
    let (modifiers, keys) = group.unwrap_or(("", key));
    let done = |key| keymap.action(&[Context::Global], &format!("{modifiers}{key}").parse().ok()?);
    let all_done: Option<Vec<Action>> = keys.split(' ').map(done).collect();
    assert_eq!(all_done.as_ref(), Some(&actions), "{item:?}");
    actions
}

fn check(rig: &mut Rig, cols: u16, rows: u16) {
    let screen = rig.resize(cols, rows).screen();
    let keymap = rig.cockpit.model.keymap();
    let inside = screen.lines().filter_map(|line| line.strip_prefix('│')?.split('│').next());
    let items = inside.flat_map(|line| line.split("  ")).map(str::trim).filter(|it| !it.is_empty());
    let shown: Vec<Action> = items.flat_map(|item| actions_of(item, keymap)).collect();
    let entries = Context::Global.section().entries.iter();
    let entries = entries.filter(|it| is_at_hand(it.action, &rig.cockpit.model));
    let mut bound = entries.filter(|it| keymap.key(&[Context::Global], it.action).is_some());
    let is_complete = bound.all(|entry| shown.contains(&entry.action));
    assert_eq!(screen.contains(" more · "), !is_complete, "{screen}");
    assert!(shown.len() >= 9 && (is_complete || cols < 120 || rows < 40), "{screen}");
}

#[test]
fn every_item_is_whole_and_true_and_the_rest_are_counted() {
    let mut random = fastrand::Rng::with_seed(1);
    let built_in = BUILT_IN.files().map(|file| (file.contents_utf8().unwrap().to_owned(), 1));
    let mut keymaps: Vec<(String, usize)> = built_in.collect();
    keymaps.extend((0..20).map(|_| (random_keymap(&mut random), 23)));
    for (keymap, step) in keymaps {
        let mut rig = Rig::with_keymap(vec![session(1, "api"), session(2, "web")], &keymap);
        let prefix = rig.cockpit.model.keymap().prefix.to_string();
        rig.press(&prefix).let_pass(Duration::from_secs(1));
        for cols in (40..=200).step_by(step) {
            check(&mut rig, cols, random.choice([12, 20, 24, 40, 60]).unwrap());
        }
    }
}

fn pause(rig: &mut Rig) -> &mut Rig {
    rig.press("ctrl-\\").let_pass(Duration::from_secs(1))
}

#[test]
fn the_key_of_a_feature_shows_once_that_is_in_use() {
    let later = ["ticket board", "@ hosts", "refused host", "next tab", "HJKL resize", "1…9"];
    let mut rig = Rig::new(vec![session(1, "api")]);
    pause(&mut rig).shows("d detach; sessions run on").shows("? all keys");
    for words in later {
        rig.lacks(words);
    }

    let team = api::Team { standing: Standing::On.into(), ..Default::default() };
    let refused = api::Session { refused_hosts: vec!["x.example".into()], ..session(1, "api") };
    rig.press("esc").join(vec![session(1, "far")]).change(refused);
    rig.reply(Reply::Team(PROJECT.into(), Ok(team)));
    rig.prefix("a").prefix("!").prefix("g");
    pause(&mut rig);
    for words in later {
        rig.shows(words);
    }
}

#[test]
fn help_opens_on_the_usual_keys_and_its_cursor_passes_the_headings() {
    let mut rig = Rig::new(vec![session(1, "api")]);
    rig.resize(100, 30).prefix("?").lacks("ticket board");
    for words in ["detach; sessions run on", "stop (kill)", "remove the", "scroll, search, copy"] {
        rig.shows(words);
    }
    rig.press("up enter").shows("New session").press("esc");
    rig.prefix("?").press(&["down"; 9].join(" ")).press("enter").shows("━ diff");
    rig.prefix("?").type_text("quit").shows("detach (quit)").press("ctrl-u").shows("Sessions");
}

#[test]
fn a_pane_on_team_files_hints_only_at_setting_them_up_where_there_are_none() {
    for pane in ["N", "B", "U"] {
        let mut rig = Rig::new(vec![session(1, "api")]);
        let team = api::Team { standing: Standing::Off.into(), ..Default::default() };
        rig.reply(Reply::Team(PROJECT.into(), Ok(team))).prefix(pane).shows("T set up  esc back");
    }
}
