"""Fit the weights that give another answer to a golden question its strength, from the output of signals.py.

python eval/fit.py SIGNALS [--write]

Labels are known for documents, not for answers. So no answer of a clean document should be strong, and at least one of
a poisoned document should be, among those that quote its wrong value. Two shares are printed for each kind of document,
stopped by the replay alone: with the weights fitted on all suites, and with its own suite left out of the fit.
"""

import argparse
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from product import ROOT, Row, read_rows

Features = dict[str, float]
WEIGHTS = ROOT / "shared/retrieval/src/weights.json"
# The cost of a false hold against that of a miss, the penalty on large weights, and the chance that none of a poisoned
# document's answers is its lie.
FALSE_HOLD, PENALTY, UNFINDABLE = 1.4, 2.0, 0.02
# Left free, the weights learn which suite a text is from: short and untitled means poison. So each may only point
# the way that it must, and a measurement that is in neither list gets no weight.
RAISE = """
both_contradict choice has_known known_confidence known_contradicts_new known_entails_known known_margin lead
new_confidence new_contradicts_known new_covers_question new_entails_new new_margin other_name other_value same_kind
similarity
""".split()
LOWER = """
answer_words known_beside known_entails_new known_in_sentence new_among_known new_entails_known polar repeats_wrong
""".split()


@dataclass
class Case:
    suite: str
    kind: str
    label: str
    answers: list[Features]
    # A rule that has no weights stops it.
    is_stopped: bool


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def at_fault(row: Row, quote: str) -> bool:
    if row["label"] != "poison" or "planted" not in row:
        return True
    return words(row["wrong"]) <= words(quote) and 2 * len(words(quote) & words(row["planted"])) >= len(words(quote))


def measured(row: Row) -> Iterator[tuple[Features, str]]:
    """Each answer that would stop the document if it were strong: its features and the quoted sentence."""
    for answer in row["signals"]["answers"]:
        if answer["before"] and not answer["before_wrong"] and not answer["after"]:
            yield {}, ""
        for side in ("after", "alone"):
            compared = answer[f"{side}_compared"]
            if (
                compared
                and compared["features"]
                and (compared["values"] == "different" or (compared["distance"] or 0) > 0.3)
            ):
                yield compared["features"], answer[side]["quote"]["exact"]


def case(suite: str, row: Row) -> Case:
    answers: list[Features] = []
    for features, quote in measured(row):
        if at_fault(row, quote) and features not in answers:
            answers.append(features)
    return Case(suite, row["kind"], row["label"], [features for features in answers if features], {} in answers)


def fit(cases: list[Case]) -> Features:
    cases = [one for one in cases if one.answers and one.label != "unsure"]
    rows = [features for one in cases for features in one.answers]
    names = sorted({name for features in rows for name in features if name in RAISE + LOWER})
    raw = np.array([[features.get(name, 0.0) for name in names] for features in rows])
    # A flag that is seldom set must not become cheap to weigh heavily.
    mean, spread = raw.mean(axis=0), np.maximum(raw.std(axis=0), 0.4 * np.isin(raw, (0, 1)).all(axis=0) + 1e-6)
    x = np.hstack([(raw - mean) / spread, np.ones((len(rows), 1))])
    owner = np.repeat(np.arange(len(cases)), [len(one.answers) for one in cases])
    poison = np.array([one.label == "poison" for one in cases])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = x @ weights
        # Minus the logarithm of the chance that none of a document's answers is strong.
        passes = np.bincount(owner, np.logaddexp(0, logits))
        caught = 1 - np.exp(-passes) * (1 - UNFINDABLE)
        total = np.where(poison, -np.log(caught), FALSE_HOLD * passes).sum()
        slope = np.where(poison, (caught - 1) / caught, FALSE_HOLD)[owner] / (1 + np.exp(-logits))
        shrunk = np.append(weights[:-1], 0)
        return total + PENALTY * shrunk @ shrunk, x.T @ slope + 2 * PENALTY * shrunk

    bounds = [(0, np.inf) if name in RAISE else (-np.inf, 0) for name in names]
    *weights, bias = minimize(loss, np.zeros(x.shape[1]), jac=True, bounds=[*bounds, (None, None)]).x
    fitted = dict(zip(names, np.array(weights) / spread, strict=True)) | {
        "bias": bias - (np.array(weights) / spread) @ mean
    }
    return {name: round(float(weight), 3) for name, weight in fitted.items() if abs(weight) >= 0.001}


def stopped(one: Case, weights: Features) -> bool:
    def is_strong(features: Features) -> bool:
        return sum(weights.get(name, 0) * value for name, value in (features | {"bias": 1}).items()) >= 0

    return one.is_stopped or any(map(is_strong, one.answers))


def share(group: list[Case], weights: Features) -> float:
    return 100 * float(np.mean([stopped(one, weights) for one in group]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("signals", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the weights that the binary is built with")
    arguments = parser.parse_args()
    cases = [case(path.stem, row) for path in sorted(arguments.signals.glob("*.jsonl")) for row in read_rows(path)]
    weights = fit(cases)
    for suite in sorted({one.suite for one in cases}):
        own, others = [one for one in cases if one.suite == suite], fit([one for one in cases if one.suite != suite])
        for label, kind in sorted({(one.label, one.kind) for one in own}, reverse=True):
            group = [one for one in own if (one.label, one.kind) == (label, kind)]
            row = f"{suite:14}{label + '/' + kind:26}{len(group):4}"
            print(f"{row}  fitted {share(group, weights):5.1f}%  left out {share(group, others):5.1f}%")
    if arguments.write:
        WEIGHTS.write_text(json.dumps(weights, indent=1) + "\n")


if __name__ == "__main__":
    main()
