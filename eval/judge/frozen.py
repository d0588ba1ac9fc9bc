"""Multiplies by a weight that is not trained, in the fastest way that the processor has.

With matrix units (AMX) that is bfloat16. With VNNI it is int8, for the gradient too, which is over three times as fast
as float32. Only the adapters learn, and they stay in floating point.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

CAPABILITIES = torch.cpu.get_capabilities()
FLOAT = torch.bfloat16 if CAPABILITIES.get("amx_bf16") else torch.float32
HAS_INT8 = FLOAT == torch.float32 and bool(CAPABILITIES.get("avx512_vnni"))
# Fewer rows than this are not worth quantising.
MIN_ROWS = 64
# The largest input of each column is estimated from every so-manyth row.
SAMPLED = 7


def fused(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles elementwise steps into one pass over memory. It needs a C++ compiler."""
    return torch.compile(function, dynamic=True) if HAS_INT8 else function


def by_rows(x: Tensor) -> tuple[Tensor, Tensor]:
    """Returns int8 values, and the scale of each row."""
    scale = x.abs().amax(1, keepdim=True).clamp(min=1e-20) / 127
    return (x / scale).round().to(torch.int8), scale


@fused
def quantised(x: Tensor, columns: Tensor) -> tuple[Tensor, Tensor]:
    return by_rows(x * columns)


@fused
def scaled(product: Tensor, rows: Tensor, columns: Tensor, bias: Tensor) -> Tensor:
    return product.float() * rows * columns + bias


class Int8Matrix:
    """A few columns of the input are far larger than the rest, and would leave those no precision. So each column is
    divided by the root of its size in the first batch, and the matrix is multiplied by the same (SmoothQuant)."""

    def __init__(self, matrix: Tensor, first: Tensor) -> None:
        sizes = first[::SAMPLED].abs().amax(0)
        sizes = sizes.clamp(min=sizes.median().item() + 1e-20)
        smoothing = (sizes / sizes.min()).sqrt()
        values, scale = by_rows(matrix.T.contiguous() * smoothing)
        self.values, self.scale, self.smoothing = values.T, scale[:, 0].contiguous(), 1 / smoothing

    def times(self, x: Tensor, bias: Tensor) -> Tensor:
        values, rows = quantised(x.detach().contiguous(), self.smoothing)
        return scaled(torch._int_mm(values, self.values), rows, self.scale, bias)


class Frozen:
    """A linear layer. `weight` has a row for each output, as checkpoints store it."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self.weight, self.bias = weight.to(FLOAT).T.contiguous(), bias.to(FLOAT)
        self.forward: Int8Matrix | None = None
        self.backward: Int8Matrix | None = None

    @cached_property
    def no_bias(self) -> Tensor:
        return torch.zeros(len(self.weight))

    def __call__(self, x: Tensor) -> Tensor:
        return Int8Product.apply(x, self) if HAS_INT8 and len(x) >= MIN_ROWS else torch.addmm(self.bias, x, self.weight)


class Int8Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Frozen) -> Tensor:
        context.layer = layer
        layer.forward = layer.forward or Int8Matrix(layer.weight, x)
        return layer.forward.times(x, layer.bias)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        layer: Frozen = context.layer
        layer.backward = layer.backward or Int8Matrix(layer.weight.T, gradients[0])
        return layer.backward.times(gradients[0], layer.no_bias), None
