//! Full-screen programs look as they do in tmux, and the cockpit works inside it.

use crate::harness::*;

/// tmux fails two pages of vttest, so those are held to what they ask for.
fn as_vttest_asks(screen: &str) -> Option<bool> {
    let in_order = ('I'..='Z')
        .all(|letter| screen.contains(&format!("\n{letter:79}{}\n", letter.to_ascii_lowercase())));
    let bottom = "above the bottom of the screen. Push <RETURN>\n\
         Origin mode test. This line should be at the bottom of the screen.\n";
    if screen.contains("Test of autowrap") {
        Some(in_order)
    } else if screen.contains("above the bottom") {
        Some(screen.ends_with(bottom))
    } else {
        None
    }
}

/// tmux prints line-drawing characters by their ASCII names.
fn without_line_drawing(mut screen: String) -> String {
    for (line, name) in "┘┐┌└┼─├┤┴┬│◆".chars().zip("jklmnqtuvwx`".chars()) {
        screen = screen.replace(line, &name.to_string());
    }
    screen
}

fn key_name(key: char) -> String {
    match key {
        '\r' => "enter".into(),
        '\x1b' => "esc".into(),
        key => key.to_string(),
    }
}

/// Runs `command` here and in tmux. Each step has keys to press, and text that then shows on two
/// equal screens.
fn looks_as_in_tmux(home: &Home, name: &str, command: &str, steps: &[(&str, &str)]) {
    let tmux = |args: &[&str]| {
        let options = ["-u", "-S", "../tmux.sock", "-f", "/dev/null"];
        succeeded(home.tool("tmux").args(options).args(args).finish())
    };
    let in_tmux = format!("TERM=xterm-256color {command}");
    tmux(&["new", "-d", "-s", name, "-x", "80", "-y", "24", &in_tmux]);
    home.start(name, command);
    for (keys, shows) in steps {
        for key in keys.chars() {
            tmux(&["send-keys", "-t", name, "-H", &format!("{:x}", key as u8)]);
            home.ok(&["keys", name, &key_name(key)]);
        }
        eventually(|| {
            let ours = without_line_drawing(home.ok(&["read", name]));
            let theirs = without_line_drawing(tmux(&["capture-pane", "-p", "-t", name]));
            if as_vttest_asks(&ours).unwrap_or(ours == theirs) && ours.contains(shows) {
                return Ok(());
            }
            Err(format!("{name} after {keys:?}, wanting {shows:?}:\n{ours}\nin tmux:\n{theirs}"))
        });
    }
}

#[test]
#[ignore = "needs tmux, vim, less and htop"]
fn vim_less_and_htop() {
    let home = Home::new();
    let line = |n: usize| format!("{n}\t日本語 größe {}\n", "word ".repeat(n % 30));
    home.write("project/text", (1..300).map(line).collect::<String>());
    looks_as_in_tmux(
        &home,
        "vim",
        "vim -u NONE -N -n -i NONE text",
        &[("", "1 "), ("150Gdd", "151"), ("Onew\x1b", "new"), (":vsplit\r", "[+]"), ("G", "299")],
    );
    looks_as_in_tmux(
        &home,
        "less",
        "less text",
        &[("", "text"), (" ", "20"), ("/250\r", "250"), ("kkk", "249"), ("G", "(END)")],
    );
    // Without meters and with one sleeping process, there is no figure that moves.
    home.write(
        "home/.config/htop/htoprc",
        "fields=0 1\nheader_layout=two_50_50\n\
         column_meters_0=Hostname\ncolumn_meter_modes_0=2\n\
         column_meters_1=Blank\ncolumn_meter_modes_1=2\n",
    );
    home.start("sleeper", "exec sleep 999");
    looks_as_in_tmux(
        &home,
        "htop",
        &format!("htop -p {}", home.session("sleeper")["pid"]),
        &[("", "sleep 999"), ("h", "htop dev team")],
    );
}

#[test]
#[ignore = "needs tmux and vttest"]
fn vttest_cursor_screen_and_insert_pages() {
    let home = Home::new();
    for (menu, pages) in [("1", 6), ("2", 15), ("8", 14)] {
        let choice = format!("{menu}\r");
        let mut steps = vec![("", "Enter choice"), (choice.as_str(), "RETURN")];
        steps.extend(vec![("\r", "RETURN"); pages - 1]);
        steps.push(("\r", "Enter choice"));
        looks_as_in_tmux(&home, &format!("vttest{menu}"), "vttest 24x80.80", &steps);
    }
}

#[test]
#[ignore = "needs tmux"]
fn inside_tmux_keys_clipboard_and_notifications_work() {
    let home = Home::new();
    home.write("state/config.toml", "notify.terminal = 'osc9'");
    home.write(
        "tmux.conf",
        "set -s extended-keys on\nset -as terminal-features ',*:extkeys:clipboard'\n\
         set -s set-clipboard on\nset -g allow-passthrough on\n",
    );
    for name in ["agent", "hidden"] {
        home.puppet(name, None);
    }
    home.print("agent", "\x1b[>1uready");
    let mut tmux = home.tool("tmux");
    tmux.args(["-S", "../tmux.sock", "-f", "../tmux.conf", "new", AGENTS]);
    let window = Window::run(tmux, Host::default());
    window.wait_for("ready").send("\x1b[27;2;13~");
    home.received("agent", "\x1b[13;2u");
    home.print("agent", "\x1b]52;c;aGk=\x07");
    home.print("hidden", crate::state::report("blocked", "may I?"));
    window.wait_raw(";aGk=").wait_raw("\x1b]9;agents: hidden: may I?");
}
