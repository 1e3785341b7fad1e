EXAMPLES := ../../examples/typescript
BUDGET ?= 32000
READY := node_modules/.ready
SERVER := ../../.venv/bin/.ready

.SILENT:
.PHONY: test lint generate check-generated bench

test: lint check-generated $(SERVER)
	node --import tsx --test --test-reporter=dot --test-concurrency=2 test/*.test.ts

$(READY): package.json package-lock.json
	npm ci --ignore-scripts --prefer-offline --loglevel=error
	touch $@

lint: $(READY)
	npx biome check --error-on-warnings
	npx biome check --error-on-warnings --config-path=$(CURDIR) $(EXAMPLES)/*.ts
	npx tsc

generate: $(READY)
	npx buf generate

check-generated: $(READY)
	set -e; fresh=$$(mktemp -d); trap 'rm -r $$fresh' EXIT; \
	npx buf generate --output $$fresh; diff -r $$fresh/src/generated src/generated

bench: $(READY)
	node --import tsx bench/step.ts '$(TARGET)' '$(RUN)' '$(BUDGET)'

$(SERVER):
	$(MAKE) --silent -C ../.. .venv/bin/.ready
