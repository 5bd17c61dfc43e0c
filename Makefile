TARGET := $(or $(CARGO_TARGET_DIR),target)
STORE_TOOLS := initdb redis-server pgrep curl
BENCH_TOOLS := $(STORE_TOOLS) nginx wrk taskset pgbench
CLUSTER_TOOLS := $(STORE_TOOLS) haproxy
DEPLOY_PROGRAMS := promtool dpkg-deb caddy nginx
BENCH := redirects lookups creates latency storage large statistics referrers bulk-edit bulk-delete import webhooks
SMOKE := $(TARGET)/debug/loadtest bench
SMOKE_ARGS := --links 2000 --rounds 1 --seconds 1
BROWSER_FILES := crates/shortener-write/browser
CLIENT_FILES := crates/shortener-write/clients
PYTHON_TOOLS := $(abspath $(TARGET)/python-tools)
DEPLOY_TOOLS := $(abspath $(TARGET)/deploy-tools)
CLICKHOUSE_FILES := crates/testkit/clickhouse
# The test kit looks for the engine under this name.
CLICKHOUSE_ENGINE := $(abspath $(TARGET)/clickhouse-engine)
# The end-to-end tests spend about half of their time waiting, so two run on each core.
TEST_THREADS := $(or $(RUST_TEST_THREADS),$(shell echo $$((2 * $$(nproc)))))
MYPY_VERSION := 2.5.0
MYPY := $(abspath $(TARGET)/mypy-$(MYPY_VERSION))

.PHONY: run check test test-tools lint lint-rust test-citus test-browser test-clients bench test-bench cluster faults test-faults package test-deploy debug-build dist-build clickhouse-engine

run:
	@scripts/run

# The quick check to run before a commit. `--workspace` keeps the features of `make test`, so the two
# share one build. A few unit tests of SQL start a throwaway PostgreSQL.
check: lint-rust
	@scripts/require initdb pgrep
	cargo test --locked --workspace --lib --bins

# Installs what the tests need, which each of their targets also does for itself.
test-tools: clickhouse-engine $(BROWSER_FILES)/node_modules $(CLIENT_FILES)/node_modules $(PYTHON_TOOLS)/installed $(MYPY)/installed
	@scripts/require $(BENCH_TOOLS) $(CLUSTER_TOOLS) $(DEPLOY_PROGRAMS) pgbouncer sqlite3 shellcheck luacheck $(if $(CHROMIUM),,chromium)
	@scripts/deploy-tools $(DEPLOY_TOOLS)

# With TEST_POSTGRES=pgbouncer, the service connects through that.
test: clickhouse-engine
	@scripts/require $(STORE_TOOLS) sqlite3 $(filter pgbouncer,$(TEST_POSTGRES))
	RUST_TEST_THREADS=$(TEST_THREADS) cargo test --locked --workspace

lint-rust:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --test deploy -- --deny warnings

lint: lint-rust $(BROWSER_FILES)/node_modules $(PYTHON_TOOLS)/installed $(MYPY)/installed
	@scripts/require shellcheck luacheck
	shellcheck $(CLIENT_FILES)/run .ci/run scripts/* deploy/package/build deploy/package/p*
	luacheck --quiet crates --std lua51 --read-globals redis KEYS ARGV
	luacheck --quiet loadtest --std luajit --read-globals wrk --globals init request done
	npm --prefix $(BROWSER_FILES) run lint
	cd $(CLIENT_FILES) && ../browser/node_modules/.bin/eslint --max-warnings 0 --config ../browser/eslint.config.js --global process *.js
	$(PYTHON_TOOLS)/bin/ruff check --quiet --no-cache $(CLIENT_FILES) $(CLICKHOUSE_FILES)
	$(PYTHON_TOOLS)/bin/ruff format --check --quiet --no-cache $(CLIENT_FILES) $(CLICKHOUSE_FILES)
	$(MYPY)/bin/mypy --strict --ignore-missing-imports --cache-dir $(MYPY)/cache $(CLICKHOUSE_FILES)

# Citus is in no distribution's packages, so it is not installed from here, and `.ci/run` leaves this target out.
test-citus: debug-build clickhouse-engine
	@ls /usr/share/postgresql/*/extension/citus.control "$$(pg_config --sharedir)/extension/citus.control" 2>/dev/null | grep -q . \
		|| { echo "Citus is not installed. Install it for this machine's PostgreSQL: see docs/citus.md." >&2; exit 1; }
	@scripts/require $(CLUSTER_TOOLS) wrk taskset sqlite3
	cargo test --locked --workspace --lib -- --ignored citus
	TEST_POSTGRES=citus cargo test --locked --workspace --test e2e -- --skip ::single --include-ignored $(ARGS)
	$(TARGET)/debug/loadtest faults --short --citus
	$(SMOKE) citus $(SMOKE_ARGS) --workers 2 --shards 2

