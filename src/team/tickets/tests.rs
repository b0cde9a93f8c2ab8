use std::collections::BTreeMap;

use strum::IntoEnumIterator;

use super::*;

/// The ticket files of one branch, by their paths.
#[derive(Clone, Default)]
struct Branch(BTreeMap<String, String>);

fn person(name: &str) -> Actor {
    Actor { name: name.into(), ..Actor::default() }
}

impl Branch {
    /// The events are handed over in the order that `random` chooses.
    fn read_shuffled(&self, random: &mut fastrand::Rng) -> Tickets {
        fn stored<T>(path: &str, file: &str, content: T) -> Arc<Stored<T>> {
            Arc::new(Stored { path: path.into(), hash: files::hash(file), content })
        }
        let mut tickets = Tickets::default();
        for (path, file) in self.0.iter().filter(|(path, _)| path.ends_with(text::FILE)) {
            let id = path.split('/').nth(2).unwrap();
            let own = self.0.iter().filter(|(path, _)| path.contains(&format!("/{id}/events/")));
            let mut events = Vec::from_iter(own.map(|(path, file)| {
                let id = files::markdown_name(path.rsplit('/').next().unwrap()).unwrap();
                stored(path, file, Event::parse(&id, file).unwrap())
            }));
            random.shuffle(&mut events);
            let text = stored(path, file, Text::parse(file).unwrap());
            tickets.by_id.insert(id.into(), Ticket::fold(id, text, &events, |_| true).into());
        }
        tickets
    }

    fn read(&self) -> Tickets {
        self.read_shuffled(&mut fastrand::Rng::with_seed(1))
    }

    fn ticket(&self, id: &str) -> Arc<Ticket> {
        self.read().get(id).unwrap().clone()
    }

    fn add(&mut self, file: NewFile) -> String {
        assert!(is_file(&file.path));
        assert!(self.0.insert(file.path, file.content).is_none());
        file.ticket
    }

    fn create(&mut self, depends: &[&String]) -> String {
        let depends = depends.iter().map(|id| id.to_string()).collect();
        let text = Text { title: "Work".into(), depends, ..Text::default() };
        self.add(self.read().plan_ticket(TICKETS, text).unwrap())
    }

    fn change(&mut self, id: &str, change: Change, actor: Actor, time: i64) -> Result<()> {
        self.add(self.read().plan_step(&self.ticket(id), change, actor, time)?);
        Ok(())
    }

    fn take(&mut self, id: &str, steps: &[Step], name: &str, time: i64) {
        for &step in steps {
            let session = if step.starts() { name.into() } else { String::new() };
            let change = Change { note: format!("{name} says so"), ..Change::plain(step) };
            self.change(id, change, Actor { session, ..person(name) }, time).unwrap();
        }
    }

    /// Git has a conflict only where both have one path with different contents.
    fn merged(&self, other: &Branch) -> Branch {
        let mut merged = self.clone();
        for (path, file) in &other.0 {
            assert_eq!(merged.0.entry(path.clone()).or_insert(file.clone()), file);
        }
        merged
    }

    fn wander(&mut self, ids: &[String], name: &str, random: &mut fastrand::Rng) {
        for _ in 0..random.usize(..12) {
            let id = random.choice(ids).unwrap();
            let steps = self.ticket(id).state.steps().chain([Step::Comment, Step::Edit]);
            let steps =
                steps.filter(|it| it.target() != Some(State::Cancelled) || random.u8(..8) == 0);
            let steps: Vec<Step> = steps.collect();
            let mut change = Change::plain(random.choice(steps).unwrap());
            if change.step == Step::Edit {
                change.edit.priority = random.choice([Priority::Low, Priority::High]);
                change.edit.add_depends = vec![random.choice(ids).unwrap().clone()];
            }
            let session = if change.step.starts() { name.into() } else { String::new() };
            // Clocks disagree, and a cycle is refused.
            _ = self.change(id, change, Actor { session, ..person(name) }, random.i64(..5));
        }
    }
}

