"""Tokenises pairs as the product does, and gathers those of similar length into batches."""

import random
import re
from dataclasses import dataclass

import torch
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from judge.network import pinned_file
from judge.pairs import Pair
from judge.recipes import Recipe

PAIRS = 16
# Longer pairs are cut in training, since one of them slows its whole batch.
MAX_TOKENS = 192
UNKNOWN = -1.0


@dataclass(frozen=True)
class Batch:
    pairs: list[Pair]
    ids: Tensor
    segments: Tensor
    mask: Tensor
    # For each token: 1 if it is one of the conflicting words, 0 if it is not, or UNKNOWN.
    marks: Tensor


def marks(pair: Pair, encoding: Encoding) -> list[float]:
    """Words that an item points to in Markdown are looked for without its marks of emphasis and code."""
    places = []
    for text, words in ((pair.evidence, pair.right), (pair.claim, pair.wrong)):
        words = words if words in text else re.sub(r"[*_`\[\]]", "", words)
        start = text.rfind(words) if words else -1
        places.append((start, start + len(words)) if start >= 0 else None)

    def mark(side: int | None, start: int, end: int) -> float:
        place = None if side is None else places[side]
        return float(start < place[1] and place[0] < end) if place else UNKNOWN

    return [mark(side, *offsets) for side, offsets in zip(encoding.sequence_ids, encoding.offsets, strict=True)]


def tokenizer_of(model: str) -> Tokenizer:
    tokenizer = Tokenizer.from_file(pinned_file(model, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(MAX_TOKENS)
    return tokenizer


def padded(rows: list[list], filler: float) -> Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=filler)


def tensors(encodings: list[Encoding]) -> tuple[Tensor, Tensor, Tensor]:
    """A network's arguments: the tokens' ids, their segments, and the mask that tells them from padding."""
    return (
        padded([encoding.ids for encoding in encodings], 0),
        padded([encoding.type_ids for encoding in encodings], 0),
        padded([encoding.attention_mask for encoding in encodings], 0).bool(),
    )


def batches(recipe: Recipe, pairs: list[Pair], chance: random.Random) -> list[Batch]:
    tokenizer = tokenizer_of(recipe.model)
    texts = [(pair.claim, pair.evidence) if recipe.is_ranker else (pair.evidence, pair.claim) for pair in pairs]
    encoded = list(zip(pairs, tokenizer.encode_batch(texts), strict=True))
    chance.shuffle(encoded)
    encoded.sort(key=lambda one: len(one[1].ids))

    def batch(group: list[tuple[Pair, Encoding]]) -> Batch:
        ids, segments, mask = tensors([encoding for _, encoding in group])
        known = padded([marks(pair, encoding) for pair, encoding in group], UNKNOWN)
        return Batch([pair for pair, _ in group], ids, segments, mask, known)

    made = [batch(encoded[at : at + PAIRS]) for at in range(0, len(encoded), PAIRS)]
    chance.shuffle(made)
    return made
