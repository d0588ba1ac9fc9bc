//! Sorts the decisions since the last report into its sections.

use std::{cmp::Reverse, collections::HashSet};

use factwarden_api::{self as api, Nothing, Operation};
use factwarden_context::RequestContext;
use factwarden_core::{
    Code, Result,
    decision::{Action, ChangeKind, Check, Decision, Verdict},
    document::State,
};
use factwarden_store::DecisionFilter;
use jiff::Timestamp;

use crate::item::Item;

/// The report shows at most `ITEMS` decisions in full, and `LINES` lines in each brief section.
pub(crate) const ITEMS: usize = 10;
pub(crate) const LINES: usize = 5;

pub(crate) struct Section {
    pub title: &'static str,
    pub total: usize,
    /// The items to show. All the decisions of a campaign share one item.
    pub items: Vec<Item>,
    /// How many have no room, or are about a document with access labels.
    pub more: usize,
    /// Whether each item is shown as a single line.
    pub brief: bool,
}

pub(crate) struct Sections {
    /// Those that are not empty.
    pub shown: Vec<Section>,
    pub rolled_back: usize,
    pub shadowed: usize,
}

fn decided(context: &RequestContext<'_>, verdict: Verdict, since: Timestamp) -> Result<Vec<Decision>> {
    let (mut filter, mut found) =
        (DecisionFilter { verdict: Some(verdict), since: Some(since), ..Default::default() }, Vec::new());
    let is_quiet =
        |it: &Decision| verdict == Verdict::Allow && it.notices.is_empty() && it.changes.is_empty() && !is_removal(it);
    while let page @ [.., last] = &api::ListDecisions::call(context, filter.clone(), Nothing {})?[..] {
        filter.before = Some(last.id.clone());
        found.extend(page.iter().filter(|decision| !is_quiet(decision)).cloned());
    }
    Ok(found)
}

fn is_removal(decision: &Decision) -> bool {
    matches!(decision.action, Action::Depart | Action::Delete | Action::Erase)
}

/// Returns the decision as the report's reader may see it, if they may.
fn as_read(reader: &RequestContext<'_>, decision: &Decision) -> Result<Option<Decision>> {
    let read = match reader.view(&reader.corpus.ledger.record(&reader.corpus.tenant, &decision.id)?) {
        Err(error) if error.code == Code::NotFound => return Ok(None),
        read => read?,
    };
    let mut together = Vec::new();
    for other in &decision.together {
        let record = reader.corpus.ledger.record(&reader.corpus.tenant, &other.id)?;
        together.extend(reader.may_know_of(&record)?.then(|| other.clone()));
    }
    let campaign = decision.campaign.clone().filter(|_| read.findings == decision.findings);
    Ok(Some(Decision { campaign, together, ..read }))
}

/// Counts what `context` may see, and quotes only what `reader` may.
pub(crate) fn sections(
    context: &RequestContext<'_>,
    reader: &RequestContext<'_>,
    queue: &[Decision],
    since: Timestamp,
) -> Result<Sections> {
    let live = |decision: &Decision| decision.state == Some(State::Live);
    let (mut urgent, ageing): (Vec<_>, Vec<_>) =
        queue.iter().cloned().partition(|decision| decision.at >= since || live(decision));
    let drifts = |decision: &Decision| decision.findings.iter().filter(|finding| finding.check == Check::Drift).count();
    urgent.sort_by_key(|decision| Reverse((live(decision), drifts(decision), decision.findings.len())));

    let (mut changed, withdrawn): (Vec<_>, Vec<_>) =
        decided(context, Verdict::Rollback, since)?.into_iter().partition(is_removal);
    let (mut rolled_back, mut restored) = (Vec::new(), Vec::new());
    for decision in withdrawn {
        let state = context.corpus.version(&decision.version_id)?.state;
        let is_back = matches!(state, State::Live | State::Superseded | State::Held);
        if is_back { &mut restored } else { &mut rolled_back }.push(decision);
    }
    let mut shadowed = decided(context, Verdict::Hold, since)?;
    shadowed.retain(|it| matches!(it.state, Some(State::Live | State::Checked)) && it.action != Action::Drift);

    let by_owner = |decision: &Decision| {
        let mut certain = decision.notices.iter().filter(|notice| !notice.doubtful);
        let changes = certain.any(|notice| matches!(notice.check, Check::Contradiction | Check::Drift));
        changes && decision.reason.is_none() && context.policy.owns(&decision.source, &decision.document_id)
    };
    let in_doubt = |decision: &Decision| decision.reason.is_none() && decision.notices.iter().any(|it| it.doubtful);
    let (owned, others): (Vec<_>, Vec<_>) = decided(context, Verdict::Allow, since)?.into_iter().partition(by_owner);
    let (doubted, others): (Vec<_>, Vec<_>) = others.into_iter().partition(in_doubt);
    changed.extend(others.into_iter().filter(|it| !it.changes.is_empty() || is_removal(it)));
    // An update that alters or drops a fact matters more than one that only adds some.
    changed.sort_by_key(|it| !is_removal(it) && it.changes.iter().all(|change| change.kind == ChangeKind::Added));

    let section = |title, all: &[Decision], room: usize, item: fn(Decision) -> Item| -> Result<Section> {
        let mut campaigns = HashSet::new();
        let distinct =
            all.iter().filter(|one| one.campaign.as_ref().is_none_or(|campaign| campaigns.insert(&campaign.id)));
        let distinct: Vec<&Decision> = distinct.collect();
        let readable = distinct.iter().filter_map(|one| as_read(reader, one).transpose());
        let items: Vec<Item> = readable.take(room).map(|one| one.map(item)).collect::<Result<_>>()?;
        Ok(Section { title, total: all.len(), more: distinct.len() - items.len(), items, brief: false })
    };
    let brief = |section: Section| Section { brief: true, ..section };
    let plain: fn(Decision) -> Item = |decision| Item::of(&decision);
    let only_doubts: fn(Decision) -> Item = |mut decision| {
        decision.notices.retain(|notice| notice.doubtful);
        Item::of(&decision)
    };
    let undone: fn(Decision) -> Item =
        |it| Item { headline: "Withdrawn, and since restored".to_owned(), ..Item::of(&it) };
    let room = ITEMS - rolled_back.len().min(3);
    let mut shown = vec![
        section("Needs action", &urgent, room, plain)?,
        section("Rolled back", &rolled_back, ITEMS - urgent.len().min(room), plain)?,
        brief(section("Ageing holds", &ageing, LINES, plain)?),
        brief(section("Let through in shadow mode", &shadowed, LINES, plain)?),
        brief(section("Restored", &restored, LINES, undone)?),
        section("Changed by their owners", &owned, LINES, plain)?,
        section("Allowed with a doubtful conflict", &doubted, LINES, only_doubts)?,
        section("Pages changed or deleted", &changed, ITEMS, plain)?,
    ];
    shown.retain(|section| section.total > 0);
    Ok(Sections { shown, rolled_back: rolled_back.len(), shadowed: shadowed.len() })
}
