"""A BERT, RoBERTa or DeBERTa-v3 encoder, as a classifier or an embedder, with low-rank adapters (LoRA).

It is written out, rather than taken from transformers, so that two cores can train it: the lower layers keep no
gradients, and relative positions are projected only for the distances that a batch has.
"""

import json
import math
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from judge.frozen import FLOAT, Frozen


def pinned_file(model: str, name: str) -> str:
    repository, revision = model.split("@")
    return hf_hub_download(repository, name, revision=revision)


class Adapted(nn.Module):
    """A frozen linear layer, plus the trained product `up @ down` if the rank is above 0."""

    def __init__(self, weights: dict[str, Tensor], name: str, rank: int) -> None:
        super().__init__()
        self.name, self.rank = name, rank
        self.frozen = Frozen(weights[f"{name}.weight"], weights[f"{name}.bias"])
        if rank:
            inputs, outputs = self.frozen.weight.shape
            self.down = nn.Parameter(torch.randn(rank, inputs) / math.sqrt(inputs))
            self.up = nn.Parameter(torch.zeros(outputs, rank))

    def forward(self, x: Tensor) -> Tensor:
        y = self.frozen(x)
        return y.addmm_(x @ self.down.T.to(FLOAT), self.up.T.to(FLOAT)) if self.rank else y


class Norm:
    def __init__(self, weights: dict[str, Tensor], name: str, epsilon: float) -> None:
        self.weight, self.bias = weights[f"{name}.weight"].to(FLOAT), weights[f"{name}.bias"].to(FLOAT)
        self.epsilon = epsilon

    def __call__(self, x: Tensor) -> Tensor:
        return functional.layer_norm(x, self.weight.shape, self.weight, self.bias, self.epsilon)


def by_distance(scores: Tensor) -> Tensor:
    """Turns scores over the distances -length..length-1 into a square, whose cell (i, j) has the distance j - i."""
    length = scores.shape[-2]
    shifted = scores.flatten(-2)[..., length:]
    return shifted.unflatten(-1, (length, 2 * length - 1))[..., :length]


class Layer(nn.Module):
    def __init__(self, weights: dict[str, Tensor], config: dict, number: int, rank: int) -> None:
        super().__init__()
        name, suffix = f"encoder.layer.{number}", "_proj" if config["model_type"] == "deberta-v2" else ""
        self.heads = config["num_attention_heads"]
        self.query = Adapted(weights, f"{name}.attention.self.query{suffix}", rank)
        self.key = Adapted(weights, f"{name}.attention.self.key{suffix}", rank)
        self.value = Adapted(weights, f"{name}.attention.self.value{suffix}", rank)
        self.merge = Adapted(weights, f"{name}.attention.output.dense", rank)
        self.widen = Adapted(weights, f"{name}.intermediate.dense", rank)
        self.narrow = Adapted(weights, f"{name}.output.dense", rank)
        self.merge_norm = Norm(weights, f"{name}.attention.output.LayerNorm", config["layer_norm_eps"])
        self.narrow_norm = Norm(weights, f"{name}.output.LayerNorm", config["layer_norm_eps"])

    def forward(self, x: Tensor, padding: Tensor, positions: Tensor | None) -> Tensor:
        """`x` has a row for each token of the batch. `padding` is added to the attention scores of each sequence."""
        batch, length = padding.shape

        def split(rows: Tensor) -> Tensor:
            return rows.view(batch, length, self.heads, -1).permute(2, 0, 1, 3).contiguous()

        def against(states: Tensor, table: Tensor) -> Tensor:
            table = table.view(2 * length, self.heads, -1).permute(1, 2, 0)
            return by_distance((states.flatten(1, 2) @ table).view(self.heads, batch, length, -1))

        query, key, value = split(self.query(x)), split(self.key(x)), split(self.value(x))
        scores = query @ key.transpose(-1, -2)
        if positions is not None:
            scores += against(query, self.key(positions[1:].flip(0)))
            scores += against(key, self.query(positions[:-1])).transpose(-1, -2)
        scale = (query.shape[-1] * (1 if positions is None else 3)) ** -0.5
        attention = torch.add(padding[:, None, :], scores, alpha=scale).softmax(-1)
        mixed = (attention @ value).permute(1, 2, 0, 3).reshape(x.shape)
        x = self.merge_norm(x + self.merge(mixed))
        return self.narrow_norm(x + self.narrow(functional.gelu(self.widen(x))))


def dense(weights: dict[str, Tensor], name: str) -> nn.Linear:
    weight = weights[f"{name}.weight"]
    layer = nn.Linear(weight.shape[1], weight.shape[0])
    layer.load_state_dict({"weight": weight, "bias": weights[f"{name}.bias"]})
    return layer