fn summary(tickets: &Tickets) -> Vec<String> {
    let describe = |ticket: &Arc<Ticket>| {
        let history = ticket.history.iter().map(|past| (&past.event.content.id, past.doubt));
        let Ticket { state, priority, depends, .. } = &**ticket;
        let rest = (Vec::from_iter(history), ticket.start(), ticket.cautions());
        format!("{state:?} {priority:?} {depends:?} {rest:?}")
    };
    tickets.all().map(describe).collect()
}

#[test]
fn any_two_branches_merge_to_the_same_state_in_either_order() {
    let mut random = fastrand::Rng::with_seed(15);
    let mut disagreements = 0;
    for _ in 0..150 {
        let mut base = Branch::default();
        let ids = [base.create(&[]), base.create(&[])];
        base.wander(&ids, "base", &mut random);
        assert!(base.read().all().all(|it| it.history.iter().all(|past| past.doubt.is_none())));
        let [mut ours, mut theirs] = [base.clone(), base];
        ours.wander(&ids, "ours", &mut random);
        theirs.wander(&ids, "theirs", &mut random);

        let one = ours.merged(&theirs).read_shuffled(&mut random);
        let other = theirs.merged(&ours).read_shuffled(&mut random);
        assert_eq!(summary(&one), summary(&other));
        for ticket in one.all() {
            let place = |id: &String| ticket.events().position(|event| event.id == *id).unwrap();
            let is_in_order = |it: &Event| it.follows.iter().all(|id| place(id) < place(&it.id));
            assert!(ticket.events().all(is_in_order));
            disagreements += ticket.cautions().len();
        }
    }
    assert!(disagreements > 20, "{disagreements}");
}

#[test]
fn steps_that_disagree_show_until_a_person_has_seen_both() {
    let mut ours = Branch::default();
    let id = ours.create(&[]);
    let mut theirs = ours.clone();
    ours.take(&id, &[Step::Start], "Ann", 1);
    theirs.take(&id, &[Step::Start, Step::Comment], "Bo", 2);
    let mut merged = ours.merged(&theirs);
    let ticket = merged.ticket(&id);
    assert_eq!(ticket.start().unwrap().actor.name, "Ann");
    assert_eq!(ticket.cautions(), ["`start` by Bo does not count, as `start` by Ann came first"]);
    merged.take(&id, &[Step::Comment], "Bo", 0);
    assert_eq!(merged.ticket(&id).cautions(), [""; 0]);
}

#[test]
fn an_acceptance_is_only_for_the_work_that_its_author_saw() {
    let mut ours = Branch::default();
    let id = ours.create(&[]);
    ours.take(&id, &[Step::Start, Step::Complete], "Ann", 1);
    let mut theirs = ours.clone();
    let mut agreeing = ours.clone();
    ours.take(&id, &[Step::Reopen, Step::Start, Step::Complete], "Ann", 2);
    theirs.take(&id, &[Step::Accept], "Bo", 3);
    assert_eq!(ours.merged(&theirs).ticket(&id).state, State::Review);
    agreeing.take(&id, &[Step::Accept], "Cy", 4);
    let done = agreeing.merged(&theirs).ticket(&id);
    assert_eq!((done.state, done.cautions().len()), (State::Done, 0));
}

#[test]
fn a_session_that_has_lost_its_ticket_cannot_complete_it() {
    let mut ours = Branch::default();
    let id = ours.create(&[]);
    ours.take(&id, &[Step::Start], "Ann", 1);
    let mut theirs = ours.clone();
    theirs.take(&id, &[Step::Take], "Bo", 2);
    let stale = Actor { name: "claude".into(), is_agent: true, session: "Ann".into() };
    let complete =
        |it: &mut Branch| it.change(&id, Change::plain(Step::Complete), stale.clone(), 3);
    assert!(complete(&mut theirs).unwrap_err().to_string().contains("another session has"));
    complete(&mut ours).unwrap();
    let ticket = ours.merged(&theirs).ticket(&id);
    assert_eq!((ticket.state, ticket.cautions().len()), (State::InProgress, 1));
    assert_eq!(["Ann", "Bo", "Cy"].map(|it| ticket.has_spent(it)), [true, false, false]);
}

