"""One model's parameters under gradient descent."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
import torch
from torch import Tensor

from fuzzydsl.arrays import Floats
from fuzzydsl.backend.kernels.training import moments
from fuzzydsl.backend.program import Gradient, Program, fold_constants
from fuzzydsl.backend.readback import read_back
from fuzzydsl.graph.hoisting import hoisted, is_drawn_each_step
from fuzzydsl.graph.lowering import lower
from fuzzydsl.graph.lowering.context import Settings
from fuzzydsl.graph.lowering.objective import has_weight_gates
from fuzzydsl.graph.nodes import Graph, Node, constant
from fuzzydsl.graph.rewrites import FOR_TRAINING, optimise
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.coverage.baseline import can_lose_coverage
from fuzzydsl.training.dataset import Dataset
from fuzzydsl.training.descent.batches import Batches, Rows
from fuzzydsl.training.descent.feeding import Feed, given_arrays, is_weighted, precompute
from fuzzydsl.training.descent.optimizers import Optimizer
from fuzzydsl.training.descent.ordering import OrderKeeper
from fuzzydsl.training.descent.parameters import Parameters
from fuzzydsl.training.descent.prior import GaussianPrior
from fuzzydsl.training.descent.stepping import DropRule, Stepper
from fuzzydsl.training.descent.team import SharedStepper, Team
from fuzzydsl.training.descent.weight_gates import add_rule_weights, record_weight_gates

if TYPE_CHECKING:
    from fuzzydsl.training.descent.coverage import CoverageKeeper

_NUMBERS_LIKE_A_STEP = 2**18


class Scorer:
    """The loss and the outputs on some rows, with the parameters as they are when it is asked."""

    def __init__(self, learner: Learner, data: Dataset, result: str) -> None:
        node = learner.settled_graph.results[result]
        known = hoisted([node], len(data), in_batches=False)
        self._program = Program([node], set(known).__contains__)
        self._feed = Feed(self._program, known, learner.arrays_of(data), learner.parameters.named, learner.device)

    def mean(self) -> float:
        return float(sum(self._program(self._feed.leaves(rows))[0] * share for rows, share in self._feed.pieces()))

    def by_row(self) -> Floats:
        parts = [self._program(self._feed.leaves(rows))[0].cpu() for rows, _ in self._feed.pieces()]
        values: Floats = torch.cat(parts, dim=1).double().numpy().T
        return values


class Restraint(Protocol):
    """Something that the model must keep to, which acts before and after each step."""

    def push(self, gradients: dict[str, Tensor]) -> None: ...

    def restore(self) -> None: ...


class Learner:
    def __init__(
        self,
        model: Model,
        fit: Choice,
        data: Dataset,
        watched: Dataset | None,
        rng: np.random.Generator,
        device: str,
        team: Team | None = None,
        covered: Sequence[Dataset] = (),
    ) -> None:
        """The rows of `covered` keep firing, as those of `data` and `watched` do."""
        model = add_rule_weights(model) if has_weight_gates(model, fit) else model
        self._model, self._fit, self.device = model, fit, device
        both = [data] if watched is None else [data, watched]
        frozen = frozenset(kind.name for kind in fit["freeze"])
        weighted = any(is_weighted(one, fit["class_weights"]) for one in both)
        graph, self._frames = lower(model, Settings(frozen, any(one.has_missing for one in both), fit, weighted))
        self.lowered = graph
        self.guard: Restraint | None = None
        wanted = [
            "objective",
            "loss",
            *["output"] * bool(fit["metrics"] or model.checks),
            *(name for name in graph.results if fit["metrics"] and name.startswith("silent ")),
            *(key for slot in graph.slots for key in slot.keys),
        ]
        self._graph = graph = fold_constants(optimise(Graph(graph.only(*wanted).results, graph.slots), FOR_TRAINING))
        self._arrays = self.arrays_of(data)
        self._batches = batches = Batches(fit["batch"], len(data), rng, device)
        known = hoisted([graph.results["objective"]], len(data), batches.count > 1)
        gradient = Gradient(graph.results["objective"], set(known).__contains__)
        self.parameters = Parameters(graph.parameters, gradient.parameters, device)
        self._prior = GaussianPrior(model, fit, self._arrays, self.parameters) if fit["prior"] else None
        feed = Feed(gradient, known, self._arrays, self.parameters.named, device)
        # Recording costs as much as ten small steps, and saves large ones the cost of fresh memory.
        work = max(batches.count, len(data) / feed.piece_rows) + len(data) * gradient.widest_row / _NUMBERS_LIKE_A_STEP
        replays = device == "cpu" and fit["epochs"] * work > 12
        # Its own stream, since processes draw different amounts and must still agree on the batches.
        drop_rule = DropRule(model, fit["drop_rules"], rng.spawn(team.size if team else 1)[team.rank if team else 0])
        stepper = Stepper(gradient, feed, self.parameters, drop_rule, replays)
        self._stepper = SharedStepper(team, stepper, self.parameters.slope, len(data)) if team else stepper
        keepers = (OrderKeeper(model, graph, self.parameters.named, of_outputs) for of_outputs in (False, True))
        self._order_keepers = [keeper for keeper in keepers if keeper.is_needed]
        self.coverage: CoverageKeeper | None = None
        if can_lose_coverage(model, include_categories=False):
            # It imports the package `monotone`, which imports this module.
            from fuzzydsl.training.descent import coverage

            self.coverage = coverage.CoverageKeeper(model, self.lowered, self.parameters, [*both, *covered])

    @property
    def has_parameters(self) -> bool:
        return bool(self.parameters.learned)

    def arrays_of(self, data: Dataset) -> dict[str, Floats]:
        return given_arrays(self._model, self._frames, data, self._fit)

    @cached_property
    def _optimizer(self) -> Optimizer:
        values, gradient = self.parameters.values, self.parameters.gradient
        return Optimizer(self._fit["optimizer"], values[: len(gradient)], gradient, self.parameters.decaying)

    @cached_property
    def settled_graph(self) -> Graph:
        """The graph as it predicts: no rule is dropped, and a batch norm has the moments of all training rows."""

        def settle(node: Node) -> Node | None:
            if node.op == "moments":
                (features,) = precompute(node.args, self._arrays, self.device)
                return constant(moments(features).cpu().double().numpy())
            return node.args[0] if len(node.args) == 2 and is_drawn_each_step(node.args[1]) else None

        return self._graph.rewritten(settle) if self._fit["drop_rules"] or self._fit["batch_norm"] else self._graph

    @np.errstate(all="ignore")
    def gradients(self) -> tuple[float, dict[str, Tensor]]:
        """The objective on all rows, and its gradient by each parameter that it depends on."""
        self._stepper(None)
        return float(self.parameters.objective), self.parameters.by_name(self.parameters.gradient)

    def step(self, batch: Rows, rate: float) -> None:
        """Unless there is a guard, it reads nothing back from the device."""
        self._stepper(batch)
        if self._prior:
            self._prior.add_gradient()
        if self.guard:
            self.guard.push(self.parameters.by_name(self.parameters.gradient))
        self._optimizer.step(rate)
        if self.guard:
            self.guard.restore()

    @np.errstate(all="ignore")
    def run_epoch(self, rate: float) -> float:
        """Takes a step for each batch, and returns the mean objective that they met."""
        total, batches = 0, self._batches.drawn()
        for batch in batches:
            self.step(batch, rate)
            total = self.parameters.objective + total
            # Checking the order reads values back, which on an accelerator can wait for the epoch's end.
            if self.device == "cpu" or batch is batches[-1]:
                self._restore_order_and_coverage()
        if self.coverage and not self.coverage.is_sufficient:
            self.coverage.verify(self._read_model)
        return float(total) / len(batches)

    def _restore_order_and_coverage(self) -> None:
        for keeper in self._order_keepers:
            keeper.restore()
        was_projected = self.coverage is not None and self.coverage.restore()
        for keeper in self._order_keepers:
            keeper.commit(was_projected)

    def to_model(self) -> Model:
        if self.coverage:
            self.coverage.verify(self._read_model)
        model = self._read_model()
        return record_weight_gates(model, self._fit) if has_weight_gates(model, self._fit) else model

    def _read_model(self) -> Model:
        return read_back(self._model, self.settled_graph, self.parameters.named)
