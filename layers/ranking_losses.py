"""The CVS paper's ranking losses. Each takes scores of one shape and returns a loss for each."""

from keras import ops

from layers.constants import Tensor
from pano360.errors import InputError


def pairwise_loss(positive: Tensor, negative: Tensor) -> Tensor:
    """max(0, negative - positive + 1)."""
    return ops.relu(ops.subtract(negative, positive) + 1.0)


def triplet_loss(professional: Tensor, casual: Tensor, negative: Tensor, alpha: float = 0.3) -> Tensor:
    """Equation 3: `alpha` weighs professional over casual, and the rest casual over negative."""
    if not 0 <= alpha <= 1:
        raise InputError(f"alpha must be from 0 to 1, not {alpha}.")
    return alpha * pairwise_loss(professional, casual) + (1 - alpha) * pairwise_loss(casual, negative)


def huber_ranking_loss(positive: Tensor, negative: Tensor, delta: float = 1.5) -> Tensor:
    """RankNet's loss: the Huber function of the pairwise loss, which is quadratic up to `delta`."""
    violation = pairwise_loss(positive, negative)
    quadratic = ops.minimum(violation, delta)
    return quadratic * (violation - quadratic / 2)


def logistic_loss(positive: Tensor, negative: Tensor) -> Tensor:
    """AutoCam's loss: the mean cross-entropy of telling the positive from the negative, with scores as logits."""
    return (ops.softplus(ops.negative(positive)) + ops.softplus(negative)) / 2
