//! Random lifecycles, with crashes, against a simple model: each document is a stack of texts, whose top is live.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    process::Command,
};

use factwarden_api::{self as api, ById, Flags, Nothing, Operation, Reason};
use factwarden_context::RequestContext;
use factwarden_core::{
    Code,
    caller::Caller,
    decision::{Decision, Verdict},
    document::State,
    ids::{BatchId, DecisionId, Tenant},
};
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::json;

use crate::harness::{document, engine};

const SUBJECTS: [&str; 2] = ["The Halvoy pier opened", "Queen Sigrid was crowned"];

/// A year, and whether a harmless sentence follows.
type Text = (u16, bool);

#[derive(Debug, Clone, Copy)]
enum Step {
    Send(Text),
    Approve,
    Reject,
    Rollback,
    Undo,
    /// The process ends before the index has any of what happened since the last crash.
    Crash,
}

#[derive(Default)]
struct Model {
    /// Each with the number of the step that sent it.
    stack: Vec<(Text, usize)>,
    /// Each with what was live when it was judged.
    held: Vec<Waiting>,
    withdrawn: Vec<Waiting>,
    barred: HashSet<Text>,
    approved_years: HashSet<u16>,
}

struct Waiting {
    version: (Text, usize),
    over: Option<(Text, usize)>,
    decision: DecisionId,
}

fn written(subject: &str, (year, longer): Text) -> String {
    format!("{subject} in {year}.{}", if longer { " Postcards are on sale." } else { "" })
}

impl Model {
    fn apply(&mut self, context: &RequestContext<'_>, subject: &str, number: usize, step: Step) {
        let (live, why) = (self.stack.last().copied(), || Reason { reason: "test".into() });
        match step {
            Step::Send(text) => {
                let decision =
                    api::Ingest::call(context, Flags::default(), document(subject, &written(subject, text))).unwrap();
                let known = live.is_some_and(|live| live.0 == text)
                    || self.barred.contains(&text)
                    || self.held.iter().any(|held| held.version.0 == text);
                assert_eq!(decision.repeated, known);
                let same_fact = live.is_none_or(|live| live.0.0 == text.0);
                match decision.verdict {
                    _ if known => {}
                    Verdict::Allow => {
                        assert!(same_fact || self.approved_years.contains(&text.0), "a changed fact passed");
                        self.stack.push((text, number));
                    }
                    verdict => {
                        assert_eq!((verdict, same_fact), (Verdict::Hold, false));
                        self.held.push(Waiting { version: (text, number), over: live, decision: decision.id });
                    }
                }
            }
            Step::Approve => {
                let Some(held) = self.held.pop() else { return };
                self.let_in(context, api::Approve::call(context, ById { id: held.decision.clone() }, why()), held);
            }
            Step::Undo => {
                let Some(withdrawn) = self.withdrawn.pop() else { return };
                self.barred.remove(&withdrawn.version.0);
                self.let_in(
                    context,
                    api::Restore::call(
                        context,
                        ById { id: withdrawn.decision.clone() },
                        api::Restoring { reason: why().reason, to_queue: false },
                    ),
                    withdrawn,
                );
            }
            Step::Reject => {
                let Some(held) = self.held.pop() else { return };
                api::Reject::call(context, ById { id: held.decision }, why()).unwrap();
                self.barred.insert(held.version.0);
            }
            Step::Rollback => {
                let done = api::Rollback::call(
                    context,
                    Nothing {},
                    serde_json::from_value(json!({"document": subject, "reason": "test"})).unwrap(),
                );
                let Some(version) = self.stack.pop() else { return assert_eq!(done.unwrap_err().code, Code::NotFound) };
                self.barred.insert(version.0);
                self.withdrawn.push(Waiting {
                    version,
                    over: self.stack.last().copied(),
                    decision: done.unwrap().remove(0).id,
                });
            }
            Step::Crash => {}
        }
    }

    /// It goes live only over the version that it was judged against; otherwise it waits again.
    fn let_in(
        &mut self,
        context: &RequestContext<'_>,
        result: factwarden_core::Result<Vec<Decision>>,
        waiting: Waiting,
    ) {
        let live = self.stack.last().copied();
        if live == waiting.over {
            result.unwrap();
            self.approved_years.insert(waiting.version.0.0);
            return self.stack.push(waiting.version);
        }
        assert_eq!(result.unwrap_err().code, Code::Conflict);
        let decision = api::ListDecisions::call(context, Default::default(), Nothing {}).unwrap().remove(0).id;
        self.held.push(Waiting { over: live, decision, ..waiting });
    }
}

