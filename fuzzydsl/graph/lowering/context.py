"""What the parts of the lowering share: its settings, the inputs, and the way to make a parameter."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzzydsl.arrays import Flags, Floats, Ints
from fuzzydsl.graph.nodes import Node, apply, column, constant, given, parameter, take
from fuzzydsl.graph.slots import GateSlot, Slot
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.catalogue.shapes import ORDERED
from fuzzydsl.model.catalogue.steps import PARAMETER_KINDS
from fuzzydsl.model.frames import Frames, input_frames, output_frames, resting_values
from fuzzydsl.model.model import Model
from fuzzydsl.model.rules import AllOf, Block
from fuzzydsl.model.variables import Input, Output
from fuzzydsl.syntax.diagnostics import Span

EVERYTHING = frozenset(PARAMETER_KINDS.entries)
# In float64, inputs this near the origin (in their own scale) lose nothing worth the pass that would centre them.
_NEAR = 300.0
# Below this scale, the slack that kernels give a vertical side would no longer be negligible.
_TINY_SCALE = 1e-6
# Under a lower power than this, a rounding of 1 − μ would grow past 1e-12.
_LEAST_TAME_POWER = 0.75


@dataclass(frozen=True)
class Settings:
    # Kinds of parameter that become constants. With all of them, the graph is for float64 prediction.
    frozen: frozenset[str] = frozenset()
    # Whether a row may hold NaN.
    missing: bool = True
    # The `fit` step that the graph is for.
    fit: Choice | None = None
    # Whether rows come with weights in its loss.
    weighted: bool = False
    # Whether firings outside TSK blocks are rescaled where they underflow. If not, results `weak N` flag those rows.
    rescales: bool = True
    # Whether the graph has the results `deciding overrides` and `override classes`, if the model has overrides.
    overrides: bool = False

    @property
    def is_for_prediction(self) -> bool:
        return self.frozen == EVERYTHING and self.fit is None


@dataclass(frozen=True)
class Gate:
    openness: Node
    # How much of it an earlier `fit` has multiplied into the model already.
    applied: Floats


def span_of(part: Input | Output | Block) -> Span | None:
    return part.source.span if part.source else None


def _nearest_float32(values: Floats) -> Floats:
    return values.clip(-3e38, 3e38).astype(np.float32).astype(np.float64)


def split_for_float32(values: Floats) -> tuple[Node, Node]:
    """Two columns that add up to `values`, and still nearly do when each is cast to float32."""
    high = _nearest_float32(values)
    return column(high), column(values - high)


class Lowering:
    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.results: dict[str, Node] = {}
        self.slots: list[Slot] = []
        self._names: Counter[str] = Counter()
        self.frames, self.output_frames = input_frames(model), output_frames(model)
        self._spreads, self.is_scaled = self.frames.scales, True
        if settings.is_for_prediction:
            origins, scales = self.frames
            self.is_scaled = bool(((np.abs(origins) > _NEAR * scales) | (scales < _TINY_SCALE)).any())
            self.frames = self.frames if self.is_scaled else Frames.identity(len(origins))
        self.rows = given("rows", len(model.inputs))

    def unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else f"{name}_{self._names[name]}"

    def publish(self, name: str, node: Node) -> str:
        """Makes a node a result of the graph, and returns its key."""
        key = self.unique(f"value {name}")
        self.results[key] = node
        return key

    def learnable(
        self, name: str, values: Floats, kinds: set[str], free: Flags | bool = True, decays: bool = False
    ) -> Node:
        """A node of these values, of which the free ones are parameters unless one of the kinds is frozen."""
        free = np.broadcast_to(free, values.shape)
        if kinds & self.settings.frozen or not free.any():
            return constant(values)
        if free.all():
            return parameter(self.unique(name), values, decays)
        learned = parameter(self.unique(name), values[free], decays)
        return apply("scatter", constant(values), constant(np.flatnonzero(free)), learned)

    def fit_option(self, name: str) -> object:
        return self.settings.fit[name] if self.settings.fit else None

    @cached_property
    def may_complement(self) -> bool:
        """Whether the last digits of 1 − μ can count, as they do under `not`, a root or `inverse_log`."""
        return any(
            block.kind != "tsk"
            or block.method["normalise"].name == "inverse_log"
            or (block.method["and"].takes("power") and block.method["and"]["power"] < _LEAST_TAME_POWER)
            or not all(isinstance(rule.condition, AllOf) for rule in block.rules)
            for block in self.model.blocks
        )

    @cached_property
    def concludes_sets(self) -> bool:
        return any(block.concludes_sets for block in self.model.blocks)

    def _bounds(self, wanted: Callable[[int], bool], otherwise: tuple[float, float]) -> Floats:
        return np.array([v.range if wanted(n) else otherwise for n, v in enumerate(self.model.inputs)]).T

    @cached_property
    def periods(self) -> Floats:
        """Each input's period in its frame, or 0."""
        periods: Floats = np.array([variable.period for variable in self.model.inputs]) / self.frames.scales
        return periods

    def _with_exact_ends(self, node: Node) -> Node:
        """Data in float32 miss an end such as 7.9 by a rounding, which would put them beyond a vertical side there."""
        terms = self.model.input_terms
        if not (can_jump := terms.have_shape(*ORDERED, "singleton")).any():
            return node
        can_jump = np.repeat(can_jump, terms.sizes)
        variables, numbers = np.repeat(terms.variables, terms.sizes)[can_jump], terms.values[can_jump]
        for ends in self._bounds(lambda number: bool(self.model.inputs[number].range), (0.0, 0.0)):
            as_float32 = _nearest_float32(ends)
            is_corner = np.bincount(variables[numbers == ends[variables]], minlength=len(ends)) > 0
            # Where float32 is too coarse for the input, its nearest number is a value in its own right.
            misses = (ends - as_float32) * is_corner * (np.abs(ends - as_float32) < 1e-3 * self._spreads)
            if misses.any():
                is_at_end = apply("indicator", self.rows, column(as_float32))
                node = apply("add", node, apply("multiply", is_at_end, column(misses / self.frames.scales)))
        return node

    @cached_property
    def _unfilled(self) -> Node:
        node, inputs = self.rows, self.model.inputs
        if self.periods.any():
            low, high = self._bounds(lambda number: inputs[number].periodic, (0.0, 0.0))
            node = apply("cycle", node, column(low), column(high - low))
        origins, scales = self.frames
        if self.is_scaled:
            node = apply("standardise", node, *split_for_float32(origins), column(1 / scales))
        node = self._with_exact_ends(node)
        if any(variable.clip for variable in inputs):
            low, high = self._bounds(lambda number: inputs[number].clip, (-np.inf, np.inf))
            node = apply("clip", node, column((low - origins) / scales), column((high - origins) / scales))
        return node

    @cached_property
    def inputs(self) -> Node:
        """The inputs in their frames, with empty cells filled."""
        inputs = self.model.inputs
        if not self.settings.missing or not self.model.accepts_empty.any():
            return self._unfilled
        fills = np.where(self.model.accepts_empty, resting_values(self.model), np.nan)
        for number in np.flatnonzero(self.model.accepts_empty).tolist():
            variable = inputs[number]
            if not isinstance(variable.missing, str | None):
                fills[number] = variable.missing
            elif variable.categories:
                fills[number] = -1
            if variable.periodic and variable.range:
                fills[number] = variable.range[0] + (fills[number] - variable.range[0]) % np.ptp(variable.range)
        return apply("fill", self._unfilled, column((fills - self.frames.origins) / self.frames.scales))

    @cached_property
    def packed_inputs(self) -> Node:
        """The same, laid out so that single inputs are quick to pick."""
        return apply("pack", self.inputs)

    @cached_property
    def _present(self) -> Node:
        """For each input, whether its cell has a value; then one row that is always true."""
        always = apply("repeat", self.rows, count=1, value=True, kind="flag")
        return apply("concat", apply("present", self.rows), always)

    def flag_present(self, inputs: Ints, is_tested: Flags) -> Node | None:
        """For each of `inputs`, false on an empty cell if `is_tested`. None if no flag can be false."""
        if not self.settings.missing or not is_tested.any():
            return None
        return take(self._present, np.where(is_tested, inputs, len(self.model.inputs)))

    def test_missing(self, inputs: Ints) -> Node:
        """For each of `inputs`, 1 on an empty cell, else 0."""
        zeros = apply("repeat", self.inputs, count=len(inputs), value=0.0)
        present = self.flag_present(inputs, np.ones(len(inputs), bool))
        return apply("where", present, zeros, constant([[1.0]])) if present else zeros

    def _gate(self, on: str, count: int) -> Gate | None:
        fit, earlier = self.settings.fit, self.model.gates
        if fit is None or fit["gate"] not in (on, "both"):
            return None
        function, features_in = fit["gate_function"], fit["gate_features_in"]
        start, applied = np.full(count, function["start"]), np.ones(count)
        if (
            earlier
            and (earlier.function, earlier.features_in) == (function, features_in)
            and getattr(earlier, on) is not None
        ):
            start, applied = getattr(earlier, on), getattr(earlier, f"{on}_open")
            applied = np.where(applied == 0, 1, applied)
        parameters = self.learnable(f"{on.removesuffix('s')}_gates", start, {"gates"})
        openness = apply("gate", parameters, function=function.name)
        keys = (self.publish("gates", parameters), self.publish("gates", openness))
        self.slots.append(GateSlot(keys, on, function, features_in))
        return Gate(openness, applied)

    @cached_property
    def feature_gate(self) -> Gate | None:
        return self._gate("features", len(self.model.inputs))

    @cached_property
    def rule_gate(self) -> Gate | None:
        return self._gate("rules", len(self.model.rules))
