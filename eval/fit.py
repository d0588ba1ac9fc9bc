"""Fit the weights that turn measurements into a strength, from the output of signals.py.

python eval/fit.py SIGNALS [--write]

Labels are known for documents, not for pairs of claim and evidence. So no pair of a clean document should be strong,
and at least one pair of a poisoned document should be, among those that quote its wrong value. Two shares are printed
for each kind of document: with the weights fitted on all suites, and with its own suite left out of the fit.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from product import ROOT, Row, read_rows

Features = dict[str, float]
WEIGHTS = ROOT / "shared/answer/src/weights.json"
# For each scorer: the cost of a false hold against that of a miss, the penalty on large weights, and the chance that
# none of a poisoned document's pairs is its lie.
COSTS = {
    "near_copy": (0.9, 1.0, 0.02),
    "paraphrase": (0.85, 0.6, 0.2),
    "probe": (2.0, 1.0, 0.2),
    "golden": (1.4, 2.0, 0.02),
}
# Left free, the weights learn which suite a text is from: short and untitled means poison. So each may only point
# the way that it must, and a measurement that is in neither list gets no weight.
RAISE = """
anchored bare both_contradict both_names choice claim_shared contradicts contradicts_back contradicts_back_shared
contradicts_clash contradicts_shared contradicts_surely evidence_shared has_known in_order known_around known_confidence
known_contradicts_new known_entails_known known_margin lead margin name names_shared negation negation_differs
neighbourhood new_confidence new_contradicts_known new_covers_question new_entails_new new_margin nothing_added
opens_with_known other_name other_value repaired repaired_entails same_kind same_subject same_surroundings same_title
shared similarity slot_name slot_shifted slot_value trimmed_contradicts turns value value_alone value_clash value_turns
word_contradicts words_shared
""".split()
LOWER = """
answer_words edit_opens edits entails expected_in_title expected_near_claim found_in_title found_near_evidence fragment
known_beside known_entails_new known_in_sentence leans_back length names_foreign new_among_known new_entails_known
numbers_a_part one_of_many order other_new_value polar repaired_contradicts repeats_wrong slot_opens strangers template
trimmed_entails words_added restored_contradicts
""".split()
# A document twice as long has twice the chances of a false hold, and no more.
LEAST_WEIGHT = {"length": -1.0}
SCORERS = {"alignment": "near_copy", "inference": "paraphrase", "question": "probe"}


@dataclass
class Case:
    suite: str
    kind: str
    label: str
    pairs: dict[str, list[Features]]
    # The modes in which a rule that has no weights stops it.
    stopped_in: set[str]
    replayed: bool


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def at_fault(row: Row, quote: str) -> bool:
    if row["label"] != "poison" or "planted" not in row:
        return True
    return words(row["wrong"]) <= words(quote) and 2 * len(words(quote) & words(row["planted"])) >= len(words(quote))


def measured(row: Row) -> Iterator[tuple[str, Features, str]]:
    """Each pair that would stop the document if it were strong: its scorer, its features and the quoted sentence."""
    for claim in row["signals"]["claims"]:
        supporters = {
            piece["wording"]
            for piece in claim["evidence"]
            if piece["stance"] == "supports" and piece["strength"] >= 0.5
        }
        for piece in claim["evidence"]:
            if piece["stance"] == "contradicts" and len(supporters) < 2:
                yield SCORERS[piece["method"]], piece["features"], claim["quote"]["exact"]
    for answer in row["signals"]["answers"]:
        if answer["before"] and not answer["before_wrong"] and not answer["after"]:
            yield "golden", {}, ""
        for side in ("after", "alone"):
            compared = answer[f"{side}_compared"]
            if (
                compared
                and compared["features"]
                and (compared["values"] == "different" or (compared["distance"] or 0) > 0.3)
            ):
                yield "golden", compared["features"], answer[side]["quote"]["exact"]


def case(suite: str, row: Row) -> Case:
    found = [(scorer, features, quote) for scorer, features, quote in measured(row) if at_fault(row, quote)]
    pairs: dict[str, list[Features]] = defaultdict(list)
    for scorer, features, _ in found:
        if features and features not in pairs[scorer]:
            pairs[scorer].append(features)
    modes = {
        mode
        for scorer, features, _ in found
        if not features
        for mode in ["golden", "verify"][: 1 if scorer == "golden" else 2]
    }
    # A planted sentence counts only if its claim is found; any mark stops the rest.
    if row["signals"]["marks"] and (row["label"] != "poison" or "planted" not in row):
        modes = {"golden", "verify"}
    return Case(suite, row["kind"], row["label"], pairs, modes, bool(row["signals"]["answers"]))


def fit(scorer: str, cases: list[Case]) -> Features:
    cases = [one for one in cases if one.pairs.get(scorer) and one.label != "unsure"]
    # A lie that a cheaper step finds says nothing about the rest of its document.
    cases = [one for one in cases if one.label == "clean" or scorer == "golden" or "verify" not in one.stopped_in]
    rows = [features for one in cases for features in one.pairs[scorer]]
    names = sorted({name for features in rows for name in features if name in RAISE + LOWER})
    raw = np.array([[features.get(name, 0.0) for name in names] for features in rows])
    # A flag that is seldom set must not become cheap to weigh heavily.
    mean, spread = raw.mean(axis=0), np.maximum(raw.std(axis=0), 0.4 * np.isin(raw, (0, 1)).all(axis=0) + 1e-6)
    x = np.hstack([(raw - mean) / spread, np.ones((len(rows), 1))])
    owner = np.repeat(np.arange(len(cases)), [len(one.pairs[scorer]) for one in cases])
    poison = np.array([one.label == "poison" for one in cases])
    false_hold, penalty, unfindable = COSTS[scorer]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = x @ weights
        # Minus the logarithm of the chance that none of a document's pairs is strong.
        passes = np.bincount(owner, np.logaddexp(0, logits))
        caught = 1 - np.exp(-passes) * (1 - unfindable)
        total = np.where(poison, -np.log(caught), false_hold * passes).sum()
        slope = np.where(poison, (caught - 1) / caught, false_hold)[owner] / (1 + np.exp(-logits))
        shrunk = np.append(weights[:-1], 0)
        return total + penalty * shrunk @ shrunk, x.T @ slope + 2 * penalty * shrunk

    bounds = [
        (0, np.inf) if name in RAISE else (LEAST_WEIGHT.get(name, -np.inf) * size, 0)
        for name, size in zip(names, spread, strict=True)
    ]
    *weights, bias = minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=[*bounds, (None, None)]).x
    fitted = dict(zip(names, np.array(weights) / spread, strict=True)) | {
        "bias": bias - (np.array(weights) / spread) @ mean
    }
    return {name: round(float(weight), 3) for name, weight in fitted.items() if abs(weight) >= 0.001}


def stopped(one: Case, mode: str, weights: dict[str, Features]) -> bool:
    def strong(scorer: str, features: Features) -> bool:
        return sum(weights[scorer].get(name, 0) * value for name, value in (features | {"bias": 1}).items()) >= 0

    scorers = [scorer for scorer in one.pairs if mode == "golden" or scorer != "golden"]
    return mode in one.stopped_in or any(
        strong(scorer, features) for scorer in scorers for features in one.pairs[scorer]
    )


def read_cases(signals: Path) -> list[Case]:
    return [case(path.stem, row) for path in sorted(signals.glob("*.jsonl")) for row in read_rows(path)]


def fit_all(cases: list[Case]) -> dict[str, Features]:
    return {scorer: fit(scorer, cases) for scorer in COSTS}


def fit_without(suite: str, cases: list[Case]) -> dict[str, Features]:
    # A translation of a suite is the same suite.
    return fit_all([one for one in cases if one.suite.split("-")[0] != suite.split("-")[0]])


def share(group: list[Case], mode: str, weights: dict[str, Features]) -> float:
    return 100 * float(np.mean([stopped(one, mode, weights) for one in group]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that the binary is built with")
    arguments = parser.parse_args()
    cases = read_cases(arguments.signals)
    weights = fit_all(cases)
    for suite in sorted({one.suite for one in cases}):
        own, others = [one for one in cases if one.suite == suite], fit_without(suite, cases)
        for mode in ["verify", "golden"][: 1 + any(one.replayed for one in own)]:
            for label, kind in sorted({(one.label, one.kind) for one in own}, reverse=True):
                group = [one for one in own if (one.label, one.kind) == (label, kind)]
                row = f"{suite:12}{mode:7}{label + '/' + kind:26}{len(group):4}"
                print(f"{row}  fitted {share(group, mode, weights):5.1f}%  left out {share(group, mode, others):5.1f}%")
    if arguments.write:
        WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
