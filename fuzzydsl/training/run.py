"""What the steps of one training run share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from fuzzydsl.arrays import Flags, Floats
from fuzzydsl.model.catalogue import Choice
from fuzzydsl.model.model import Model
from fuzzydsl.training.checkpoint import FitCheckpoint
from fuzzydsl.training.dataset import Dataset, split
from fuzzydsl.training.descent.team import Team
from fuzzydsl.training.history import History


class Watcher:
    """Hears how training goes. This one ignores it all."""

    def note(self, text: str) -> None:
        """Something that was understood or decided."""

    def fit_started(self, title: str, epochs: int) -> None:
        """A `fit` step of at most this many epochs begins."""

    def epoch_ended(self, figures: dict[str, float]) -> None:
        """The figures are those that the history records."""

    def fit_ended(self) -> None:
        """It ended, for whatever reason."""


@dataclass
class Run:
    data: Dataset
    seed: int
    # Rows that were given for validation, encoded as `data` is.
    validation: Dataset | None = None
    device: str = "cpu"
    watcher: Watcher = field(default_factory=Watcher)
    # The processes that share each batch, if there are several.
    team: Team | None = None
    history: History = field(default_factory=History)
    phase: str = ""
    step: int = 0
    # The share of the rows that the current step holds out.
    held_out_share: float = 0.0
    # The inputs of rows that have no label, as `data` holds those of the others.
    unlabelled: Floats | None = None
    # What training began from, before anything was measured or generated.
    recipe: Model = field(default_factory=Model)
    # The steps so far, each with the model that it was given.
    trail: list[tuple[Choice, Model]] = field(default_factory=list)
    # The state of each `fit` so far, in order. A resumed run starts with those of the interrupted run.
    checkpoints: list[FitCheckpoint] = field(default_factory=list, init=False)
    # The number of `fit` steps that have started, which is the index of the next one's checkpoint.
    fit_count: int = field(default=0, init=False)
    # The model to save on an interruption: the last step's result, or that of an interrupted `fit`.
    latest_model: Model | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)
        if self.validation is not None:
            self.validation = replace(self.validation, categories=self.data.categories)

    def note(self, text: str) -> None:
        self.history.notes.append(f"{self.phase}: {text}" if self.phase else text)
        self.watcher.note(self.history.notes[-1])

    def split(self, share: float) -> tuple[Dataset, Dataset | None]:
        """The rows to learn from and those to watch. Every step that asks for a share gets the same rows."""
        if self.validation is not None or not share or len(self.data) < 2:
            return self.data, self.validation
        return split(self.data, share, np.random.default_rng([self.seed, 1]), self._iterate_required_groups())

    def _iterate_required_groups(self) -> Iterator[Flags]:
        """The rows that have each class, output and input. Generators need at least one row of each."""
        for output, targets in zip(self.recipe.outputs, self.data.targets.T, strict=False):
            yield from (targets == label for label in range(len(output.categories or ())))
            yield ~np.isnan(targets)
        if self.data.has_missing:
            yield from ~np.isnan(self.data.rows.T)


type Step = Callable[[Model, Choice, Run], Model]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during training. `model` is the progress so far, if there were rules yet."""

    def __init__(self, model: Model | None) -> None:
        super().__init__()
        self.model = model
