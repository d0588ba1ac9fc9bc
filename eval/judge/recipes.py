"""What is trained, and how. A recipe's name is that of its file in shared/models/deltas."""

from dataclasses import dataclass

from pinned import NAMES


@dataclass(frozen=True)
class Recipe:
    model: str
    is_ranker: bool
    # How many of the top layers get adapters, and of what rank.
    tuned_layers: int
    rank: int
    learning_rate: float
    # How many pairs of real sentences each stage draws.
    real_pairs: int
    # The rounds of items that each stage of training reads. The mined pairs belong to round 2.
    stages: tuple[tuple[int, ...], ...] = ((1, 2),)
    # How many English items are read from the start of each file, if not all.
    english_lines: int | None = None
    is_multilingual: bool = False
    # Every so-manyth mined pair is read.
    mined_step: int = 1
    # In calibration, an honest pair counts this many times: conflicts are rarer in use than among the items.
    honest_weight: float = 1.0


# Hard negatives were mined with the models of the first stage.
TWO_STAGES = ((1,), (2,))
RECIPES = {
    "english-ranker": Recipe(NAMES["MARCO"], True, 6, 32, 8e-4, 2000, TWO_STAGES),
    "english-judge": Recipe(NAMES["DEBERTA"], False, 8, 16, 6e-4, 500, TWO_STAGES),
    "english-large-judge": Recipe(NAMES["LARGE_DEBERTA"], False, 12, 16, 4e-4, 300, TWO_STAGES, honest_weight=3),
    "multilingual-ranker": Recipe(
        NAMES["MULTILINGUAL_MARCO"], True, 6, 16, 8e-4, 500, english_lines=80, is_multilingual=True, mined_step=4
    ),
    "multilingual-judge": Recipe(
        NAMES["MULTILINGUAL_DEBERTA"],
        False,
        6,
        16,
        6e-4,
        200,
        english_lines=80,
        is_multilingual=True,
        mined_step=4,
        honest_weight=5,
    ),
}
