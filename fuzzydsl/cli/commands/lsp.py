from importlib.util import find_spec

import click

from fuzzydsl.errors import FuzzyError


@click.command()
@click.option("--stdio", is_flag=True, expose_value=False, help="Changes nothing; some editors always pass it.")
def command() -> None:
    """Run the language server.

    An editor talks to it over standard input and output.

    \b
    Example:
      fuzzydsl lsp
    """
    if find_spec("pygls") is None:
        raise FuzzyError("the language server needs pygls: pip install '.[lsp]' in a clone")
    from fuzzydsl.editor.server import run_server

    click.get_current_context().exit(run_server())
