"""Writes a tiny model with random weights for each family, and what transformers gives for it, for the parity tests.

python eval/tiny_models.py shared/models/tests/families
"""

import json
import string
import sys
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

VOCABULARY = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", *string.ascii_lowercase]
# The first two are padded into one batch.
PAIRS = [("the pier opened", "it is shut"), ("a ferry goes", "it sails"), ("no", "yes")]
SHARED: dict[str, Any] = {
    "vocab_size": len(VOCABULARY),
    "pad_token_id": 1,
    "max_position_embeddings": 64,
    "initializer_range": 0.4,
    "id2label": {0: "contradiction", 1: "neutral", 2: "entailment"},
}
SIZES = {"hidden_size": 8, "intermediate_size": 12, "num_attention_heads": 2, "num_hidden_layers": 2}
FAMILIES: dict[str, dict[str, Any]] = {
    "bert": SIZES | {"hidden_act": "relu"},
    "distilbert": {"dim": 8, "hidden_dim": 12, "n_heads": 2, "n_layers": 2},
    "modernbert": SIZES
    | {"local_attention": 8, "classifier_pooling": "mean"}
    | dict.fromkeys(["bos_token_id", "cls_token_id"], 2)
    | dict.fromkeys(["eos_token_id", "sep_token_id"], 3),
}


def letters() -> Tokenizer:
    """Makes a token of each letter."""
    tokenizer = Tokenizer(models.BPE({token: at for at, token in enumerate(VOCABULARY)}, [], unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return tokenizer


def write(family: str, folder: Path) -> None:
    config = transformers.AutoConfig.for_model(family, **SHARED, **FAMILIES[family])
    model, tokenizer = transformers.AutoModelForSequenceClassification.from_config(config).eval(), letters()
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)

    def inputs(*texts: str) -> dict[str, torch.Tensor]:
        encoded = tokenizer.encode(*texts)
        segments = {"token_type_ids": torch.tensor([encoded.type_ids])} if family == "bert" else {}
        return {"input_ids": torch.tensor([encoded.ids]), **segments}

    def unit(vector: torch.Tensor) -> list[float]:
        return [round(value, 5) for value in (vector / vector.norm()).tolist()]

    rows = []
    for pair in PAIRS:
        contradiction, _, entailment = model(**inputs(*pair)).logits[0].softmax(0).tolist()
        states = model.base_model(**inputs(pair[0])).last_hidden_state[0]
        scores = {"entailment": round(entailment, 5), "contradiction": round(contradiction, 5)}
        rows.append({"pair": pair, **scores, "mean": unit(states.mean(0)), "first": unit(states[0])})
    (folder / "expected.json").write_text(json.dumps(rows) + "\n")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.manual_seed(1)
    for name in FAMILIES:
        write(name, Path(sys.argv[1], name))
