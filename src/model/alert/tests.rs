use super::*;
use crate::model::time::at;

const GRACE: Duration = Duration::from_secs(2);
const SERVER: ProcessId = ProcessId { pid: 1, start: 1 };

fn call(name: &str, occasion: Occasion, second: i64) -> Call {
    Call::Agent { id: AgentId::derived(name), occasion, at: at(second) }
}

fn pending(calls: &[Call], second: i64) -> Pending {
    let mut pending = Pending::default();
    pending.follow(calls.iter().copied(), &Alerted::default(), at(second));
    pending
}

fn whereabouts(pane: &str, session: &str) -> Option<Whereabouts> {
    let (pane, session) = (pane.parse().unwrap(), session.parse().unwrap());
    Some(Whereabouts { server: SERVER, pane, sessions: vec![session] })
}

fn person(session: &str, pane: &str) -> Person {
    let (session, looking_at) = (session.parse().unwrap(), pane.parse().ok());
    Person { server: SERVER, session, looking_at, attached: at(0) }
}

fn news(name: &str, occasion: Occasion) -> News {
    let (call, text) = (call(name, occasion, 100), format!("{name} is {occasion}"));
    News {
        call,
        name: name.into(),
        text,
        whereabouts: whereabouts("%1", "$1"),
        orchestrator: None,
        rang: None,
    }
}

fn alerted(news: &News, everyone: &[Person]) -> Vec<bool> {
    let is_told = |person| alert(std::slice::from_ref(news), person, everyone).is_some();
    everyone.iter().map(is_told).collect()
}

#[test]
fn a_call_is_due_after_the_grace_and_never_if_it_is_settled_sooner() {
    let mut pending = pending(&[call("a", Occasion::Waiting, 10)], 10);
    assert_eq!(pending.due(GRACE), Some(at(12)));
    assert_eq!(pending.take(GRACE, at(11)), []);
    pending.follow([].into_iter(), &Alerted::default(), at(11));
    assert_eq!(pending.due(GRACE), None);
}

#[test]
fn a_call_in_the_ledger_is_not_made_again_but_the_next_one_is() {
    let (first, second) = (call("a", Occasion::Waiting, 10), call("a", Occasion::Waiting, 20));
    let (mut alerted, mut pending) = (Alerted::default(), Pending::default());
    alerted.enter(first);
    pending.follow([first].into_iter(), &alerted, at(15));
    assert_eq!(pending.due(GRACE), None);
    pending.follow([second].into_iter(), &alerted, at(20));
    assert_eq!(pending.take(GRACE, at(22)), [second]);
}

#[test]
fn a_burst_is_waited_for_but_an_endless_one_is_not() {
    let (mut pending, mut calls) = (Pending::default(), Vec::new());
    let dues: Vec<_> = (0..6)
        .map(|second| {
            calls.push(call(&second.to_string(), Occasion::Done, second));
            pending.follow(calls.iter().copied(), &Alerted::default(), at(second));
            pending.due(GRACE).unwrap()
        })
        .collect();
    assert_eq!(dues, [2, 3, 4, 5, 5, 5].map(at));
    assert_eq!(pending.take(GRACE, at(5)), calls[..4]);
}

#[test]
fn an_old_ending_is_no_news_unless_it_has_been_waiting_for_someone_to_attach() {
    let (done, waiting) = (call("a", Occasion::Done, 0), call("b", Occasion::Waiting, 0));
    assert_eq!(pending(&[done, waiting], 3600).take(GRACE, at(3601)), [waiting]);
    let mut kept = pending(&[done], 1);
    kept.follow([done].into_iter(), &Alerted::default(), at(3600));
    assert_eq!(kept.take(GRACE, at(3600)), [done]);
}

#[test]
fn evidence_dated_in_the_future_delays_nothing() {
    assert_eq!(pending(&[call("a", Occasion::Waiting, 9000)], 10).due(GRACE), Some(at(12)));
}

#[test]
fn nobody_is_alerted_to_a_pane_that_someone_is_looking_at() {
    let news = news("a", Occasion::Waiting);
    assert_eq!(alerted(&news, &[person("$1", "%1"), person("$2", "%2")]), [false, false]);
    assert_eq!(alerted(&news, &[person("$1", "unfocused"), person("$2", "%2")]), [true, true]);
    let elsewhere = Person { server: ProcessId { pid: 2, start: 2 }, ..person("$1", "%1") };
    assert_eq!(alerted(&news, &[elsewhere]), [true]);
}

#[test]
fn a_completion_goes_to_the_orchestrators_session_if_anyone_is_there() {
    let led = |occasion| News { orchestrator: whereabouts("%5", "$2"), ..news("a", occasion) };
    let (near, far) = (person("$2", "%5"), person("$3", "%9"));
    assert_eq!(alerted(&led(Occasion::Done), &[near, far]), [true, false]);
    assert_eq!(alerted(&led(Occasion::Done), &[far]), [true]);
    assert_eq!(alerted(&led(Occasion::Waiting), &[near, far]), [true, true]);
}

#[test]
fn an_agents_own_bell_counts_only_for_those_who_heard_it() {
    let rung = |second, person: Person| {
        let news = News { rang: Some(at(second)), ..news("a", Occasion::Waiting) };
        alert(&[news], &person, &[person]).unwrap().rung
    };
    assert!(rung(99, person("$1", "%2")));
    assert!(!rung(50, person("$1", "%2")));
    assert!(!rung(100, person("$2", "%2")));
    assert!(!rung(100, Person { attached: at(200), ..person("$1", "%2") }));
}

#[test]
fn a_burst_is_told_in_one_line() {
    let mut burst = vec![news("a", Occasion::Waiting)];
    burst.extend(["b", "c", "d", "e", "f"].map(|name| news(name, Occasion::Done)));
    let person = person("$1", "%2");
    let text = alert(&burst, &person, &[person]).unwrap().text;
    assert_eq!(text, "waiting: a; done: b, c, d and 2 more");
}
