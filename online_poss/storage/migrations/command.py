"""Steps for the command's state and its journal."""

from online_poss.storage.migrations.models import Saved, Steps

STATE, JOURNAL_ENTRY = "state of the command", "journal entry"


def _state_from_1(state: Saved) -> None:
    """Format 1 never took back a line that was cut short, so none of its rows is provisional."""
    columns = state["columns"]
    state["ignored"], state["nominal"] = columns.pop("ignored"), columns.pop("nominal")
    state["inputs"], state["outputs"] = state.pop("bookmarks"), state.pop("receipts")
    state.update(missing=[], provisional=[], encoding=None)
    columns["twins"] = {}


def _entry_from_1(entry: Saved) -> None:
    """An entry repeated its checkpoint's flags, and had answers only if they went to a file."""
    columns = entry["columns"]
    del columns["ignored"], columns["nominal"]
    columns["twins"] = {}
    entry["offset"] = entry.pop("bookmark")
    entry.update(to_file=bool(entry["answers"]), starts_input=False, cut=None)


def _state_from_2(state: Saved) -> None:
    """Format 2 called an input's partial line its `loose_end`, and took "2.0" for the code "2"."""
    state.update(has_ended=False, replies=[], requests=0)
    state.update(keep_case=[], exact_codes=False)
    state["columns"]["forms"] = []
    for offset in state["inputs"]:
        offset["partial_line"] = offset.pop("loose_end")
    for batch in state["provisional"]:
        _entry_from_2(batch)


def _entry_from_2(entry: Saved) -> None:
    entry["columns"]["forms"] = []
    entry["offset"]["partial_line"] = entry["offset"].pop("loose_end")


STEPS: Steps = {
    (STATE, 1): _state_from_1,
    (STATE, 2): _state_from_2,
    (JOURNAL_ENTRY, 1): _entry_from_1,
    (JOURNAL_ENTRY, 2): _entry_from_2,
}
