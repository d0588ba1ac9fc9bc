"""A keyword search (BM25), which finds the look-alike sentences that serve as hard negatives."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy

from judge.sentences import Sentence

STEM_LETTERS = 6
SATURATION, LENGTH_WEIGHT = 1.2, 0.75


def stems(text: str) -> list[str]:
    return [word[:STEM_LETTERS] for word in re.findall(r"\w+", text.casefold())]


def overlap(one: Sentence, other: Sentence) -> float:
    """The share of their words that both have."""
    ours, theirs = set(stems(one.text)), set(stems(other.text))
    return len(ours & theirs) / max(len(ours | theirs), 1)


class Search:
    def __init__(self, sentences: list[Sentence]) -> None:
        self.sentences = sentences
        # A sentence's own words count twice as much as its context's.
        counts = [Counter(stems(f"{sentence.input} {sentence.text}")) for sentence in sentences]
        mean = sum(count.total() for count in counts) / len(counts)
        postings: dict[str, dict[int, float]] = defaultdict(dict)
        for at, count in enumerate(counts):
            damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * count.total() / mean)
            for stem, times in count.items():
                postings[stem][at] = times / (times + damping)
        self.postings = {
            stem: (numpy.array(list(found)), numpy.array(list(found.values())) * math.log(len(counts) / len(found)))
            for stem, found in postings.items()
        }

    def hits(self, query: Sentence, count: int) -> Iterator[int]:
        scores = numpy.zeros(len(self.sentences))
        for stem, times in Counter(stems(f"{query.input} {query.text}")).items():
            if stem in self.postings:
                places, weights = self.postings[stem]
                scores[places] += weights * min(times, 2)
        best = numpy.argpartition(-scores, min(count, len(scores) - 1))[:count]
        return iter(sorted(best.tolist(), key=lambda at: (-scores[at], at)))
