"""Shows on standard error how training goes: notes always, and bars on a terminal."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count, islice

import click

from fuzzydsl.data.metrics import UNFIRED_COUNTS
from fuzzydsl.inspect.wording import printable
from fuzzydsl.training.run import Watcher


@contextmanager
def progress_bar(title: str, total: int) -> Iterator[Callable[[str], None]]:
    """Gives a function that moves the bar on by one, and shows a few words beside it."""
    if not sys.stderr.isatty():
        yield lambda status: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.fields[status]}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(printable(title), total=total, status="")
        yield lambda status: bar.update(task, advance=1, status=status)


def figures_text(figures: dict[str, float]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {value:{'d' if isinstance(value, int) else '.4g'}}"
        for name, value in figures.items()
    )


def describe_unfired_rows(counts: Mapping[str, float], row_count: int, kind: str) -> list[str]:
    """A line for each of `UNFIRED_COUNTS` that is not zero. `kind` names the rows, as in "training"."""
    consequences = (
        "they have no prediction, so an rmse omits them and an accuracy counts them as wrong",
        "they get the default",
    )
    return [
        f"no rule fires on {counts[name]:,} of {row_count:,} {kind} rows: {consequence}"
        for name, consequence in zip(UNFIRED_COUNTS, consequences, strict=True)
        if counts.get(name)
    ]


def _log(text: str) -> None:
    """What stands in for a bar where there is no terminal."""
    if not sys.stderr.isatty():
        click.echo(printable(text), err=True)


@contextmanager
def fold_progress(total: int) -> Iterator[Callable[[dict[str, float]], None]]:
    """Gives a function to call with each fold's figures, of which the first is its score."""
    numbers = count(1)

    def on_fold(figures: dict[str, float]) -> None:
        score = figures_text(
            dict(islice(figures.items(), 1)) | {name: figures[name] for name in UNFIRED_COUNTS if figures[name]}
        )
        advance(score)
        _log(f"fold {next(numbers)} of {total}: {score}")

    with progress_bar("folds", total) as advance:
        yield on_fold


class Display(Watcher):
    """Each `fit` is a bar on a terminal, and elsewhere a line as it starts and one as it ends."""

    def __init__(self) -> None:
        self._bar = ExitStack()

    def note(self, text: str) -> None:
        # A live bar stands in for sys.stderr, and keeps itself below what is written there.
        print(printable(text), file=sys.stderr, flush=True)

    def fit_started(self, title: str, epochs: int) -> None:
        self._title, self._latest = title, ""
        self._advance = self._bar.enter_context(progress_bar(title, epochs))
        _log(f"{title}: fitting for up to {epochs:,} epochs")

    def epoch_ended(self, figures: dict[str, float]) -> None:
        status = figures_text({name: value for name, value in figures.items() if name not in ("epoch", "rate")})
        self._latest = f"epoch {figures['epoch']:,}, {status}"
        self._advance(status)

    def fit_ended(self) -> None:
        self._bar.close()
        if self._latest:
            _log(f"{self._title}: {self._latest}")


class HeldOutDisplay(Display):
    """For the second run of a recipe, whose notes would be mistaken for those of the written model."""

    def note(self, text: str) -> None:
        pass

    def fit_started(self, title: str, epochs: int) -> None:
        super().fit_started(f"{title} (held-out run)", epochs)
