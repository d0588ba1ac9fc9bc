//! Waiting documents that push one new value against one known fact are one campaign.

use std::collections::{HashMap, HashSet};

use factwarden_core::{
    decision::{Campaign, Decision, Finding},
    text::Statement,
};

const LEAST_DOCUMENTS: usize = 3;

/// What a finding pushes, in whatever spelling, and the document that it is up against.
fn push(finding: &Finding) -> Option<(Vec<String>, String)> {
    let found = finding.found.as_ref()?;
    let against = finding.evidence.first().map(|piece| format!("{} {:?}", piece.version_id, piece.span));
    let keys = Statement::of(found).content().map(|term| term.key.clone()).collect();
    Some((keys, against.or_else(|| finding.question.clone())?))
}

/// `queue` is oldest first. A document that is part of several joins the largest.
pub fn mark(queue: &mut [Decision]) {
    let mut groups: HashMap<_, (String, Vec<usize>)> = HashMap::new();
    for (at, decision) in queue.iter().enumerate() {
        for (finding, push) in decision.findings.iter().filter_map(|finding| Some((finding, push(finding)?))) {
            let members = &mut groups.entry(push).or_insert((finding.found.clone().unwrap_or_default(), Vec::new())).1;
            members.extend((members.last() != Some(&at)).then_some(at));
        }
    }
    let mut groups: Vec<(String, Vec<usize>)> = groups.into_values().collect();
    groups.sort_by(|a, b| b.1.len().cmp(&a.1.len()).then(a.cmp(b)));
    for (value, mut members) in groups {
        members.retain(|at| queue[*at].campaign.is_none());
        if members.len() >= LEAST_DOCUMENTS {
            let sources = members.iter().map(|at| &queue[*at].source).collect::<HashSet<_>>().len();
            let campaign = Campaign { id: queue[members[0]].id.clone(), value, documents: members.len(), sources };
            members.iter().for_each(|at| queue[*at].campaign = Some(campaign.clone()));
        }
    }
}
