GO ?= go
TOOLS := $(CURDIR)/.tools

# Pinned programs that the tests and benchmarks drive. They go into .tools/.
NODE     := nodejs=24.16.0
CLAUDE   := @anthropic-ai/claude-code@2.1.358
CODEX    := @openai/codex@0.177.4
GEMINI   := @google/gemini-cli@0.72.0
OPENCODE := opencode-ai@1.19.5
OPENCLAW := openclaw@2026.9.6
HERMES   := hermes-agent==0.19.0
INSPECTOR := @modelcontextprotocol/inspector@2.19.0
LLAMA    := llama.cpp=9222=cpu*
PM2      := pm2@7.0.4
JS       := typescript@5.9.3 vitest@3.2.4 jest@29.7.0 mocha@10.8.2
GOPLS    := golang.org/x/tools/gopls@v0.23.0
PYRIGHT  := pyright@1.1.414
TSSERVER := typescript-language-server@6.1.0 typescript@5.9.3
LINT     := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# The commit joins the version, so that a client can tell a daemon of another build.
VERSION := $(shell command -p sed -n 's/^var Version = "\(.*\)"/\1/p' messages/api.go)
COMMIT  := $(shell git describe --always --dirty 2>/dev/null)
STAMP   := $(if $(COMMIT),-X bcode/messages.Version=$(VERSION)+$(COMMIT))

.PHONY: build install uninstall dist docs up test lint agents agents-ci toolchains servers test-agents test-outage bench pictures

build:
	$(GO) build -trimpath -ldflags '-s -w $(STAMP)' -o bin/bcode ./cmd/bcode

PREFIX ?= $(HOME)/.local

install:
	./install.sh --prefix '$(PREFIX)'

uninstall:
	./install.sh --prefix '$(PREFIX)' --uninstall

# Both packages are for this machine's system and CPU, since the parsers need cgo.
ARCHIVE = bcode-$(VERSION)-$(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)

dist: build
	rm -rf dist && mkdir -p dist/$(ARCHIVE)/bin
	cp -R README.md CHANGELOG.md CONTRIBUTING.md install.sh docs examples dist/$(ARCHIVE)
	cp bin/bcode dist/$(ARCHIVE)/bin
	chmod -R u=rwX,go=rX dist
	tar -C dist -czf dist/$(ARCHIVE).tar.gz --owner=0 --group=0 $(ARCHIVE)
	@if command -v dpkg-deb >/dev/null; then $(MAKE) --no-print-directory deb; else echo "There is no dpkg-deb here, so no .deb is made."; fi
	rm -r dist/$(ARCHIVE)

define CONTROL
Package: bcode
Version: $(VERSION)
Architecture: $(shell dpkg --print-architecture)
Maintainer: The bcode maintainers
Section: devel
Priority: optional
Installed-Size: $(shell du -sk dist/$(ARCHIVE) | cut -f1)
Depends: git (>= 1:2.32), $(shell grep -aoE 'GLIBC_2\.[0-9]+' bin/bcode | sort -V | sed -n '$$s/GLIBC_\(.*\)/libc6 (>= \1),/p') bubblewrap
Description: supervisor tree for coding agents
 Keeps coding agents and services alive and working together, and has
 their changes verified in a sandbox.
endef

# A step of dist. Debian's zsh reads vendor-completions, and no site-functions under /usr/share.
.PHONY: deb
deb:
	$(file >dist/control,$(CONTROL))
	dist/$(ARCHIVE)/install.sh --prefix dist/deb/usr >/dev/null
	mv dist/deb/usr/share/zsh/site-functions dist/deb/usr/share/zsh/vendor-completions
	gzip -9n dist/deb/usr/share/man/man1/bcode.1
	mkdir dist/deb/DEBIAN && mv dist/control dist/deb/DEBIAN && chmod -R u=rwX,go=rX dist/deb
	dpkg-deb --root-owner-group -Zgzip --build dist/deb dist
	rm -r dist/deb

docs: build
	bin/bcode manual --markdown >docs/commands.md

# Exit status 3 means that the tree is up and has said which actor needs you.
up: build
	bin/bcode up || test $$? = 3

# The tests' scripts need sh and the standard utilities, whatever PATH is.
test:
	PATH="$$PATH:$$(command -p getconf PATH)" $(GO) test -timeout 18m $(TESTFLAGS) ./...

lint: $(TOOLS)/bin/golangci-lint
	! gofmt -l $$(git ls-files -co --exclude-standard '*.go') | grep .
	$< run
	$(GO) vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 $(GO) build ./...

agents-ci: $(addprefix $(TOOLS)/bin/,claude codex hermes mcp-inspector llama-server)
agents: agents-ci $(addprefix $(TOOLS)/bin/,gemini opencode openclaw)

