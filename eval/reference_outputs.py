"""Write what Hugging Face transformers gives for the default models, for the parity tests.

python eval/reference_outputs.py > shared/models/tests/reference.json
"""

import json
import sys
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoModelForSequenceClassification, AutoTokenizer

from pinned import CATALOG, MODELS, NAMES

# Long enough to reach the relative positions that share a bucket.
LONG = " ".join(f"Berth {n} takes ships of up to {n + 7} metres." for n in range(1, 17))
TEXTS = {
    "english": ["The ferry leaves at 07:15.", "Café Zoë charges €4.50 for a crêpe.", LONG],
    "multilingual": ["Паром отходит в 07:15."],
}
PAIRS = {
    "english": [
        ("The bridge opened in 1932.", "The bridge opened in 1938."),
        ("The bridge opened in 1932, after eight years of work.", "Building the bridge took eight years."),
        ("The bridge opened in 1932.", "The bridge is painted grey."),
        ("Most guests liked the soup.", "Some guests did not like the soup."),
        (LONG, "Berth 2 takes ships of up to 9 metres."),
    ],
    "multilingual": [
        ("Мост открыли в 1932 году.", "Мост открыли в 1938 году."),
        ("Мост открыли в 1932 году.", "Мост серый."),
    ],
}
QUESTIONS = [
    ("When did the bridge open?", "After eight years of work, the bridge opened on 19 March 1932."),
    ("Who runs the café?", "The café — a former boathouse — is run by Zoë Müller."),
    ("What is the longest ship that berth 14 takes?", LONG),
    ("Who designed the bridge?", "The ferry leaves at 07:15."),
]


def load(kind: type[Any], name: str) -> tuple[Any, Any]:
    repo, revision = name.split("@")
    return AutoTokenizer.from_pretrained(repo, revision=revision), kind.from_pretrained(repo, revision=revision).float()


def embeddings(models: str, for_queries: bool = False) -> list[dict[str, Any]]:
    base = MODELS[models]["embedder"]
    tokenizer, model = trained(base, f"{models}-query", AutoModel) if for_queries else load(AutoModel, base)
    means = [model(**tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0) for text in TEXTS[models]]
    vectors = [[round(x, 5) for x in (mean / mean.norm()).tolist()] for mean in means]
    return [{"text": text, "vector": vector} for text, vector in zip(TEXTS[models], vectors, strict=True)]


def inferences(models: str) -> list[dict[str, Any]]:
    tokenizer, model = load(AutoModelForSequenceClassification, MODELS[models]["nli"])
    rows = []
    for pair in PAIRS[models]:
        odds = model(**tokenizer(*pair, return_tensors="pt")).logits[0].softmax(0).tolist()
        rows.append({"pair": pair, **{model.config.id2label[at]: round(p, 5) for at, p in enumerate(odds)}})
    return rows


def trained(name: str, delta_name: str, kind: type[Any] = AutoModelForSequenceClassification) -> tuple[Any, Any]:
    """A model with its delta merged in."""
    tokenizer, model = load(kind, name)
    delta = load_file(CATALOG.parent.parent / f"deltas/{delta_name}.safetensors")
    for full_name, weight in model.named_parameters():
        key = full_name.removeprefix(f"{model.base_model_prefix}.")
        if key in delta:
            weight.copy_(delta[key])
        elif f"{key}.up" in delta:
            weight += delta[f"{key}.up"].float() @ delta[f"{key}.down"].float()
    return tokenizer, model


def judgments(models: str) -> list[dict[str, Any]]:
    """Those of the ranker and of the first judge."""
    prefix = "" if models == "english" else "MULTILINGUAL_"
    ranker_tokenizer, ranker = trained(NAMES[f"{prefix}MARCO"], f"{models}-ranker")
    tokenizer, judge = trained(NAMES[f"{prefix}DEBERTA"], f"{models}-judge")
    rows = []
    for evidence, claim in PAIRS[models]:
        relevance = ranker(**ranker_tokenizer(claim, evidence, return_tensors="pt")).logits.sigmoid().item()
        conflict = judge(**tokenizer(evidence, claim, return_tensors="pt")).logits[0].softmax(0)[2].item()
        rows.append({"pair": (evidence, claim), "relevance": round(relevance, 5), "conflict": round(conflict, 5)})
    return rows


def extracts() -> list[dict[str, Any]]:
    tokenizer, model = load(AutoModelForQuestionAnswering, MODELS["english"]["reader"])
    rows = []
    for question, text in QUESTIONS:
        encoded = tokenizer(question, text, return_tensors="pt")
        output = model(**encoded)
        starts, ends = output.start_logits[0].tolist(), output.end_logits[0].tolist()
        inside = [at for at, part in enumerate(encoded.sequence_ids()) if part == 1]
        score, first, last = max((starts[a] + ends[b], a, b) for a in inside for b in inside if 0 <= b - a < 30)
        answer = text[encoded.token_to_chars(first).start : encoded.token_to_chars(last).end]
        rows.append({"pair": (question, text), "answer": answer, "margin": round(score - starts[0] - ends[0], 4)})
    return rows


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    sets = {
        models: {
            "embeddings": embeddings(models),
            "inferences": inferences(models),
            "judgments": judgments(models),
            "queries": embeddings(models, for_queries=True),
        }
        for models in MODELS
    }
    json.dump({**sets, "extracts": extracts()}, sys.stdout, ensure_ascii=False)
