"""One pass over the batches, which goes on from its checkpoint if it was stopped."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from judge.batches import UNKNOWN, Batch
from judge.network import Encoder, Network
from judge.pairs import Pair

CHECKPOINT_STEPS = 25
WARM_UP = 0.05
MARKS_WEIGHT = 0.5
# The marker starts from nothing, so it learns faster than the adapters.
MARKER_SPEED = 4

Step = TypeVar("Step")


def label_losses(logits: Tensor, pairs: list[Pair]) -> Tensor:
    """For each pair, minus the logarithm of the probability of the outputs that count as right."""
    if logits.shape[1] == 1:
        logits = functional.pad(logits, (1, 0))
    right = torch.tensor([[output in pair.label for output in range(logits.shape[1])] for pair in pairs])
    return -logits.log_softmax(1).masked_fill(~right, -torch.inf).logsumexp(1)


def loss(network: Network, batch: Batch) -> Tensor:
    logits, marks = network(batch.ids, batch.segments, batch.mask)
    total, known = label_losses(logits, batch.pairs).mean(), batch.marks != UNKNOWN
    if known.any():
        total = total + MARKS_WEIGHT * functional.binary_cross_entropy_with_logits(marks[known], batch.marks[known])
    return total


@torch.no_grad()
def predict(network: Network, batches: list[Batch]) -> Tensor:
    return torch.cat([network(batch.ids, batch.segments, batch.mask)[0] for batch in batches])


def train(network: Network, batches: list[Batch], rate: float, checkpoint: Path) -> None:
    descend(network, batches, lambda batch: loss(network, batch), rate, checkpoint)


def descend(
    network: Encoder, batches: Sequence[Step], loss_of: Callable[[Step], Tensor], rate: float, checkpoint: Path
) -> None:
    adapters = [tensor for name, tensor in network.named_parameters() if not name.startswith("marker")]
    marker = [tensor for name, tensor in network.named_parameters() if name.startswith("marker")]
    groups: list[dict] = [{"params": adapters}, {"params": marker, "lr": rate * MARKER_SPEED}]
    optimiser = torch.optim.AdamW(groups, lr=rate, betas=(0.9, 0.98), fused=True)
    steps = len(batches)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: min((at + 1) / WARM_UP, steps - at) / steps)
    parts: dict = {"network": network, "optimiser": optimiser, "schedule": schedule}
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        if saved["steps"] != steps:
            raise SystemExit(f"{checkpoint} was made from other data. Delete it to start again.")
        for name, part in parts.items():
            part.load_state_dict(saved[name])
    started, losses = time.monotonic(), []
    for step, batch in enumerate(batches[schedule.last_epoch :], schedule.last_epoch + 1):
        optimiser.zero_grad()
        (current := loss_of(batch)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        losses.append(current.item())
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save({name: part.state_dict() for name, part in parts.items()} | {"steps": steps}, partial)
            partial.replace(checkpoint)
            print(f"step {step} of {steps}: loss {sum(losses) / len(losses):.3f}, {time.monotonic() - started:.0f} s")
            losses.clear()
