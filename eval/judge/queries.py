"""Trains the query embedder, which puts a claim near the index's vector of its evidence.

The passages' vectors come from the base model and stay as they are, so a new delta needs no new index.
"""

import random
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from judge.batches import tensors, tokenizer_of
from judge.corpus import Corpus, Item, is_held_out
from judge.network import Embedder
from judge.recipes import QueryRecipe
from judge.sentences import Sentence
from judge.training import descend

TUNED_LAYERS, RANK = 6, 16
LEARNING_RATE, PASSES, CLAIMS_A_STEP = 8e-4, 2, 32
# Cosines are multiplied by this before the softmax over all passages.
SHARPNESS = 30
# A passage whose cosine with the evidence is above this is a copy of it, and counts as right too.
COPY = 0.93
# Of the real pages, the sentences that are at most this far from an item's evidence compete with it.
NEARBY = 8
MAX_WORDS = 70
TEXTS_AT_ONCE = 64


def untrained(model: str) -> Embedder:
    return Embedder(model, TUNED_LAYERS, RANK)


@torch.no_grad()
def embed(embedder: Embedder, texts: list[str]) -> Tensor:
    encodings = tokenizer_of(embedder.model).encode_batch(texts)
    order = sorted(range(len(texts)), key=lambda at: len(encodings[at].ids))
    groups = (order[at : at + TEXTS_AT_ONCE] for at in range(0, len(order), TEXTS_AT_ONCE))
    vectors = torch.cat([embedder(*tensors([encodings[at] for at in group])) for group in groups])
    return vectors[torch.tensor(order).argsort()]


def indexed(model: str, passages: list[Sentence], work: Path) -> Tensor:
    """The base model's vectors of the passages. They are kept in a file, because they take minutes."""
    kept = work / f"{Path(model).name}.vectors"
    inputs, vectors = torch.load(kept) if kept.exists() else ([], torch.empty(0))
    if new := {one.input: one for one in passages}.keys() - set(inputs):
        texts = {one.input: one.as_indexed() for one in passages if one.input in new}
        inputs, vectors = inputs + list(texts), torch.cat([vectors, embed(Embedder(model, 0, 0), list(texts.values()))])
        torch.save((inputs, vectors), kept)
    places = {text: at for at, text in enumerate(inputs)}
    return vectors[[places[one.input] for one in passages]]


def nearby(pages: dict[str, list[Sentence]], items: list[Item]) -> Iterator[tuple[str, Sentence]]:
    """The sentences around the items' evidence, each with the path of its page."""
    evidence = {item.evidence.text for item in items}
    for path, page in pages.items():
        places = [at for at, one in enumerate(page) if one.text in evidence]
        for at, one in enumerate(page):
            is_near = any(abs(at - place) <= NEARBY for place in places)
            if is_near and not one.skipped and len(one.text.split()) < MAX_WORDS:
                yield path, one


def train(recipe: QueryRecipe, corpus: Corpus, checkpoint: Path) -> Embedder:
    embedder = untrained(recipe.model)
    items = [item for item in corpus.items if item.round in recipe.rounds and not is_held_out(item.kb)]
    items = [item for item in items if item.is_used(recipe.is_multilingual, recipe.english_lines)]
    around = (one for kb, pages in corpus.pages.items() for _, one in nearby(pages, [i for i in items if i.kb == kb]))
    passages = {one.input: one for one in [*(item.evidence for item in items), *around]}
    vectors = indexed(recipe.model, list(passages.values()), checkpoint.parent)
    places = {text: at for at, text in enumerate(passages)}
    chance, tokenizer = random.Random(1), tokenizer_of(recipe.model)
    steps: list[list[tuple[str, int]]] = []
    for _ in range(PASSES):
        claims = [(chance.choice([it.lie, it.lie, it.truth]).input, places[it.evidence.input]) for it in items]
        claims.sort(key=lambda claim: (len(claim[0]) // 8, chance.random()))
        groups = [claims[at : at + CLAIMS_A_STEP] for at in range(0, len(claims), CLAIMS_A_STEP)]
        steps += chance.sample(groups, len(groups))

    def loss(claims: list[tuple[str, int]]) -> Tensor:
        queries = embedder(*tensors(tokenizer.encode_batch([text for text, _ in claims])))
        logits, right = SHARPNESS * queries @ vectors.T, vectors[[at for _, at in claims]] @ vectors.T > COPY
        return (logits.logsumexp(1) - logits.masked_fill(~right, -torch.inf).logsumexp(1)).mean()

    descend(embedder, steps, loss, LEARNING_RATE, checkpoint)
    return embedder
