"""Steps for the wrappers."""

from online_poss.storage.migrations.models import Steps

STEPS: Steps = {}
