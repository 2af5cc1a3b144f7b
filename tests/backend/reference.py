"""A slow interpreter of checked models: one row and one rule at a time, in the data's units, with no graph."""

import math

import numpy as np

from fuzzydsl.model.rules import IS_MISSING, AllOf, Equals, Hedged, IsClass, terms_in
from fuzzydsl.model.terms import CONSTANT_PHASE, CYCLIC_PHASE
from tests.backend import formulas
from tests.backend.formulas import HEDGES, SHAPES, T_NORMS, join, softmax

TURN = 2 * math.pi
PHASE_RULES = {"mean": np.mean, "min": min, "max": max, "sum": lambda phases: around_zero(sum(phases))}


def around_zero(phase):
    return phase - TURN * np.ceil(phase / TURN - 0.5 - 1e-13)


def up_to_a_turn(phase):
    return np.where(phase > 1e-13, phase, phase + TURN)


def positions_of(terms, term):
    (family,) = terms.families(np.array([term]))
    return terms.values[family.places_of("position")[0]] + terms.values[family.places_of("offset")].sum()


def degree_of(terms, term, x, period=None):
    """A term's amplitude and phase at x."""
    shape, numbers, phase = terms.shape_of(term), terms.numbers_of(term).tolist(), 0.0
    if shape == "category":
        return float(x == numbers[0]), 0.0
    if shape == "degrees":
        return numbers[int(x)], 0.0
    if period and shape not in ("sigmoid", "ramp_up", "ramp_down", "s_shape", "z_shape", "concave"):
        middle = positions_of(terms, term)[[0, -1]].mean()
        x = x - period * round((x - middle) / period)
    if terms.phasings[term] == CONSTANT_PHASE:
        phase = around_zero(numbers.pop())
    elif terms.phasings[term] == CYCLIC_PHASE:
        phase = around_zero(TURN * (x - np.median(positions_of(terms, term))) / period)
    elif shape == "complex_gaussian":
        phase = np.arctan(-numbers[2] * (x - numbers[0]) / numbers[1] ** 2)
    with np.errstate(over="ignore"):
        return SHAPES[shape](np.float64(x), *numbers), phase


def hedged(method, hedge, amplitude, phase):
    if hedge == "not" and method.name == "complex_mamdani":
        phase = around_zero({"same": phase, "mirror": -phase, "opposite": phase + math.pi}[method["not_phase"]])
    return HEDGES[hedge](amplitude), phase


def fine_cells(terms, ids, low, high, count):
    """Edges that are even over the range, and grow geometrically away from every position of every term."""
    steps = np.geomspace(1e-9, 1, count) * (high - low)
    corners = np.unique(np.concatenate([positions_of(terms, term) for term in ids]))
    corners = np.append(corners, [low, high])
    edges = [np.linspace(low, high, count), corners, np.add.outer(corners, [steps, -steps]).ravel()]
    return np.unique(np.concatenate(edges).clip(low, high))


