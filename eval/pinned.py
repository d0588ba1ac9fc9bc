"""The default models, read from the catalog that the binary is built with."""

import re
from pathlib import Path

CATALOG = Path(__file__).resolve().parent.parent / "shared/models/src/catalog.rs"
NAMES = dict(re.findall(r'const (\w+): PinnedModel = \(\s*"([^"]+)"', CATALOG.read_text()))
MODELS = {
    "english": {"embedder": NAMES["MINI_LM"], "nli": NAMES["DEBERTA"], "reader": NAMES["TINY_ROBERTA"]},
    "multilingual": {"embedder": NAMES["MULTILINGUAL_MINI_LM"], "nli": NAMES["MULTILINGUAL_DEBERTA"]},
}
