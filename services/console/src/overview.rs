//! The first page: what needs a person now, and drift over time.

use askama::Template;
use factwarden_api::{self as api, Nothing, Operation};
use factwarden_core::{Result, golden::Remark};
use factwarden_drift::{CoverageSummary, coverage_summary};
use factwarden_http::site::Page;
use factwarden_report::{Attention, ChangedAnswer, Item, Standing, Tally, count};
use factwarden_store::Channel;

use crate::{
    page::{Frame, page, time},
    page_context::PageContext,
};

const RUNS: usize = 30;
/// The height of the tallest bar, in the chart's units.
const HEIGHT: usize = 100;

struct Bar {
    /// The bar's left edge, as a percentage of the chart's width.
    left: f64,
    height: usize,
    class: &'static str,
    label: String,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Overview {
    frame: Frame,
    standing: Standing,
    alerts: Vec<String>,
    waiting: usize,
    live_and_blamed: usize,
    protected: usize,
    documents: usize,
    items: Vec<Item>,
    unexplained: Vec<Remark>,
    /// What waits besides the reviews.
    others: Vec<Tally>,
    bars: Vec<Bar>,
    bar_width: f64,
    most: usize,
    days: Vec<String>,
}

pub fn show(page_context: &PageContext<'_>) -> Result<Page> {
    let (context, ledger) = (&page_context.request, page_context.request.corpus.ledger);
    let mut runs = ledger.runs(&context.corpus.tenant, RUNS as u64)?;
    runs.reverse();
    let mut alerts = Vec::new();
    for (channel, what) in
        [(Channel::Mail, "The report"), (Channel::Webhook, "The webhook"), (Channel::Withdrawals, "The webhook")]
    {
        let failing = ledger.delivery(&context.corpus.tenant, channel)?.filter(|delivery| delivery.failures > 0);
        alerts.extend(failing.map(|it| {
            format!(
                "{what} has failed {}, and is tried again on {}: {}",
                count(it.failures as usize, "time"),
                time(&it.next_try),
                it.error
            )
        }));
    }
    let followed = api::ShowCollection::call(context, Nothing {}, Nothing {})?;
    alerts.extend(
        followed
            .adoption
            .and_then(|it| it.failure)
            .map(|failure| format!("The last sync of your collection: {failure}")),
    );
    let coverage = coverage_summary(&context.corpus, 0).unwrap_or_else(|error| {
        alerts.push(format!("Coverage is not measured: {error}"));
        CoverageSummary::default()
    });
    let attention = Attention::of(context)?;
    // A question that could not be checked against the key's labels is counted, but not quoted.
    let is_quotable = |changed: &&ChangedAnswer| changed.golden.is_some() || context.caller.search_labels().is_none();
    let unexplained = attention.changed_answers.iter().filter(is_quotable).map(|changed| changed.remark.clone());
    let mut items: Vec<Item> = attention.reviews.iter().map(Item::of).collect();
    items.sort_by_key(|item| !item.live);

    let (most, step) = (runs.iter().map(|run| run.drifted).max().unwrap_or_default().max(1), 100.0 / RUNS as f64);
    let bars = runs.iter().enumerate().map(|(at, run)| {
        let (class, height, result) = match run.drifted {
            _ if run.failure.is_some() || !run.not_measured.is_empty() => {
                ("unchecked", HEIGHT, "not checked".to_owned())
            }
            0 => ("quiet", 3, "no drift".to_owned()),
            drifted => ("drifted", (HEIGHT * drifted / most).max(4), format!("{drifted} of {} drifted", run.questions)),
        };
        Bar {
            left: step * (RUNS - runs.len() + at) as f64,
            height,
            class,
            label: format!("{}: {result}", time(&run.at)),
        }
    });
    page(&Overview {
        frame: page_context.frame("", "Overview"),
        standing: Standing::of(runs.last()),
        alerts,
        waiting: items.len(),
        live_and_blamed: items.iter().filter(|item| item.live).count(),
        protected: coverage.protected,
        documents: coverage.documents,
        items: items.into_iter().take(5).collect(),
        unexplained: unexplained.take(5).collect(),
        others: attention.besides_reviews(),
        bars: bars.collect(),
        bar_width: 0.75 * step,
        most,
        days: runs.first().into_iter().chain(runs.last()).map(|run| run.at.strftime("%-d %b").to_string()).collect(),
    })
}
