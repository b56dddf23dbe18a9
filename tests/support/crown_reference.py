"""Crown convolution by brute force in float64, from vectors, sharing no code with the layer."""

import itertools

import numpy as np


def crown_weights(height, width, radius, rings, bearings):
    """The weight [p, q, ring, bearing] of input pixel q on each tap of output pixel p."""
    theta = np.repeat((np.arange(height) + 0.5) * np.pi / height, width)
    phi = np.tile((np.arange(width) + 0.5) * 2 * np.pi / width, height)
    points = np.stack([np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)], axis=1)
    radius = np.radians(radius)
    weights = np.zeros((len(points), len(points), rings, bearings))
    for p, centre in enumerate(points):
        east = np.cross([0, 0, 1], centre) / np.sin(theta[p])
        north = np.cross(centre, east)
        distance = np.arctan2(np.linalg.norm(np.cross(centre, points), axis=1), points @ centre)
        bearing = np.arctan2(points @ east, points @ north)
        area = np.sin(theta) * (distance <= radius + 1e-9)
        area *= rings * bearings / area.sum()
        for a, b in itertools.product(range(rings), range(bearings)):
            ring = np.interp(distance, (np.arange(rings) + 0.5) * radius / rings, np.eye(rings)[a])
            spokes = np.arange(bearings) * 2 * np.pi / bearings
            column = np.interp(bearing, spokes, np.eye(bearings)[b], period=2 * np.pi)
            weights[p, :, a, b] = area * ring * np.where(np.sin(distance) < 1e-9, 1 / bearings, column)
    return weights


def crown_conv(inputs, kernel, radius, upstream):
    """The output, and the gradients of `sum(output * upstream)` for the inputs and the kernel."""
    batch, height, width, channels = inputs.shape
    weights = crown_weights(height, width, radius, *kernel.shape[:2])
    x = inputs.reshape(batch, -1, channels).astype(np.float64)
    dy = upstream.reshape(batch, height * width, -1).astype(np.float64)
    taps = np.einsum("pqab,nqc->npabc", weights, x, optimize=True)
    output = np.einsum("npabc,abcf->npf", taps, kernel, optimize=True)
    back = np.einsum("npf,abcf->npabc", dy, kernel, optimize=True)
    return (
        output.reshape(upstream.shape),
        np.einsum("pqab,npabc->nqc", weights, back, optimize=True).reshape(inputs.shape),
        np.einsum("npabc,npf->abcf", taps, dy, optimize=True),
    )
