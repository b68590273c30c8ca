GO ?= go
FUZZTIME ?= 1m
MVN ?= mvn
SPARK ?= 4
PYTHON ?= python3
SYSTEMS ?= linux/amd64 $(OTHER_SYSTEMS)
OTHER_SYSTEMS = linux/arm64 darwin/arm64 windows/amd64
TYPESCRIPT = 5.9.3
# CSTORES=1 has bench, test and lint take in the benchmark's C peers.
BENCH_TAGS = $(if $(CSTORES),-tags cstores)

# golangci-lint would replay another checkout's findings under that one's paths, where no exclusion matches them.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache

# The releases that sdk/java/spark/pom.xml tests on.
PYSPARK_4 = 4.3.0
PYSPARK_3.5 = 3.5.10
export CISTERN_PYSPARK ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/cistern/pyspark-$(PYSPARK_$(SPARK))

.PHONY: build jar demo test test-race test-spark pyspark conformance vectors golden lint lint-ui fuzz bench bench-jvm generate clean
.PHONY: test-packages test-portable test-without-race test-bench python test-python example-features conformance-java conformance-python redis-clients
.PHONY: dist trial test-examples test-java lint-java lint-python cross-check fuzz-java

build: ## the command line, as bin/cistern
	$(GO) build -o bin/cistern ./tools/cistern

jar: ## the Spark adapter, as bin/cistern-spark.jar; it needs Java 17 and Maven
	cd sdk/java && $(MVN) -q -pl spark -am package -Dmaven.test.skip
	mkdir -p bin
	cp sdk/java/spark/target/cistern-spark-*.jar bin/cistern-spark.jar

python: ## the Python package, installed in bin/python; it needs pip and a C compiler
	$(PYTHON) -m pip install --quiet --no-compile --no-deps --upgrade --target bin/python ./sdk/python

dist: jar ## a release, under dist: an archive for each of SYSTEMS, the jar, and the Python wheel
	PYTHON=$(PYTHON) tools/release/dist $(SYSTEMS)

trial: pyspark ## installs and uses the last commit as a new user would; it needs minio and curl
	PYTHON=$(PYTHON) tools/release/trial

demo:
	$(GO) run ./tools/cistern demo

# The examples read users' files with the command line.
example-% test-examples: export PATH := $(CURDIR)/bin:$(PATH)

example-traversals example-tiles: jar pyspark
example-tiles: kafka
example-%: build ## example-routing, example-traversals or example-tiles, with ARGS for its flags
	$(GO) -C examples build -o ../bin/$* ./$*
	bin/$* $(ARGS)

example-features: ## the Python example, in a virtual environment of its own; it needs a C compiler
	$(PYTHON) -m venv bin/features
	bin/features/bin/pip install --quiet --disable-pip-version-check ./sdk/python -r examples/features/requirements.txt
	bin/features/bin/python examples/features/demo.py $(ARGS)

test: test-packages test-portable test-bench ## every Go test; it needs only Go

test-packages:
	@test -n "$$CISTERN_TEST_DATA" || echo "CISTERN_TEST_DATA is not set: skipping the tests of real Parquet and CSV files (docs/testing.md)"
	$(GO) test $(TESTFLAGS) ./...

# The read path again, with the portable twins of the unsafe code and assembly.
test-portable:
	$(GO) test -tags portable ./reader ./tools/internal/readtest ./internal/format

# What the race detector leaves out: some counts of allocations, and most of the work of the costliest tests.
test-without-race:
	$(GO) test ./reader ./tools/internal/readtest ./tools/internal/files/output ./tools/server

test-bench:
	$(GO) -C tools/bench test $(BENCH_TAGS) ./...

test-race: ## the same with the race detector, which needs a C compiler
	$(MAKE) test TESTFLAGS=-race

# Go would reuse a result after a change to a PySpark job, a jar or the command line, which it does not see.
test-examples: build jar pyspark kafka ## the examples, end to end
	$(GO) -C examples test -count=1 $(TESTFLAGS) ./...

