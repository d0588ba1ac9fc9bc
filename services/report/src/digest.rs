//! The drift report: where things stand, and what happened since the last one.

use std::collections::HashSet;

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::{Caller, Permission, Role},
    decision::{Action, ChangeKind, Check, Decision, Verdict},
    document::State,
    error::Context,
    golden::Run,
    guard::ActionState,
    pattern,
    trust::SourceScore,
};
use factwarden_drift::unsettled;
use factwarden_http::Route;
use factwarden_retrieval::Corpus;
use factwarden_store::{Channel, DecisionFilter};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::item::{Item, clip, count, length_of_time};

/// The report shows at most `ITEMS` decisions in full, and `LINES` lines in each brief section.
const ITEMS: usize = 10;
const LINES: usize = 5;
const TREND: u64 = 14;
const DAY: SignedDuration = SignedDuration::from_hours(24);
/// A drift run older than this is too stale to rely on, so the report says NOT CHECKED.
const FRESH: SignedDuration = SignedDuration::from_hours(36);

#[derive(Serialize, Deserialize, utoipa::ToSchema)]
pub struct Report {
    pub subject: String,
    /// False if the report says NOT CHECKED.
    pub checked: bool,
    pub text: String,
    pub html: String,
}

#[derive(Serialize, Deserialize, utoipa::IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ReportQuery {
    /// Where its links lead. Without it there are none.
    pub public_url: Option<String>,
}

pub struct GetReport;

impl Operation for GetReport {
    type Query = ReportQuery;
    type Body = Nothing;
    type Reply = Report;
    const ROUTE: Route = Route::get("/v1/report", Permission::Review, "The drift report, as it would be mailed now.");

    fn run(context: &RequestContext<'_>, query: ReportQuery, _: Nothing) -> Result<Report> {
        let mailed = context
            .corpus
            .ledger
            .delivery(&context.corpus.tenant, Channel::Mail)?
            .and_then(|delivery| delivery.sent_at);
        report(context, query.public_url.as_deref(), mailed.unwrap_or(Timestamp::MAX).min(Timestamp::now() - DAY))
    }
}

/// A summary of the last `drift` run.
pub struct Standing {
    pub checked: bool,
    pub summary: String,
}

impl Standing {
    pub fn of(last: Option<&Run>) -> Self {
        let unchecked = |why: String| Self { checked: false, summary: clip(&why) };
        let Some(run) = last else {
            return unchecked("Drift has never been measured. Run `factwarden drift`.".to_owned());
        };
        let (age, questions) = (Timestamp::now().duration_since(run.at), count(run.questions, "golden question"));
        if let Some(failure) = &run.sync_failure {
            return unchecked(format!("Your collection could not be read: {failure}."));
        }
        match (&run.failure, run.not_measured.first()) {
            (Some(failure), _) => unchecked(format!("The last drift run failed: {failure}.")),
            (_, Some(first)) => {
                unchecked(format!("{} of {questions} could not be asked: {}.", run.not_measured.len(), first.remark))
            }
            _ if age > FRESH => unchecked(format!("Drift was last measured {} ago.", length_of_time(age))),
            _ => Self {
                checked: true,
                summary: format!(
                    "{} of {questions} had drifted on {}.",
                    run.drifted,
                    run.at.strftime("%-d %B at %H:%M UTC")
                ),
            },
        }
    }
}

struct Section {
    title: &'static str,
    total: usize,
    /// The items to show. All the decisions of a campaign share one item.
    items: Vec<Item>,
    more: usize,
    /// Whether each item is shown as a single line.
    brief: bool,
}

struct Digest {
    status: &'static str,
    colour: &'static str,
    tenant: String,
    standing: Standing,
    counts: String,
    console: Option<String>,
    /// Drift that no document is to blame for: each question, with its old and new answer.
    unexplained: Vec<[String; 3]>,
    sections: Vec<Section>,
    /// Short lists, each under its title.
    lists: Vec<(&'static str, Vec<String>)>,
    /// The sources whose trust moved.
    moved: Vec<String>,
    coverage: String,
    /// Each run's date, its result, and the length of its bar in percent.
    trend: Vec<(String, String, usize)>,
    chain: String,
}

#[derive(Template)]
#[template(path = "report.html")]
struct Html<'a> {
    it: &'a Digest,
}

#[derive(Template)]
#[template(path = "report.txt")]
struct Text<'a> {
    it: &'a Digest,
}

