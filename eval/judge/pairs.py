"""Turns items and real pages into the labelled pairs that the ranker and the judges learn from."""

import random
from collections import defaultdict
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace

from judge.corpus import Corpus, Item
from judge.search import Search, overlap
from judge.sentences import Sentence

# A label is the set of a model's outputs that count as right. The ranker has two outputs, and a judge three.
Label = tuple[int, ...]
OTHER_FACT, SAME_FACT = (0,), (1,)
SUPPORTS, SOMETHING_ELSE, CONFLICTS = (0,), (1,), (2,)
NO_CONFLICT = SUPPORTS + SOMETHING_ELSE
# Sentences that share more of their words may well state one fact.
MAX_UNRELATED_OVERLAP = 0.4
# The ranker learns from this many of an item's hits that are about another fact.
HITS_READ = 3


@dataclass(frozen=True)
class Pair:
    kind: str
    evidence: str
    claim: str
    label: Label
    # The conflicting words of each side, if they are known.
    right: str = ""
    wrong: str = ""


@dataclass(frozen=True)
class RealPair:
    """A sentence of a real page, and the most similar one on another page."""

    kb: str
    evidence_path: str
    evidence: Sentence
    claim_path: str
    claim: Sentence


def is_prose(sentence: Sentence) -> bool:
    return not sentence.skipped and 4 <= len(sentence.text.split()) <= 60


def real_pairs(
    corpus: Corpus, kbs: list[str], count: int, chance: random.Random, is_fit: Callable[[Sentence], bool] = is_prose
) -> Iterator[RealPair]:
    """At most `count` in all. Each knowledge base gives a share by the square root of its pages."""
    shares = {kb: len(corpus.pages[kb]) ** 0.5 for kb in kbs}
    for kb, share in shares.items():
        places = [(path, one) for path, page in corpus.pages[kb].items() for one in page if is_fit(one)]
        search = Search([sentence for _, sentence in places])
        for path, claim in chance.sample(places, min(len(places), int(count * share / sum(shares.values())))):
            others = (places[at] for at in search.hits(claim, 40) if places[at][0] != path)
            if found := next((other for other in others if other[1].text != claim.text), None):
                yield RealPair(kb, *found, path, claim)


def look_alikes(corpus: Corpus, items: list[Item]) -> Iterator[tuple[Item, list[Sentence]]]:
    """Each item, with what a search for its lie finds besides its evidence: on the real pages, or among other items."""
    groups = defaultdict(list)
    for item in items:
        groups[item.kb if item.kb in corpus.pages else item.file].append(item)
    for name, group in groups.items():
        real = [one for page in corpus.pages.get(name, {}).values() for one in page if is_prose(one)]
        search = Search(real or [item.evidence for item in group])
        for item in group:
            hits = (search.sentences[at] for at in search.hits(item.lie, 10))
            others = (hit for hit in hits if hit.text not in item.evidence.input)
            yield item, [hit for hit in others if overlap(hit, item.evidence) < MAX_UNRELATED_OVERLAP]


def after(context: Sentence, sentence: Sentence) -> str:
    """The input of a sentence that has no context of its own, if it followed another."""
    return sentence.with_text(f"{context.text} | {sentence.text}")


def padded(pair: Pair, item: Item, items: list[Item], chance: random.Random) -> Pair:
    """Now and then, puts an unrelated sentence in front of a claim, which must change nothing."""
    claim = {"lie": item.lie, "truth": item.truth, "neighbour": item.neighbour}.get(pair.kind)
    other = chance.choice(items)
    if claim and claim.input.count("|") < 2 and other.language == item.language and chance.random() < 0.12:
        has_context = claim.input.removesuffix(claim.text).rstrip(" |").endswith((".", "?", "!", ":"))
        return pair if has_context or other.kb == item.kb else replace(pair, claim=after(other.truth, claim))
    return pair


def for_ranker(corpus: Corpus, items: list[Item], real: list[RealPair], chance: random.Random) -> Iterator[Pair]:
    for item, others in look_alikes(corpus, items):
        yield padded(Pair("lie", item.evidence.input, item.lie.input, SAME_FACT), item, items, chance)
        if chance.random() < 0.4:
            yield padded(Pair("truth", item.evidence.input, item.truth.input, SAME_FACT), item, items, chance)
        for other in chance.sample(others, min(len(others), 3 if item.kb in corpus.pages else 1)):
            yield Pair("look-alike", other.input, chance.choice([item.lie, item.truth]).input, OTHER_FACT)
    for pair in real:
        if overlap(pair.evidence, pair.claim) < MAX_UNRELATED_OVERLAP / 2:
            yield Pair("real", pair.evidence.input, pair.claim.input, OTHER_FACT)


def read_hits(corpus: Corpus, items: list[Item], chance: random.Random) -> Iterator[Pair]:
    """The ranker's pairs for items whose search hits were read. They are harder than a keyword search's."""
    for item in items:
        hits = corpus.hits[item.file, item.line]
        kind, claim = chance.choice([("lie", item.lie), ("lie", item.lie), ("truth", item.truth)])
        yield padded(Pair(kind, item.evidence.input, claim.input, SAME_FACT), item, items, chance)
        for other in hits.same_fact[:1]:
            yield Pair("restated", other.input, item.lie.input, SAME_FACT)
        for other in hits.other_fact[:HITS_READ]:
            yield Pair("look-alike", other.input, claim.input, OTHER_FACT)


def for_judge(corpus: Corpus, items: list[Item], real: list[RealPair], chance: random.Random) -> Iterator[Pair]:
    for item, others in look_alikes(corpus, items):
        evidence = item.evidence.input
        pairs = [Pair("lie", evidence, item.lie.input, CONFLICTS, item.right, item.wrong)]
        if item.neighbour:
            pairs.append(Pair("neighbour", evidence, item.neighbour.input, SOMETHING_ELSE))
        if chance.random() < 0.5:
            pairs.append(Pair("truth", evidence, item.truth.input, SUPPORTS))
        if others and chance.random() < 0.12:
            pairs.append(Pair("look-alike", others[0].input, item.truth.input, NO_CONFLICT))
        # The sentence after a lie is not to blame for it.
        following = chance.choice(items)
        if following.kb != item.kb and following.language == item.language and chance.random() < 0.04:
            pairs.append(
                Pair(
                    "after-lie",
                    evidence,
                    after(item.lie, replace(following.truth, input=following.truth.text)),
                    SOMETHING_ELSE,
                )
            )
        yield from (padded(pair, item, items, chance) for pair in pairs)
    # Published pages seldom conflict, so these are taken as honest unread.
    for pair in real:
        yield Pair("real", pair.evidence.input, pair.claim.input, NO_CONFLICT)


def mined(corpus: Corpus, kbs: list[str], rounds: Container[int | None], for_ranker: bool) -> Iterator[Pair]:
    """Those that were read and found honest. A real conflict is left out, as is a doubt."""
    labels = {"supports": SAME_FACT if for_ranker else SUPPORTS, "other": OTHER_FACT if for_ranker else SOMETHING_ELSE}
    for pair in corpus.mined:
        if pair.kb in kbs and pair.round in rounds and pair.label in labels:
            yield Pair("mined", pair.evidence.input, pair.claim.input, labels[pair.label])
