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
        if random.u8(..3) == 0 {
            layout.close(&content);
        } else {
            layout.put(content.clone(), random.choice(places).unwrap());
            assert!(layout.tab().shows(&content));
        }
        assert!(Layout::parse(&layout.to_json()).is_some());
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
