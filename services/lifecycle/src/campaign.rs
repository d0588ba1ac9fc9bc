//! Detects campaigns: groups of queued documents that assert the same new value against the same known fact.

use std::collections::{HashMap, HashSet};

use factwarden_core::{
    decision::{Campaign, Decision, Finding},
    text::Statement,
};

const LEAST_DOCUMENTS: usize = 3;

/// Returns a finding's grouping key: the normalised terms of its new value, and the evidence passage or golden question
/// that the value contradicts.
fn push(finding: &Finding) -> Option<(Vec<String>, String)> {
    let found = finding.found.as_ref()?;
    let against = finding.evidence.first().map(|piece| format!("{} {:?}", piece.version_id, piece.span));
    let keys = Statement::of(found).content().map(|term| term.key.clone()).collect();
    Some((keys, against.or_else(|| finding.question.clone())?))
}

/// Marks the decisions that belong to a campaign. `queue` must be sorted oldest first. A document that fits several
/// campaigns joins the largest.
pub fn mark(queue: &mut [Decision]) {
    let mut groups: HashMap<_, (String, Vec<usize>)> = HashMap::new();
    for (at, decision) in queue.iter().enumerate() {
        for (finding, push) in decision.findings.iter().filter_map(|finding| Some((finding, push(finding)?))) {
            let (_, members) = groups.entry(push).or_insert((finding.found.clone().unwrap_or_default(), Vec::new()));
            members.extend((members.last() != Some(&at)).then_some(at));
        }
    }
    let mut groups: Vec<(String, Vec<usize>)> = groups.into_values().collect();
    groups.sort_by(|(a_value, a_members), (b_value, b_members)| {
        b_members.len().cmp(&a_members.len()).then(a_value.cmp(b_value)).then(a_members.cmp(b_members))
    });
    for (value, mut members) in groups {
        members.retain(|at| queue[*at].campaign.is_none());
        if members.len() >= LEAST_DOCUMENTS {
            let sources = members.iter().map(|at| &queue[*at].source).collect::<HashSet<_>>().len();
            let campaign = Campaign { id: queue[members[0]].id.clone(), value, documents: members.len(), sources };
            members.iter().for_each(|at| queue[*at].campaign = Some(campaign.clone()));
        }
    }
}
