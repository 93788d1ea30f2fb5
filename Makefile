.DEFAULT_GOAL := build
.PHONY: build tools demo test lint schema install

TARGET_DIR := $(or $(CARGO_TARGET_DIR),target)
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)

build:
	cargo build --locked

tools:
	tools/install-pulumi.sh

demo: build tools
	tools/demo.sh $(TARGET_DIR)/debug

test: tools
	cargo test --locked
	cargo test --locked --test cli

lint:
	cargo fmt --check
	cargo clippy --locked --all-targets -- -D warnings
	cargo clippy --locked --test cli -- -D warnings
	shellcheck .ci/run tools/*.sh

schema: build
	$(TARGET_DIR)/debug/pulumi-resource-mig --schema > schema.json

install: tools
	cargo build --locked --release --bin pulumi-resource-mig
	PATH="$$PATH:$(CURDIR)/.tools/bin" pulumi plugin install resource mig $(VERSION) \
		--file $(TARGET_DIR)/release/pulumi-resource-mig --reinstall
