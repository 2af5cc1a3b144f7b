from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import click

from fuzzydsl.cli.options import PATH, json_option, table_options
from fuzzydsl.cli.tables import Reader
from fuzzydsl.cli.verdicts import Verdict, judge_each
from fuzzydsl.errors import DataError
from fuzzydsl.inspect.wording import printable
from fuzzydsl.syntax import tree
from fuzzydsl.syntax.diagnostics import Source

if TYPE_CHECKING:
    from fuzzydsl.api.model import FuzzyModel
    from fuzzydsl.review.checks import Data
    from fuzzydsl.review.outcomes import Outcome


def _verdict(source: Source, outcomes: list[Outcome], may_skip: bool, verbose: bool) -> Verdict:

    counts = Counter(outcome.status for outcome in outcomes)
    lines = [", ".join(f"{counts[s]} {s}" for s in ("passed", "failed", "skipped") if counts[s]) or "nothing to test"]
    checks = []
    for outcome in outcomes:
        number = source.line_of(outcome.check.span)
        checks.append({"line": number, **outcome.as_dict()})
        if verbose or not outcome.passed or outcome.no_rule_fired:
            lines += map(printable, f"{source.file}:{number}: {outcome.report()}".split("\n"))
    ok = not counts["failed"] and (may_skip or not counts["skipped"])
    return Verdict(source.file, ok, summary="\n".join(lines), details={"checks": checks})


def _match_columns(model: FuzzyModel, X: Any) -> tuple[list[bool], list[bool]]:
    """For each input and for each output of `model`, whether `X` has its column."""
    from fuzzydsl.model.variables import column_of

    try:
        table = model.encoder.named(model.table_of(X))
    except DataError:
        return [False], [False]
    inputs, outputs = (
        [table.find(column_of(variable)) is not None for variable in variables]
        for variables in (model.model.inputs, model.model.outputs)
    )
    return inputs, outputs


def _encode_data(model: FuzzyModel, read_data: Callable[[], Any], is_named: bool, allow_skips: bool) -> Data | None:
    """The rows and targets that the model's lines use. One call may test models of several data sets."""
    checks = model.model.checks
    has_score = any(isinstance(check, tree.Expect) and not check.givens for check in checks)
    if not has_score and not (is_named and any(isinstance(check, tree.Require) for check in checks)):
        return None
    has_inputs, has_outputs = _match_columns(model, read_data())
    # A table with the outputs and only some inputs is this model's, with a column renamed: an error, not a skip.
    if has_score and allow_skips and not (any(has_inputs) and all(has_outputs)):
        return None
    if not has_score and not all(has_inputs):
        return None
    table = model.table_of(read_data())
    return model.rows_of(table)[0], model.encoder.targets(table) if has_score else None


@click.command()
@click.argument("specs", nargs=-1, required=True, metavar="SPEC...", type=PATH)
@click.option("--data", metavar="DATA", multiple=True, type=PATH, help="Labelled rows, for lines about scores.")
@click.option("--allow-skips", is_flag=True, help="Do not fail for scores with no data of their own, or for recipes.")
@click.option("-v", "--verbose", is_flag=True, help="Also list the lines that pass.")
@table_options
@json_option
def command(
    specs: tuple[str, ...], data: tuple[str, ...], allow_skips: bool, verbose: bool, read: Reader, as_json: bool
) -> None:
    """Run the expect and require lines of models.

    A SPEC is a file, or a folder of .fz files. A recipe in a folder is skipped, since training runs its lines.

    \b
    Example:
      fuzzydsl test models/ --data holdout.csv
    """
    from fuzzydsl.api.model import FuzzyModel
    from fuzzydsl.model.check import check
    from fuzzydsl.review.outcomes import Finding, Outcome

    read_data = cache(lambda: read.data(data))

    def judge(spec: str, source: Source) -> Verdict:
        model = FuzzyModel(check(source), source)
        checks = model.model.checks
        if model.model.is_recipe or not checks:
            skipped = [Outcome(one, "skipped", (Finding("this is a recipe; train it first"),)) for one in checks]
            return _verdict(source, skipped, allow_skips or spec not in specs, verbose)
        from fuzzydsl.review.checks import run_checks

        try:
            encoded = _encode_data(model, read_data, spec in specs, allow_skips) if data else None
        except DataError as error:
            raise DataError(f"{source.file}: {error}") from None
        return _verdict(source, run_checks(model.model, encoded, model.predictor), allow_skips, verbose)

    judge_each(specs, judge, as_json)
