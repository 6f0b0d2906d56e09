"""Our models on Spark: one for each key of a stream, or one fitted by partition and merge."""

try:
    import pyspark  # noqa: F401
except ModuleNotFoundError as error:
    raise ImportError(
        'online_poss.spark needs the extra "spark": in a clone, run pip install ".[spark]"'
    ) from error

from online_poss.spark.batch import fit
from online_poss.spark.keyed import predict_stream

__all__ = ["fit", "predict_stream"]