pub(crate) fn console(public_url: Option<&str>) -> Result<Option<String>> {
    let checked = |url: &str| match pattern!(r"^https?://[A-Za-z0-9_.:\[\]-]{1,260}/?$").is_match(url) {
        true => Ok(format!("{}{}", url.trim_end_matches('/'), factwarden_http::site::PREFIX)),
        false => Err(Code::InvalidRequest
            .error("public_url (FACTWARDEN_PUBLIC_URL) must be like https://factwarden.example.org, with no path")),
    };
    public_url.map(checked).transpose()
}

fn decided(
    reader: &RequestContext<'_>,
    verdict: Verdict,
    since: Timestamp,
    keep: impl Fn(&Decision) -> bool,
) -> Result<Vec<Decision>> {
    let (mut filter, mut found) =
        (DecisionFilter { verdict: Some(verdict), since: Some(since), ..Default::default() }, Vec::new());
    while let page @ [.., last] = &api::ListDecisions::call(reader, filter.clone(), Nothing {})?[..] {
        filter.before = Some(last.id.clone());
        found.extend(page.iter().filter(|decision| keep(decision)).cloned());
    }
    Ok(found)
}

/// Builds the report's sections: new holds, rollbacks, older holds, holds let through in shadow mode, changes by
/// owners, doubtful conflicts, and other updates that change facts.
fn sections(context: &RequestContext<'_>, reader: &RequestContext<'_>, since: Timestamp) -> Result<[Section; 7]> {
    let queue = api::Queue::call(context, Nothing {}, Nothing {})?;
    let as_read = |waiting: Decision| {
        let read = reader.view(&reader.corpus.ledger.record(&reader.corpus.tenant, &waiting.id)?)?;
        let quotable = read.findings == waiting.findings;
        let together = if quotable { waiting.together } else { Vec::new() };
        Ok(Decision { campaign: waiting.campaign.filter(|_| quotable), together, ..read })
    };
    let queue = queue.into_iter().map(as_read).collect::<Result<Vec<_>>>()?;
    let live = |decision: &Decision| decision.state == Some(State::Live);
    let (mut urgent, ageing): (Vec<_>, Vec<_>) =
        queue.into_iter().partition(|decision| decision.at >= since || live(decision));
    let drifts = |decision: &Decision| decision.findings.iter().filter(|finding| finding.check == Check::Drift).count();
    urgent.sort_by_key(|decision| std::cmp::Reverse((live(decision), drifts(decision), decision.findings.len())));

    let rolled_back = decided(reader, Verdict::Rollback, since, |_| true)?;
    let shadowed = decided(reader, Verdict::Hold, since, |decision| {
        matches!(decision.state, Some(State::Live | State::Checked)) && decision.action != Action::Drift
    })?;
    let by_owner = |decision: &Decision| {
        let mut certain = decision.notices.iter().filter(|notice| !notice.doubtful);
        let changes = certain.any(|notice| matches!(notice.check, Check::Contradiction | Check::Drift));
        changes && decision.reason.is_none() && reader.policy.owns(&decision.source, &decision.document_id)
    };
    let in_doubt = |decision: &Decision| decision.reason.is_none() && decision.notices.iter().any(|it| it.doubtful);
    let noticed = decided(reader, Verdict::Allow, since, |it| {
        by_owner(it) || in_doubt(it) || !it.changes.is_empty() || it.action == Action::Depart
    })?;
    let (owned, others): (Vec<_>, Vec<_>) = noticed.into_iter().partition(by_owner);
    let (mut doubted, mut changed): (Vec<_>, Vec<_>) = others.into_iter().partition(in_doubt);
    // An update that alters or drops a fact matters more than one that only adds some.
    changed.sort_by_key(|it| {
        it.action != Action::Depart && it.changes.iter().all(|change| change.kind == ChangeKind::Added)
    });
    doubted.iter_mut().for_each(|decision| decision.notices.retain(|notice| notice.doubtful));

    let section = |title, all: &[Decision], room: usize, brief| {
        let mut campaigns = HashSet::new();
        let distinct =
            all.iter().filter(|one| one.campaign.as_ref().is_none_or(|campaign| campaigns.insert(&campaign.id)));
        let distinct: Vec<&Decision> = distinct.collect();
        let items: Vec<Item> = distinct.iter().take(room).map(|one| Item::of(one)).collect();
        Section { title, total: all.len(), more: distinct.len() - items.len(), items, brief }
    };
    let room = ITEMS - rolled_back.len().min(3);
    Ok([
        section("Needs action", &urgent, room, false),
        section("Rolled back", &rolled_back, ITEMS - urgent.len().min(room), false),
        section("Ageing holds", &ageing, LINES, true),
        section("Let through in shadow mode", &shadowed, LINES, true),
        section("Changed by their owners", &owned, LINES, false),
        section("Allowed with a doubtful conflict", &doubted, LINES, false),
        section("Pages changed or deleted", &changed, ITEMS, false),
    ])
}

