import itertools
import math

import numpy as np
import pytest
from keras import ops

import layers
from layers.ranking_losses import huber_ranking_loss, logistic_loss


def equation_1(maps, h):
    def kappa(u):
        return math.exp(-(u**2) / (2 * h**2)) / (math.sqrt(2 * math.pi) * h)

    k = len(maps)
    cells = itertools.product(range(k), repeat=4)
    return sum(kappa(row - i) * kappa(column - j) * maps[i, j, k * row + column] for i, j, row, column in cells)


@pytest.mark.parametrize(("k", "bandwidth"), [(5, 1.0), (3, 0.4), (4, 2.5), (1, 1.0)])
def test_pooling_is_equation_1(k, bandwidth):
    maps = np.random.default_rng(k).normal(size=(3, k, k, k * k)).astype("float32")
    scores = ops.convert_to_numpy(layers.GaussianPositionPooling(bandwidth)(maps))
    np.testing.assert_allclose(scores, [[equation_1(one, bandwidth)] for one in maps], atol=1e-5)


def test_pooling_names_a_bad_shape_or_bandwidth():
    with pytest.raises(ValueError, match=r"5, 5, 24"):
        layers.GaussianPositionPooling()(np.zeros((1, 5, 5, 24), "float32"))
    with pytest.raises(ValueError, match="not 0"):
        layers.GaussianPositionPooling(0)


def test_triplet_loss_is_equation_3():
    professional, casual, negative = np.array([[3, 2, 1], [0, 0, 0], [1, 2, 0], [5, 0, 2]], "float32").T
    np.testing.assert_allclose(layers.triplet_loss(professional, casual, negative), [0, 1, 0.3 * 2, 0.7 * 3], 1e-6)


def test_pair_losses():
    positive, negative = np.array([[2, 0], [0.5, 0], [0, 2]], "float32").T
    np.testing.assert_allclose(layers.pairwise_loss(positive, negative), [0, 0.5, 3])
    np.testing.assert_allclose(huber_ranking_loss(positive, negative), [0, 0.125, 1.5 * 3 - 1.5**2 / 2])
    likelihood = 1 / (1 + np.exp(-positive)) / (1 + np.exp(negative))
    np.testing.assert_allclose(logistic_loss(positive, negative), -np.log(likelihood) / 2, 1e-5)
