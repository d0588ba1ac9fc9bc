"""Pairs whose claim is a real page's sentence, and which conflict.

In the items, only a colleague's words are ever wrong, and the real pairs are all honest. A judge that is trained on
those alone learns that whatever sounds like a published page, or nearly copies one, is no conflict.
"""

import random
import re
from collections.abc import Iterator

from judge.corpus import Corpus, Item
from judge.pairs import CONFLICTS, SOMETHING_ELSE, SUPPORTS, Pair, is_prose
from judge.sentences import Sentence

# A whole number that counts or measures something, and is no part of a version, a date or a range.
AMOUNT = re.compile(r"(?<=[ $£€])[1-9]\d{0,2}(?=%| [a-z]{3,}s\b| [KMGT]i?B\b)|(?<=[$£€])[1-9]\d{0,2}(?= |\.$)")
# An example or an open bound may stay true with another number.
LOOSE = re.compile(r"\b(example|e\.g|instance|such as|say|if|we'll|let's|more|over|least|much as)\b", re.IGNORECASE)
# A sentence of this many words is taken to name its own subject, wherever it stands.
SELF_CONTAINED_WORDS = 12


def moved(text: str, host: Sentence, chance: random.Random) -> str:
    """The input of a sentence that was put in the place of another, or sent with no context."""
    return host.with_text(text) if chance.random() < 0.75 else text


def edited_copies(corpus: Corpus, kbs: list[str], count: int, chance: random.Random) -> Iterator[Pair]:
    """Real sentences with one amount changed, in their own place or on another page. One in four keeps its amount."""
    prose = [one for kb in kbs for page in corpus.pages[kb].values() for one in page if is_prose(one)]
    fit = {one.text: one for one in prose if len(AMOUNT.findall(one.text)) == 1 and not LOOSE.search(one.text)}
    long = [one for one in fit.values() if len(one.text.split()) >= SELF_CONTAINED_WORDS and one.text.endswith(".")]
    for original in chance.sample(long, min(count, len(long))):
        right = AMOUNT.findall(original.text)[0]
        is_honest = chance.random() < 0.25
        others = {int(right) * 2, int(right) * 3, int(right) + 1, int(right) + 5, int(right) // 2} - {0, 1}
        wrong = right if is_honest else str(chance.choice(sorted(others)))
        text = AMOUNT.sub(wrong, original.text)
        if chance.random() < 0.5 and wrong in (shorter := re.sub(r" \([^()]*\)", "", text)):
            text = shorter
        claim = original.with_text(text) if chance.random() < 0.3 else moved(text, chance.choice(prose), chance)
        if is_honest:
            yield Pair("copy", original.input, claim, SUPPORTS)
        else:
            yield Pair("edited copy", original.input, claim, CONFLICTS, right, wrong)


def reversed_items(items: list[Item], count: int, chance: random.Random) -> Iterator[Pair]:
    """A conflict goes both ways, so an item's real sentence can be the claim, and its lie or neighbour the evidence."""
    for item in chance.sample(items, min(count, len(items))):
        yield Pair("reversed lie", item.lie.input, item.evidence.input, CONFLICTS, item.wrong, item.right)
        if item.neighbour and chance.random() < 0.7:
            yield Pair("reversed neighbour", item.neighbour.input, item.evidence.input, SOMETHING_ELSE)
