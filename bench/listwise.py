"""Fit a small network to put the evidence first in each shortlist: softmax loss, Adam, plain numpy."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_BATCH = 32
_PADDING = -1e4


@dataclass(frozen=True)
class Recipe:
    hidden: int = 16
    steps: int = 600
    rate: float = 0.01
    decay: float = 0.02
    # Several small networks, averaged, vary less than one large one.
    members: int = 3


def fit(
    lists: Sequence[tuple[Floats, Floats]], chances: Sequence[float], prior: Floats, recipe: Recipe
) -> list[Floats]:
    """Each list is its rows' inputs and each row's worth; it is drawn by its chance.

    Only a correction to the weights `prior` is learnt, so a signal that the lists say little of keeps its weight.
    Returns direct, hidden, bias and output, for the score `x @ direct + relu(x @ hidden + bias) @ output`.
    """
    longest, width = max(len(worth) for _, worth in lists), lists[0][0].shape[1]
    every_row = np.concatenate([rows for rows, _ in lists])
    mean, spread = every_row.mean(axis=0), np.maximum(every_row.std(axis=0), 0.2)
    inputs = np.zeros((len(lists), longest, width), np.float32)
    worths = np.zeros((len(lists), longest), np.float32)
    offsets = np.full((len(lists), longest), _PADDING, np.float32)
    for number, (rows, worth) in enumerate(lists):
        inputs[number, : len(rows)], worths[number, : len(rows)] = (rows - mean) / spread, worth
        offsets[number, : len(rows)] = rows @ prior
    drawn = np.array(chances) / sum(chances)
    members = [_member(inputs, worths, offsets, drawn, recipe, seed) for seed in range(recipe.members)]

    direct, hidden, bias, output = (np.concatenate(part, axis=-1) for part in zip(*members, strict=True))
    direct = direct.reshape(recipe.members, width).mean(axis=0)
    # Undo the standardising, so that the network takes signals as they are.
    return [prior + direct / spread, hidden / spread[:, None], bias - mean / spread @ hidden, output / recipe.members]


def _member(
    inputs: Floats, worths: Floats, offsets: Floats, chances: NDArray[np.float64], recipe: Recipe, seed: int
) -> list[Floats]:
    random = np.random.default_rng(seed)
    width = inputs.shape[2]
    shapes = [(width,), (width, recipe.hidden), (recipe.hidden,), (recipe.hidden,)]
    weights = [(0.05 * random.standard_normal(shape)).astype(np.float32) for shape in shapes]
    momentum, energy = ([np.zeros_like(weight) for weight in weights] for _ in range(2))
    for step in range(1, recipe.steps + 1):
        batch = random.choice(len(inputs), _BATCH, p=chances)
        rate = recipe.rate * (1 - step / (recipe.steps + 1))
        for number, slope in enumerate(_slopes(weights, inputs[batch], worths[batch], offsets[batch])):
            slope = slope + recipe.decay * weights[number]
            momentum[number] += 0.1 * (slope - momentum[number])
            energy[number] += 0.01 * (slope**2 - energy[number])
            pace = np.sqrt(energy[number] / (1 - 0.99**step)) + 1e-8
            weights[number] -= rate * momentum[number] / (1 - 0.9**step) / pace
    return weights


def _slopes(weights: list[Floats], inputs: Floats, worths: Floats, offsets: Floats) -> list[Floats]:
    direct, hidden, bias, output = weights
    rows = inputs.reshape(-1, inputs.shape[2])
    active = np.maximum(rows @ hidden + bias, 0)
    scores = (rows @ direct + active @ output).reshape(worths.shape) + offsets
    shares = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    shares /= shares.sum(axis=1, keepdims=True)
    error = (shares * worths.sum(axis=1, keepdims=True) - worths).ravel() / len(inputs)
    inner = error[:, None] * output * (active > 0)
    return [error @ rows, rows.T @ inner, inner.sum(axis=0), error @ active]
