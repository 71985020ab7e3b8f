# Each target sets up what it needs, in .venv and build/.

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
EDITORS ?= $(abspath build/editors)
EXTENSION := vscode-extension
WITH_EDITORS := PATH="$(BIN):$(EDITORS)/bin:$$PATH"
KERNEL := treespec_core/_kernel
KERNEL_SOURCES := $(wildcard core/$(KERNEL)/c/*)
COMPILE_KERNEL = $(CC) $(filter %.c,$(KERNEL_SOURCES)) -shared -fPIC -fvisibility=hidden \
  -std=c11 -Wall -Wextra -Wshadow -Werror \
  -isystem "$$("$(BIN)/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
  $(if $(filter Darwin,$(shell uname)),-undefined dynamic_lookup,-fno-plt)
NEED_KERNEL = "$(BIN)/python" -m treespec_lsp --version | grep 'kernel: C'

.PHONY: demo test test-all test-pure test-asan test-peers test-editors kernel lint lint-extension \
  format docs vsix bench fuzz

demo: $(VENV)/.base
	$(VENV)/bin/treespec signature examples/versions/v1.pt2
	$(VENV)/bin/treespec check examples/versions/serve.py
	@echo; echo "The next three find faults, so they exit with 1."
	$(VENV)/bin/treespec check examples/broken/model.pt2; test $$? -eq 1
	$(VENV)/bin/treespec diff examples/versions/v1.pt2 examples/versions/v2.pt2; test $$? -eq 1
	$(VENV)/bin/treespec diff examples/good/model.pt2 examples/good/reordered.pt2; test $$? -eq 1

test: $(VENV)/.test
	"$(BIN)/python" -m compileall -q core server
	"$(BIN)/pytest" -q --numprocesses auto --maxprocesses 4 --ignore tests/peers --ignore tests/editors

test-all: kernel test test-pure test-asan test-peers test-editors

# Installing builds the C kernel if it can. This builds it with warnings as errors, or fails.
kernel: $(VENV)/.test
	$(COMPILE_KERNEL) -O3 -DNDEBUG -o core/$(KERNEL)/_speedups.abi3.so
	$(NEED_KERNEL)

test-pure: $(VENV)/.test
	TREESPEC_PURE_PYTHON=1 "$(BIN)/pytest" -q --numprocesses auto --maxprocesses 4 tests/core

# Needs GCC on Linux. Python frees little at exit, so the tests count leaked references themselves.
test-asan: WITH_ASAN = PYTHONPATH="$(abspath build/asan)" PYTHONMALLOC=malloc \
  ASAN_OPTIONS=detect_leaks=0 LD_PRELOAD="$$($(CC) -print-file-name=libasan.so)"
test-asan: $(VENV)/.test
	rm -rf build/asan && mkdir -p build/asan && cp -R core/treespec_core build/asan
	$(COMPILE_KERNEL) -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
	  -o build/asan/$(KERNEL)/_speedups.abi3.so
	$(WITH_ASAN) $(NEED_KERNEL)
	$(WITH_ASAN) "$(BIN)/pytest" -q --capture sys --numprocesses auto --maxprocesses 4 tests/core \
	  --ignore tests/core/release

test-peers: $(VENV)/.litdata
	PATH="$(BIN):$$PATH" pytest -q --numprocesses 2 --dist loadfile tests/peers

# Needs micromamba, npm and chromium.
test-editors: $(VENV)/.test $(EDITORS)/bin/code-server vsix
	$(WITH_EDITORS) pytest -q tests/editors
	cd $(EXTENSION) && $(WITH_EDITORS) npm run test:editor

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

vsix: $(VENV)/.build $(EXTENSION)/node_modules
	rm -rf $(EXTENSION)/bundled
	TREESPEC_PURE_PYTHON=1 "$(BIN)/python" -m build --wheel --outdir $(EXTENSION)/bundled
	cd $(EXTENSION) && npm run package

bench: $(VENV)/.peers build/json-server
	set -e; for each in check server python_files discovery engine; do \
	  PATH="$(BIN):$(abspath build/json-server/node_modules/.bin):$$PATH" python benchmarks/$$each.py; \
	done

fuzz: $(VENV)/.fuzz
	"$(BIN)/python" -m tests.fuzz.with_atheris

$(VENV)/.base: pyproject.toml $(KERNEL_SOURCES)
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

# One stamp for each extra in pyproject.toml.
$(addprefix $(VENV)/.,test lint build fuzz peers): $(VENV)/.%: $(VENV)/.base
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@

# LitData asks for torchvision, which no test needs. Beside a CPU build of torch, the usual
# torchvision fails to import, and transformers with it.
$(VENV)/.litdata: $(VENV)/.peers
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check --no-deps litdata==0.2.76
	touch $@

$(EXTENSION)/node_modules: $(EXTENSION)/package-lock.json
	cd $(EXTENSION) && npm ci --ignore-scripts
	touch $@

$(EDITORS)/bin/code-server:
	micromamba create --yes --quiet --prefix "$(EDITORS)" --channel conda-forge code-server nvim

build/json-server:
	npm install --ignore-scripts --prefix $@ vscode-langservers-extracted@4.10.0