# What the tests of the gate's presets need beside the compilers: the sandbox has no network.
toolchains: $(TOOLS)/js/node_modules $(TOOLS)/m2

$(TOOLS)/js/node_modules:
	npm install --prefix $(@D) --no-audit --no-fund $(JS)

$(TOOLS)/m2: bench/e2e/testdata/pom.xml
	mkdir -p $@-warm/src/test/java && cp $< $@-warm/
	echo 'public class ATest { @org.junit.Test public void a() {} }' >$@-warm/src/test/java/ATest.java
	mvn -q -B -f $@-warm -Dmaven.repo.local=$@ test && touch $@

SERVERS := $(addprefix $(TOOLS)/bin/,gopls pyright-langserver typescript-language-server)
servers: $(SERVERS)

# Real packages in which the benchmark compares callers.
$(TOOLS)/samples:
	python3 -m pip install -q --no-deps --no-compile --target $@.part/python rich==13.9.4
	npm install --prefix $@.part/ts --no-audit --no-fund rxjs@7.8.2
	mv $@.part $@

test-agents: agents
	BCODE_TEST_AGENTS=all $(GO) test -count=1 -timeout 30m -run TestRealAgents -v ./bench/e2e

test-outage: agents-ci
	BCODE_TEST_OUTAGE=10m $(GO) test -count=1 -timeout 30m -parallel 3 -run TestRealAgentsOutage -v ./bench/e2e

# Every view at each size goes into bin/pictures, and the README gets its own.
pictures:
	mkdir -p bin/pictures
	BCODE_TEST_PICTURES=$(CURDIR)/bin/pictures $(GO) test -count=1 -run TestInterface ./cmd/cli
	cp bin/pictures/ops-busy-130x36.svg docs/ops.svg

SMOLLM := $(foreach size,135M 360M,$(TOOLS)/hf/SmolLM2-$(size)-Instruct/model.safetensors)
$(SMOLLM):
	mkdir -p $(@D)
	curl -fsSL --output-dir $(@D) -O 'https://huggingface.co/HuggingFaceTB/$(notdir $(@D))/resolve/main/{config.json,tokenizer.json,tokenizer_config.json}'
	curl -fsSL -o $@.part https://huggingface.co/HuggingFaceTB/$(notdir $(@D))/resolve/main/$(@F) && mv $@.part $@

bench: build $(TOOLS)/bin/pm2 $(TOOLS)/bin/llama-server $(SMOLLM) servers $(TOOLS)/samples
	failed=0; for group in infra intel; do bin/bcode bench $$group --tools $(TOOLS) || failed=1; done; exit $$failed

$(TOOLS)/bin/node:
	micromamba create -q -y -p $(TOOLS)/node -c conda-forge $(NODE)
	mkdir -p $(@D) && ln -sf ../node/bin/node $@

$(TOOLS)/bin/claude:   PACKAGE := $(CLAUDE)
$(TOOLS)/bin/codex:    PACKAGE := $(CODEX)
$(TOOLS)/bin/gemini:   PACKAGE := $(GEMINI)
$(TOOLS)/bin/opencode: PACKAGE := $(OPENCODE)
$(TOOLS)/bin/openclaw: PACKAGE := $(OPENCLAW)
$(TOOLS)/bin/mcp-inspector: PACKAGE := $(INSPECTOR)
$(TOOLS)/bin/pm2:      PACKAGE := $(PM2)
$(TOOLS)/bin/pyright-langserver: PACKAGE := $(PYRIGHT)
$(TOOLS)/bin/typescript-language-server: PACKAGE := $(TSSERVER)
$(addprefix $(TOOLS)/bin/,claude codex gemini opencode openclaw mcp-inspector pm2 pyright-langserver typescript-language-server): | $(TOOLS)/bin/node
	PATH="$(TOOLS)/node/bin:$$PATH" npm install --prefix $(TOOLS)/$(@F) --no-audit --no-fund --ignore-scripts=false $(PACKAGE)
	ln -sf ../$(@F)/node_modules/.bin/$(@F) $@

$(TOOLS)/bin/llama-server:
	micromamba create -q -y -p $(TOOLS)/llama -c conda-forge '$(LLAMA)'
	mkdir -p $(@D) && ln -sf ../llama/bin/llama-server $@

$(TOOLS)/bin/hermes:
	python3 -m venv $(TOOLS)/hermes
	$(TOOLS)/hermes/bin/pip install -q '$(HERMES)'
	mkdir -p $(@D) && ln -sf ../hermes/bin/hermes $@

$(TOOLS)/bin/gopls:
	GOBIN=$(@D) $(GO) install $(GOPLS)

$(TOOLS)/bin/golangci-lint:
	GOBIN=$(@D) $(GO) install $(LINT)