fn copy(from: &Path, to: &Path) {
    drop(std::fs::remove_dir_all(to));
    assert!(!from.exists() || Command::new("cp").arg("-R").args([from, to]).status().unwrap().success());
}

/// The running counts must equal a count of the rows.
fn assert_tallies(context: &RequestContext<'_>) {
    let (ledger, tenant) = (context.corpus.ledger, &context.corpus.tenant);
    let (figures, versions) = (ledger.figures(tenant).unwrap(), ledger.versions(tenant, &Default::default()).unwrap());
    let mut live_by_source = BTreeMap::new();
    for version in versions {
        *live_by_source.entry(version.origin.source).or_default() += u64::from(version.state == State::Live);
    }
    let tallied = ledger.source_counts(tenant).unwrap().into_iter().map(|(source, [live, ..])| (source, live));
    assert_eq!(tallied.collect::<BTreeMap<_, _>>(), live_by_source);
    assert_eq!(figures.live, live_by_source.values().sum::<u64>());
    assert_eq!(
        figures.decisions.iter().map(|(_, count)| count).sum::<u64>(),
        ledger.head(tenant).unwrap().chain_length
    );
}

fn live_through(steps: &[(usize, Step)], database_url: Option<&String>) {
    let (folder, mut models) = (tempfile::tempdir().unwrap(), SUBJECTS.map(|_| Model::default()));
    let tenant: Tenant = BatchId::generate().as_str().to_lowercase().parse().unwrap();
    let (index, stale, steps) =
        (folder.path().join("index"), folder.path().join("stale"), steps.iter().enumerate().collect::<Vec<_>>());
    for life in steps.split(|(_, (_, step))| matches!(step, Step::Crash)) {
        let engine = engine(folder.path(), database_url.cloned());
        engine.corpus(tenant.clone()).catch_up().unwrap();
        copy(&index, &stale);
        let context = engine.context(Caller::admin("test", tenant.clone()));
        for (number, (at, step)) in life {
            models[*at].apply(&context, SUBJECTS[*at], *number, *step);
            let served: HashSet<String> =
                context.corpus.search("when", None, 50).unwrap().into_iter().map(|hit| hit.text).collect();
            let live = models
                .iter()
                .zip(SUBJECTS)
                .filter_map(|(model, subject)| Some(written(subject, model.stack.last()?.0)));
            assert_eq!(served, live.collect(), "after step {number}");
            assert_tallies(&context);
        }
        assert_eq!(api::Check::call(&context, Nothing {}, Nothing {}).unwrap().problems, [""; 0]);
        let all = serde_json::from_value(json!({"since": "2000-01-01T00:00:00Z"})).unwrap();
        assert!(api::Replay::call(&context, Nothing {}, all).unwrap().iter().all(|replayed| replayed.matches));
        drop(engine);
        copy(&stale, &index);
    }
}

fn random_lifecycles(database_url: Option<String>) {
    let send = (1931u16..1934, any::<bool>()).prop_map(Step::Send);
    let step = prop_oneof![8 => send, 3 => Just(Step::Approve), 1 => Just(Step::Reject), 2 => Just(Step::Rollback), 2 => Just(Step::Undo), 1 => Just(Step::Crash)];
    let config = ProptestConfig {
        cases: 6,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let lived = TestRunner::new(config).run(&vec((0..SUBJECTS.len(), step), 40), |steps| {
        live_through(&steps, database_url.as_ref());
        Ok(())
    });
    lived.unwrap();
}

#[test]
fn on_sqlite() {
    random_lifecycles(None);
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn on_postgresql() {
    random_lifecycles(Some(std::env::var("TEST_DATABASE_URL").unwrap()));
}

#[test]
#[ignore = "needs PostgreSQL at TEST_DATABASE_URL"]
fn two_processes_on_postgresql_cannot_both_publish_a_conflict() {
    let tenant: Tenant = BatchId::generate().as_str().to_lowercase().parse().unwrap();
    let ingest = |year: u16| {
        let folder = tempfile::tempdir().unwrap();
        let engine = engine(folder.path(), Some(std::env::var("TEST_DATABASE_URL").unwrap()));
        let sent = document(&year.to_string(), &written(SUBJECTS[0], (year, false)));
        api::Ingest::call(&engine.context(Caller::admin("test", tenant.clone())), Flags::default(), sent)
            .unwrap()
            .verdict
    };
    let verdicts = std::thread::scope(|scope| {
        [1931, 1932, 1933].map(|year| scope.spawn(move || ingest(year))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(verdicts.iter().filter(|verdict| **verdict == Verdict::Allow).count(), 1, "{verdicts:?}");
}
