# Programs already on PATH win. Missing ones are installed into .tools/.
POSTGRES_BIN := $(lastword $(sort $(wildcard /usr/lib/postgresql/*/bin)))
export PATH := $(PATH):$(CURDIR)/.tools/bin$(if $(POSTGRES_BIN),:$(POSTGRES_BIN))

# Property tests draw the same cases in every run. RAPID_SEED=0 draws new ones.
export RAPID_SEED ?= 1

.PHONY: build page test-page lint-page demo test lint generate check-generated bench cluster lab incidents soak long-soak fuzz dist check-dist clean

build: page
	CGO_ENABLED=0 go build -o bin/svcmap ./cmd/svcmap

WEB := internal/server/page/web

page: internal/server/page/dist/app.js

$(WEB)/node_modules/.package-lock.json: $(WEB)/package-lock.json
	cd $(WEB) && npm ci --ignore-scripts --no-audit --no-fund

internal/server/page/dist/app.js: $(WEB)/node_modules/.package-lock.json $(WEB)/build.js $(WEB)/tsconfig.json $(shell find $(WEB)/src)
	cd $(WEB) && node build.js

LAB_MODULES := test/lab/node/node_modules/.package-lock.json
LAB_PROGRAMS := ip postgres redis-server dnsmasq nginx haproxy prometheus prometheus-alertmanager curl

$(LAB_MODULES): test/lab/node/package-lock.json
	cd test/lab/node && npm ci --ignore-scripts --no-audit --no-fund

lint-page: page
	$(WEB)/node_modules/.bin/tsc -p $(WEB)
	$(WEB)/node_modules/.bin/eslint -c $(WEB)/eslint.config.js $(WEB)/src $(WEB)/*.js test/browser

test-page: build
	scripts/install-tools --optional chromium
	node --test --test-reporter=spec test/browser/*.test.js

demo: build
	bin/svcmap demo

# Without cgo, like the binary, so that the tests and the build share compiled packages.
test: lint check-generated test-page $(LAB_MODULES)
	scripts/install-tools --optional $(LAB_PROGRAMS)
	scripts/install-tools --optional consul postgres pgbouncer kcat prometheus duckdb weed etcd kube-apiserver haproxy nginx logrotate
	CGO_ENABLED=0 go -C test/lab/collector build -o $(CURDIR)/.tools/test/collector .
	CGO_ENABLED=0 go test -timeout 15m ./...

lint: lint-page
	scripts/install-tools golangci-lint
	CGO_ENABLED=0 golangci-lint run --allow-parallel-runners ./...
	cd test/lab/collector && CGO_ENABLED=0 golangci-lint run --allow-parallel-runners ./...
	CGO_ENABLED=0 go test ./test/style

# Through env, because some versions of make look programs up in their original PATH.
generate: $(WEB)/node_modules/.package-lock.json
	scripts/install-tools buf
	env buf generate
	scripts/page-schema > $(WEB)/src/data/schema.ts

check-generated: $(WEB)/node_modules/.package-lock.json
	scripts/install-tools buf
	scripts/check-generated

# Options go in BENCH_FLAGS; see `go run ./test/bench -help`.
bench: build
	scripts/install-tools duckdb
	CGO_ENABLED=0 go run ./test/bench $(BENCH_FLAGS)

# Consul, PostgreSQL, a test broker and three members on loopback, with simulated traffic, until Ctrl-C.
cluster: page
	scripts/install-tools consul postgres
	CGO_ENABLED=0 go build -o bin/ ./cmd/svcmap ./test/cmd/cluster
	exec bin/cluster

# A shop of real programs in network namespaces, until Ctrl-C. It needs root.
lab: page $(LAB_MODULES)
	scripts/install-tools $(LAB_PROGRAMS)
	CGO_ENABLED=0 go build -o bin/ ./test/cmd/lab
	exec bin/lab

# Each of the lab's faults against the clock, after half an hour of calm. It needs root and an idle machine.
incidents: page $(LAB_MODULES)
	scripts/install-tools $(LAB_PROGRAMS)
	CGO_ENABLED=0 go test -v -count=1 -timeout 0 -run TestTheDiagnosisOfRealFaults ./test/lab -timed -calm 30m

# Options go in SOAK_FLAGS: -seed, -faults, -only, -stall, -clusters. Cutting the network needs root.
soak:
	scripts/install-tools consul postgres
	scripts/install-tools --optional ip nft
	CGO_ENABLED=0 go test -v -count=1 -timeout 0 -run LosesNothing ./test/faults -seed 0 -faults 108 -clusters 3 -stall 1m $(SOAK_FLAGS)

FUZZ_TIME ?= 30s

fuzz:
	scripts/fuzz $(FUZZ_TIME)

# Half an hour of all three layers, queries and faults.
long-soak:
	scripts/install-tools consul postgres weed
	scripts/install-tools --optional ip nft
	CGO_ENABLED=0 go test -v -count=1 -timeout 0 -run TestSoak ./test/faults -seed 0 -soak 30m $(SOAK_FLAGS)

PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# Archives, Debian packages and their checksums, in dist/.
dist: page
	scripts/install-tools nfpm
	scripts/dist $(PLATFORMS)

# Runs the binary of this machine's package in dist/, and that of a fresh clone, away from the checkout.
check-dist:
	scripts/check-dist

clean:
	rm -rf bin dist .bench internal/server/page/dist/app.*