test-python: export PATH := $(CURDIR)/bin:$(PATH)
test-python: export PYTHONPATH := $(CURDIR)/bin/python:$(PYTHONPATH)
test-python: build python ## the Python package's tests; docs/testing.md lists what they need
	$(GO) -C sdk/python/engine test $(TESTFLAGS) ./...
	cd sdk/python && $(PYTHON) -m pytest -q
	cd examples/features && $(PYTHON) -m pytest -q

test-java: build ## the tests of the Java core and its S3 store; it needs Java 17, Maven and minio
	cd sdk/java && $(MVN) -pl s3 -am test

# SPARK=3.5 picks the older line, TAGS=smoke a few tests that need no PySpark or Kafka, and ONLY=RaceTest one class.
test-spark: build $(if $(filter smoke,$(TAGS)),,pyspark kafka) ## the shaded jar's tests, and not the core's; it needs minio too
	cd sdk/java && $(MVN) -pl spark -am verify -Dtest='!*' -Dsurefire.failIfNoSpecifiedTests=false \
		$(if $(filter 3.5,$(SPARK)),-Pspark-3.5) $(if $(TAGS),-Dgroups='$(TAGS)') $(if $(ONLY),-Dit.test='$(ONLY)')

pyspark: ## PySpark of the line in SPARK, installed once into CISTERN_PYSPARK; it needs pip
	$(if $(PYSPARK_$(SPARK)),,$(error SPARK must be 4 or 3.5))
	test -d "$$CISTERN_PYSPARK/pyspark" || \
		$(PYTHON) -m pip install --quiet --no-compile --target "$$CISTERN_PYSPARK" pyspark==$(PYSPARK_$(SPARK))

REDIS_CLIENTS = tools/server/internal/resp/testdata/clients

redis-clients: bin/redis-clients/made ## go-redis, Lettuce and node-redis, for the Redis protocol's tests; it needs Maven and npm

bin/redis-clients/made: $(shell find $(REDIS_CLIENTS) -type f)
	rm -rf bin/redis-clients
	mkdir -p bin
	cp -R $(REDIS_CLIENTS) bin/redis-clients
	$(GO) -C bin/redis-clients build -buildvcs=false -o go-redis .
	cd bin/redis-clients && npm ci --silent --ignore-scripts --no-audit --no-fund
	cd bin/redis-clients && $(MVN) -q dependency:copy-dependencies
	touch $@

kafka: bin/kafka/spark-$(SPARK).made ## a throwaway broker, and Spark's connector for the line in SPARK, under bin/kafka

# The target is a file of its own, since any build by Maven makes the folder.
bin/kafka/spark-%.made: tools/kafka/pom.xml $(shell find tools/kafka/src -type f)
	$(if $(PYSPARK_$*),,$(error SPARK must be 4 or 3.5))
	cd sdk/java && $(MVN) -q -pl :cistern-kafka package -Dmaven.test.skip $(if $(filter 3.5,$*),-Pspark-3.5)
	cp tools/kafka/target/cistern-kafka-*.jar bin/kafka/broker.jar
	touch $@

conformance: conformance-java conformance-python

conformance-java: bin/conformance-driver.jar ## the writer-by-reader matrix of Go and Java; it needs Java 17 and Maven
	$(GO) build -o bin/conformance-driver ./conformance/drivers/go
	$(GO) run ./conformance/runner $(RUNFLAGS) bin/conformance-driver 'java -XX:TieredStopAtLevel=1 -jar $<'

# The engine is Go's own, so the two take turns at only a few histories, which have every kind of step.
conformance-python: TURNS = layers|stream|publish|compact|rollback|editions|incremental
conformance-python: DRIVER = $(PYTHON) conformance/drivers/python/driver.py
conformance-python: export PYTHONPATH := $(CURDIR)/bin/python:$(PYTHONPATH)
conformance-python: python ## Python alone, and then with Go; it needs the package's dependencies
	$(GO) run ./conformance/runner $(RUNFLAGS) '$(DRIVER)'
	$(GO) run ./conformance/runner -run '^(go.python|python.go)/($(TURNS))$$' '$(GO) run ./conformance/drivers/go' '$(DRIVER)'

