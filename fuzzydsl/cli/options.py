"""Options that several commands share."""

import functools
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click
from click.core import ParameterSource

from fuzzydsl.cli.params import assignments, file_and_section, read_params
from fuzzydsl.cli.tables import Reader

type Command = Callable[..., Any]

# This only makes the shell complete file names. A file that cannot be read is a fault, not a wrong call.
PATH = click.Path(readable=False)

data_argument = click.argument("data", nargs=-1, required=True, type=PATH)
json_option = click.option("--json", "as_json", is_flag=True, help="Write the result as JSON.")
force_option = click.option("--force", is_flag=True, help="Allow the output to replace one of this command's inputs.")
metrics_option = click.option("--metrics", type=PATH, help="Write the scores and sizes to a .yaml or .json file.")


def format_command_line(context: click.Context, **overrides: str) -> str:
    """The running command as a shell line, with `overrides` replacing the values of the options that they name."""
    arguments: list[str] = []
    options: list[str] = []
    for parameter in context.command.params:
        name = parameter.name or ""
        if name not in overrides and context.get_parameter_source(name) is not ParameterSource.COMMANDLINE:
            continue
        value = (context.params | overrides)[name]
        values = value if isinstance(value, tuple) else (value,)
        if isinstance(parameter, click.Argument):
            arguments += values
        elif isinstance(value, bool):
            options.append((parameter.opts if value else parameter.secondary_opts)[-1])
        else:
            options += [f"{parameter.opts[-1]}={item}" for item in values]
    needs_separator = any(argument.startswith("-") and argument != "-" for argument in arguments)
    words = [*options, "--", *arguments] if needs_separator else [*arguments, *options]
    return shlex.join(["fuzzydsl", context.info_name or "", *words])


def table_options(command: Command) -> Command:
    """Adds the options that say how to read a table. The command gets them as `read`, a `Reader`."""

    @click.option(
        "--header/--no-header",
        default=None,
        help="The first row is names, even if they are numbers; or it is data, and the columns are x1, x2 and so on.",
    )
    @click.option("--delimiter", help="What separates cells, where that cannot be told from the file.")
    @click.option("--decimal", help="The decimal mark, likewise.")
    @click.option("--encoding", help="The text encoding, likewise.")
    @click.option("--sheet", help="The sheet of a workbook.")
    @functools.wraps(command)
    def with_reader(**given: Any) -> Any:
        settings = {name: given.pop(name) for name in ("header", "delimiter", "decimal", "encoding", "sheet")}
        return command(read=Reader(settings), **given)

    return with_reader


@dataclass(frozen=True)
class Training:
    """What the options say about binding a spec to data and training it."""

    target: str | None
    ignore: tuple[str, ...]
    task: str | None
    weights: str | None
    seed: int | None
    device: str
    settings: tuple[str, ...]
    params_file: str | None

    def arguments(self, spec: str) -> dict[str, Any]:
        """The keyword arguments of `fuzzydsl.train` and `fuzzydsl.crossval`."""
        params: dict[str, Any] = {}
        seed = 0
        if self.params_file:
            from fuzzydsl.model.check import check
            from fuzzydsl.syntax.sources import read_source

            declared = check(read_source(spec)).plan.params
            params = read_params(self.params_file, [*declared, "seed"])
            seed = params.get("seed", 0) if "seed" in declared else params.pop("seed", 0)
        return {
            "params": params | assignments(self.settings),
            "target": self.target,
            "ignore": self.ignore,
            "task": self.task,
            "weights": self.weights,
            "seed": seed if self.seed is None else self.seed,
            "device": self.device,
        }

    @property
    def files(self) -> list[str]:
        return [file_and_section(self.params_file)[0]] if self.params_file else []


def training_options(command: Command) -> Command:
    """Adds the options of training. The command gets them as `training`, a `Training`."""

    @click.option("--target", metavar="COLUMN", help="The column to predict.  [default: the last]")
    @click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out. Repeat it for several.")
    @click.option("--task", type=click.Choice(["class", "number"]), help="What the target is.  [default: as it looks]")
    @click.option("--weights", metavar="COLUMN", help="The column that says how much each row counts.")
    @click.option("--seed", type=click.IntRange(0), help="The seed of every random choice.  [default: 0]")
    @click.option("--device", default="cpu", show_default=True, help="A torch device, such as cuda.")
    @click.option("--set", "settings", metavar="NAME=VALUE", multiple=True, help="Give a param of the spec a value.")
    @click.option(
        "--params", "params_file", type=PATH, metavar="PATH[:SECTION]", help="Take params and seed from a YAML file."
    )
    @functools.wraps(command)
    def with_training(**given: Any) -> Any:
        training = Training(**{field.name: given.pop(field.name) for field in fields(Training)})
        return command(training=training, **given)

    return with_training


def folding_options(command: Command) -> Command:
    """Adds the options of cross-validation: `folds`, `repeats`, `split` and `jobs`."""

    @click.option("--folds", type=click.IntRange(2), default=5, show_default=True, help="How many parts the rows form.")
    @click.option("--repeats", type=click.IntRange(1), default=1, show_default=True, help="How often they are dealt.")
    @click.option(
        "--split",
        type=click.Choice(["random", "time"]),
        default="random",
        show_default=True,
        help="With time, each fold is tested only on rows after those it learned from.",
    )
    @click.option("--jobs", type=int, default=1, show_default=True, help="Folds at once; -1 is one on each core.")
    @functools.wraps(command)
    def with_folding(**given: Any) -> Any:
        if given["jobs"] < 1 and given["jobs"] != -1:
            raise click.BadParameter("it takes 1 or more, or -1 for one on each core", param_hint="--jobs")
        return command(**given)

    return with_folding
