use proptest::prelude::*;
use proptest::sample::select;

use super::*;

/// Later than any evidence that is made up here.
const LATER: i64 = 100;

/// Everything that each source can say.
fn vocabulary() -> Vec<Evidence> {
    use Reason::{Approval, Background, Dialog, Interrupted, Retrying};
    use Says::*;
    let plain = |all: &[Says]| all.iter().map(|&says| (says, None)).collect::<Vec<_>>();
    let with = |all: &[(Says, Reason)]| all.iter().map(|&(says, why)| (says, Some(why))).collect();
    let turn = plain(&[Prompted, Working, Answered, Resting, Failed]);
    let asks: Vec<_> = with(&[(Asking, Approval), (Asking, Dialog)]);
    let stops: Vec<_> = with(&[(Resting, Interrupted), (Working, Retrying), (Working, Background)]);
    let declared = plain(&Vec::from_iter(State::ALL.iter().map(|&state| Declared(state))));
    let sources = [
        (
            Basis::Hook,
            None,
            [&turn[..], &asks, &stops, &plain(&[Opened, Finished, Closed])].concat(),
        ),
        (Basis::Hook, Some("a"), [&turn[..], &asks].concat()),
        (Basis::Hook, Some("b"), [&turn[..], &asks].concat()),
        (Basis::AgentFile, None, [&asks[..], &plain(&[Working, Resting, Closed])].concat()),
        (Basis::Transcript, None, [&turn[..], &stops[..1], &plain(&[Finished])].concat()),
        (Basis::Screen, None, [&turn[..], &asks, &stops].concat()),
        (Basis::StatusFile, None, declared),
        (Basis::Mail, None, plain(&[Prompted, Resting])),
    ];
    let evidence = sources.into_iter().flat_map(|(basis, subagent, words)| {
        words.into_iter().map(move |(says, reason)| Evidence {
            subagent: subagent.map(String::from),
            ..Evidence::new(at(0), basis, says).because(reason)
        })
    });
    evidence.collect()
}

/// Up to eight events in order, no two at the same time. Some are closer than [`DRAW_LAG`].
fn history() -> impl Strategy<Value = Vec<Evidence>> {
    prop::collection::vec((select(vocabulary()), 1..2000_u64), 0..9).prop_map(|steps| {
        let mut time = at(0);
        let date = |(item, gap)| {
            time += Duration::from_millis(gap);
            Evidence { at: time, ..item }
        };
        steps.into_iter().map(date).collect()
    })
}

/// Any facts, but no evidence.
fn setting() -> impl Strategy<Value = Facts<'static>> {
    let time = || prop::option::of((0..20_i64).prop_map(at));
    let life = select(vec![Life::Alive, Life::Unseen, Life::Gone(at(20))]);
    let screen = (0..20_i64, 0..5_i64, any::<bool>()).prop_map(|(drawn, lag, draft)| LastCapture {
        drawn: at(drawn),
        captured: at(drawn + lag),
        draft,
        ..LastCapture::default()
    });
    (life, prop::option::of(screen), [time(), time(), time(), time(), time()]).prop_map(
        |(life, screen, [output, rang, grew, prompted, waited])| Facts {
            life,
            evidence: &[],
            output,
            rang,
            grew,
            screen,
            prompted,
            waited,
        },
    )
}

fn is_held(state: State) -> bool {
    state.is_busy() || state == State::Waiting
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::seeded() })]

    #[test]
    fn repeating_or_reordering_clues_changes_nothing(
        (evidence, shuffled) in history().prop_flat_map(|c| (Just(c.clone()), Just([c.clone(), c].concat()).prop_shuffle())),
        setting in setting(),
        now in -10..4000_i64,
    ) {
        let expected = folded(Facts { evidence: &evidence, ..setting }, now);
        prop_assert_eq!(folded(Facts { evidence: &shuffled, ..setting }, now), expected);
    }

    #[test]
    fn idle_always_rests_on_evidence_of_rest(evidence in history(), setting in setting(), now in 0..4000_i64) {
        let found = folded(Facts { evidence: &evidence, ..setting }, now).assessment;
        let says_so = |item: &Evidence| (item.basis, item.state()) == (found.basis, State::Idle);
        let guessed = found.basis == Basis::Activity && setting.output.is_some() && setting.screen.is_none();
        prop_assert!(found.state != State::Idle || guessed || evidence.iter().any(says_so), "{found:?}");
    }

    #[test]
    fn a_process_that_has_gone_is_never_busy_waiting_or_silent(evidence in history(), setting in setting()) {
        let found = folded(Facts { life: Life::Gone(at(20)), evidence: &evidence, ..setting }, 4000);
        prop_assert!(!is_held(found.assessment.state) && !found.silent, "{found:?}");
        prop_assert!(found.requests.is_empty() && found.stalls_at.is_none(), "{found:?}");
    }

    #[test]
    fn the_agents_own_file_ends_any_work_or_request_without_a_hook(mut evidence in history(), setting in setting()) {
        // What was declared is ended by a declaration.
        evidence.retain(|item| !matches!(item.says, Says::Declared(_)));
        evidence.push(Evidence::new(at(LATER), Basis::AgentFile, Says::Resting));
        let found = folded(Facts { evidence: &evidence, ..setting }, LATER + 1).assessment;
        prop_assert!(!is_held(found.state), "{found:?}");
    }

    #[test]
    fn an_interrupted_screen_ends_any_work_or_request_without_a_hook(mut evidence in history()) {
        // A new screen replaces the last, and an agent that keeps a file has that way out.
        evidence.retain(|item| matches!(item.basis, Basis::Hook | Basis::Transcript | Basis::Mail));
        let seen = |says| Evidence::new(at(LATER), Basis::Screen, says);
        evidence.extend([seen(Says::Answered), seen(Says::Resting).because(Reason::Interrupted)]);
        let found = folded(watched(&evidence, LATER, LATER + 1), LATER + 1).assessment;
        prop_assert!(!is_held(found.state), "{found:?}");
    }

    #[test]
    fn work_that_nothing_ends_is_reported_as_stalled(evidence in history(), setting in setting()) {
        let facts = Facts { evidence: &evidence, output: Some(at(0)), ..setting };
        let found = folded(facts, LATER + 1800).assessment;
        prop_assert!(!matches!(found.state, State::Working | State::Restoring), "{found:?}");
    }
}
