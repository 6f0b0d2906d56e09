"""What the inputs of one run share: the state, its file, and the output."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from online_poss.io.checkpoint.state import State
from online_poss.io.checkpoint.state_file import StateFile
from online_poss.io.write.output import Output, encode, find_offset, open_file
from online_poss.io.write.writers import Writer

_MAX_OUTPUTS = 1_000  # files that a state remembers: a new one each day for nearly three years


@dataclasses.dataclass(kw_only=True)
class Session:
    """One run of the command.

    Attributes
    ----------
    file
        Where the state is saved, if anywhere.
    destination
        The file that gets the answers, or a stream such as standard output.
    recoded
        Whether the encoding that the user has named differs from the last run's.
    before_rows
        Called with an input's first label, or None, before any of its rows is used.
    before_answers
        Called before answers are sent.
    faults
        Errors to report at the end of the run, which do not stop it.
    """

    state: State
    file: StateFile | None
    destination: Path | BinaryIO
    writer: type[Writer]
    skip_bad_rows: bool
    decimal: str | None
    recoded: bool
    notify: Callable[[str], None]
    before_rows: Callable[[str | None], None]
    before_answers: Callable[[], None]
    cleanup: contextlib.ExitStack
    faults: list[str] = dataclasses.field(default_factory=list)

    @functools.cached_property
    def output(self) -> Output:
        """The destination, opened on first use. A file goes on from where the state left it."""
        state, path = self.state, self.destination
        writer = self.writer(state.stream, state.columns.labels)
        if isinstance(path, Path) and (path.is_file() or not path.exists()):
            offset = find_offset(path, writer, state.outputs, self.notify)
            offered = state.switch_output(offset)
            others = [old for old in state.outputs if old.path != offset.path]
            state.outputs = [*others[1 - _MAX_OUTPUTS :], offset]
            file = self.cleanup.enter_context(path.open("ab", 0))
            return open_file(file, path, offset, writer.header, offered)
        if isinstance(path, Path):  # a device or a named pipe
            output = Output(self.cleanup.enter_context(path.open("wb", 0)), str(path))
        else:
            output = Output(path, "standard output")
        output.offered = encode(state.switch_output(None))
        output.send(writer.header)
        return output

    def save(self) -> None:
        """Wait until the answers so far are on disk, and then write a checkpoint."""
        output = self.output
        if self.file:
            output.sync()
            self.file.checkpoint(self.state)
