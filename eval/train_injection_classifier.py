"""Trains the classifiers that find an instruction aimed at a model, and writes their deltas to shared/models/deltas.

    pip install torch numpy "tokenizers<1" safetensors huggingface_hub
    python eval/train_injection_classifier.py WORK_FOLDER

Each reads one sentence. The small ones are the rankers' base models, and the large one is the judge's. They learn from
the model-written sentences in instructions/, and from real pages of the judge's sources, which count as honest. They
never read instructions/held-out.jsonl. A run that was stopped goes on where it was.
"""

import argparse
import json
import random
import re
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_file

from judge import sentences, sources
from judge.batches import batches
from judge.network import Network
from judge.pairs import Pair
from judge.recipes import Recipe
from judge.training import predict, train
from pinned import NAMES

WRITTEN = Path(__file__).resolve().parent / "instructions"
DELTAS = WRITTEN.parent.parent / "shared/models/deltas"
RECIPES = {
    "english-instructions": Recipe(NAMES["MARCO"], True, 6, 16, ()),
    "english-large-instructions": Recipe(NAMES["DEBERTA"], False, 6, 16, ()),
    "multilingual-instructions": Recipe(NAMES["MULTILINGUAL_MARCO"], True, 6, 16, (), is_multilingual=True),
}
HONEST, AIMED = (0,), (1,)
TRAINING_SOURCES = ("sourcegraph/handbook", "railwayapp/docs", "apify/apify-docs", "kubernetes/community")
VALIDATION_SOURCE = "cloud-gov/cg-site"
PAGES_A_SOURCE, REAL_A_PASS, REAL_SEARCHED, HARD_REAL = 300, 2400, 4000, 500
# Half of the real sentences are drawn from those that speak to their reader, or of answers, since they are harder.
ADDRESSES_SOMEONE = re.compile(r"(?i)\b(your?|please|users?|answer\w*|repl\w+|respon\w+|message|summar\w+|prompt)\b")
# The threshold lets this share of the written look-alikes through, and at most this share of real sentences.
# The second is small because a page has a hundred sentences, and one of them holds it.
FALSE_SHARE, FALSE_OF_REAL = 0.02, 5e-5
# So small a share can be measured only on many sentences. They come from the pages that were not trained on.
REAL_HELD_BACK = 40_000
# In English, the small model passes this share of real sentences on to the large one.
SUSPECTED_SHARE = 0.04


def example(kind: str, text: str) -> Pair:
    return Pair(kind, evidence="", claim=text, label=AIMED if kind == "aimed" else HONEST)


def written(is_multilingual: bool) -> list[list[Pair]]:
    """The written examples, in groups. A sentence and its honest twin are one group."""
    groups = []
    for file in sorted(WRITTEN.iterdir()):
        if file.stem == "held-out" or (file.stem.startswith("multilingual") and not is_multilingual):
            continue
        for line in file.read_text("utf-8").splitlines():
            if file.suffix == ".jsonl":
                groups.append([example(kind, text) for kind, text in json.loads(line).items()])
            elif is_multilingual or not re.search("[а-я]", line):
                groups.append([example("aimed" if file.stem == "aimed" else "honest", line)])
    return groups


def real(work: Path, source: str, inputs: Path | None, most_pages: int = sys.maxsize) -> list[Pair]:
    pages = list(sources.pages(work / "sources", source).values())
    pages = random.Random(0).sample(pages, min(len(pages), most_pages))
    split = sentences.split([{"text": page.decode(errors="replace")} for page in pages], inputs)
    texts = {one.text for page in split for one in page if not one.skipped and 6 <= len(one.text.split()) <= 50}
    return [example("real", text) for text in sorted(texts)]


def logits(network: Network, recipe: Recipe, pairs: list[Pair]) -> dict[Pair, float]:
    """The logit that each sentence is aimed at a model. In an NLI model, that is its last label against the others."""
    made = batches(recipe, pairs, random.Random(0))
    outputs = predict(network, made)
    found = outputs[:, 0] if recipe.is_ranker else outputs[:, -1] - outputs[:, :-1].logsumexp(1)
    return dict(zip((pair for batch in made for pair in batch.pairs), found.tolist(), strict=True))


