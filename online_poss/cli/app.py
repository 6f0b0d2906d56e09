"""The commands, and how the process ends."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from online_poss import __version__
from online_poss.cli.demo import demo
from online_poss.cli.inspect import inspect
from online_poss.cli.merge import merge
from online_poss.cli.messages import compile_notice, say, silence
from online_poss.cli.run import run
from online_poss.cli.serve import serve

app = typer.Typer(
    help="Predictions that tell chance (aleatoric) from lack of knowledge (epistemic).",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (run, serve, demo, inspect, merge):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"online-poss {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command. What a user can get wrong ends in one line, never in a traceback."""
    if sys.stderr is None:  # closed; the next file to be opened must not take its number
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115
    try:
        with compile_notice():
            app(arguments, prog_name="online-poss")
    except OSError as error:
        say(f"error: {error.filename or 'standard output'}: {error.strerror or error}")
        try:
            sys.stdout.flush()
        except OSError:
            silence(sys.stdout)
    except (ValueError, TypeError) as error:
        say(f"error: {error}")
    sys.exit(1)
