"""The commands, and how the process ends."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import typer

from online_poss.cli.demo import demo
from online_poss.cli.inspect import inspect
from online_poss.cli.merge import merge
from online_poss.cli.messages import compile_notice, say
from online_poss.cli.run import run

app = typer.Typer(
    help="Predictions that tell chance (aleatoric) from lack of knowledge (epistemic).",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for command in (run, demo, inspect, merge):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run the command. What a user can get wrong ends in one line, never in a traceback."""
    try:
        with compile_notice():
            app(arguments, prog_name="online-poss")
    except OSError as error:
        say(f"error: {error.filename or 'standard output'}: {error.strerror or error}")
        _abandon_stdout()
    except (ValueError, TypeError) as error:
        say(f"error: {error}")
    sys.exit(1)


def _abandon_stdout() -> None:
    """Python flushes once more as it exits, and would report the same failure less kindly."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
