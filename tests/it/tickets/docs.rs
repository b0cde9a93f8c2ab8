//! Runs the examples of `docs/tickets.md` and `docs/runs.md`, in their order.

use super::*;

fn examples(guide: &str) -> String {
    guide.split("```sh\n").skip(1).flat_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn the_guides_take_a_ticket_from_nothing_to_its_audit() {
    let home = with_team();
    std::fs::remove_file(home.path("state/agents/bot.toml")).unwrap();
    home.install("agents", &format!("exec {AGENTS} \"$@\""));
    // It stands in for Claude Code: as a session it commits, and in a run it reports.
    home.install(
        "claude",
        r#"case " $* " in *" -p "* | *" --print "*)
            agents call report_findings '{"findings": []}' >/dev/null
            echo '{"type": "assistant", "message": {"role": "assistant", "content": "Done."}}'
            exec echo '{"type": "result"}'
        esac
        echo $$ >$$.txt; git add -A; git commit -qm work
        agents ticket complete $(echo "$*" | sed -n 's/.*Work on ticket \([0-9a-z]*\).*/\1/p') Done.
        exec cat"#,
    );
    home.ok(&["persona", "new", "reviewer"]);
    home.ok(&["team", "commit"]);
    home.shell("git init -q --bare -b main ../shop.git; git remote add origin ../shop.git");
    home.shell("git push -qu origin main");

    // A reader waits for the agent.
    let wait =
        "until agents ticket show $fix | grep -q 'in review'; do sleep 0.05; done\nagents diff";
    let tickets = examples(include_str!("../../../docs/tickets.md")).replace("agents diff", wait);
    let output = home.shell(&(tickets + &examples(include_str!("../../../docs/runs.md"))));
    let states = json(&home, &["ticket", "ls"]);
    assert_eq!([&states[0]["state"], &states[1]["state"]], ["open", "done"]);
    assert!(output.contains("passed") && output.contains("accept"), "{output}");
}
