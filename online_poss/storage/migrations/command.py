"""Steps for the command's state and its journal."""

from online_poss.storage.migrations.models import Steps

STEPS: Steps = {}
