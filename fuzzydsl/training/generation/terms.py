"""Runs the generators of a model's variables."""

from dataclasses import replace

import numpy as np

from fuzzydsl.model.frames import input_frames, output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.terms import Terms
from fuzzydsl.model.variables import Input, words_for
from fuzzydsl.training.dataset import Dataset, scaled_inputs
from fuzzydsl.training.generation.empty_cells import find_unknown_cells
from fuzzydsl.training.generation.placing import Partition, Placer

# A sample of this size places terms as well as all rows would, without a second copy of them.
_MOST_ROWS = 50_000


def _fill_promised_terms(terms: Terms, before: Terms, partitions: list[Partition]) -> Terms:
    """Gives the words that written rules may use their numbers, in the order of the centres."""
    promised = np.flatnonzero(np.isnan(before.values[before.starts[:-1]]))
    ids = {(int(before.variables[term]), before.names[term]): term for term in promised.tolist()}
    values = terms.values.copy()
    for variables, rows in partitions if ids else ():
        for variable, row in zip(variables.tolist(), rows, strict=True):
            for word, place in zip(words_for(len(row)), np.argsort(terms.centres[row], kind="stable"), strict=True):
                if (term := ids.get((variable, word))) is not None:
                    values[terms.starts[term] : terms.starts[term + 1]] = terms.numbers_of(row[place])
                    row[place] = term
    return terms.with_values(values)


def input_placer(model: Model, data: Dataset, rng: np.random.Generator) -> Placer:
    indices = data.resample_indices()
    if len(indices) > _MOST_ROWS:
        indices = rng.choice(indices, _MOST_ROWS, replace=False)
    rows = data.rows if data.weights is None and len(indices) == len(data) else data.rows[indices]
    values = scaled_inputs(model, rows)
    if data.has_missing:
        values[find_unknown_cells(model, rows)] = np.nan
    return Placer(model.inputs, model.input_terms, input_frames(model), values)


def _with_input_terms(model: Model, data: Dataset, rng: np.random.Generator) -> tuple[Model, list[Partition]]:
    placer = input_placer(model, data, rng)
    partitions = placer.generate(rng)
    terms = _fill_promised_terms(placer.builder.build(), model.input_terms, partitions)
    # A promised word that no written rule uses is as free to change as any other generated one.
    is_unused = ~np.isin(np.arange(len(terms)), model.condition_terms)
    is_unused[: len(model.input_terms)] &= np.isnan(model.input_terms.values[model.input_terms.starts[:-1]])
    terms = replace(terms, generated=terms.generated | is_unused)
    # This clears each `generator`, several times as fast as `_replace`, which counts at thousands of inputs.
    inputs = tuple(Input._make((*variable[:-2], None, variable.source)) for variable in model.inputs)
    return replace(model, input_terms=terms, inputs=inputs), partitions


def _with_output_terms(model: Model, data: Dataset, rng: np.random.Generator) -> Model:
    """Conclusions choose among words, so these terms get theirs at once."""
    frames = output_frames(model)
    values = (data.targets[data.resample_indices()] - frames.origins) / frames.scales
    # Empty cells are passed over, unless an output has no label at all in these rows.
    values[:, np.isnan(values).all(0)] = 0
    placer = Placer(model.outputs, model.output_terms, frames, values)
    partitions = placer.generate(rng)
    terms = _fill_promised_terms(placer.builder.build(), model.output_terms, partitions)
    names, is_kept = terms.names.copy(), ~terms.generated | terms.named
    for partition in partitions:
        for row in partition.terms:
            if terms.generated[row].all():
                names[row[np.argsort(terms.centres[row])]] = words_for(len(row))
                is_kept[row] = True
    terms = replace(terms, names=names).take(np.flatnonzero(is_kept))
    outputs = tuple(output._replace(generator=None) for output in model.outputs)
    return replace(model, output_terms=terms, outputs=outputs)


def generate_terms(model: Model, data: Dataset, rng: np.random.Generator) -> tuple[Model, list[Partition]]:
    """Runs every variable's generator. Returns the model, and the new terms of its inputs."""
    partitions: list[Partition] = []
    if any(variable.generator for variable in model.inputs):
        model, partitions = _with_input_terms(model, data, rng)
    if any(output.generator for output in model.outputs):
        model = _with_output_terms(model, data, rng)
    return model, partitions
