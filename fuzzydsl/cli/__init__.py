"""The command line. Exit status is 0 on success, 1 for a fault in a spec, data or test, and 2 for a wrong call."""

import atexit
import gc
import pkgutil
import sys
from importlib import import_module
from typing import Any

import click

import fuzzydsl
from fuzzydsl.cli import commands
from fuzzydsl.cli.output import echo_error
from fuzzydsl.cli.signals import stopping_cleanly
from fuzzydsl.cli.streams import configure_stdout
from fuzzydsl.errors import FuzzyError, suggestion
from fuzzydsl.syntax.diagnostics import SpecError

# These can import triton, whose nanobind types print a leak report unless they are collected at exit.
_TRITON_COMMANDS = frozenset({"compile", "train", "crossval", "sweep"})


class _Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """The entry point of the process."""
        if _TRITON_COMMANDS.isdisjoint(sys.argv[1:2]):
            # Collecting torch's objects at exit takes a fifth of a short command's time.
            atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{commands.__name__}.{cmd_name}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        known = self.list_commands(ctx)
        if args[0] not in known and not ctx.resilient_parsing:
            ctx.fail(f"there is no command '{args[0]}'; {suggestion(args[0], known)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with stopping_cleanly(ctx):
            return super().invoke(ctx)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with configure_stdout():
            try:
                return super().main(*args, **kwargs)
            except SpecError as error:
                click.echo(error, err=True)
            except FuzzyError as error:
                echo_error(str(error))
            except OSError as error:
                prefix = f"{error.filename}: " if error.filename else ""
                echo_error(f"{prefix}{error.strerror or error}")
            except MemoryError:
                echo_error("there is not enough memory; use fewer rows, inputs or rules")
        sys.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(fuzzydsl.__version__, prog_name="fuzzydsl")
def main() -> None:
    """A language for fuzzy rule bases: write a spec, train it, and read the result as text.

    \b
    Example:
      fuzzydsl train htsk wine.csv -o wine.fz
      fuzzydsl predict wine.fz new.csv
    """
