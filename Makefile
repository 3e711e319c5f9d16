PYTHON ?= python3
PYTHON310 ?= python3.10
PYTHON313 ?= python3.13
BIN := .venv/bin
TRIALS := .venv/trials
CONDA ?= $(firstword $(foreach name,micromamba mamba conda,$(shell command -v $(name))))

# A sourced ROS 2 installation is always preferred to the wheels.
ifdef ROS_DISTRO
EXTRAS := train,dev
VENV_FLAGS := --system-site-packages
else
EXTRAS := train,dev,ros,interfaces
endif

.PHONY: install interfaces gazebo demo test bench lint lock
.PHONY: trials test-full test-jazzy test-python3.10 test-python3.13

install: .venv/installed

.venv/installed: pyproject.toml setup.py requirements.lock
	$(PYTHON) -m venv $(VENV_FLAGS) .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --constraint requirements.lock --editable '.[$(EXTRAS)]'
	printf '%s\n' alight_sim.precompile alight_policies.training.compiled \
		| xargs -n 1 -P 2 $(BIN)/python -m
	touch $@

# tf2_msgs and nav2_msgs, which the wheels lack. The tests go on without them where there is no
# compiler, for which the script's status is 3.
DEFINITIONS := $(shell find ros2_ws/interfaces -type f)
test test-full: TOLERATED := 3

interfaces: $(if $(ROS_DISTRO),,.venv/interfaces)

.venv/interfaces: .venv/installed $(DEFINITIONS)
	@ros2_ws/interfaces/build .venv && touch $@ || test $$? = "$(TOLERATED)"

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
test: install interfaces
	$(BIN)/python -m pytest -m 'not slow and not thorough' --ignore tests/ros -n 2 --dist loadfile
	$(BIN)/python -m pytest -m 'not slow and not thorough' tests/ros

# The further environments of test-full, and what pip installs into each. There is no PyBullet
# wheel for Python 3.13, so that one has only Numba of the extra `sim`.
PACKAGES_python3.10 := '.[meshes,sim,test,usd]' 'numpy<2'
PACKAGES_python3.13 := '.[meshes,test,usd]' numba
PACKAGES_jazzy := '.[colcon,crazyflie,gym,test,train]' playwright stable-baselines3 \
	'ros-jazzy-rclpy[fastrtps]' ros-jazzy-common-interfaces ros-jazzy-std-srvs cmake ninja \
	$(addprefix ros-jazzy-,ament-cmake ament-cmake-include-directories ament-cmake-ros ament-package \
		ament-cmake-gmock ament-cmake-gtest ament-cmake-pytest python-cmake-module \
		rosidl-core-generators rosidl-default-generators)
PACKAGES_base := '.[colcon,ros]'
PACKAGES_demo := '.[ros,train]'

# The locked versions that give way. OpenCV's needs NumPy 2.
UNLOCKED_python3.10 := -e '/^numpy=/d' -e '/^opencv-/d'
UNLOCKED_jazzy := -e '/^ros-/d'

# The wheels of ROS exist for one platform, and must never meet a sourced installation.
ifeq ($(ROS_DISTRO)$(shell uname -sm),Linux x86_64)
ON_WHEELS := jazzy base demo ubuntu
endif

trials: $(foreach name,python3.10 python3.13 $(ON_WHEELS),$(TRIALS)/$(name)/installed)

# It is run, and not only looked for: pyenv puts names on the PATH that it then refuses.
define need_python
@$($(1)) -c 'import sys; sys.exit(not sys.version.startswith("$(2)."))' 2>/dev/null || { \
	echo "'$($(1))' does not run Python $(2): install it, or give its path as $(1)=..."; exit 2; }
endef

define need_wheels
@test -n "$(ON_WHEELS)" || { echo "this needs Linux x86_64, and a shell with no ROS sourced"; exit 2; }
endef

define build_trial
$(1) -m venv --clear $(@D)
sed -e '' $(UNLOCKED_$(notdir $(@D))) requirements.lock > $(@D)/constraints.txt
$(@D)/bin/python -m pip install --quiet --no-compile --constraint $(@D)/constraints.txt \
	--editable $(PACKAGES_$(notdir $(@D)))
endef

$(TRIALS)/python3.10/installed: pyproject.toml setup.py requirements.lock
	$(call need_python,PYTHON310,3.10)
	$(call build_trial,$(PYTHON310))
	touch $@

$(TRIALS)/python3.13/installed: pyproject.toml setup.py requirements.lock
	$(call need_python,PYTHON313,3.13)
	$(call build_trial,$(PYTHON313))
	touch $@

$(TRIALS)/jazzy/installed: pyproject.toml setup.py requirements.lock
	$(need_wheels)
	$(call build_trial,$(PYTHON))
	touch $@

$(TRIALS)/ubuntu/installed: pyproject.toml setup.py requirements.lock tests/ros/ubuntu.py
	$(need_wheels)
	$(call need_python,PYTHON310,3.10)
	$(PYTHON310) tests/ros/ubuntu.py $(@D)
	touch $@

# Only what alight needs, and what builds it: the tests install alight itself, with no network.
$(TRIALS)/base/installed $(TRIALS)/demo/installed: pyproject.toml setup.py requirements.lock
	$(need_wheels)
	$(call build_trial,$(PYTHON))
	$(@D)/bin/python -m pip uninstall --quiet --yes alight
	$(@D)/bin/python -m pip download --quiet --constraint requirements.lock --dest $(@D)/wheels setuptools
	touch $@

# What needs no torch: all that the packages share, the pilots and the drivers.
CORE_TESTS := tests/core tests/policies/runtime/nav/test_pilot.py tests/policies/runtime/swarm/test_swarm_pilot.py \
	tests/policies/runtime/nav/test_safety.py $(wildcard tests/policies/runtime/nav/test_trust*.py) \
	tests/hardware/test_protocols.py tests/hardware/test_drivers.py

test-python3.10 test-python3.13: test-%: $(TRIALS)/%/installed
	$(TRIALS)/$*/bin/python -m pytest -m 'not slow' $(CORE_TESTS)

# test_installed.py starts systems on Kilted, and two distributions must not meet.
test-jazzy: $(TRIALS)/jazzy/installed
	ros2_ws/interfaces/build $(TRIALS)/jazzy
	$(TRIALS)/jazzy/bin/python -m pytest tests/ros --ignore tests/ros/test_installed.py

# One after the other, even under -j: the ROS tests need the machine to themselves.
test-full: install interfaces trials
	$(BIN)/python -m pytest
	$(if $(ON_WHEELS),$(MAKE) test-jazzy,@echo "No tests on Jazzy's wheels: they need Linux x86_64 with no ROS sourced")
	$(MAKE) test-python3.10
	$(MAKE) test-python3.13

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