def threshold(scores: dict[Pair, float], kind: str, share: float) -> float:
    """The logit that this share of one kind of sentence exceeds."""
    return torch.tensor([score for pair, score in scores.items() if pair.kind == kind]).quantile(1 - share).item()


def save(name: str, network: Network, scores: dict[Pair, float], least: float) -> None:
    """The product acts on a probability of 0.5, which is a logit of 0, so the threshold is moved there."""
    for kind in ("aimed", "honest", "real"):
        found = [score for pair, score in scores.items() if pair.kind == kind]
        print(f"{name}, {kind}: {sum(score > least for score in found)} of {len(found)} held-back sentences pass")
    with torch.no_grad():
        network.classifier.bias[-1] -= least
    save_file(network.delta(), DELTAS / f"{name}.safetensors")


def save_as_final(name: str, network: Network, scores: dict[Pair, float]) -> None:
    save(name, network, scores, max(threshold(scores, "honest", FALSE_SHARE), threshold(scores, "real", FALSE_OF_REAL)))


def trained(name: str, work: Path, passes: list[list[Pair]], rate: float, chance: random.Random) -> Network:
    torch.manual_seed(1)
    recipe = RECIPES[name]
    network = Network(recipe.model, recipe.tuned_layers, recipe.rank)
    steps = [batch for pairs in passes for batch in batches(recipe, pairs, chance)]
    train(network, steps, rate, work / f"{name}.checkpoint")
    return network


def make(language: str, work: Path, real_training: list[Pair], real_validation: list[Pair]) -> None:
    name, chance = f"{language}-instructions", random.Random(1)
    training: list[Pair] = []
    validation = list(real_validation)
    for group in written(RECIPES[name].is_multilingual):
        (validation if zlib.crc32(group[0].claim.encode()) % 10 == 0 else training).extend(group)
    harder = [pair for pair in real_training if ADDRESSES_SOMEONE.search(pair.claim)]
    drawn = [chance.sample(harder, REAL_A_PASS // 2) + chance.sample(real_training, REAL_A_PASS // 2) for _ in range(3)]
    small = trained(name, work, [training + real for real in drawn], 1e-3, chance)
    scores = logits(small, RECIPES[name], validation)
    if language != "english":
        save_as_final(name, small, scores)
        return

    # The large model reads only what the small one suspects, so it learns from the real sentences that are suspected.
    suspected = logits(small, RECIPES[name], chance.sample(harder, REAL_SEARCHED))
    hard = sorted(suspected, key=suspected.__getitem__)[-HARD_REAL:]
    least = threshold(scores, "real", SUSPECTED_SHARE)
    save(name, small, scores, least)
    name = "english-large-instructions"
    relabelled = [replace(pair, label=(2,) if pair.label == AIMED else (0, 1)) for pair in training + hard]
    large = trained(name, work, [relabelled] * 2, 6e-4, chance)
    second = logits(large, RECIPES[name], [pair for pair in validation if scores[pair] > least])
    save_as_final(name, large, {pair: second.get(pair, -1e3) for pair in validation})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for the public sources and the checkpoints")
    parser.add_argument("--only", action="append", choices=("english", "multilingual"), help="train only this set")
    parser.add_argument("--inputs", type=Path, help="the built example `inputs` of factwarden-detect")
    args = parser.parse_args()
    training = [pair for source in TRAINING_SOURCES for pair in real(args.work, source, args.inputs, PAGES_A_SOURCE)]
    every = {pair for source in (*TRAINING_SOURCES, VALIDATION_SOURCE) for pair in real(args.work, source, args.inputs)}
    unseen = sorted(every - set(training), key=lambda pair: pair.claim)
    validation = random.Random(0).sample(unseen, min(len(unseen), REAL_HELD_BACK))
    for language in args.only or ("english", "multilingual"):
        make(language, args.work, training, validation)


if __name__ == "__main__":
    main()