class Row:
    def __init__(self, model, cells, fineness=1500):
        self.model, self.fineness, self.is_empty = model, fineness, np.isnan(cells)
        self.values = [self.cleaned(variable, cell) for variable, cell in zip(model.inputs, cells, strict=True)]

    @staticmethod
    def cleaned(variable, cell):
        """None for an empty cell that nothing fills."""
        if math.isnan(cell):
            if variable.missing in ("skip", None):
                return None
            cell = variable.mean if variable.missing == "mean" else variable.missing
        elif variable.clip:
            cell = min(max(cell, variable.range[0]), variable.range[1])
        if variable.periodic:
            cell = variable.range[0] + (cell - variable.range[0]) % (variable.range[1] - variable.range[0])
        return cell

    def resting(self, number):
        variable, value = self.model.inputs[number], self.values[number]
        if value is not None:
            return value
        return np.mean(variable.range) if variable.mean is None else variable.mean

    def term(self, term):
        number = self.model.input_terms.variables[term]
        variable, x = self.model.inputs[number], self.values[number]
        if self.model.input_terms.shape_of(term) == "missing":
            return float(self.is_empty[number]), 0.0
        if x is None and variable.missing is None:
            return 0.0, 0.0
        period = variable.range[1] - variable.range[0] if variable.periodic else None
        return None if x is None else degree_of(self.model.input_terms, term, x, period)

    def holds(self, condition, method):
        """The amplitude and phase of a condition, or None if all its inputs are skipped."""
        if isinstance(condition, Hedged):
            inner = self.holds(condition.inner, method)
            return inner and hedged(method, condition.hedge, *inner)
        connective, parts = ("and", [condition]) if isinstance(condition, AllOf) else condition
        operands = []
        for part in parts:
            is_chain = connective == "and" and isinstance(part, AllOf)
            operands += map(self.term, part.terms) if is_chain else [self.holds(part, method)]
        operands = [operand for operand in operands if operand]
        if len(operands) < 2:
            return operands[0] if operands else None
        amplitudes, phases = zip(*operands, strict=True)
        operator = method[connective]
        options = {"power": operator["power"]} if operator.takes("power") else {}
        rule = method[f"{connective}_phase"] if method.name == "complex_mamdani" else "mean"
        return join(operator.name, amplitudes, **options), PHASE_RULES[rule](phases)

    def truth(self, condition, method):
        return self.holds(condition, method) or (1.0, 0.0)

    def formula(self, formula):
        if formula is None:
            return 0.0
        value = formula.bias
        for number, coefficient, origin, category in zip(*formula[1:], strict=True):
            if category == IS_MISSING:
                value += coefficient * self.is_empty[number]
            elif category >= 0:
                value += coefficient * (self.values[number] == category)
            else:
                value += coefficient * (self.resting(number) - origin)
        return value

    def attention(self, view):
        return softmax([self.formula(rule.attention[view]) if rule.attention else 0.0 for rule in self.model.rules])

    def view_score(self, view, fusion):
        score = 0.0 if fusion == "mean" else math.log(view.weight or 1)
        if fusion == "attention" and view.slopes is not None:
            for member, slope in zip(view.members, view.slopes, strict=True):
                score += slope and slope * (self.resting(member) - self.model.inputs[member].mean)
        return score

    def fused(self, method):
        model, firings = self.model, 0.0
        weights = softmax([self.view_score(view, method["fuse"].name) for view in model.views])
        for number, view in enumerate(model.views):
            own = np.isin(model.input_terms.variables, view.members)
            conditions = [AllOf(ids[own[ids]]) for ids in (terms_in(rule.condition) for rule in model.rules)]
            truths = np.array([self.truth(condition, method)[0] for condition in conditions])
            firings += weights[number] * truths / (truths.sum() or 1) * self.attention(number)
        return firings

    def firings(self):
        """Each rule's firing before its weight, and its phase."""
        model = self.model
        pairs = [self.truth(rule.condition, block.method) for block, rule in model.rules_with_blocks()]
        firings, phases = np.array(pairs, float).T
        if model.views:
            return self.fused(model.blocks[0].method), phases
        return firings * self.attention(0) if any(rule.attention for rule in model.rules) else firings, phases

    def concluded(self, conclusion):
        if isinstance(conclusion, Equals):
            return np.array([self.formula(formula) for formula in conclusion.formulas])
        if isinstance(conclusion, IsClass):
            return np.eye(self.model.outputs[conclusion.output].width)[conclusion.label]
        return self.model.output_terms.numbers_of(conclusion.term)[:1]

    def weighted_sum(self, output, concluding, firings, weights):
        method, values = concluding[0].block.method, np.array([self.concluded(c.conclusion) for c in concluding])
        normaliser = method["normalise"].name if method.name == "tsk" else "none"
        if normaliser == "inverse_log":
            firings = np.array([firing and 1 / max(abs(math.log(firing)), 1e-30) for firing in firings])
        firings = firings * weights
        if not firings.any():
            return None
        if normaliser == "none":
            return firings @ values
        shares = firings / firings.sum()
        if normaliser != "layer_norm":
            return shares @ values
        gains, biases = np.array([c.rule.norm or (1, 0) for c in concluding]).T
        normed = (shares - shares.mean()) / math.sqrt(shares.var() + 1e-5) * gains + biases
        about = 0 if output.categories else math.log(output.mean) if output.link == "log" else output.mean
        return about + (normed.clip(0) if method["normalise"]["relu"] else normed) @ (values - about)

    def output_sets(self, output, concluding, method):
        """Positions, widths, and the amplitude and phase of each rule's term at those positions."""
        terms = self.model.output_terms
        if output.categories:
            return None, None, [(self.concluded(c.conclusion), 0.0) for c in concluding]
        ids = sorted({c.conclusion.term for c in concluding})
        if terms.shape_of(ids[0]) == "singleton":
            positions, widths = np.unique([terms.numbers_of(term)[0] for term in ids]), None
        else:
            cells = method["resolution"]
            is_auto = cells == "auto"
            edges = (
                fine_cells(terms, ids, *output.range, self.fineness)
                if is_auto
                else np.linspace(*output.range, cells + 1)
            )
            positions, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
        sets = []
        for one in concluding:
            sets.append(degree_of(terms, one.conclusion.term, positions))
            for hedge in reversed(one.conclusion.hedges):
                sets[-1] = hedged(method, hedge, *sets[-1])
        return positions, widths, sets

    def joined_set(self, method, firings, phases, sets):
        if method.name == "mamdani":
            implied = [T_NORMS[method["imply"].name](f, degrees) for f, (degrees, _) in zip(firings, sets, strict=True)]
            return join(method["aggregate"].name, implied)
        turned = [
            firing * amplitude * np.exp(1j * up_to_a_turn(phase) * up_to_a_turn(own) / TURN)
            for firing, phase, (amplitude, own) in zip(firings, phases, sets, strict=True)
        ]
        return np.where(abs(sum(turned)) > 1e-14 * sum(map(abs, turned)), abs(sum(turned)), 0)

    def mamdani(self, output, concluding, firings, phases):
        method = concluding[0].block.method
        positions, widths, sets = self.output_sets(output, concluding, method)
        degrees = self.joined_set(method, firings, phases, sets)
        if not degrees.any():
            return None
        if output.categories:
            return degrees
        return np.array([formulas.defuzzify(method["defuzzify"].name, positions, widths, degrees)])

    def output(self, number, firings, phases):
        output, concluding = self.model.outputs[number], self.model.concluding_on(number)
        rules = [one.number for one in concluding]
        weights = np.array([1.0 if one.rule.weight is None else one.rule.weight for one in concluding])
        if concluding[0].block.concludes_sets:
            value = self.mamdani(output, concluding, firings[rules] * weights, phases[rules])
        else:
            value = self.weighted_sum(output, concluding, firings[rules], weights)
        if value is None:
            if output.default is None:
                return np.full(output.width, np.nan)
            return np.eye(output.width)[int(output.default)] if output.categories else [output.default]
        value = np.exp(value) if output.link == "log" else value
        return np.clip(value, *output.range) if output.clip else value

    def find_deciding_override(self, output):
        """The index of the first override on the output that holds, or -1."""
        for index, (block, rule) in enumerate(self.model.resolved_overrides):
            degree, _ = self.holds(rule.condition, block.method) or (0.0, 0.0)
            if rule.conclusion_on(output) and degree >= 0.5:
                return index
        return -1

    def outputs(self):
        firings = self.firings()
        return np.concatenate([self.output(number, *firings) for number in range(len(self.model.outputs))])


def interpret(model, rows, **options):
    return np.array([Row(model, cells, **options).outputs() for cells in rows])
