.DEFAULT_GOAL := build
.PHONY: build demo test sanitize fuzz soak lint format reference bench wheel clean help
# The targets share build/, and each is parallel inside.
.NOTPARALLEL:

build: ## Build the command, the Python package and the web app into build/
	@scripts/build

demo: build ## Read, land and watch made-up orders on an embedded broker
	@scripts/run streammill demo $(ARGS)

test: ## Run all tests against real servers; ARGS go to pytest
	@scripts/services with kafka -- scripts/test $(ARGS)

sanitize: ## Run the C++ tests under sanitizers; ARGS such as "thread Sandbox*" choose a build and tests
	@scripts/sanitize $(ARGS)

fuzz: ## Fuzz each parser for a minute; ARGS such as "text --seconds 600" go to scripts/fuzz
	@scripts/fuzz $(ARGS)

soak: build ## Read, watch and land through faults for 30 minutes; ARGS such as "--minutes 3 --seed 7"
	@scripts/soak $(ARGS)

lint: ## Check all C++, Python, TypeScript and shell source
	@scripts/lint

format: ## Format all source
	@scripts/lint --fix --quick

reference: build ## Write the command and Python references in docs/ afresh
	@PYTHONPATH=scripts scripts/run python -P -m manual

bench: build ## Measure speed against other clients; ARGS go to the benchmark
	@scripts/services with kafka -- env PYTHONPATH=scripts:tests/python scripts/run python -m bench $(ARGS)

wheel: ## Build the self-contained wheel into dist/
	@scripts/wheel

clean: ## Delete what was built in this checkout
	rm -rf build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

help: ## List these commands
	@sed -n 's/^\([a-z]*\):.*## /make \1\t/p' Makefile
