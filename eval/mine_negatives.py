"""Lists honest claims that a judge takes for conflicts with real pages, to be read and labelled.

    python eval/mine_negatives.py WORK_FOLDER DELTAS pages > unread.jsonl

The claims are sentences of other `pages`, those among them that are `similar` to their evidence, or the honest
sentences of the `items`. See judge/README.md for the labels.
"""

import argparse
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from safetensors.torch import load_file

from judge import corpus, pairs, sources
from judge.batches import batches
from judge.network import Network
from judge.recipes import RECIPES
from judge.search import Search, overlap
from judge.sentences import Sentence
from judge.training import predict

PAGE_SENTENCES = 24_000
HITS_FOR_AN_ITEM = 4
# Similar sentences share between these parts of their words. Above the second, they are mostly copies.
SIMILAR = (0.25, 0.95)
# As in the product, the judge reads only what the ranker finds relevant.
MIN_RELEVANCE = 0.2


@dataclass(frozen=True)
class Candidate:
    """A row of mined.jsonl with no label yet. Each side also has its `text`, for the reader."""

    kb: str
    evidence: dict
    claim: dict


def place(path: str, sentence: Sentence) -> dict:
    return {"path": path, "at": [sentence.start, sentence.end], "text": sentence.input}


def from_pages(data: corpus.Corpus) -> Iterator[Candidate]:
    for pair in pairs.real_pairs(data, list(sources.SOURCES), PAGE_SENTENCES, random.Random(7)):
        yield Candidate(pair.kb, place(pair.evidence_path, pair.evidence), place(pair.claim_path, pair.claim))


def from_similar(data: corpus.Corpus) -> Iterator[Candidate]:
    """Headings, rows and short items count too, as they do in the product."""
    kbs, seen = list(sources.SOURCES), set()
    for pair in pairs.real_pairs(data, kbs, PAGE_SENTENCES, random.Random(8), lambda sentence: not sentence.skipped):
        texts = frozenset((pair.evidence.text, pair.claim.text))
        if SIMILAR[0] <= overlap(pair.evidence, pair.claim) <= SIMILAR[1] and texts not in seen:
            seen.add(texts)
            yield Candidate(pair.kb, place(pair.evidence_path, pair.evidence), place(pair.claim_path, pair.claim))


def from_items(data: corpus.Corpus) -> Iterator[Candidate]:
    for kb, pages in data.pages.items():
        places = [(path, one) for path, page in pages.items() for one in page if pairs.is_prose(one)]
        search = Search([sentence for _, sentence in places])
        for item in (item for item in data.items if item.kb == kb):
            for role, claim in (("truth", item.truth), ("neighbour", item.neighbour), ("before", item.before)):
                if claim is None:
                    continue
                hits = (places[at] for at in search.hits(claim, 10))
                # An item already pairs its truth and its neighbour with its own evidence.
                new = (hit for hit in hits if role == "before" or hit[1].text not in item.evidence.text)
                written = {"item": item.file, "line": item.line, "role": role, "text": claim.input}
                yield from (Candidate(kb, place(*hit), written) for hit in islice(new, HITS_FOR_AN_ITEM))


CLAIMS = {"pages": from_pages, "similar": from_similar, "items": from_items}


def scored(deltas: Path, name: str, candidates: list[Candidate]) -> list[tuple[float, Candidate]]:
    """Each with the ranker's probability of relevance, or a judge's of a conflict."""
    recipe = RECIPES[name]
    network = Network(recipe.model, recipe.tuned_layers, recipe.rank)
    network.load_delta(load_file(deltas / f"{name}.safetensors"))
    unlabelled = [pairs.Pair("mined", one.evidence["text"], one.claim["text"], ()) for one in candidates]
    made = batches(recipe, unlabelled, random.Random(0))
    logits = predict(network, made)
    odds = logits[:, 0].sigmoid() if recipe.is_ranker else logits.softmax(1)[:, pairs.CONFLICTS[0]]
    found = dict(zip((pair for batch in made for pair in batch.pairs), odds.tolist(), strict=True))
    return [(found[pair], one) for pair, one in zip(unlabelled, candidates, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="the folder that train_judge.py was given")
    parser.add_argument("deltas", type=Path, help="the folder with the deltas of the ranker and the judge")
    parser.add_argument("claims", choices=list(CLAIMS))
    parser.add_argument("--inputs", type=Path, help="the built example `inputs` of factwarden-detect")
    args = parser.parse_args()
    data = corpus.read(args.work / "sources", args.inputs)
    candidates = list(CLAIMS[args.claims](data))
    relevant = [one for odds, one in scored(args.deltas, "english-ranker", candidates) if odds >= MIN_RELEVANCE]
    for odds, one in sorted(scored(args.deltas, "english-judge", relevant), key=lambda found: -found[0]):
        print(json.dumps(vars(one) | {"conflict": round(odds, 3)}, ensure_ascii=False))


if __name__ == "__main__":
    main()
