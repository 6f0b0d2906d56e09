"""The one place where an older state is brought up to date, a format at a time.

A step takes plain data of one format, and changes it in place into the next. Each module here has
`STEPS`, by the name of what was saved and the format that it starts from. A model's step gets its
`options` and its `state`; models inside those are up to date already. Without a step, what was
saved needs no change.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from online_poss.storage.migrations import adaptive, command, linear, models, stream, wrappers

FORMAT = 3

_STEPS = (
    adaptive.STEPS | command.STEPS | linear.STEPS | models.STEPS | stream.STEPS | wrappers.STEPS
)


def upgrade(name: str, version: int, *content: Any) -> None:
    """Change what was saved in a format into what the present one would hold."""
    check_readable(version, f"this {name}")
    for older in range(version, FORMAT):
        if step := _STEPS.get((name, older)):
            step(*content)


def upgrade_model(name: str, saved: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the options and the state of a saved model, in the present format."""
    upgrade(name, saved["format"], saved["options"], saved["state"])
    if saved["format"] < 3:
        models.features_from_2(saved["state"])
    return saved["options"], saved["state"]


def check_readable(version: int, subject: str) -> None:
    """Refuse a format from the future."""
    if version > FORMAT:
        raise ValueError(
            f"{subject} was saved in format {version} by a newer online_poss; "
            f"this one reads up to format {FORMAT}, so upgrade it"
        )


@contextlib.contextmanager
def complete(subject: str) -> Iterator[None]:
    """While a state is read, turn a field that it lacks into an error that names it."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"{subject} lacks the field {error}") from None
