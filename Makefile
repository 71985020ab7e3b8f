# Each target sets up what it needs, in .venv and build/.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
EDITORS ?= $(abspath build/editors)
EXTENSION := vscode-extension
WITH_EDITORS := PATH="$(BIN):$(EDITORS)/bin:$$PATH"
KERNEL := treespec_core/_kernel
KERNEL_SOURCES := $(wildcard core/$(KERNEL)/c/*)
KERNEL_FLAGS := $(filter %.c,$(KERNEL_SOURCES)) -shared -std=c11 -Wall -Wextra -Wshadow -Werror
COMPILE_KERNEL = $(CC) $(KERNEL_FLAGS) -fPIC -fvisibility=hidden \
  -isystem "$$("$(BIN)/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
  $(if $(filter Darwin,$(shell uname)),-undefined dynamic_lookup,-fno-plt)
HAS_KERNEL := -m treespec_lsp --version | grep 'kernel: C'
PIP_INSTALL := -m pip install --quiet --disable-pip-version-check
CONDA_CREATE := micromamba create --yes --quiet --override-channels --channel conda-forge --prefix
PYTEST := -m pytest -q --numprocesses auto --maxprocesses 4 --max-worker-restart 0
QUICK_TESTS := --ignore tests/peers --ignore tests/editors
SOAK_TEST := tests/peers/test_server_soak.py
NEWEST_PYTHON := 3.14
NEWEST := build/python$(NEWEST_PYTHON)
# The standard library of 3.12 calls functions that Wine 8 lacks.
WINDOWS_PYTHON := 3.11
WINDOWS := build/windows/python
TORCH_OF = $(foreach release,$(1),build/torch/$(release)/bin/python)
OTHER_TORCHES := $(call TORCH_OF,2.7 2.14)
BENCHMARKS := check server python_files discovery real_project large_graph validate guards logs engine

.PHONY: demo test test-all test-pure test-asan test-newest test-windows test-peers test-soak \
  test-editors peers environments kernel lint lint-extension format docs releases vsix bench fuzz

demo: $(VENV)/.base
	$(VENV)/bin/treespec signature examples/versions/v1.pt2
	$(VENV)/bin/treespec check examples/versions/serve.py
	@echo; echo "The next three find faults, so they exit with 1."
	$(VENV)/bin/treespec check examples/versions/v1.pt2 --torch 2.8; test $$? -eq 1
	$(VENV)/bin/treespec check examples/broken/model.pt2; test $$? -eq 1
	$(VENV)/bin/treespec diff examples/versions/v1.pt2 examples/versions/v2.pt2; test $$? -eq 1

test: $(VENV)/.test
	"$(BIN)/python" -m compileall -q core server
	"$(BIN)/python" $(PYTEST) $(QUICK_TESTS)

test-all: kernel test test-pure test-asan test-newest test-windows test-peers test-soak test-editors

# Installing builds the C kernel if it can. This builds it with warnings as errors, or fails.
kernel: $(VENV)/.test
	$(COMPILE_KERNEL) -O3 -DNDEBUG -o core/$(KERNEL)/_speedups.abi3.so
	"$(BIN)/python" $(HAS_KERNEL)

test-pure: $(VENV)/.test
	TREESPEC_PURE_PYTHON=1 "$(BIN)/python" $(PYTEST) tests/core

# Needs GCC on Linux. Python frees little at exit, so the tests count leaked references themselves.
test-asan: WITH_ASAN = PYTHONPATH="$(abspath build/asan)" PYTHONMALLOC=malloc \
  ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)"
test-asan: $(VENV)/.test
	rm -rf build/asan && mkdir -p build/asan && cp -R core/treespec_core build/asan
	$(COMPILE_KERNEL) -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	  -o build/asan/$(KERNEL)/_speedups.abi3.so
	$(WITH_ASAN) "$(BIN)/python" $(HAS_KERNEL)
	$(WITH_ASAN) "$(BIN)/python" $(PYTEST) --capture sys tests/core --ignore tests/core/release

# Needs micromamba. The kernel is the very file that $(PYTHON) built. Without the GIL it is unused.
test-newest: $(VENV)/.base $(NEWEST)/.ready $(NEWEST)t/bin/python
	$(NEWEST)/bin/python -m compileall -q core server
	$(NEWEST)/bin/python $(HAS_KERNEL)
	$(NEWEST)/bin/python $(PYTEST) $(QUICK_TESTS)
	PYTHONPATH=core:server $(NEWEST)t/bin/python -m treespec_lsp --version | grep 'kernel: pure'

# Needs micromamba, Wine and mingw-w64, on x86-64 Linux. TESTS narrows it, as in TESTS=tests/files.
test-windows: TESTS = $(QUICK_TESTS)
test-windows: $(WINDOWS)/.ready core/$(KERNEL)/_speedups.pyd
	scripts/windows_python.sh $(HAS_KERNEL)
	scripts/windows_python.sh $(PYTEST) --color=no -o cache_dir=build/windows/pytest $(TESTS)

peers: $(VENV)/.litdata

# Needs micromamba, git, npm and a C++ compiler.
test-peers: peers $(OTHER_TORCHES)
	PATH="$(BIN):$$PATH" pytest -q --numprocesses 2 --dist loadfile tests/peers --ignore $(SOAK_TEST)

test-soak: $(VENV)/.test
	"$(BIN)/python" -m pytest -q $(SOAK_TEST)

# Needs micromamba, npm and chromium.
test-editors: $(VENV)/.test $(EDITORS)/bin/code-server vsix
	$(WITH_EDITORS) pytest -q tests/editors
	cd $(EXTENSION) && $(WITH_EDITORS) npm run test:editor

# Downloads ahead of time what the tests need outside $(VENV).
environments: $(NEWEST)/.ready $(NEWEST)t/bin/python $(WINDOWS)/.ready $(OTHER_TORCHES) \
  $(EDITORS)/bin/code-server

lint: $(VENV)/.lint
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

lint-extension: $(EXTENSION)/node_modules
	cd $(EXTENSION) && npm run check

format: $(VENV)/.lint
	"$(BIN)/ruff" check --fix-only
	"$(BIN)/ruff" format

docs: $(VENV)/.base
	"$(BIN)/python" -m treespec_lsp.analysis.explanations > docs/rules.md
	"$(BIN)/python" scripts/api_reference.py

# Writes the table of torch releases. It installs each, at over 1 GB apiece.
releases: $(VENV)/.base $(call TORCH_OF,2.4 2.5 2.6 2.7 2.8 2.9 2.10 2.12 2.13 2.14)
	"$(BIN)/python" scripts/torch_releases.py build/torch/*/bin/python

vsix: $(VENV)/.build $(EXTENSION)/node_modules
	rm -rf $(EXTENSION)/bundled
	TREESPEC_PURE_PYTHON=1 "$(BIN)/python" -m build --wheel --outdir $(EXTENSION)/bundled
	cd $(EXTENSION) && npm run package

bench: $(VENV)/.peers build/json-server
	set -e; for each in $(BENCHMARKS); do \
	  PATH="$(BIN):$(abspath build/json-server/node_modules/.bin):$$PATH" python benchmarks/$$each.py; \
	done

fuzz: $(VENV)/.fuzz
	"$(BIN)/python" -m tests.fuzz.with_atheris

$(VENV)/.base: pyproject.toml $(KERNEL_SOURCES)
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" $(PIP_INSTALL) --editable .
	touch $@

# One stamp for each extra in pyproject.toml. The kernel that is there stays.
$(addprefix $(VENV)/.,test lint build fuzz peers): $(VENV)/.%: $(VENV)/.base
	TREESPEC_PURE_PYTHON=1 "$(BIN)/python" $(PIP_INSTALL) --editable ".[$*]"
	touch $@

# LitData asks for torchvision, which no test needs. Beside a CPU build of torch, the usual
# torchvision fails to import, and transformers with it.
$(VENV)/.litdata: $(VENV)/.peers
	"$(BIN)/python" $(PIP_INSTALL) --no-deps litdata==0.2.76
	touch $@

$(NEWEST)/.ready: pyproject.toml
	rm -rf $(NEWEST)
	$(CONDA_CREATE) "$(abspath $(NEWEST))" python=$(NEWEST_PYTHON) python-gil pip
	TREESPEC_PURE_PYTHON=1 $(NEWEST)/bin/python $(PIP_INSTALL) --editable ".[test]"
	touch $@

$(NEWEST)t/bin/python:
	$(CONDA_CREATE) "$(abspath $(NEWEST)t)" python-freethreading=$(NEWEST_PYTHON)

# - micromamba puts pip in lib/, which hides Lib/ from Wine.
# - pip judges markers for this system, so colorama is named. Newer rpds-py needs a newer Wine.
# - The installed copy of the project makes way for the working tree.
$(WINDOWS)/.ready: pyproject.toml tests/wine_sitecustomize.py
	rm -rf $(WINDOWS)
	$(CONDA_CREATE) "$(abspath $(WINDOWS))" --platform win-64 python=$(WINDOWS_PYTHON)
	rm -rf $(WINDOWS)/lib $(WINDOWS)/bin
	TREESPEC_PURE_PYTHON=1 $(PYTHON) $(PIP_INSTALL) --target $(WINDOWS)/Lib/site-packages \
	  --platform win_amd64 --python-version $(WINDOWS_PYTHON) --only-binary :all: --no-compile \
	  --no-warn-conflicts ".[test]" colorama rpds-py==0.18.0
	rm -r $(WINDOWS)/Lib/site-packages/treespec_core $(WINDOWS)/Lib/site-packages/treespec_lsp
	printf 'Z:%s\n' "$(abspath core)" "$(abspath server)" > $(WINDOWS)/Lib/site-packages/checkout.pth
	cp tests/wine_sitecustomize.py $(WINDOWS)/Lib/site-packages/sitecustomize.py
	touch $@

core/$(KERNEL)/_speedups.pyd: $(KERNEL_SOURCES) | $(WINDOWS)/.ready
	x86_64-w64-mingw32-gcc $(KERNEL_FLAGS) -O3 -DNDEBUG -DMS_WIN64 -static-libgcc \
	  -isystem $(WINDOWS)/include -L $(WINDOWS)/libs -lpython3 -o $@

$(EXTENSION)/node_modules: $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --ignore-scripts
	touch $@

$(EDITORS)/bin/code-server:
	$(CONDA_CREATE) "$(EDITORS)" code-server nvim

build/torch/%/bin/python:
	$(CONDA_CREATE) "$(abspath build/torch/$*)" --no-pyc "pytorch=$*.*=cpu_*"

build/json-server:
	npm install --ignore-scripts --prefix $@ vscode-langservers-extracted@4.10.0
