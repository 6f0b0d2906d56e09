"""Steps for logistic regression and `Pairwise`."""

from online_poss.storage.migrations.models import Steps

STEPS: Steps = {}
