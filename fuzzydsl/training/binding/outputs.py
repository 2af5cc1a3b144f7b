"""Finds a spec's outputs in the data, and whether each is a class or a number."""

from typing import NamedTuple

from fuzzydsl.arrays import Ints
from fuzzydsl.data.decoding import python_labels
from fuzzydsl.data.encoding import answer_columns
from fuzzydsl.data.kinds import TOO_MANY_CATEGORIES
from fuzzydsl.data.table import Table
from fuzzydsl.errors import DataError, listing, suggestion
from fuzzydsl.model.finishing import free_names
from fuzzydsl.model.model import Model
from fuzzydsl.model.variables import WILDCARD, Output, column_of
from fuzzydsl.training.binding.request import Request, holds_numbers

# Whole numbers with at most this many distinct values are taken as classes, unless the task is given.
_MOST_GUESSED_CLASSES = 20
_MOST_CLASSES = 1000


class FoundOutputs(NamedTuple):
    outputs: tuple[Output, ...]
    # The table that holds them, and their columns in it.
    table: Table
    columns: Ints


def _names_among_answers(model: Model, table: Table, answers: Table) -> list[str]:
    """What `output *` stands for when the targets come apart from the inputs."""
    declared = [column_of(output) for output in model.outputs if output.name != WILDCARD]
    if answers.named:
        return [name for name in answers.names if name not in declared]
    taken = {*declared, *(variable.name for variable in model.inputs), *(table.names if table.named else ())}
    if answers.width == 1 and "y" not in taken:
        return ["y"]
    names = free_names("y", taken)
    return [next(names) for _ in range(answers.width - len(declared))]


def _refuse_disputed(request: Request, table: Table, column: int) -> None:
    """Views whose label columns differ do not hold the same rows, and the others' labels would become inputs."""
    view = next((view for view, columns in request.parts.items() if column in columns), None)
    name = table.names[column].removeprefix(f"{view}_")
    if name == table.names[column] or name.isdigit():
        return
    for other in request.parts:
        if other != view and f"{other}_{name}" in table.names:
            raise DataError(
                f"the views '{other}' and '{view}' differ in the column '{name}'; put their rows in the same order, "
                f"or pass --target {table.names[column]}"
            )


def _last_free_column(model: Model, request: Request, table: Table) -> str:
    named = [*map(column_of, model.inputs), *map(column_of, model.outputs), *model.plan.ignored, *request.set_aside]
    claimed = {table.find(name) for name in named}
    for column in reversed(range(table.width)):
        if column not in claimed:
            _refuse_disputed(request, table, column)
            return table.names[column]
    raise DataError(f"{table.origin} has no column left for the output; name it with --target")


def _with_target(outputs: list[Output], table: Table, target: str) -> list[Output]:
    """`--target` says where a spec's only output is, whatever the spec calls it."""
    if any(table.find(column_of(output)) == table.find(target) for output in outputs):
        return outputs
    if len(outputs) > 1:
        raise DataError(f"the target '{target}' is none of the spec's outputs: {listing(o.name for o in outputs)}")
    return [outputs[0]._replace(column=target)]


def _named_outputs(model: Model, request: Request, table: Table) -> list[Output]:
    outputs, answers = list(model.outputs), request.answers
    target = table.names[table.locate([request.target])[0]] if request.target and answers is None else None
    wild = next((place for place, output in enumerate(outputs) if output.name == WILDCARD), None)
    if wild is None:
        return _with_target(outputs, table, target) if target else outputs
    if answers is None:
        names = [target or _last_free_column(model, request, table)]
    else:
        names = _names_among_answers(model, table, answers)
    if not names or (len(names) > 1 and wild < len(outputs) - 1):
        raise DataError(f"'output *' stands for {len(names)} of the target columns here; declare each output by name")
    outputs[wild : wild + 1] = [outputs[wild]._replace(name=name) for name in names]
    return outputs


def _holds_classes(table: Table, column: int) -> bool:
    kind = table.kinds([column])[0]
    has_distinct_words = kind in ("text", "identifier") and not holds_numbers(table, column)
    # Addresses are identifiers even where they repeat, but then they can be classes.
    has_addresses = has_distinct_words and kind == "identifier" and 4 * len(table.labels(column).names) <= len(table)
    if kind in ("category", TOO_MANY_CATEGORIES) or has_addresses:
        return True
    if kind == "date" or has_distinct_words:
        looks = "dates" if kind == "date" else "a different word in most rows"
        raise DataError(
            f"the target '{table.names[column]}' holds {looks}; name the target with --target, or pass --task class"
        )
    labels = table.labels(column)
    if labels.text:
        return True
    if len(labels.names) > _MOST_GUESSED_CLASSES:
        return False
    try:
        return all(float(name).is_integer() for name in labels.names) and len(table) >= 2 * len(labels.names)
    except ValueError:
        return True


def _with_classes(output: Output, table: Table, column: int) -> Output:
    labels = table.labels(column)
    names = labels.names
    if len(names) < 2:
        found = f"only one class, '{names[0]}'" if names else "no labels"
        raise DataError(f"the target '{output.name}' has {found}, so there is nothing to learn")
    if len(names) > _MOST_CLASSES:
        raise DataError(
            f"the target '{output.name}' has {len(names):,} classes, and {_MOST_CLASSES:,} is the limit; "
            "name the right column with --target"
        )
    default = output.default if isinstance(output.default, str | None) else f"{output.default:g}"
    for label in (default, output.positive):
        if label is not None and label not in names:
            raise DataError(f"the target '{output.name}' has no class '{label}'; {suggestion(label, names)}")
    looks_numeric = labels.text and python_labels(names, as_text=False).dtype != object
    return output._replace(
        categories=names,
        default=None if default is None else names.index(default),
        labels="text" if looks_numeric else output.labels,
        generator=None,
        mean=None,
        deviation=None,
    )


def _as_number(output: Output) -> Output:
    if isinstance(output.default, str):
        raise DataError(f"the target '{output.name}' is a number, so its default cannot be '{output.default}'")
    return output._replace(scores=None, positive=None, threshold=None, labels="auto")


def _declared_task(model: Model, number: int, output: Output) -> str | None:
    if output.categories:
        return "class"
    has_terms = (model.output_terms.variables == number).any() and not output.generator
    return "number" if output.range or output.link != "identity" or has_terms or model.concluding_on(number) else None


def _typed(model: Model, number: int, output: Output, table: Table, column: int, task: str | None) -> Output:
    declared = _declared_task(model, number, output)
    if declared and task not in (None, declared):
        raise DataError(f"the task is '{task}', but the spec makes '{output.name}' a {declared}")
    if declared == "class":
        return output
    task = declared or task or ("class" if output.positive or _holds_classes(table, column) else "number")
    return _with_classes(output, table, column) if task == "class" else _as_number(output)


def find_outputs(model: Model, request: Request, table: Table) -> FoundOutputs:
    if request.task not in (None, "class", "number"):
        raise DataError(f"the task is 'class' or 'number', not {request.task!r}")
    outputs = _named_outputs(model, request, table)
    if request.answers is None:
        holder, columns = table, table.locate([column_of(output) for output in outputs])
    else:
        holder, columns = request.answers, answer_columns(outputs, table, request.answers)
    typed = (_typed(model, n, output, holder, int(columns[n]), request.task) for n, output in enumerate(outputs))
    return FoundOutputs(tuple(typed), holder, columns)
