.PHONY: run dist test test-full demo bench soak fuzz check docs

RELEASE = cargo build --release --locked --workspace --bin chaperone
TEST = cargo test --locked --workspace --no-fail-fast

run: ## Start the gateway, with no configuration
	@scripts/install-deps run
	$(RELEASE)
	target/release/chaperone serve

dist: ## A release archive and its checksum, in target/dist
	@scripts/install-deps build
	$(RELEASE)
	scripts/package $(or $(CARGO_TARGET_DIR),target)/release/chaperone target/dist

test: ## Every test but the slow runs against outside applications
	@scripts/install-deps test
	$(TEST)

test-full: ## Those too
	@scripts/install-deps full
	$(TEST) --all-features

demo: ## Play the owner while a scripted agent buys from a real shop
	@scripts/install-deps demo
	$(RELEASE) --bin demo
	target/release/demo

bench: ## Chaperone beside agent-browser, Playwright MCP, Squid and a bare Chromium; ONLY=WORD picks parts
	@scripts/install-deps bench
	$(RELEASE) --bin bench --bin trace_bench --features chaperone-tests/bench
	target/release/bench $(ONLY)
	$(if $(ONLY),,target/release/trace_bench)

soak: ## Fifty sessions at once, a greedy neighbour, a thousand in a row, and random kills across 200 approvals; ONLY=WORD picks parts
	@scripts/install-deps demo
	$(RELEASE) --bin soak
	target/release/soak $(ONLY)

fuzz: ## Coverage-guided input for the parsers; SECONDS=N says how long
	@scripts/install-deps fuzz
	CARGO_PROFILE_RELEASE_LTO=off cargo fuzz run parsers --features fuzz --sanitizer none --target-dir target/fuzz -- \
		-max_total_time=$(or $(SECONDS),300) -timeout=5 -len_control=0 -max_len=1024 -dict=fuzz/words.dict

check: ## Formatting, lints and types
	@scripts/install-deps test
	cargo fmt --check
	cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
	npm run --silent check

docs: ## Write the generated command reference
	cargo run --quiet --bin chaperone -- guide --reference >docs/commands.md