bin/conformance-driver.jar: sdk/java/pom.xml sdk/java/core/pom.xml conformance/drivers/java/pom.xml \
		$(shell find sdk/java/core/src/main conformance/drivers/java/src -name '*.java')
	cd sdk/java && $(MVN) -q -pl :cistern-conformance-driver -am package -Dmaven.test.skip
	mkdir -p bin
	cp conformance/drivers/java/target/driver.jar $@

vectors: pyspark ## record Spark's hashes, order and ranges again
	PYTHONPATH="$$CISTERN_PYSPARK" $(PYTHON) conformance/spark/vectors.py conformance/vectors

golden: jar pyspark ## have Spark write each sample table into bin/golden, from which to take new golden ones
	rm -rf bin/golden
	PYTHONPATH="$$CISTERN_PYSPARK" $(GO) run ./conformance/runner -record bin/golden '$(PYTHON) conformance/spark/driver.py bin/cistern-spark.jar'

lint: ## needs golangci-lint
	$(GO) vet ./...
	$(GO) vet -tags purego ./internal/raw
	$(GO) -C tools/bench vet ./...
	$(if $(CSTORES),$(GO) -C tools/bench vet $(BENCH_TAGS) ./...)
	$(GO) -C examples vet ./...
	$(GO) -C sdk/python/engine vet ./...
	$(GO) mod tidy -diff
	$(GO) -C sdk/python/engine mod tidy -diff
	$(GO) -C examples mod tidy -diff
	$(GO) -C tools/bench mod tidy -diff
	$(GO) run ./tools/internal/plainif .
	golangci-lint run
	golangci-lint run --build-tags purego ./internal/raw
	cd tools/bench && golangci-lint run
	$(if $(CSTORES),cd tools/bench && golangci-lint run --build-tags cstores ./cstores)
	cd examples && golangci-lint run
	cd sdk/python/engine && golangci-lint run

lint-ui: ## type-checks the admin UI from its JSDoc; it needs Node.js
	npx --yes --package typescript@$(TYPESCRIPT) tsc --project tools/server/internal/ui

cross-check: ## type-check for other systems, and assemble what is not Go
	$(GO) run ./tools/internal/crosscheck $(OTHER_SYSTEMS)
	CGO_ENABLED=0 GOARCH=arm64 $(GO) build -gcflags='all=-N -l' ./internal/raw

lint-java: ## the formatter's check and Checkstyle; javac's own checks are part of every build
	cd sdk/java && $(MVN) -q spotless:check checkstyle:check

lint-python: ## needs ruff and mypy
	ruff check
	ruff format --check
	cd sdk/python && $(PYTHON) -m mypy
	cd sdk/python && MYPYPATH=src $(PYTHON) -m mypy --exclude /test_ ../../conformance/drivers/python ../../examples/features

fuzz: ## each fuzz target in turn, for FUZZTIME
	grep -rHoE --include='*_test.go' '^func Fuzz\w+' . | while IFS=' :' read -r file _ target; do \
		$(GO) -C "$$(dirname $$file)" test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s || exit; \
	done

fuzz-java: ## the Java core's parsers, for FUZZTIME
	cd sdk/java && JAZZER_FUZZ=1 $(MVN) -q -pl core test -Dtest=ParserFuzz -DargLine= -Djazzer.max_duration=$(FUZZTIME)

bench: ## with CSTORES=1 also against LMDB and tinycdb, which need a C compiler, liblmdb-dev and libcdb-dev
	$(GO) -C tools/bench run $(BENCH_TAGS) . $(CASES)

bench-jvm: ## builds what the benchmark's Java and Spark cases run
	cd sdk/java && $(MVN) -q -pl :cistern-bench -am package -Dmaven.test.skip

generate: ## needs flatc 25.2.10
	rm -rf internal/format/fb sdk/java/core/src/main/java/cistern/internal/fb
	flatc --go -o internal/format schema/*.fbs
	flatc --java --java-package-prefix cistern.internal -o sdk/java/core/src/main/java schema/*.fbs

clean:
	rm -rf bin dist
