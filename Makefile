PYTHON ?= python3.11
THREADS ?= 2
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo test test-long test-rendering test-install test-slurm published-tables lint bench bench-quality schema lock

demo: $(READY)
	$(BIN)/snakemake --cores all
	@echo "Open results/demo/report.html"

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-long: $(READY)
	$(BIN)/pytest -m long --numprocesses 2

# Needs pdflatex and Chromium.
test-rendering: $(READY)
	$(BIN)/pytest -m rendering

# Installs the wheel and the last commit in a new environment, and runs the demo there.
test-install: $(READY)
	$(BIN)/pytest -m install

# Needs root, Slurm's daemons and munge, and refuses a machine that has a Slurm configuration.
test-slurm: $(READY)
	$(BIN)/pytest -m slurm

# From the committed scores, into results/rebuilt/.
published-tables: $(READY)
	$(BIN)/snakemake published_tables --cores all

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src

bench: $(READY)
	$(BIN)/python -m benchmarks.speed --threads $(THREADS) $(JOBS)

# SWEEPS is a folder with runs/DATASET-NAME/ for each sweep, and truth/DATASET.npy.
bench-quality: $(READY)
	$(BIN)/python -m benchmarks.quality "$(SWEEPS)" $(OPTIONS)

schema: $(READY)
	$(BIN)/python -c 'import json; from unispace.study.config import Config; print(json.dumps(Config.model_json_schema(), indent=2))' > workflow/schemas/config.schema.json

# Pins what .venv holds now. A local build tag such as +cpu is dropped: users could not install it.
lock:
	$(BIN)/pip freeze --exclude-editable | sed 's/+.*//' > envs/lock.txt

$(READY): pyproject.toml envs/lock.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/lock.txt --editable '.[train,baselines,cluster,dev]'
	touch $@
