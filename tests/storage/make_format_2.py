"""Write the files that test_format_2.py opens: python -m tests.storage.make_format_2

Once a format is released, its files must never be made again. They stand for what users have saved.
"""

import json
import shutil

from online_poss import Abstain, Adaptive, PiTreeClassifier, SparseLogisticRegression, Threshold
from tests.storage import make_format_1 as recipes

FOLDER = recipes.FOLDER.with_name("format_2")
MODELS = recipes.MODELS | {
    "adaptive": (Adaptive(seed=1), "ill"),
    "sparse": (SparseLogisticRegression(), "ill"),
    "triage": (Abstain(Threshold(PiTreeClassifier(), sensitivity=0.9), max_error=0.2), "ill"),
}

if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    recipes.FOLDER = FOLDER
    models = {name: recipes.make_model(name, *recipe) for name, recipe in MODELS.items()}
    expected = {"models": models, "stream": recipes.make_stream()}
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
