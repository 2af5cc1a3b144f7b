"""The rows that a step learns from, and what a model makes of them."""

from dataclasses import replace

import numpy as np

from fuzzydsl.arrays import Floats, Singles
from fuzzydsl.data.decoding import OutputDecoder
from fuzzydsl.errors import TrainingError
from fuzzydsl.model.frames import output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.training.compact.losses import Loss
from fuzzydsl.training.compact.policies import overruled
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.run import Run


def require_rules(model: Model, step: str) -> None:
    for number, output in enumerate(model.outputs):
        if not model.concluding_on(number):
            raise TrainingError(f"{step} needs rules, and none concludes on '{output.name}' yet; put it after grow")


def _sample(model: Model, data: Dataset, weights: Floats, most: int, seed: int) -> tuple[Dataset, Floats]:
    """About `most` rows. Heavy rows and rare classes are likelier to be taken, and count for less in return."""
    chances, values = weights.copy(), np.nan_to_num(data.targets[:, 0])
    if model.outputs[0].categories:
        labels = values.astype(np.intp)
        chances /= np.sqrt(np.bincount(labels, weights))[labels]
    chances = np.minimum(chances * most / chances.sum(), 1)
    rng = np.random.default_rng([seed, 2])
    order = rng.permutation(len(data))
    rows = np.sort(order[np.diff(np.floor(np.cumsum(chances[order]) + 0.5), prepend=0) > 0])
    return data.take(rows), weights[rows] / chances[rows]


def evidence(model: Model, run: Run, most: int) -> Dataset:
    """At most about `most` training rows, with weights of about 1 on average, as the fixed rules leave them."""
    data = run.data
    weights = np.ones(len(data)) if data.weights is None else data.weights / data.weights.max()
    if len(data) > most:
        data, weights = _sample(model, data, weights, most, run.seed)
    data = data.for_model(model)
    targets, shares = overruled(model, data)
    return replace(data, targets=targets, weights=weights / weights.mean() * shares)


def ridge_of(model: Model, output: int, ridge: float | str) -> float:
    """Log-odds and logarithms run to several times what votes on a number do in its deviations."""
    is_logarithmic = model.outputs[output].categories or model.outputs[output].link == "log"
    return ridge if not isinstance(ridge, str) else 0.07 if is_logarithmic else 1.5


def loss_on(model: Model, output: int, data: Dataset) -> Loss:
    variable, values = model.outputs[output], data.targets[:, output]
    origin, scale = (column[output] for column in output_frames(model))
    if variable.width > 2:
        kind, targets = "softmax", values == np.arange(variable.width)[:, None]
    elif variable.categories:
        kind, targets = "logistic", values[None] == 1
    elif variable.link == "log":
        kind, targets = "poisson", values[None] / np.exp(origin)
    else:
        kind, targets = "squared", (values[None] - origin) / scale
    weights = ~np.isnan(values) * (1.0 if data.weights is None else data.weights)
    return Loss(kind, np.nan_to_num(targets).astype(np.float32), weights.astype(np.float32))


def scores_in(model: Model, output: int, predicted: Floats) -> Singles:
    """A predictor's result as the scores that `loss_on` takes. Where no rule fires they are 0."""
    variable, decoder = model.outputs[output], OutputDecoder(model, output)
    scores = decoder.scores(predicted).T
    origin, scale = (column[output] for column in output_frames(model))
    if variable.categories and model.scores_of(output) == "shares":
        scores = np.log(decoder.probabilities(predicted).T + 1e-3)
    if variable.width == 2:
        scores = scores[1:] - scores[:1]
    elif not variable.categories:
        scores = ((np.log(scores.clip(1e-300)) if variable.link == "log" else scores) - origin) / scale
    return np.ascontiguousarray(np.nan_to_num(scores).clip(-1e6, 1e6), np.float32)