def base_weights(model: str) -> dict[str, Tensor]:
    weights = load_file(pinned_file(model, "model.safetensors"))
    for prefix in ("bert.", "roberta.", "deberta."):
        weights = {name.removeprefix(prefix): tensor for name, tensor in weights.items()}
    return weights


class Encoder(nn.Module):
    """A model whose last `tuned` layers have adapters."""

    def __init__(self, model: str, weights: dict[str, Tensor], tuned: int, rank: int) -> None:
        super().__init__()
        self.model = model
        self.config = config = json.loads(Path(pinned_file(model, "config.json")).read_text())
        self.relative, self.roberta = config["model_type"] == "deberta-v2", "roberta" in config["model_type"]
        self.words = weights["embeddings.word_embeddings.weight"]
        self.norm = Norm(weights, "embeddings.LayerNorm", config["layer_norm_eps"])
        if self.relative:
            norm = Norm(weights, "encoder.LayerNorm", config["layer_norm_eps"])
            self.positions = norm(weights["encoder.rel_embeddings.weight"].to(FLOAT))
        else:
            first = config["pad_token_id"] + 1 if self.roberta else 0
            self.positions = weights["embeddings.position_embeddings.weight"][first:]
            self.segments = weights["embeddings.token_type_embeddings.weight"]
        layers = config["num_hidden_layers"]
        self.layers = nn.ModuleList(Layer(weights, config, n, rank * (n >= layers - tuned)) for n in range(layers))

    def distances(self, length: int) -> Tensor:
        """The embeddings of the distances -length..length. Far distances share buckets, on a logarithmic scale."""
        buckets = self.config["position_buckets"]
        near, distance = buckets // 2, torch.arange(-length, length + 1)
        scale = math.log((self.config["max_position_embeddings"] - 1) / near)
        far = ((distance.abs().clamp(min=near) / near).log() / scale * (near - 1)).ceil().long() + near
        return self.positions[buckets + torch.where(distance.abs() <= near, distance, far * distance.sign())]

    def states(self, ids: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        batch, length = ids.shape
        x = self.words[ids].float()
        if not self.relative:
            x = x + self.positions[:length] + self.segments[segments.clamp(max=len(self.segments) - 1)]
        x = self.norm(x.to(FLOAT)).flatten(0, 1)
        padding = torch.where(mask, 0.0, -1e4).to(FLOAT)
        positions = self.distances(length) if self.relative else None
        for layer in self.layers:
            x = layer(x, padding, positions)
        return x.view(batch, length, -1)

    def trained(self) -> dict[str, Tensor]:
        """What is trained, under the names that the binary looks for."""
        tensors: dict[str, Tensor] = {}
        for layer in self.modules():
            if isinstance(layer, Adapted) and layer.rank:
                tensors |= {f"{layer.name}.weight.down": layer.down, f"{layer.name}.weight.up": layer.up}
        return tensors

    def delta(self) -> dict[str, Tensor]:
        return {name: tensor.detach().half().contiguous() for name, tensor in self.trained().items()}

    @torch.no_grad()
    def load_delta(self, delta: dict[str, Tensor]) -> None:
        for name, tensor in self.trained().items():
            tensor.copy_(delta[name])


class Embedder(Encoder):
    """Gives the mean of a text's states, scaled to length 1. With the rank 0 it is the base model."""

    def __init__(self, model: str, tuned: int, rank: int) -> None:
        super().__init__(model, base_weights(model), tuned, rank)

    def forward(self, ids: Tensor, segments: Tensor, mask: Tensor) -> Tensor:
        return functional.normalize((self.states(ids, segments, mask).float() * mask[..., None]).sum(1), dim=-1)


class Network(Encoder):
    """An encoder with its classifier and a marker."""

    def __init__(self, model: str, tuned: int, rank: int) -> None:
        weights = base_weights(model)
        super().__init__(model, weights, tuned, rank)
        names = ("classifier.dense", "classifier.out_proj") if self.roberta else ("pooler.dense", "classifier")
        self.pooler, self.classifier_name = Adapted(weights, names[0], rank), names[1]
        self.classifier = dense(weights, self.classifier_name)
        self.marker = nn.Linear(self.config["hidden_size"], 1)

    def forward(self, ids: Tensor, segments: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the logits of each sequence's label, and of each token's being one of the conflicting words."""
        states = self.states(ids, segments, mask)
        pooled = self.pooler(states[:, 0])
        pooled = functional.gelu(pooled) if self.relative else pooled.tanh()
        return self.classifier(pooled.float()), self.marker(states.float())[..., 0]

    def trained(self) -> dict[str, Tensor]:
        tensors = super().trained()
        for name, head in ((self.classifier_name, self.classifier), ("marker", self.marker)):
            tensors |= {f"{name}.weight": head.weight, f"{name}.bias": head.bias}
        return tensors
