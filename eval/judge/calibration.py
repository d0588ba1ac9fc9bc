"""Measures a model on the held-out knowledge bases, and makes its outputs probabilities."""

import math

import torch
from torch import Tensor, nn

from judge.pairs import CONFLICTS, Pair
from judge.training import label_losses


def summary(logits: Tensor, pairs: list[Pair]) -> str:
    """For each kind of pair, how many the ranker finds relevant, or the judge conflicting, at three thresholds."""
    odds = logits[:, 0].sigmoid() if logits.shape[1] == 1 else logits.softmax(1)[:, CONFLICTS[0]]
    lines = [f"held out: loss {label_losses(logits, pairs).mean():.3f}; percent at 0.1, 0.5 and 0.9"]
    for kind in sorted({pair.kind for pair in pairs}):
        its = odds[torch.tensor([pair.kind == kind for pair in pairs])]
        shares = "".join(f"{100 * (its >= threshold).float().mean():7.1f}" for threshold in (0.1, 0.5, 0.9))
        lines.append(f"  {kind:12}{len(its):5}{shares}")
    return "\n".join(lines)


def calibrate(classifier: nn.Linear, logits: Tensor, pairs: list[Pair], honest_weight: float) -> Tensor:
    """Fits a temperature and a bias for each output, and folds them into the classifier. Returns the new logits."""
    scale, bias = torch.ones(1, requires_grad=True), torch.zeros(logits.shape[1], requires_grad=True)
    optimiser = torch.optim.Adam([scale, bias], lr=0.05)
    for _ in range(300):
        optimiser.zero_grad()
        label_losses(logits * scale + bias, pairs).mean().backward()
        optimiser.step()
    with torch.no_grad():
        # By Bayes's rule, more honest pairs divide the odds of the ranker's "same fact", or of the judge's "conflicts".
        bias[0 if logits.shape[1] == 1 else CONFLICTS[0]] -= math.log(honest_weight)
        classifier.weight.mul_(scale)
        classifier.bias.mul_(scale).add_(bias)
        return logits * scale + bias