/// Lists the sources whose trust score changed, the largest change first.
fn moved(corpus: &Corpus<'_>, caller: &Caller, since: Timestamp) -> Result<Vec<String>> {
    let scores = corpus.ledger.source_scores(&corpus.tenant)?.into_iter();
    let new = scores.filter(|score| score.computed_at >= Some(since) && caller.speaks_for(&score.source));
    let mut moves: Vec<_> =
        new.filter_map(|score| Some((score.previous.filter(|old| *old != score.trust.score)?, score))).collect();
    let change = |(old, score): &(f64, SourceScore)| (*old - score.trust.score).abs();
    moves.sort_by(|a, b| change(b).total_cmp(&change(a)));
    let line = |(old, score): &(f64, SourceScore)| {
        let (source, new) = (clip(score.source.as_str()), score.trust.score);
        format!(
            "{source}: {old:.2} to {new:.2} ({} approved, {} refused, {} live)",
            score.approved, score.refused, score.live
        )
    };
    Ok(shortened(moves.iter().map(line).collect()))
}

fn shortened(lines: Vec<String>) -> Vec<String> {
    let more = (lines.len() > ITEMS).then(|| format!("And {} more.", lines.len() - ITEMS));
    lines.into_iter().take(ITEMS).chain(more).collect()
}

fn actions(corpus: &Corpus<'_>, state: ActionState) -> Result<Vec<String>> {
    let line = |it: &factwarden_core::guard::Action| {
        let age = length_of_time(Timestamp::now().duration_since(it.at));
        clip(&format!("{}, proposed by {} {age} ago (action {})", it.operation, it.actor, it.id))
    };
    Ok(corpus.ledger.actions(&corpus.tenant, Some(state), 1000)?.iter().map(line).collect())
}

/// Returns lines about the adopted collection: its pending withdrawals, and its sync and publication errors.
fn collection(context: &RequestContext<'_>) -> Result<[Vec<String>; 2]> {
    let followed = api::ShowCollection::call(context, Nothing {}, Nothing {})?;
    let Some(adoption) = followed.adoption else { return Ok(Default::default()) };
    let pending = followed.withdrawals_pending.iter().map(|it| {
        let (document, state) = (clip(it.document_id.as_str()), it.state.in_words());
        format!(
            "{document} is {state}, but {} still serves it. Delete these points: {}",
            clip(&adoption.collection),
            clip(&it.points.join(" "))
        )
    });
    let stuck =
        adoption.publishing.iter().flat_map(|it| &it.stuck).map(|(id, why)| format!("{id} is not published: {why}"));
    let trouble = adoption.failure.iter().map(|failure| format!("The last sync: {failure}")).chain(stuck);
    Ok([pending.collect(), trouble.map(|line| clip(&line)).collect()])
}

/// Returns a line for each conflict that is open, or whose outdated page is still to be fixed.
fn conflicts(reader: &RequestContext<'_>) -> Result<Vec<String>> {
    let all = api::ListConflicts::call(reader, api::WithSettled { all: true }, Nothing {})?;
    let lines = all.iter().filter(|conflict| conflict.is_unsettled()).map(|conflict| {
        let sides = conflict.sides.iter().map(|side| {
            let outdated = if side.outdated { " is outdated, and still" } else { "" };
            format!("{}{outdated} says \"{}\"", clip(side.document_id.as_str()), clip(&side.text))
        });
        format!("{} (conflict {})", sides.collect::<Vec<_>>().join("; "), conflict.id)
    });
    Ok(lines.collect())
}

