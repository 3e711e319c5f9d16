PYTHON ?= python3
BIN := .venv/bin
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

# A sourced ROS 2 installation is always preferred to the wheels.
ifdef ROS_DISTRO
EXTRAS := train,dev
VENV_FLAGS := --system-site-packages
else
EXTRAS := train,dev,ros
endif

.PHONY: install gazebo demo test test-full bench lint lock

install: .venv/installed

.venv/installed: pyproject.toml setup.py requirements.lock
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --constraint requirements.lock --editable '.[$(EXTRAS)]'
	$(BIN)/python -m alight_sim.precompile
	$(BIN)/python -m alight_policies.training.compiled
	touch $@

# 3 GB, from conda-forge. Needs micromamba, mamba or conda.
gazebo: .venv/gazebo/installed

.venv/gazebo/installed: | .venv/installed
	@test -n "$(CONDA)" || { echo "make gazebo needs micromamba, mamba or conda on the PATH"; exit 2; }
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.venv/gazebo --override-channels --channel conda-forge \
		gz-sim=10 gz-sim-python gz-math-python gz-msgs-python gz-transport-python
	touch $@

demo: install
	$(BIN)/alight demo

# The ROS tests run by the real clock, so they have the machine to themselves.
test: install
	$(BIN)/python -m pytest -m 'not slow and not thorough' --ignore tests/ros -n 2 --dist loadfile
	$(BIN)/python -m pytest -m 'not slow and not thorough' tests/ros

test-full: install
	$(BIN)/python -m pytest

# Half an hour or more, on a quiet machine. The first run installs the peers into .venv/peers.
bench: install
	$(BIN)/python benchmarks/simulate.py
	$(BIN)/python benchmarks/train.py
	$(BIN)/python benchmarks/control.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. It resolves for every platform and Python at once. torch is pinned by hand, and its
# own requirements are left to pip, which knows which build it is installing.
lock:
	echo 'torch; sys_platform == "never"' | uv pip compile pyproject.toml --all-extras --universal \
		--python-version 3.10 --overrides - --no-header --no-annotate --quiet \
		| grep -v '^torch' > requirements.lock
	echo 'torch==2.13.0' >> requirements.lock
