"""Steps for `LiveStream` and Spark's state."""

from online_poss.storage.migrations.models import Steps

STEPS: Steps = {}
