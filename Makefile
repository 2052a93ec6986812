# `make run` and `make test` install what they need into .venv, and uv into .tools if it is missing.
UV := $(or $(shell command -v uv),$(CURDIR)/.tools/bin/uv)
# The Python that .venv is made with: a range of versions, or a path.
WITH_PYTHON ?= >=3.11,<3.15
export PATH := $(CURDIR)/.venv/bin:$(PATH)
# Debian's make looks for a simple command on the PATH that it started with, so each is spelt out.
BIN := $(CURDIR)/.venv/bin
INSTALL := "$(UV)" pip install --quiet --python .venv --compile-bytecode --require-hashes -r -
# The pins of xllamacpp (==) or of all else (!=). It lacks wheels for some platforms, and Sayso runs without it.
locked = awk -F == '/^[a-z]/ { name = $$1 } name $(1) "xllamacpp"' requirements.lock
secret = "$$("$(BIN)/python" -c 'import secrets; print(secrets.token_hex(24))')"
# The example's own service runs for as long as Sayso does.
serve_beside = set -a && . ./.env && { "$(BIN)/python" $(1) & trap "kill $$! 2>/dev/null" EXIT; trap : INT TERM; \
	LOG_LEVEL=$${LOG_LEVEL:-warn} "$(BIN)/sayso" serve --open; }

.PHONY: run coder researcher support-desk on-call chat test test-sqlite test-postgres lint lint-python lint-console console docs screenshot bench bench-scale bench-lock lock

run: .venv/.installed
	@cd examples/refund-desk && LOG_LEVEL=$${LOG_LEVEL:-warn} exec "$(BIN)/sayso" serve --open

coder: .venv/.installed
	@cd examples/coder && LOG_LEVEL=$${LOG_LEVEL:-warn} exec "$(BIN)/sayso" serve --open

researcher: .venv/.installed
	@cd examples/researcher && LOG_LEVEL=$${LOG_LEVEL:-warn} exec "$(BIN)/sayso" serve --open

support-desk: .venv/.installed examples/support-desk/.env
	@cd examples/support-desk && $(call serve_beside,shop.py)

on-call: .venv/.installed examples/on-call/.env
	@cd examples/on-call && $(call serve_beside,fleet.py)

examples/support-desk/.env: | .venv/.installed
	@umask 077; printf 'SHOP_URL=http://127.0.0.1:3101\nSHOP_TOKEN=%s\nSTOREFRONT_KEY=%s\n' $(secret) $(secret) >$@

examples/on-call/.env: | .venv/.installed
	@umask 077; printf 'FLEET_URL=http://127.0.0.1:3102\nFLEET_TOKEN=%s\nALERT_SECRET=%s\n' $(secret) $(secret) >$@

chat: .venv/.installed
	@cd examples/refund-desk && exec "$(BIN)/sayso" chat $(ARGS)

test: test-sqlite test-postgres

test-sqlite: .venv/.installed tests/node/node_modules/.installed console/node_modules/.installed
	"$(BIN)/pytest" -n 4 --dist loadfile $(ARGS)

test-postgres: .venv/.installed tests/node/node_modules/.installed
	"$(BIN)/pytest" -n 4 --dist loadfile --database=postgresql $(ARGS)

lint: lint-python lint-console

lint-python: .venv/.installed
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports"

lint-console: console/node_modules/.installed
	cd console && npm run --silent lint && npm run --silent typecheck

# Its types and its built files are committed, so that an install from git needs no Node.
console: .venv/.installed console/node_modules/.installed
	cd console && npm run --silent types && npm run --silent build -- --logLevel warn

docs: .venv/.installed
	"$(BIN)/python" -m docs.reference

screenshot: .venv/.installed
	"$(BIN)/python" -m docs.screenshot

BENCH_ENVIRONMENTS := $(addprefix benchmarks/,peers/pydantic-ai peers/langgraph peers/agno plot)

bench-scale: .venv/.installed
	"$(BIN)/python" -m benchmarks.scale $(ARGS)

bench: .venv/.installed benchmarks/peers/ai-sdk/node_modules/.installed $(BENCH_ENVIRONMENTS:=/.venv/.installed)
	"$(BIN)/python" -m benchmarks $(ARGS)

bench-lock: | $(UV)
	for folder in $(BENCH_ENVIRONMENTS); do "$(UV)" pip compile --quiet --universal --python-version 3.11 --upgrade \
	--generate-hashes --no-header --no-annotate $$folder/requirements.in -o $$folder/requirements.lock || exit; done

# On the same Python as Sayso, so that the comparison is fair.
benchmarks/%/.venv/.installed: benchmarks/%/requirements.lock | .venv/.installed
	@echo "Installing $< into $(@D)"
	@test -x $(@D)/bin/python || "$(UV)" venv --quiet --python "$(BIN)/python" $(@D)
	@"$(UV)" pip sync --quiet --python $(@D) --compile-bytecode --require-hashes $<
	@touch $@

lock: | $(UV)
	"$(UV)" export --quiet --all-extras --no-emit-project --no-header --no-annotate -o requirements.lock

.venv/.installed: pyproject.toml requirements.lock | $(UV)
	@echo "Installing Sayso and its dependencies into .venv"
	@test -x "$(BIN)/python" || "$(UV)" venv --quiet --python "$(WITH_PYTHON)" .venv 2>/dev/null \
	|| { "$(UV)" venv --quiet --python ">=3.11" .venv && echo "No Python from 3.11 to 3.14 could be had. On a newer one, CEL and local embeddings do not work."; }
	@$(call locked,!=) | $(INSTALL)
	@$(call locked,==) | $(INSTALL) --no-deps --no-build 2>/dev/null \
	|| echo "llama.cpp (xllamacpp) could not be installed on this platform, so provider local will not work."
	@"$(UV)" pip install --quiet --python .venv --no-deps --editable .
	@touch $@

%/node_modules/.installed: %/package-lock.json
	@if command -v npm >/dev/null; then cd $* && npm ci --silent && touch node_modules/.installed; \
	else echo "npm is not installed, so whatever needs Node in $* is skipped."; fi

$(CURDIR)/.tools/bin/uv:
	@echo "Installing uv into .tools"
	@python3 -m venv .tools && .tools/bin/pip install --quiet uv \
	|| python3 -m pip install --quiet --upgrade --target .tools uv \
	|| { echo "Could not install uv. Install it (https://docs.astral.sh/uv/) and run make again."; exit 1; }
