"""`save` and `load`."""

import contextlib
import os
from pathlib import Path
from typing import Any

from online_poss.decision.unwrap import is_pipeline, unwrap
from online_poss.io.checkpoint.state_file import read_saved
from online_poss.storage.codec import is_model
from online_poss.storage.container import pieces, verify
from online_poss.storage.disk import write_atomically


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model or wrapper of this package to a file, or a River pipeline that ends in one.

    The write is atomic, and only the owner can read the file. Treat it like the data that the
    model learned from, since most models keep rows of it.

    Only an empty file or an intact save is replaced. One that is damaged, from a newer version, or
    something else altogether raises a `ValueError`, and stays as it is.

    Examples
    --------
    >>> import tempfile
    >>> from online_poss import Coin
    >>> coin = Coin()
    >>> coin.learn_one({}, "heads")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(coin, f"{folder}/coin.poss")
    ...     load(f"{folder}/coin.poss").predict_one({})
    'heads'
    """
    if not is_model(model):
        raise TypeError(
            f"save takes a model or wrapper of online_poss, and then a path; got a "
            f"{type(model).__name__}, for which there is pickle"
        )
    if is_pipeline(model) and not is_model(model[-1]):
        unwrap(model)  # which refuses one that does not end in a model of ours
    path = Path(path)
    if path.is_file() and (old := path.read_bytes()):
        try:
            verify(old, str(path))
        except ValueError as error:
            raise ValueError(f"{error}. It was not overwritten") from None
    # A model is copied in one step, but a pipeline inside a stream or a wrapper is not.
    with getattr(model, "_lock", contextlib.nullcontext()):
        content = pieces(model)
    write_atomically(path, content)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model in a file from `save` or the command's `--state`. No code in it runs.

    A file that is damaged, or from a newer version, raises a `ValueError`.
    """
    saved = read_saved(Path(path))
    return saved if is_model(saved) else saved.stream.model
