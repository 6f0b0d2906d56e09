PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo serve docs test test-bounds test-browser test-spark lint

demo: $(VENV)/.base
	$(BIN)/online-poss demo

# The service and its board, on a synthetic ward that plays by itself.
serve: $(VENV)/.serve
	$(BIN)/python examples/ward_service/play.py

# The manual as a site, in site/index.html. A broken link is an error.
docs: $(VENV)/.docs
	$(BIN)/sphinx-build --quiet --fresh-env --fail-on-warning docs site

test: $(VENV)/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal
	@echo "Left out: make test-browser, which needs Chromium, and make test-spark (Java 17)"

# The kernels' tests again, with every index checked.
test-bounds: $(VENV)/.dev
	NUMBA_BOUNDSCHECK=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal \
		$(addprefix tests/,possibility features counting linear sparse tree ensemble/adaptive \
			neighbours density network)

test-browser: $(VENV)/.dev $(VENV)/.browser
	$(BIN)/pytest tests/browser

test-spark: $(VENV)/.dev $(VENV)/.spark
	$(BIN)/pytest tests/spark

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

# One stamp for each extra: .browser, .dev, .docs, .serve, .spark
$(VENV)/.%: $(VENV)/.base
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
