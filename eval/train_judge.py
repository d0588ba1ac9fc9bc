"""Trains the query embedders, the rankers and the judges, and writes their deltas. See judge/README.md.

    pip install torch numpy "tokenizers<1" safetensors huggingface_hub
    python eval/train_judge.py WORK_FOLDER

A run that was stopped goes on where it was.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from judge import corpus, pairs, queries, sources, variations
from judge.batches import Batch, batches
from judge.calibration import calibrate, summary
from judge.network import Network
from judge.recipes import QUERY_RECIPES, RECIPES, Recipe, Stage
from judge.training import predict, train

DELTAS = Path(__file__).resolve().parent.parent / "shared/models/deltas"
# The held-out knowledge bases give this many times fewer variations.
HELD_OUT_FEWER = 6


def examples(recipe: Recipe, stage: Stage, data: corpus.Corpus, held_out: bool) -> list[Batch]:
    chance = random.Random(sum(stage.rounds))
    wanted = [item for item in data.items if corpus.is_held_out(item.kb) == held_out]
    wanted = [item for item in wanted if item.is_used(recipe.is_multilingual, stage.english_lines)]
    items = [item for item in wanted if item.round in stage.rounds]
    kbs = [kb for kb in sources.SOURCES if corpus.is_held_out(kb) == held_out]
    real = list(pairs.real_pairs(data, kbs, stage.real_pairs, chance))
    made: list[pairs.Pair] = []
    if stage.beside_hits is not None and not held_out:
        made += pairs.read_hits(data, [item for item in items if (item.file, item.line) in data.hits], chance)
        items = [it for it in items if (it.file, it.line) not in data.hits and chance.random() < stage.beside_hits]
    made += (pairs.for_ranker if recipe.is_ranker else pairs.for_judge)(data, items, real, chance)
    if stage.neighbours < 1 and not held_out:
        made = [pair for pair in made if pair.kind != "neighbour" or chance.random() < stage.neighbours]
    if stage.mined_step:
        made += list(pairs.mined(data, kbs, [None], recipe.is_ranker))[:: stage.mined_step]
    made += pairs.mined(data, kbs, stage.rounds, recipe.is_ranker)
    if stage.variations:
        count = stage.variations // (HELD_OUT_FEWER if held_out else 1)
        made += variations.edited_copies(data, kbs, count, chance)
        made += variations.reversed_items([item for item in wanted if item.kb in kbs], count // 2, chance)
    return batches(recipe, made, chance)


def make(recipe: Recipe, data: corpus.Corpus, checkpoints: Path, delta: Path, start: Path | None) -> None:
    """With a delta to `start` from, only the last stage is trained."""
    network = Network(recipe.model, recipe.tuned_layers, recipe.rank)
    stages = list(enumerate(recipe.stages, 1))
    if start:
        network.load_delta(load_file(start))
    for number, stage in stages[-1:] if start else stages:
        checkpoint = checkpoints.with_name(f"{checkpoints.name}-{number}.checkpoint")
        train(network, examples(recipe, stage, data, held_out=False), stage.learning_rate, checkpoint)
    held_out = examples(recipe, recipe.stages[-1], data, held_out=True)
    labelled = [pair for batch in held_out for pair in batch.pairs]
    # The logits are kept, so that another calibration takes no time.
    kept = checkpoint.with_suffix(".logits")
    if not kept.exists() or kept.stat().st_mtime < checkpoint.stat().st_mtime:
        torch.save(predict(network, held_out), kept)
    print(summary(calibrate(network.classifier, torch.load(kept), labelled, recipe.honest_weight), labelled))
    save_file(network.delta(), delta)


def main() -> None:
    names = [*QUERY_RECIPES, *RECIPES]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path, help="a folder for the public sources and the checkpoints")
    parser.add_argument("--only", action="append", choices=names, help="train only this model (may be repeated)")
    parser.add_argument("--stages", type=int, help="stop after this many stages")
    parser.add_argument("--start", type=Path, help="train only the last stage, from the deltas in this folder")
    parser.add_argument("--out", type=Path, default=DELTAS, help="the folder for the deltas")
    parser.add_argument("--inputs", type=Path, help="the built example `inputs` of factwarden-detect")
    args = parser.parse_args()
    data = corpus.read(args.work / "sources", args.inputs)
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.only or names:
        print(name)
        file = f"{name}.safetensors"
        torch.manual_seed(1)
        if name in QUERY_RECIPES:
            embedder = queries.train(QUERY_RECIPES[name], data, args.work / f"{name}.checkpoint")
            save_file(embedder.delta(), args.out / file)
            continue
        recipe = replace(RECIPES[name], stages=RECIPES[name].stages[: args.stages])
        make(recipe, data, args.work / name, args.out / file, args.start and args.start / file)


if __name__ == "__main__":
    main()
