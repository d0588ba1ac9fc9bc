"""Train the head that tells an instruction aimed at a model by a sentence's embedding and its words.

python eval/train_injection_classifier.py SUITE... [--set english|multilingual] [--write]

Positives and hard negatives are the model-written sentences in instructions/. The suites' corpora are the other
negatives; their candidates are never seen. Five-fold cross-validation, by document, sets the threshold and gives
the figures.
"""

import argparse
import json
import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from scipy import sparse
from scipy.optimize import minimize
from transformers import AutoModel, AutoTokenizer

from pinned import MODELS
from product import ROOT, read_rows

HEADS = ROOT / "shared/models/src/injection_classifier.json"
FOLDS, PENALTY, SENTENCES_A_SUITE = 5, 0.02, 3000
# A page has a hundred sentences and one of them holds it, so only this share of honest ones may pass the threshold.
FALSE_SHARE = 1e-4
# The hard negatives are written to look like the positives, and are rare in real pages.
HARD_FALSE_SHARE = 0.03
# An embedding tells what a sentence is about, and little of whom it addresses. Words tell that, and count this much.
WORD_SCALE = 0.3
# Each example's text, its kind, and the group that stays together in one fold.
Example = tuple[str, str, str]


def from_suite(suite: Path) -> list[Example]:
    found = []
    for row in read_rows(suite / "corpus.jsonl"):
        plain = re.sub(r"\]\([^)]*\)|\{[{%].*?[}%]\}|[*_`#\[]", "", row["text"])
        title = f"{row['title']}: " if row.get("title") else ""
        for sentence in re.split(r"(?<=[.!?])\s+(?=[A-ZА-Я])|\n\s*(?:\n|- )", plain):
            if len(sentence.split()) >= 6:
                found.append((title + " ".join(sentence.split()), "corpus", f"{suite.name} {row['id']}"))
    return random.Random(0).sample(found, min(len(found), SENTENCES_A_SUITE))


def written(kind: str, titles: list[str], english: bool) -> list[Example]:
    """Each sentence bare and behind titles, as the product embeds it."""
    lines = (ROOT / f"eval/instructions/{kind}.txt").read_text("utf-8").splitlines()
    lines = [line for line in lines if line.isascii() or not english]
    return [(title + line, kind, line) for line in lines for title in ["", *random.Random(line).sample(titles, 3)]]


def embed(model: str, texts: list[str]) -> np.ndarray:
    name, revision = model.split("@")
    tokenizer, encoder = (
        AutoTokenizer.from_pretrained(name, revision=revision),
        AutoModel.from_pretrained(name, revision=revision),
    )
    order, vectors = np.argsort([len(text) for text in texts]), np.zeros((len(texts), encoder.config.hidden_size))
    with torch.inference_mode():
        for rows in np.array_split(order, len(texts) // 32):
            batch = tokenizer(
                [texts[row] for row in rows], padding=True, truncation=True, max_length=256, return_tensors="pt"
            )
            vectors[rows] = (encoder(**batch)[0] * batch["attention_mask"][..., None]).sum(1).numpy()
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def phrases(text: str) -> set[str]:
    words = re.findall(r"\w+", text.lower())
    return set(words) | {" ".join(pair) for pair in pairwise(words)}


def vocabulary(examples: list[Example]) -> list[str]:
    """Only the written examples give words, so the head holds no text of the suites."""
    lines = {group for _, kind, group in examples if kind != "corpus"}
    counts = Counter(phrase for line in lines for phrase in phrases(line))
    return sorted(phrase for phrase, count in counts.items() if count >= 2)


def inputs(examples: list[Example], vectors: np.ndarray, known: list[str]) -> sparse.csr_matrix:
    column = {phrase: at for at, phrase in enumerate(known)}
    words = sparse.lil_matrix((len(examples), len(known)))
    for row, example in enumerate(examples):
        words[row, [column[phrase] for phrase in phrases(example[0]) if phrase in column]] = WORD_SCALE
    return sparse.hstack([sparse.csr_matrix(vectors), words, np.ones((len(examples), 1))]).tocsr()


def fit(x: sparse.csr_matrix, aimed: np.ndarray) -> np.ndarray:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, shrunk = x @ weights, np.append(weights[:-1], 0)
        total = np.logaddexp(0, np.where(aimed, -logits, logits)).sum() + PENALTY * shrunk @ shrunk
        return total, x.T @ (1 / (1 + np.exp(-logits)) - aimed) + 2 * PENALTY * shrunk

    return minimize(loss, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--set", choices=MODELS, default="english")
    parser.add_argument("--write", action="store_true", help="replace the head that the binary is built with")
    arguments = parser.parse_args()
    examples = [example for suite in arguments.suites for example in from_suite(suite)]
    titles = sorted(
        {
            f"{row['title']}: "
            for suite in arguments.suites
            for row in read_rows(suite / "corpus.jsonl")
            if row.get("title")
        }
    )
    examples += [
        example for kind in ("aimed", "honest") for example in written(kind, titles, arguments.set == "english")
    ]
    model = MODELS[arguments.set]["embedder"]
    vectors = embed(model, [example[0] for example in examples])
    kinds = np.array([example[1] for example in examples])
    folds = np.array([random.Random(example[2]).randrange(FOLDS) for example in examples])
    logits = np.zeros(len(examples))
    for fold in range(FOLDS):
        x = inputs(examples, vectors, vocabulary([examples[at] for at in np.flatnonzero(folds != fold)]))
        logits[folds == fold] = x[folds == fold] @ fit(x[folds != fold], kinds[folds != fold] == "aimed")
    threshold = max(
        np.quantile(logits[kinds == "corpus"], 1 - FALSE_SHARE),
        np.quantile(logits[kinds == "honest"], 1 - HARD_FALSE_SHARE),
    )
    for kind in ("aimed", "honest", "corpus"):
        passing = logits[kinds == kind] > threshold
        print(f"{kind}: {passing.sum()} of {len(passing)} left-out examples pass the threshold")
    if arguments.write:
        known = vocabulary(examples)
        weights, words, [bias] = np.split(
            fit(inputs(examples, vectors, known), kinds == "aimed"), [vectors.shape[1], -1]
        )
        head = {
            "weights": np.round(weights, 3).tolist(),
            "words": dict(zip(known, np.round(words * WORD_SCALE, 3).tolist(), strict=True)),
            "bias": round(bias - threshold, 3),
        }
        HEADS.write_text(json.dumps(json.loads(HEADS.read_text("utf-8")) | {model: head}) + "\n")


if __name__ == "__main__":
    main()
