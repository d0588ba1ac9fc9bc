//! The drift report: where things stand, and what happened since the last one.

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    caller::{Caller, Permission, Role},
    error::Context,
    golden::Run,
    guard::Action,
    pattern,
    trust::SourceScore,
};
use factwarden_http::Route;
use factwarden_retrieval::Corpus;
use factwarden_store::Channel;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{
    Attention,
    attention::changed_answers,
    item::{clip, count, length_of_time},
    sections::{ITEMS, LINES, Section, sections},
};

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

/// A short list under its title, and the console's page on which it is dealt with.
struct List {
    title: &'static str,
    lines: Vec<String>,
    page: &'static str,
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
    lists: Vec<List>,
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

fn action_lines(actions: &[Action]) -> Vec<String> {
    let line = |it: &Action| {
        let age = length_of_time(Timestamp::now().duration_since(it.at));
        clip(&format!("{}, proposed by {} {age} ago (action {})", it.operation, it.actor, it.id))
    };
    actions.iter().map(line).collect()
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
    let (runs, head, attention) = (ledger.runs(tenant, TREND)?, ledger.head(tenant)?, Attention::of(context)?);
    let (standing, sections) = (Standing::of(runs.first()), sections(context, &reader, &attention.reviews, since)?);
    // This may need the models. If those fail, the report must still go out to say so.
    let coverage = factwarden_drift::coverage_summary(&context.corpus, 0).map_or_else(
        |error| clip(&format!("Not measured: {error}.")),
        |it| format!("Golden questions protect {} of {}.", it.protected, count(it.documents, "live document")),
    );
    let answer = |answer: &Option<String>| clip(answer.as_deref().unwrap_or("none"));
    let [pending, trouble] = collection(context)?;
    let has_trouble = !trouble.is_empty();
    let lists = [
        ("Withdrawal pending", pending, "decisions"),
        ("Your collection", trouble, ""),
        ("Pages that disagree", conflicts(&reader)?, "conflicts"),
        ("Incidents", action_lines(&attention.incidents), "actions"),
        ("Actions that wait for approval", action_lines(&attention.waiting_actions), "actions"),
    ];
    let (status, colour) = match () {
        () if !standing.checked => ("NOT CHECKED", "#b42318"),
        () if !attention.is_empty() || sections.shadowed > 0 || has_trouble => ("Action needed", "#b54708"),
        () if sections.rolled_back > 0 => ("Rolled back", "#3538cd"),
        () => ("All clear", "#067647"),
    };
    let mut counts =
        vec![format!("{} to review", attention.reviews.len()), format!("{} rolled back", sections.rolled_back)];
    counts.extend((sections.shadowed > 0).then(|| format!("{} in shadow", sections.shadowed)));
    counts.extend(attention.besides_reviews().into_iter().map(|tally| tally.words));
    counts.extend(has_trouble.then(|| "an error in your collection".to_owned()));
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
        counts: counts.join(", "),
        console: console(public_url)?,
        unexplained: changed_answers(&reader)?
            .into_iter()
            .filter_map(|changed| changed.golden)
            .take(LINES)
            .map(|golden| [clip(&golden.question), answer(&golden.baseline), answer(&golden.answer)])
            .collect(),
        sections: sections.shown,
        lists: lists
            .into_iter()
            .filter(|(_, lines, _)| !lines.is_empty())
            .map(|(title, lines, page)| List { title, lines: shortened(lines), page })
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
