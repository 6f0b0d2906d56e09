"""Opening the output, and bringing it into step with a state."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from online_poss.io.checkpoint import output_offsets
from online_poss.io.checkpoint.output_offsets import MAX_OUTPUTS, OutputOffset, Sink
from online_poss.io.checkpoint.state import State
from online_poss.io.write.writers import Writer


def open_sink(
    destination: Path | BinaryIO,
    writer: Writer,
    state: State,
    cleanup: contextlib.ExitStack,
    notify: Callable[[str], None],
) -> Sink:
    """A file is gone on with from its offset. A stream starts with the header again."""
    if isinstance(destination, Path) and (destination.is_file() or not destination.exists()):
        return _open_file(destination, writer, state, cleanup, notify)
    file: BinaryIO
    if isinstance(destination, Path):  # a device or a named pipe
        file, name = cleanup.enter_context(destination.open("wb", 0)), str(destination)
    else:
        file, name = destination, "standard output"
    sink = Sink(file, name, offered=output_offsets.encode(_offered_to(None, state)))
    sink.write_aside(writer.header)
    return sink


def _open_file(
    path: Path,
    writer: Writer,
    state: State,
    cleanup: contextlib.ExitStack,
    notify: Callable[[str], None],
) -> Sink:
    offset = output_offsets.find(path, writer.header, writer.layout, state.outputs)
    here = str(path.resolve())
    if offset is None and any(old.path == here for old in state.outputs):
        notify(f"{path} is started afresh, since its earlier answers are gone")
    others = [old for old in state.outputs if old is not offset and old.path != here]
    offset = offset or OutputOffset(here, writer.layout)
    offered = _offered_to(offset, state)
    state.outputs = [*others[1 - MAX_OUTPUTS :], offset]
    file = cleanup.enter_context(path.open("ab", 0))
    return output_offsets.resume(file, path, offset, writer.header, offered)


def _offered_to(offset: OutputOffset | None, state: State) -> str:
    """The provisional answers that an output has had. Those that another has had now stay there."""
    for batch in state.provisional:
        if offset is not (state.outputs[-1] if batch.to_file else None):
            if batch.to_file:
                state.outputs[-1].owed += batch.answers
            batch.answers, batch.to_file = "", offset is not None
    return "".join(batch.answers for batch in state.provisional)