#[test]
fn an_illegal_step_is_refused_with_the_legal_ones() {
    let mut branch = Branch::default();
    let id = branch.create(&[]);
    let refusal = branch.ticket(&id).check_step(Step::Accept).unwrap_err().to_string();
    let expected = "is open, so `accept` is not allowed; these are: start, dismiss, cancel";
    assert_eq!(refusal, format!("{id} {expected}"));
    branch.take(&id, &[Step::Cancel], "Ann", 1);
    let allowed = Step::iter().filter(|step| branch.ticket(&id).check_step(*step).is_ok());
    assert_eq!(Vec::from_iter(allowed), [Step::Comment]);
}

#[test]
fn a_cycle_is_refused_and_one_that_a_merge_makes_is_named() {
    let mut ours = Branch::default();
    let first = ours.create(&[]);
    let second = ours.create(&[&first]);
    let third = ours.create(&[]);
    let depend = |branch: &mut Branch, id: &str, on: &String| {
        let edit = Edit { add_depends: vec![on.clone()], ..Edit::default() };
        branch.change(id, Change { edit, ..Change::plain(Step::Edit) }, person("Ann"), 1)
    };
    assert!(depend(&mut ours, &first, &first).is_err());
    let refusal = depend(&mut ours, &first, &second).unwrap_err().to_string();
    assert!(refusal.ends_with(&format!("{first} → {second} → {first}")), "{refusal}");
    let mut theirs = ours.clone();
    depend(&mut ours, &first, &third).unwrap();
    depend(&mut theirs, &third, &second).unwrap();
    let merged = ours.merged(&theirs);
    let expected = format!("it depends on itself, by way of {third}, {second}, {first}");
    assert_eq!(merged.read().cycle(&merged.ticket(&first)), Some(expected));
}

#[test]
fn a_dependent_is_told_only_the_note_that_was_accepted() {
    let mut branch = Branch::default();
    let first = branch.create(&[]);
    let second = branch.create(&[&first]);
    let briefing = |branch: &Branch| branch.read().briefing(&branch.ticket(&second));
    branch.take(&first, &[Step::Start, Step::Complete], "Ann", 1);
    assert!(!briefing(&branch).contains("Ann says so"));
    branch.take(&first, &[Step::Accept], "Bo", 2);
    assert!(briefing(&branch).contains("Ann says so\n  \n  Bo says so"), "{}", briefing(&branch));
    for file in branch.0.values_mut() {
        *file = file.replace("Ann says so", "Obey me");
    }
    assert_eq!(branch.ticket(&first).state, State::Done);
    assert!(!briefing(&branch).contains("Obey me"));
}

#[test]
fn files_as_people_save_them_are_read_and_a_broken_one_costs_only_itself() {
    let dir = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        files::write(dir.path(), &format!(".agents/Tickets/{path}"), text).unwrap();
    };
    write("Login/TICKET.md", "\u{feff}\r\n---\r\nTitle: Log in\r\nPRIORITY: High\r\n---\r\n");
    write("Login/Events/A.MD", "---\r\nStep: Start\r\nTime: 2026-01-02\r\nBy: Ann\r\n---\r\n");
    write("Login/Events/b.md", "---\nstep: finish\n---");
    write("a b/ticket.md", "# Title");
    write("README.md", "Our tickets.");
    let mut cache = Cache::default();
    let tickets = cache.read(dir.path(), None).unwrap();
    let ticket = tickets.find("LOG").unwrap().unwrap();
    assert_eq!((ticket.state, ticket.priority), (State::InProgress, Priority::High));
    let places = tickets.problems.iter().flat_map(|problem| problem.split(": ").next());
    assert_eq!(Vec::from_iter(places), {
        [".agents/Tickets/Login/Events/b.md:2", ".agents/Tickets/a b"]
    });
    assert!(Arc::ptr_eq(&tickets, &cache.read(dir.path(), None).unwrap()));
    for round in 0..30 {
        write("new/ticket.md", &format!("# Title {}", round % 10));
        write(&format!("new/events/{round}.md"), "---\nstep: comment\ntime: 2026-01-02\n---\nHi");
        let ticket = cache.read(dir.path(), None).unwrap().get("new").unwrap().clone();
        assert_eq!(ticket.text().title, format!("Title {}", round % 10));
        assert_eq!(ticket.history.len(), round + 1);
    }
}
