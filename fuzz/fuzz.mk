.PHONY: fuzz

FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?= $(basename $(notdir $(wildcard fuzz/targets/*.rs)))

# The provider has no unsafe code, so the targets run without a sanitizer, which also lets them build on stable Rust.
# They start from the provider's own lock file, to test the versions that it ships with.
fuzz:
	cargo fuzz --version || cargo install --locked cargo-fuzz
	cp Cargo.lock fuzz/Cargo.lock
	for target in $(FUZZ_TARGETS); do \
		cargo fuzz run --dev --sanitizer none $$target -- -dict=fuzz/words.dict -max_total_time=$(FUZZ_SECONDS) || exit; \
	done
