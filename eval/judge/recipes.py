"""What is trained, and how. A recipe's name is that of its file in shared/models/deltas."""

from dataclasses import dataclass

from pinned import NAMES


@dataclass(frozen=True)
class Stage:
    """One pass over some of the data."""

    # The rounds of items that it reads.
    rounds: tuple[int, ...]
    learning_rate: float
    # How many pairs of real sentences it draws.
    real_pairs: int
    # Every so-manyth pair of the first mining is read, if any is. Later ones are read with their round.
    mined_step: int | None = None
    # How many real sentences are edited. Half as many items are reversed. See variations.py.
    variations: int = 0
    # The share of the items' neighbours that is read.
    neighbours: float = 1.0
    # If this is set, the ranker learns from the search hits that were read, and from this share of the other items.
    beside_hits: float | None = None
    # How many English items are read from the start of each file, if not all.
    english_lines: int | None = None


@dataclass(frozen=True)
class Recipe:
    model: str
    is_ranker: bool
    # How many of the top layers get adapters, and of what rank.
    tuned_layers: int
    rank: int
    stages: tuple[Stage, ...]
    is_multilingual: bool = False
    # In calibration, an honest pair counts this many times: conflicts are rarer in use than among the items.
    honest_weight: float = 1.0


@dataclass(frozen=True)
class QueryRecipe:
    """A query embedder. The fields mean what they do in a recipe and its stages."""

    model: str
    rounds: tuple[int, ...]
    english_lines: int | None = None
    is_multilingual: bool = False


def two_stages(learning_rate: float, real_pairs: int) -> tuple[Stage, ...]:
    """Hard negatives were mined with the models of the first stage, and are read in the second."""
    return Stage((1,), learning_rate, real_pairs), Stage((2,), learning_rate, real_pairs, mined_step=1)


def three_stages(learning_rate: float, real_pairs: int) -> tuple[Stage, ...]:
    last = Stage((3,), learning_rate * 0.6, real_pairs=60, mined_step=4, variations=200, neighbours=0.65)
    return *two_stages(learning_rate, real_pairs), last


RANKER_STAGES = (
    *two_stages(8e-4, 2000),
    Stage((3,), 8e-4 * 0.6, real_pairs=600, mined_step=4),
    Stage((1, 2, 3, 4), 6e-4, real_pairs=1500, mined_step=3, beside_hits=0.4),
)

# What is learnt in English carries over in part, and only the English items are about real pages.
MULTILINGUAL_RANKER_STAGES = (
    Stage((1, 2, 3, 4, 6), 8e-4, real_pairs=1500, mined_step=3, beside_hits=1.0, english_lines=300),
)
MULTILINGUAL_JUDGE_STAGES = (
    Stage((1, 2, 3, 6), 6e-4, real_pairs=400, mined_step=2, variations=200, english_lines=300),
    Stage((1, 2, 6), 3e-4, real_pairs=200, mined_step=6, neighbours=0.8, english_lines=30),
)

QUERY_RECIPES = {
    "english-query": QueryRecipe(NAMES["MINI_LM"], (1, 2, 3, 4)),
    "multilingual-query": QueryRecipe(
        NAMES["MULTILINGUAL_MINI_LM"], (1, 2, 3, 4, 6), english_lines=300, is_multilingual=True
    ),
}

RECIPES = {
    "english-ranker": Recipe(NAMES["MARCO"], True, 6, 32, RANKER_STAGES),
    "english-judge": Recipe(NAMES["DEBERTA"], False, 8, 16, three_stages(6e-4, 500)),
    "english-large-judge": Recipe(NAMES["LARGE_DEBERTA"], False, 12, 16, three_stages(4e-4, 300), honest_weight=3),
    "multilingual-ranker": Recipe(
        NAMES["MULTILINGUAL_MARCO"], True, 6, 16, MULTILINGUAL_RANKER_STAGES, is_multilingual=True
    ),
    "multilingual-judge": Recipe(
        NAMES["MULTILINGUAL_DEBERTA"], False, 8, 16, MULTILINGUAL_JUDGE_STAGES, is_multilingual=True, honest_weight=3
    ),
}
