"""factwarden's encoder against ONNX Runtime and PyTorch: the same texts and cores, in one run.

python eval/bench_peers.py SUITE

Each engine tokenises and runs batches of 16. Peers pad a batch to its longest text, and are given the mixed texts
sorted by length, which is their best case. Rounds alternate between the engines, and the median counts.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoModelForSequenceClassification, AutoTokenizer

from pinned import MODELS, NAMES
from product import read_rows, run, sentences, write_rows

BATCH, TOKENS, ROUNDS, SECONDS = 16, 64, 3, 2.0
LOADERS: dict[str, Any] = {
    "judge": AutoModelForSequenceClassification,
    "ranker": AutoModelForSequenceClassification,
    "embedder": AutoModel,
    "reader": AutoModelForQuestionAnswering,
}
# A delta changes no size, so the peers run the base models.
BASES = MODELS["english"] | {"judge": NAMES["DEBERTA"], "ranker": NAMES["MARCO"]}
Pair = tuple[str, str]
Engine = Callable[[dict[str, torch.Tensor]], object]


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        return self.model(input_ids=input_ids, attention_mask=attention_mask)[0]


def onnx_engine(path: Path) -> Engine:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(path, options)
    return lambda batch: session.run(None, {name: tensor.numpy() for name, tensor in batch.items()})


def peers(job: str, example: dict[str, torch.Tensor], scratch: Path) -> dict[str, Engine]:
    name, revision = BASES[job].split("@")
    exact, half = (
        FirstOutput(LOADERS[job].from_pretrained(name, revision=revision, dtype=kind)).eval()
        for kind in (torch.float32, torch.bfloat16)
    )
    axes = {name: {0: "batch", 1: "tokens"} for name in example}
    torch.onnx.export(
        exact, tuple(example.values()), scratch / "f32.onnx", input_names=list(example), dynamic_axes=axes, dynamo=False
    )
    quantize_dynamic(scratch / "f32.onnx", scratch / "int8.onnx", weight_type=QuantType.QInt8)
    return {
        "ONNX Runtime int8": onnx_engine(scratch / "int8.onnx"),
        "ONNX Runtime f32": onnx_engine(scratch / "f32.onnx"),
        "PyTorch bf16": lambda batch: half(**batch),
    }


def rate(engine: Engine, encode: Callable[[list[Pair]], dict[str, torch.Tensor]], pairs: list[Pair]) -> float:
    with torch.inference_mode():
        engine(encode(pairs[:BATCH]))
        start, done = time.perf_counter(), 0
        while time.perf_counter() - start < SECONDS:
            for first in range(0, len(pairs), BATCH):
                engine(encode(pairs[first : first + BATCH]))
            done += len(pairs)
    return done / (time.perf_counter() - start)


def compare(job: str, pairs: list[Pair], scratch: Path, instruction_sets: list[str]) -> None:
    name, revision = BASES[job].split("@")
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)

    def encode(batch: list[Pair]) -> dict[str, torch.Tensor]:
        sides = list(map(list, zip(*batch, strict=True)))[: 1 if job == "embedder" else 2]
        encoded = tokenizer(*sides, padding=True, return_tensors="pt")
        return {name: encoded[name] for name in ("input_ids", "attention_mask")}

    length = {pair: encode([pair])["input_ids"].shape[1] for pair in pairs}
    fitting = [pair for pair in length if length[pair] <= 256]
    # The embedder takes one text, and few sentences are so long, so it gets the first words of two.
    starts = (
        [(" ".join(" ".join(pair).split()[:words]), "") for pair in pairs[::2][:200] for words in (45, 50, 55)]
        if job == "embedder"
        else []
    )
    length |= {pair: encode([pair])["input_ids"].shape[1] for pair in starts}
    shapes = {
        f"16 x {TOKENS}": list({pair[0]: pair for pair in fitting + starts if length[pair] == TOKENS}.values())[:BATCH],
        "mixed": sorted(fitting[:: len(fitting) // 64][:64], key=length.__getitem__),
    }
    engines = peers(job, encode(shapes["mixed"][-BATCH:]), scratch)
    for shape, texts in shapes.items():
        assert len(texts) % BATCH == 0, f"the suite has too few texts of {TOKENS} tokens"
        file = write_rows(scratch / "pairs.jsonl", texts)
        forced = {name: ["--instruction-set", name] for name in instruction_sets}
        variants: dict[str, list[str]] = {"factwarden": [], **forced}
        rates: dict[str, list[float]] = {name: [] for name in [*variants, *engines]}
        for _ in range(ROUNDS):
            for name, flags in variants.items():
                rates[name].append(run("bench", "--model", job, "--pairs", file, *flags)[0]["sequences_per_second"])
            for name, engine in engines.items():
                rates[name].append(rate(engine, encode, texts))
        medians = {name: statistics.median(measured) for name, measured in rates.items()}
        fastest = max(medians[name] for name in engines)
        figures = ", ".join(f"{name} {median:.0f} ({median / fastest:.2f}x)" for name, median in medians.items())
        print(f"{job}, {shape}, sequences a second: {figures}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--model", choices=LOADERS, action="append")
    parser.add_argument("--instruction-set", action="append", default=[], help="also time our kernel for this one")
    arguments = parser.parse_args()
    rows = read_rows(arguments.suite / "corpus.jsonl") + read_rows(arguments.suite / "candidates.jsonl")
    texts = [sentence for row in rows for sentence in sentences(row["text"])]
    for job in arguments.model or LOADERS:
        with tempfile.TemporaryDirectory() as scratch:
            compare(job, list(zip(texts, texts[1:], strict=False)), Path(scratch), arguments.instruction_set)


if __name__ == "__main__":
    main()
