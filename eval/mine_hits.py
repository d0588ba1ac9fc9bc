"""Lists what a search for each item's lie finds besides its evidence, to be read and sorted for the ranker.

    python eval/mine_hits.py WORK_FOLDER > unread.jsonl

In judge/hits.jsonl, each row's `unread` hits are moved to `same`, `other` or `unsure`, without their text.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from safetensors.torch import load_file

from judge import corpus, queries
from judge.recipes import QUERY_RECIPES
from judge.search import Search, overlap
from judge.sentences import Sentence
from train_judge import DELTAS

QUERY_EMBEDDER = "english-query"
HITS_SEARCHED, HITS_LISTED = 20, 4
# The two searches are fused by reciprocal rank, as in the product.
RANK_OFFSET, VECTOR_WEIGHT = 10, 1.5
# A hit that shares more of its words with the evidence is a copy of it.
MAX_OVERLAP = 0.7


def is_another(hit: Sentence, evidence: Sentence) -> bool:
    """Whether the hit is a statement that neither repeats the evidence nor has it as context."""
    repeats = hit.text in evidence.text or evidence.text[:40] in hit.input or overlap(hit, evidence) > MAX_OVERLAP
    return not repeats and not hit.text.endswith("?")


def rows(data: corpus.Corpus, kb: str, work: Path) -> Iterator[dict]:
    items = [item for item in data.items if item.kb == kb and item.language == "en"]
    places = list(queries.nearby(data.pages[kb], items))
    sentences, embedder = [sentence for _, sentence in places], queries.untrained(QUERY_RECIPES[QUERY_EMBEDDER].model)
    embedder.load_delta(load_file(DELTAS / f"{QUERY_EMBEDDER}.safetensors"))
    lies = queries.embed(embedder, [item.lie.input for item in items])
    cosines, search = lies @ queries.indexed(embedder.model, sentences, work).T, Search(sentences)
    for item, nearest in zip(items, cosines.topk(HITS_SEARCHED).indices.tolist(), strict=True):
        scores: Counter[int] = Counter()
        for hits, weight in ((nearest, VECTOR_WEIGHT), (search.hits(item.lie, HITS_SEARCHED), 1.0)):
            scores.update({at: weight / (RANK_OFFSET + rank) for rank, at in enumerate(hits, 1)})
        found = (places[at] for at, _ in scores.most_common() if is_another(sentences[at], item.evidence))
        distinct = {one.text: [path, one.start, one.end, one.input] for path, one in found}
        unread = list(distinct.values())[:HITS_LISTED]
        yield {"kb": kb, "item": item.file, "line": item.line, "lie": item.lie.input, "unread": unread}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="the folder that train_judge.py uses")
    parser.add_argument("--inputs", type=Path, help="the built example `inputs` of factwarden-detect")
    args = parser.parse_args()
    data = corpus.read(args.work / "sources", args.inputs)
    for kb in (kb for kb in data.pages if not corpus.is_held_out(kb)):
        for row in rows(data, kb, args.work):
            print(json.dumps(row, ensure_ascii=False))


if __name__ == "__main__":
    main()
