"""One row's output, split into a part for each rule and parts for whatever else shapes it. The parts add up to it."""

import math
from typing import NamedTuple

import numpy as np
import torch

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.kernels.norms import BINARY
from fuzzydsl.backend.kernels.phases import complex_infer
from fuzzydsl.backend.predictor import Predictor
from fuzzydsl.inspect.conclusions import ConclusionValues
from fuzzydsl.inspect.firing import Strengths
from fuzzydsl.model.frames import output_frames
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import IsTerm, terms_in

_NEARLY_ONE = 1 - 1e-12
_TINY = 1e-200


class Parts(NamedTuple):
    # Rules × scores, for the rules that conclude on the output.
    of_rules: Floats
    # By cause: `default`, `layer_norm`, `log_link`, `bisector` or `clip`.
    adjustments: dict[str, Floats]
    # Under a log link, what each rule multiplies the output by.
    factors: Floats | None = None


class Contributions:
    def __init__(
        self, model: Model, predictor: Predictor, output: int, row: Floats, missing: bool, scores: Floats
    ) -> None:
        """`scores` are the output's own, on the row."""
        self._model, self._predictor, self._output = model, predictor, output
        self._row, self._missing = row, missing
        self._variable = model.outputs[output]
        strengths = Strengths(model, predictor, output)
        self.concluding, self.method = strengths.concluding, strengths.method
        self.strengths = strengths.of(row, missing)[0]
        self.is_silent = bool(strengths.silent(row, missing)[0])
        self.scores = scores

    def _result(self, name: str) -> Floats:
        return self._predictor(self._row, self._missing, f"{name} {self._output}")

    def _values(self) -> Floats:
        """Rules × scores. A rule that does not fire is not asked."""
        values, fired = np.zeros((len(self.concluding), self._variable.width)), np.flatnonzero(self.strengths)
        conclusions = [self.concluding[place].conclusion for place in fired]
        values[fired] = ConclusionValues(self._model, conclusions, values.shape[1]).of(self._row, self._missing)[0]
        return values

    def _of_sums(self) -> Parts:
        parts = Parts(self.strengths[:, None] * self._values(), {})
        if self.method.name == "tsk" and self.method["normalise"].name == "layer_norm":
            # Conclusions are weighted about the output's origin, and these weights do not add up to 1.
            origin = output_frames(self._model).origins[[self._output]]
            if origin.any():
                parts.adjustments["layer_norm"] = origin * (1 - self.strengths.sum())
        return parts

    def phases(self) -> Floats:
        """The phase of each rule's firing, in a complex block."""
        phases: dict[int, float] = {}
        for number, block in enumerate(self._model.blocks):
            if block.kind == "complex_mamdani" and block.rules:
                own = self._predictor(self._row, self._missing, f"phases {number}")[0]
                phases |= dict(zip(map(id, block.rules), own.tolist(), strict=True))
        return np.array([phases[id(concluding.rule)] for concluding in self.concluding])

    def _sets(self) -> list[IsTerm]:
        return [c.conclusion for c in self.concluding if isinstance(c.conclusion, IsTerm)]

    def _are_sets_turned(self) -> bool:
        return any(self._model.output_terms.are_complex[one.term] or "not" in one.hedges for one in self._sets())

    def _complex_masses(self, sets: Floats, measures: Floats) -> Floats:
        """Scaling all firings scales the modulus alike, so firing × derivative adds up to it, by Euler's theorem."""
        firings = torch.tensor(self.strengths[:, None], requires_grad=True)
        turned = [self._result("set phases").T] if self._are_sets_turned() else []
        with torch.enable_grad():
            modulus = complex_infer(firings, *map(torch.tensor, (self.phases()[:, None], sets, *turned)))
            slopes = [torch.autograd.grad(modulus, firings, torch.tensor(one)[:, None], True)[0] for one in measures.T]
        masses: Floats = torch.cat(slopes, 1).numpy() * self.strengths[:, None]
        return masses

    def _masses(self, sets: Floats, joined: Floats, measures: Floats) -> Floats:
        """Each rule's part of the joined set, summed over the points under each column of `measures`."""
        if self.method.name == "complex_mamdani":
            return self._complex_masses(sets, measures)
        imply = BINARY[self.method["imply"].name]
        claims = imply(torch.tensor(self.strengths[:, None]), torch.tensor(sets)).numpy()
        if self.method["aggregate"].name == "max":
            claims = claims * (claims == claims.max(0))
        # A cell can hold a sliver of the joined set though no rule reaches its middle.
        claims = np.where(claims.any(0), claims, self.strengths[:, None] * sets + _TINY * (self.strengths[:, None] > 0))
        total = claims.sum(0)
        masses: Floats = claims / np.where(total > 0, total, 1) * joined @ measures
        return masses

    def _of_sets(self) -> Parts:
        if self._variable.categories:
            return Parts(self._masses(self._values(), self.scores, np.eye(self._variable.width)), {})
        sets, joined, widths = self._result("sets").T, self._result("set")[0], self._result("widths")[0]
        defuzzifier = self.method["defuzzify"].name
        if defuzzifier.endswith("maxima"):
            masses = self._masses(sets, joined, (joined >= joined.max() * _NEARLY_ONE)[:, None] * 1.0)
            return Parts(masses / masses.sum() * self.scores, {})
        origin, scale = (values[self._output] for values in output_frames(self._model))
        points = self._result("points")[0] * scale + origin
        if self._model.concludes_points(self._output):
            # Singletons in one place are one point.
            widths = np.isin(np.arange(len(points)), np.unique(points, return_index=True)[1]) * 1.0
        masses = self._masses(sets, joined, np.column_stack([widths * points, widths]))
        moments = masses[:, :1] / masses[:, 1].sum()
        return Parts(moments, {"bisector": self.scores - moments.sum()} if defuzzifier == "bisector" else {})

    def _out_of_logarithms(self, parts: Parts) -> Parts:
        """The step from the base to the output is shared among the rules by their parts of the logarithm."""
        logarithms = parts.of_rules[:, 0]
        bases = [
            place
            for place, concluding in enumerate(self.concluding)
            if self.method.name == "vote"
            and not len(terms_in(concluding.rule.condition))
            and not concluding.rule.count_addends()
        ][:1]
        start = float(logarithms[bases].sum() + sum(parts.adjustments.values(), np.zeros(1))[0])
        step = float(np.delete(logarithms, bases).sum())
        with np.errstate(over="ignore"):
            base, factors = np.exp([start]), np.exp(logarithms)
            of_rules = parts.of_rules * base * (np.expm1(step) / step if step else 1.0)
        of_rules[bases] = base
        return Parts(of_rules, {} if bases else {"log_link": base}, factors)

    def parts(self) -> Parts:
        variable = self._variable
        if self.is_silent:
            nothing = np.zeros((len(self.concluding), variable.width))
            return Parts(nothing, {} if variable.default is None else {"default": self.scores})
        parts = self._of_sets() if self.method.takes("defuzzify") else self._of_sums()
        if variable.link == "log":
            parts = self._out_of_logarithms(parts)
        if variable.clip and variable.range:
            total = parts.of_rules.sum() + sum(part.sum() for part in parts.adjustments.values())
            if not (variable.range[0] <= total <= variable.range[1] or math.isclose(total, self.scores[0])):
                parts.adjustments["clip"] = self.scores - total
        return parts
