# The work is in CMakeLists.txt and scripts/; these are the names to type.
BUILD ?= build
PREFIX ?= /usr/local
JOBS := $(shell nproc)
TOOLS := build/venv/bin
NODE_TOOLS := build/node/node_modules/.bin
PYTEST = POSTERN=$(abspath $(BUILD))/postern $(TOOLS)/pytest $(PYTEST_ARGS)
AMQP_TESTS = POSTERN=$(abspath $(BUILD))/postern $(TOOLS)/pytest tests/amqp
SOAK = --thorough -n0 -s tests/e2e/soak/test_soak.py
RABBITMQ_4 := $(abspath build/rabbitmq4)
C_FILES = $(shell git ls-files '*.c' '*.h')

.PHONY: all install package test-install deps test-deps run test test-more test-brokers test-cluster test-outpost test-go-sdk test-faults fixtures soak soak-planted fuzz test-sanitized test-threads test-amqp-slow unit-tests check check-more lint format bench clean

all:
	@test -f $(BUILD)/build.ninja || cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
	@cmake --build $(BUILD)

deps:
	@scripts/install-deps build

test-deps:
	@scripts/install-deps build test

run: deps
	@$(MAKE) --no-print-directory all
	@exec $(BUILD)/postern serve --dev

# Once there is a build this fetches nothing, so it is fit for sudo. CMake reads DESTDIR.
install:
	@test -f $(BUILD)/build.ninja || scripts/install-deps build
	@$(MAKE) --no-print-directory all
	@cmake --install $(BUILD) --prefix $(PREFIX)

package:
	@scripts/install-deps build package
	@$(MAKE) --no-print-directory all
	@scripts/build-package $(BUILD)

# Clones what is committed and builds that afresh. As root, it also installs the .deb in a private root.
test-install:
	@scripts/install-deps build test package installing
	$(TOOLS)/pytest tests/install

test: test-deps
	@$(MAKE) --no-print-directory check

test-more: test-deps
	@$(MAKE) --no-print-directory check-more

test-cluster: test-deps
	@$(MAKE) --no-print-directory unit-tests
	$(PYTEST) --mode=postgres -m 'not embedded and not redis and not slow_broker'
	$(PYTEST) --mode=cluster -m 'not embedded and not slow_broker'
	$(PYTEST) --mode=pgbouncer -m 'not embedded and not slow_broker'

# Against real Kafka, MinIO and RabbitMQ 4, and whatever must wait long. Needs micromamba.
test-brokers:
	@scripts/install-deps build test brokers
	@$(MAKE) --no-print-directory unit-tests
	$(PYTEST) -m 'slow_broker and not cluster'
	$(PYTEST) --mode=cluster -m 'slow_broker and cluster'

# Beside a real Outpost. OUTPOST is its `outpost` program, with outpost-server next to it.
test-outpost:
	$(if $(OUTPOST),,$(error say where Outpost is: make test-outpost OUTPOST=/path/to/outpost))
	@scripts/install-deps build test peer
	@$(MAKE) --no-print-directory all
	python3 bench/network.py env OUTPOST=$(OUTPOST) $(PYTEST) -m outpost

test-faults: test-deps
	@$(MAKE) --no-print-directory unit-tests
	$(PYTEST) --thorough tests/e2e/faults tests/e2e/limits -m 'not cluster'
	$(PYTEST) --thorough tests/e2e/faults tests/e2e/limits --mode=cluster -m 'not embedded'

# Saves a store of each kind in tests/fixtures, under the version of its format.
fixtures: test-deps
	@$(MAKE) --no-print-directory all
	$(PYTEST) -n0 tests/e2e/formats/write_fixtures.py

# SOAK_SEED and SOAK_ROUNDS are described in docs/reliability.md.
soak: test-deps
	@$(MAKE) --no-print-directory unit-tests
	$(PYTEST) $(SOAK) --mode=embedded
	$(PYTEST) $(SOAK) --mode=cluster

# Passes only if the soak finds each of the bugs that are planted in a copy of the source.
soak-planted: test-deps
	@scripts/build-planted
	SOAK_ROUNDS=1 SOAK_PLANTED=1 POSTERN=$(abspath build/planted/build/postern) $(TOOLS)/pytest $(SOAK)

# Each target in tests/fuzz, or each of FUZZ_TARGETS, for that many seconds.
FUZZ_SECONDS ?= 15
fuzz:
	@scripts/install-deps build fuzz
	@scripts/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

# The SDK needs a newer Go than Debian 12 has. If there is none, micromamba installs one.
test-go-sdk: test-deps
	@$(MAKE) --no-print-directory all
	@command -v go >/dev/null || test -d build/go || micromamba create -qy -p $(abspath build/go) -c conda-forge go-nocgo
	@mkdir -p build/go-journey && cp tests/e2e/go/* build/go-journey/
	cd build/go-journey && PATH="$$PATH:$(abspath build/go/bin)" go build -mod=mod -buildvcs=false
	GO_JOURNEY=$(abspath build/go-journey/journey) $(PYTEST) -n 0 -k go_journey

test-sanitized: test-deps
	@$(MAKE) --no-print-directory check check-more BUILD=build/asan CMAKE_FLAGS=-DSANITIZE=address,undefined

test-threads: test-deps
	@$(MAKE) --no-print-directory check check-more BUILD=build/tsan CMAKE_FLAGS=-DSANITIZE=thread

unit-tests: all
	@cmake --build $(BUILD) --target unit-tests

check: unit-tests
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j $(JOBS)
	$(PYTEST) -m 'not cluster and not chromium and not slow_broker'
	$(PYTEST) --mode=cluster -m '(core or cluster) and not embedded and not slow and not slow_broker'
	$(AMQP_TESTS) -m 'not slow'

check-more: unit-tests
	$(PYTEST) -m 'chromium and not cluster'
	$(PYTEST) --mode=pgbouncer -m 'core and not embedded and not slow_broker'
	$(PYTEST) --mode=postgres -m 'core and cluster'

# The RabbitMQ library's slow tests, then all of its tests on RabbitMQ 4. Needs micromamba.
test-amqp-slow: test-deps
	@$(MAKE) --no-print-directory unit-tests
	$(AMQP_TESTS) -m slow
	@test -d $(RABBITMQ_4) || micromamba create -qy -p $(RABBITMQ_4) -c conda-forge rabbitmq-server=4
	RABBITMQ_PREFIX=$(RABBITMQ_4) $(AMQP_TESTS)

lint:
	@scripts/install-deps build test lint
	@$(MAKE) --no-print-directory unit-tests
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	@echo clang-tidy; echo $(filter %.c,$(C_FILES)) | xargs -n 4 -P $(JOBS) \
		clang-tidy -p $(BUILD) --quiet
	$(TOOLS)/ruff check
	$(TOOLS)/ruff format --check
	$(TOOLS)/mypy --strict --cache-dir build/mypy bench
	$(NODE_TOOLS)/tsc --project web
	cd web && ../$(NODE_TOOLS)/biome ci --error-on-warnings
	shellcheck scripts/* .ci/run deploy/debian/p*

format:
	@clang-format -i $(C_FILES)
	@$(TOOLS)/ruff format
	@cd web && ../$(NODE_TOOLS)/biome check --write

bench:
	@scripts/install-deps build bench $(if $(OUTPOST),peer)
	@$(MAKE) --no-print-directory all
	@cmake --build $(BUILD) --target bench-tools
	python3 bench/run.py --build $(BUILD) $(if $(OUTPOST),--outpost $(OUTPOST)) $(BENCH_ARGS)

clean:
	rm -rf build
