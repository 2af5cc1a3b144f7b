"""What the commands that inspect a model share."""

from typing import TYPE_CHECKING

import click

from fuzzydsl.cli.options import PATH, Command
from fuzzydsl.cli.output import echo_json

if TYPE_CHECKING:
    from fuzzydsl.inspect.findings import Findings

_LISTED_RULES = 25

optional_data_argument = click.argument("data", nargs=-1, type=PATH)


def listing_options(command: Command) -> Command:
    """Adds `top` and `full`."""
    top_help = f"List this many rules.  [default: {_LISTED_RULES}; all with --json or --full]"
    command = click.option("--full", is_flag=True, help="Shorten no rule, however wide.")(command)
    return click.option("--top", type=click.IntRange(1), metavar="N", help=top_help)(command)


def listed_rules(top: int | None, wants_all: bool) -> int | None:
    return top or (None if wants_all else _LISTED_RULES)


def echo_findings(findings: Findings, as_json: bool) -> None:
    if as_json:
        echo_json(findings)
    else:
        from fuzzydsl.inspect.terminal import print_page

        print_page(findings.page())