test-browser: debug-build $(BROWSER_FILES)/node_modules
	@[ -n "$$CHROMIUM" ] || scripts/require chromium
	BINARY=$(abspath $(TARGET)/debug/shortener) npm --prefix $(BROWSER_FILES) test

test-clients: debug-build $(BROWSER_FILES)/node_modules $(CLIENT_FILES)/node_modules $(PYTHON_TOOLS)/installed
	@[ -n "$$CHROMIUM" ] || scripts/require chromium
	$(CLIENT_FILES)/run $(abspath $(TARGET)/debug/shortener) $(PYTHON_TOOLS)/bin/python

%/node_modules: %/package-lock.json
	npm --prefix $* ci --no-audit --no-fund

# `--no-deps` ignores the versions that the packages pin: pyourls3's are from 2019, and do not run on
# today's Python.
$(PYTHON_TOOLS)/installed: $(CLIENT_FILES)/requirements.txt
	python3 -m venv $(PYTHON_TOOLS)
	$(PYTHON_TOOLS)/bin/pip install --quiet --disable-pip-version-check --no-deps --requirement $<
	touch $@

$(MYPY)/installed:
	python3 -m venv $(MYPY)
	$(MYPY)/bin/pip install --quiet --disable-pip-version-check mypy==$(MYPY_VERSION)
	touch $@

clickhouse-engine: $(CLICKHOUSE_ENGINE)/installed

$(CLICKHOUSE_ENGINE)/installed: $(CLICKHOUSE_FILES)/requirements.txt
	python3 -m venv $(CLICKHOUSE_ENGINE)
	$(CLICKHOUSE_ENGINE)/bin/pip install --quiet --disable-pip-version-check --no-deps --requirement $<
	touch $@

bench: dist-build clickhouse-engine
	@scripts/require $(BENCH_TOOLS)
	@mkdir -p target
	for name in $(BENCH); do $(TARGET)/dist/loadtest bench $$name $(ARGS) || exit; done

# Shows that the benchmarks work. The figures of a debug build mean nothing.
test-bench: debug-build clickhouse-engine
	@scripts/require $(BENCH_TOOLS)
	$(SMOKE) redirects $(SMOKE_ARGS)
	$(SMOKE) lookups $(SMOKE_ARGS)
	$(SMOKE) creates $(SMOKE_ARGS)
	$(SMOKE) latency $(SMOKE_ARGS) --rates 100,500 --chart $(TARGET)/debug/latency.svg
	$(SMOKE) import --rows 2000 --others 2000 --rate 200
	$(SMOKE) storage --links 2000
	$(SMOKE) large --links 10000 --fill-in $(TARGET) --rounds 1 --seconds 1 --peak-rate 400 --peak-seconds 2 --changed 600 --rate 100 --visit-seconds 1
	$(SMOKE) referrers --clicks 1 --seconds 1
	$(SMOKE) statistics --clicks 500 --mixed-clicks 2000 --links 2000 --days 2 --requests 1
	$(SMOKE) bulk-edit --changed 300 --others 300 --rate 100 --visit-seconds 1
	$(SMOKE) bulk-delete --changed 300 --others 300 --rate 100 --visit-seconds 1
	$(SMOKE) webhooks --rate 50 --seconds 1

cluster:
	@scripts/require $(CLUSTER_TOOLS)
	cargo build --locked --workspace --release
	$(TARGET)/release/loadtest cluster $(ARGS)

faults:
	@scripts/require $(CLUSTER_TOOLS)
	cargo build --locked --workspace --release
	$(TARGET)/release/loadtest faults $(ARGS)

test-faults: debug-build
	@scripts/require $(CLUSTER_TOOLS)
	$(TARGET)/debug/loadtest faults --short $(ARGS)

package: dist-build
	@scripts/require dpkg-deb
	deploy/package/build $(TARGET)/dist $(TARGET)/package

test-deploy: debug-build clickhouse-engine
	@scripts/require $(CLUSTER_TOOLS) $(DEPLOY_PROGRAMS)
	@scripts/deploy-tools $(DEPLOY_TOOLS)
	PATH="$(DEPLOY_TOOLS)/bin:$$PATH" cargo test --locked --workspace --test deploy

# With `--all-targets`, Cargo picks the same features as for `cargo test`, so nothing is built twice.
debug-build:
	cargo build --locked --workspace --all-targets

dist-build:
	cargo build --locked --workspace --profile dist
