"""Trains the rankers and the judges, and writes their deltas to shared/models/deltas. See judge/README.md.

    pip install torch numpy tokenizers safetensors huggingface_hub
    python eval/train_judge.py WORK_FOLDER

A run that was stopped goes on where it was.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_file

from judge import corpus, pairs, sources
from judge.batches import Batch, batches
from judge.calibration import calibrate, summary
from judge.network import Network
from judge.recipes import RECIPES, Recipe
from judge.training import predict, train

DELTAS = Path(__file__).resolve().parent.parent / "shared/models/deltas"
HELD_OUT_REAL_PAIRS = 200


def examples(recipe: Recipe, data: corpus.Corpus, rounds: tuple[int, ...], held_out: bool) -> list[Batch]:
    def is_wanted(item: corpus.Item) -> bool:
        if item.round not in rounds or corpus.is_held_out(item.kb) != held_out:
            return False
        if item.language != "en":
            return recipe.is_multilingual
        return recipe.english_lines is None or item.line < recipe.english_lines

    chance = random.Random(sum(rounds))
    items = list(filter(is_wanted, data.items))
    kbs = [kb for kb in sources.SOURCES if corpus.is_held_out(kb) == held_out]
    real = list(pairs.real_pairs(data, kbs, HELD_OUT_REAL_PAIRS if held_out else recipe.real_pairs, chance))
    made = (pairs.for_ranker if recipe.is_ranker else pairs.for_judge)(data, items, real, chance)
    mined = list(pairs.mined(data, kbs if 2 in rounds else [], recipe.is_ranker))
    return batches(recipe, [*made, *mined[:: recipe.mined_step]], chance)


def make(recipe: Recipe, data: corpus.Corpus, checkpoints: Path, delta: Path) -> None:
    torch.manual_seed(1)
    network = Network(recipe.model, recipe.tuned_layers, recipe.rank)
    for stage, rounds in enumerate(recipe.stages, 1):
        checkpoint = checkpoints.with_name(f"{checkpoints.name}-{stage}.checkpoint")
        train(network, examples(recipe, data, rounds, held_out=False), recipe.learning_rate, checkpoint)
    held_out = examples(recipe, data, (1, 2), held_out=True)
    labelled = [pair for batch in held_out for pair in batch.pairs]
    # The logits are kept, so that another calibration takes no time.
    kept = checkpoint.with_suffix(".logits")
    if not kept.exists() or kept.stat().st_mtime < checkpoint.stat().st_mtime:
        torch.save(predict(network, held_out), kept)
    print(summary(calibrate(network.classifier, torch.load(kept), labelled, recipe.honest_weight), labelled))
    save_file(network.delta(), delta)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for the public sources and the checkpoints")
    parser.add_argument("--only", action="append", choices=RECIPES, help="train only this model (may be repeated)")
    parser.add_argument("--stages", type=int, help="stop after this many stages")
    parser.add_argument("--out", type=Path, default=DELTAS, help="the folder for the deltas")
    parser.add_argument("--inputs", type=Path, help="the built example `inputs` of factwarden-detect")
    args = parser.parse_args()
    data = corpus.read(args.work / "sources", args.inputs)
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.only or RECIPES:
        print(name)
        recipe = replace(RECIPES[name], stages=RECIPES[name].stages[: args.stages])
        make(recipe, data, args.work / name, args.out / f"{name}.safetensors")


if __name__ == "__main__":
    main()
