use ratatui::layout::Rect;

use super::*;
use crate::ui::ids::HostId;

const WINDOW: Rect = Rect::new(0, 0, 101, 40);

fn session(id: &str) -> Content {
    Content::Session(SessionKey::new(&HostId::Main, id))
}

/// `a` on the left, and `b` above `c` on the right.
fn three_panes() -> Layout {
    let mut layout = Layout::default();
    layout.put(session("a"), Place::Here);
    layout.put(session("b"), Place::Split(Axis::Across));
    layout.put(session("c"), Place::Split(Axis::Down));
    layout
}

fn areas(layout: &Layout) -> Vec<Rect> {
    layout.tab().tile(WINDOW).panes.into_iter().map(|(_, area)| area).collect()
}

fn sessions_of(layout: &Layout) -> Vec<SessionKey> {
    let contents = layout.tabs.iter().flat_map(Tab::contents);
    let mut keys: Vec<SessionKey> = contents.filter_map(Content::session).cloned().collect();
    keys.sort();
    keys
}

#[test]
fn a_swap_changes_places_but_not_sizes_and_wraps_around() {
    let mut layout = three_panes();
    layout.swap_pane(1);
    assert_eq!(layout.tab().contents(), [&session("c"), &session("b"), &session("a")]);
    assert_eq!(areas(&layout), areas(&three_panes()));
    layout.swap_pane(-1);
    layout.swap_pane(-1);
    assert_eq!(layout.tab().contents(), [&session("a"), &session("c"), &session("b")]);
}

#[test]
fn a_named_tab_is_read_and_written_back_unchanged() {
    let stored = include_str!("../../../tests/stored/layout-v1-named/layout.json").trim();
    let layout = Layout::parse(stored).unwrap();
    assert_eq!(layout.tab().name, "review");
    assert_eq!(layout.to_json(), stored);
}

