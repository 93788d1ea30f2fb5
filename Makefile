.DEFAULT_GOAL := build
.PHONY: build tools python node go java actionlint demo test soak test-all test-slow peers bench live live-clean live-project lint schema install dist sdks cross picture

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
TRAFFIC := $(abspath $(TARGET_DIR))/traffic
SCRIPTS := tests/references/python
PYTHON_SOURCES := $(SCRIPTS) bench examples/python tests/packages tools/*.py
RUFF_OPTIONS := --no-cache --config $(SCRIPTS)/ruff.toml

# For `make dist` and `make sdks`: see docs/installing.md.
PROFILE := release
DIST := dist
LANGUAGES := nodejs python go

build:
	cargo build --locked $(BUILD_OPTIONS)

tools:
	tools/install-pulumi.sh

python node go actionlint:
	tools/install-$@.sh

java: tools
	tools/install-$@.sh

demo: build tools
	tools/demo.sh $(TARGET_DIR)/debug

# The README's picture.
picture: build tools
	tools/demo.sh $(TARGET_DIR)/debug >$(TARGET_DIR)/demo.txt 2>&1
	tools/picture.py $(TARGET_DIR)/demo.txt >docs/release.svg

# Every simulator leaves its log in TRAFFIC, which the references then check.
test: export MIG_SIM_LOG_DIR := $(TRAFFIC)
# Tests turn on more features of the dependencies, which would otherwise be built twice.
test: BUILD_OPTIONS := --bins --tests
test: build tools python node go
	rm -rf "$(TRAFFIC)"
	cargo test --locked
	cargo test --locked --test cli
	cargo test --locked --test packages
	cargo test --locked --test live cleanup::
	tools/rehearse-live.sh $(TARGET_DIR)/debug MIG_LIVE_SKIP=supporting
	tools/reference.py --check
	MIG_SIM_LOG_DIR= MIG_TRAFFIC="$(TRAFFIC)" \
		cargo test --locked --test references -- --show-output $(if $(MIG_RECORDINGS),--include-ignored) \
		$(if $(MIG_MORE_RECORDINGS),,--skip recordings::balancers --skip recordings::clusters)
	$(if $(MIG_RECORDINGS),,@echo "WARNING: THE CHECKS AGAINST RECORDED TRAFFIC DID NOT RUN. Set MIG_RECORDINGS to their folder." >&2)
	$(if $(and $(MIG_RECORDINGS),$(MIG_MORE_RECORDINGS)),,@echo "WARNING: THOSE AGAINST RECORDED LOAD BALANCERS AND CLUSTERS DID NOT RUN. They also need MIG_MORE_RECORDINGS." >&2)

# SEEDS fresh seeds of the release simulation, from FIRST if that is given. SEED=N replays one, with its timeline.
# OF=fleets chooses the simulation of fleets.
soak:
	MIG_SEED=$(SEED) MIG_SEEDS=$(SEEDS) MIG_FIRST_SEED=$(FIRST) cargo test --locked --test simulation \
		$(foreach crate,pulumi-resource-mig mig-sim,--config profile.dev.package.$(crate).opt-level=3) \
		-- --ignored --nocapture --exact $(OF:%=%::)soak

test-all: test test-slow

# Cargo installs what is committed, and runs outside the checkout as it would for a user.
test-slow: build tools node go java
	cd / && cargo install --git "file://$(CURDIR)" --rev "$$(git -C "$(CURDIR)" rev-parse HEAD)" --locked --debug --force \
		--target-dir "$(abspath $(TARGET_DIR))" --root "$(abspath $(TARGET_DIR))/tmp/installed" pulumi-resource-mig mig-sim
	cargo test --locked --test cli --test packages -- --ignored
	tools/rehearse-live.sh $(TARGET_DIR)/debug MIG_LIVE_GPU_MACHINE=g2-standard-4 MIG_LIVE_CLUSTER=europe-west1-b/lent
	CGO_ENABLED=0 go -C tools/pulumi-cli vet ./sdkgen

peers: tools python
	tools/install-peers.sh
	rm -rf "$(TRAFFIC)-peers"
	MIG_SIM_LOG_DIR="$(TRAFFIC)-peers" cargo test --locked --test peers -- --show-output
	MIG_TRAFFIC="$(TRAFFIC)-peers" cargo test --locked --test references all_logged_traffic -- --show-output

# PARTS chooses among its parts: see docs/performance.md.
bench: tools python go
	tools/install-peers.sh
	cargo build --locked --release
	.tools/python/bin/python -B -m bench $(PARTS)

live: live-project tools
	cargo test --locked --test live scenarios:: -- $(MIG_LIVE_SKIP:%=--skip %) \
		$(if $(filter command,$(origin MIG_LIVE_CLUSTER)),,--skip node_pool) \
		$(if $(filter command,$(origin MIG_LIVE_GPU_MACHINE)),--include-ignored)

live-clean: live-project
	cargo test --locked --test live -- --ignored cleanup::remove_what_any_run_left

# On the command line only: a variable left in a shell must not choose where money is spent.
live-project:
	$(if $(filter command,$(origin MIG_LIVE_PROJECT)),,$(error Name the project: make $(MAKECMDGOALS) MIG_LIVE_PROJECT=ID))

lint: python actionlint
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test '*' -- -D warnings
	shellcheck .ci/run tools/*.sh
	.tools/python/bin/ruff format $(RUFF_OPTIONS) --check $(PYTHON_SOURCES)
	.tools/python/bin/ruff check $(RUFF_OPTIONS) $(PYTHON_SOURCES)
	.tools/python/bin/mypy --strict --cache-dir $(TARGET_DIR)/mypy $(SCRIPTS) tools/*.py
	.tools/python/bin/mypy --config-file bench/mypy.ini --cache-dir $(TARGET_DIR)/mypy bench
	gofmt -d examples/go tests/packages tools/pulumi-cli
	.tools/lint/bin/actionlint .github/workflows/*.yml examples/github-actions/*.yml

include fuzz/fuzz.mk

schema: build
	$(TARGET_DIR)/debug/pulumi-resource-mig --schema > schema.json
	tools/reference.py

dist:
	cargo build --locked --profile $(PROFILE)
	tools/dist.sh $(TARGET_DIR)/$(PROFILE:dev=debug) $(DIST)

# TARGETS chooses among those of the release workflow: see docs/contributing/releasing.md.
cross:
	tools/cross.sh $(TARGET_DIR)/cross $(TARGETS)

sdks: build go $(LANGUAGES:nodejs=node)
	tools/build-sdks.sh $(TARGET_DIR)/debug/pulumi-resource-mig $(DIST)/sdks $(LANGUAGES)

install: tools
	cargo build --locked --release --bin pulumi-resource-mig
	PATH="$$PATH:$(CURDIR)/.tools/bin" pulumi plugin install resource mig $(VERSION) \
		--file $(TARGET_DIR)/release/pulumi-resource-mig --reinstall
