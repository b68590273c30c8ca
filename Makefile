GO ?= go
FUZZTIME ?= 1m

.PHONY: build demo test test-race lint cross fuzz bench generate clean

build: ## the command line, as bin/cistern
	$(GO) build -o bin/cistern ./tools/cistern

demo:
	$(GO) run ./tools/cistern demo

# The second run is of the portable twins of the unsafe code and assembly.
test: ## every test; it needs only Go
	@test -n "$$CISTERN_TEST_DATA" || echo "CISTERN_TEST_DATA is not set: skipping the tests of real Parquet and CSV files (docs/testing.md)"
	$(GO) test $(TESTFLAGS) ./...
	$(GO) test -tags purego ./reader ./internal/format
	$(GO) -C tools/bench test ./...

test-race: ## the same with the race detector, which needs a C compiler
	$(MAKE) test TESTFLAGS=-race

lint: ## needs golangci-lint
	$(GO) vet ./...
	$(GO) vet -tags purego ./internal/raw
	$(GO) -C tools/bench vet ./...
	$(GO) mod tidy -diff
	$(GO) -C tools/bench mod tidy -diff
	golangci-lint run
	golangci-lint run --build-tags purego ./internal/raw
	cd tools/bench && golangci-lint run

cross: ## compile for other systems, with no cgo, and unoptimised to save time
	for target in linux/arm64 darwin/arm64 windows/amd64; do \
		CGO_ENABLED=0 GOOS=$${target%/*} GOARCH=$${target#*/} $(GO) build -gcflags='all=-N -l' -o /dev/null ./tools/cistern || exit; \
	done

fuzz: ## each fuzz target in turn, for FUZZTIME
	grep -rHoE --include='*_test.go' '^func Fuzz\w+' . | while IFS=' :' read -r file _ target; do \
		$(GO) test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 2s "$$(dirname $$file)" || exit; \
	done

bench:
	$(GO) -C tools/bench run . $(CASES)

generate: ## needs flatc 25.2.10
	rm -rf internal/format/fb
	flatc --go -o internal/format schema/*.fbs

clean:
	rm -rf bin