pub(crate) fn report(context: &RequestContext<'_>, public_url: Option<&str>, since: Timestamp) -> Result<Report> {
    let Corpus { ledger, tenant, .. } = &context.corpus;
    // Anyone might read the email, so the report is built with the rights of an analyst who holds no access label.
    let reader = context.engine.context(Caller { role: Role::Analyst, labels: Vec::new(), ..context.caller.clone() });
    let (runs, head, sections) =
        (ledger.runs(tenant, TREND)?, ledger.head(tenant)?, sections(context, &reader, since)?);
    let standing = Standing::of(runs.first());
    let remarks = runs.first().map_or(&[][..], |run| &run.unexplained);
    // The next two calls may need the models. If those fail, the report must still go out to say so.
    let golden = api::ListGolden::call(&reader, Nothing {}, Nothing {});
    let coverage = api::GoldenCoverage::call(context, Nothing {}, Nothing {}).map_or_else(
        |error| clip(&format!("Not measured: {error}.")),
        |all| {
            format!(
                "Golden questions protect {} of {}.",
                all.iter().filter(|document| document.questions > 0).count(),
                count(all.len(), "live document")
            )
        },
    );
    let unexplained = unsettled(remarks, golden.as_deref().unwrap_or_default());
    let to_accept = if golden.is_ok() { unexplained.len() } else { remarks.len() };
    let answer = |answer: &Option<String>| clip(answer.as_deref().unwrap_or("none"));

    let (waiting, rolled_back, shadowed) =
        (sections[0].total + sections[2].total + to_accept, sections[1].total, sections[3].total);
    let [pending, trouble] = collection(context)?;
    let still_served =
        if pending.is_empty() { String::new() } else { format!(", {} pending", count(pending.len(), "withdrawal")) };
    let conflicts = conflicts(&reader)?;
    let in_conflict =
        if conflicts.is_empty() { String::new() } else { format!(", {}", count(conflicts.len(), "conflict")) };
    let lists = [
        ("Withdrawal pending", pending),
        ("Your collection", trouble),
        ("Pages that disagree", conflicts),
        ("Incidents", actions(&context.corpus, ActionState::Incident)?),
        ("Actions that wait for approval", actions(&context.corpus, ActionState::Waiting)?),
    ];
    let (status, colour) = match () {
        () if !standing.checked => ("NOT CHECKED", "#b42318"),
        () if waiting + shadowed > 0 || lists.iter().any(|(_, lines)| !lines.is_empty()) => {
            ("Action needed", "#b54708")
        }
        () if rolled_back > 0 => ("Rolled back", "#3538cd"),
        () => ("All clear", "#067647"),
    };
    let shadowed = if shadowed > 0 { format!(", {shadowed} in shadow") } else { String::new() };
    let most = runs.iter().map(|run| run.drifted).max().unwrap_or_default().max(1);
    let result = |run: &Run| {
        if run.failure.is_some() || !run.not_measured.is_empty() {
            "not checked".to_owned()
        } else {
            format!("{} of {}", run.drifted, run.questions)
        }
    };
    let it = &Digest {
        status,
        colour,
        tenant: tenant.to_string(),
        standing,
        counts: format!("{waiting} to review, {rolled_back} rolled back{shadowed}{in_conflict}{still_served}"),
        console: console(public_url)?,
        unexplained: unexplained
            .iter()
            .take(LINES)
            .map(|(_, golden)| [clip(&golden.question), answer(&golden.baseline), answer(&golden.answer)])
            .collect(),
        sections: sections.into_iter().filter(|section| section.total > 0).collect(),
        lists: lists
            .into_iter()
            .filter(|(_, lines)| !lines.is_empty())
            .map(|(title, lines)| (title, shortened(lines)))
            .collect(),
        moved: moved(&context.corpus, &context.caller, since)?,
        coverage,
        trend: runs
            .iter()
            .rev()
            .map(|run| (run.at.strftime("%-d %b").to_string(), result(run), 100 * run.drifted / most))
            .collect(),
        chain: format!(
            "{}, ending in {}",
            count(head.chain_length as usize, "decision"),
            if head.chain_head.is_empty() { "nothing" } else { &head.chain_head }
        ),
    };
    Ok(Report {
        subject: format!(
            "[factwarden{}] {status}: {}",
            if *tenant == Default::default() { String::new() } else { format!(" {tenant}") },
            it.counts
        ),
        checked: it.standing.checked,
        text: Text { it }.render().context(Code::Internal, "writing the report")?,
        html: Html { it }.render().context(Code::Internal, "writing the report")?,
    })
}
