"""The command `online-poss`."""

from online_poss.cli.app import main

__all__ = ["main"]