#[test]
fn a_pane_of_an_unknown_kind_is_all_that_is_lost() {
    for name in ["a", "b", "c", "d"] {
        let mut layout = three_panes();
        layout.put(session("d"), Place::Tab);
        for (current, unknown) in [(0, r#""radar""#), (1, r#"{"radar":{"range":[1]}}"#)] {
            layout.current = current;
            let stored = layout.to_json().replace(&format!(r#"{{"session":"{name}"}}"#), unknown);
            let read = Layout::parse(&stored).unwrap();
            let mut closed = layout.clone();
            closed.close(&session(name));
            assert_eq!((sessions_of(&read), areas(&read)), (sessions_of(&closed), areas(&closed)));
            assert!(read.tab().shows(read.focus()));
        }
    }
    let only_unknown = Layout::default().to_json().replace("empty", "radar");
    assert_eq!(*Layout::parse(&only_unknown).unwrap().focus(), Content::Empty);
}

#[test]
fn splits_halve_the_focused_pane() {
    let expected = [Rect::new(0, 0, 50, 40), Rect::new(51, 0, 50, 20), Rect::new(51, 20, 50, 20)];
    assert_eq!(areas(&three_panes()), expected);
}

#[test]
fn a_closed_pane_leaves_its_room_and_focus_to_its_sibling() {
    let mut layout = three_panes();
    layout.close(&session("c"));
    assert_eq!(*layout.focus(), session("b"));
    assert_eq!(areas(&layout)[1], Rect::new(51, 0, 50, 40));
}

#[test]
fn closing_the_last_pane_closes_its_tab_but_never_the_last_tab() {
    let mut layout = Layout::default();
    layout.put(session("a"), Place::Tab);
    layout.put(session("b"), Place::Tab);
    layout.close(&session("a"));
    assert_eq!(layout.tabs.len(), 1);
    assert_eq!(*layout.focus(), session("b"));
    layout.close(&session("b"));
    assert_eq!(*layout.focus(), Content::Empty);
}

#[test]
fn a_session_shows_once_and_a_companion_once_in_each_tab() {
    let mut layout = three_panes();
    layout.put(Content::Diff, Place::Split(Axis::Down));
    layout.put(session("a"), Place::Tab);
    layout.put(Content::Diff, Place::Split(Axis::Down));
    assert_eq!(layout.tabs[0].contents(), [&session("b"), &session("c"), &Content::Diff]);
    assert_eq!(layout.tabs[1].contents(), [&session("a"), &Content::Diff]);
    layout.put(session("b"), Place::Here);
    assert_eq!(layout.current, 0);
}

#[test]
fn a_small_window_shows_the_focused_pane_alone() {
    let small = Rect::new(0, 0, 15, 10);
    assert_eq!(three_panes().tab().tile(small).panes, [(session("c"), small)]);
}

#[test]
fn neighbours_are_found_across_dividers() {
    let tiling = three_panes().tab().tile(WINDOW);
    assert_eq!(tiling.neighbour(&session("a"), Side::Right), Some(&session("b")));
    assert_eq!(tiling.neighbour(&session("c"), Side::Left), Some(&session("a")));
    assert_eq!(tiling.neighbour(&session("c"), Side::Up), Some(&session("b")));
    assert_eq!(tiling.neighbour(&session("a"), Side::Left), None);
}

#[test]
fn a_divider_goes_where_it_is_dragged_but_leaves_each_pane_some_room() {
    let mut layout = three_panes();
    let divider = layout.tab().tile(WINDOW).dividers[0].clone();
    layout.tab_mut().drag(&divider, 30);
    assert_eq!(areas(&layout)[0].width, 30);
    layout.tab_mut().drag(&divider, 0);
    assert_eq!(areas(&layout)[0].width, 10);
}

#[test]
fn sessions_side_by_side_are_equally_wide() {
    let mut layout = three_panes();
    layout.put_side_by_side(&["c", "d", "a"].map(session));
    assert_eq!(areas(&layout).iter().map(|area| area.width).collect::<Vec<_>>(), [33, 33, 33]);
    assert_eq!(*layout.focus(), session("c"));
}

#[test]
fn the_stored_layout_of_version_1_is_read_and_written_back_unchanged() {
    let state = include_str!("../../../tests/stored/v1/state.json");
    let state: serde_json::Value = serde_json::from_str(state).unwrap();
    let stored = state["layout"].as_str().unwrap();
    let layout = Layout::parse(stored).unwrap();
    assert_eq!(*layout.focus(), session("2b042143-8f4e-45cb-a5bb-6b459e4932c0"));
    assert_eq!(layout.to_json(), stored);
}

#[test]
fn every_kind_of_pane_of_version_1_is_read_and_written_back_unchanged() {
    let stored = concat!(
        r#"{"version":1,"tabs":[{"root":{"split":{"axis":"across","share":0.62,"halves":["#,
        r#"{"pane":{"session":"a"}},{"split":{"axis":"down","share":0.5,"halves":["#,
        r#"{"pane":"artifacts"},{"pane":"diff"}]}}]}},"focus":"diff","zoomed":true},"#,
        r#"{"root":{"pane":"empty"},"focus":"empty","zoomed":false}],"current":1,"list":false}"#,
    );
    let layout = Layout::parse(stored).unwrap();
    assert_eq!(layout.tabs[0].contents(), [&session("a"), &Content::Artifacts, &Content::Diff]);
    assert_eq!(*layout.focus(), Content::Empty);
    assert_eq!(layout.to_json(), stored);
}

#[test]
fn the_same_id_on_two_hosts_is_two_panes() {
    let remote = Content::Session(SessionKey::new(&HostId::Named("build".into()), "a"));
    let mut layout = Layout::default();
    layout.put(session("a"), Place::Here);
    layout.put(remote.clone(), Place::Split(Axis::Down));
    let read = Layout::parse(&layout.to_json()).unwrap();
    assert_eq!(read.tab().contents(), [&session("a"), &remote]);
}

#[test]
fn a_damaged_layout_is_refused_or_can_be_tiled() {
    let stored = three_panes().to_json();
    assert!(Layout::parse(&stored.replace(r#""current":0"#, r#""current":1"#)).is_none());
    assert!(Layout::parse(&stored.replace(r#""version":1"#, r#""version":2"#)).is_none());
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut bytes = stored.clone().into_bytes();
        let index = random.usize(..bytes.len());
        bytes[index] = random.choice(*b"019-eabc\"").unwrap();
        if let Some(layout) = Layout::parse(str::from_utf8(&bytes).unwrap()) {
            assert!(layout.tab().tile(WINDOW).area_of(layout.focus()).is_some());
        }
    }
}

#[test]
fn any_changes_leave_a_whole_layout_whose_panes_do_not_overlap() {
    let contents =
        [session("a"), session("b"), session("c"), session("d"), Content::Diff, Content::Artifacts];
    let places = [Place::Here, Place::Tab, Place::Split(Axis::Across), Place::Split(Axis::Down)];
    let mut random = fastrand::Rng::with_seed(1);
    let mut layout = Layout::default();
    for _ in 0..2000 {
        let content = random.choice(&contents).unwrap().clone();
        let focus = layout.focus().clone();
        let before = sessions_of(&layout);
        let change = random.u8(..10);
        match change {
            0 => layout.swap_pane(random.isize(-1..=1)),
            1 => layout.break_pane(),
            2 => layout.move_pane(random.usize(..4), Axis::Down),
            3 => layout.move_tab(random.isize(-1..=1)),
            4 | 5 => layout.close(&content),
            _ => {
                layout.put(content.clone(), random.choice(places).unwrap());
                assert!(layout.tab().shows(&content));
            }
        }
        let is_move = change < 4;
        assert!(!is_move || (*layout.focus() == focus && sessions_of(&layout) == before));
        assert_eq!(Layout::parse(&layout.to_json()).unwrap().to_json(), layout.to_json());
        let window = Rect::new(0, 0, random.u16(1..200), random.u16(1..60));
        let panes = layout.tab().tile(window).panes;
        for (index, (content, area)) in panes.iter().enumerate() {
            assert_eq!(area.intersection(window), *area);
            for (other, other_area) in &panes[..index] {
                assert!(other != content && !other_area.intersects(*area));
            }
        }
    }
}
