MAKEFLAGS += --no-print-directory
BUDGET ?= 32000
SERVER := ../../.venv/bin/.ready
# Maven's own runs are short, so the optimizing compiler would only cost time.
export MAVEN_OPTS += -XX:TieredStopAtLevel=1 -XX:+UseSerialGC

# Prints Maven's log only if it fails.
maven = mkdir -p target; mvn --batch-mode --no-transfer-progress $(1) > target/$@.log 2>&1 \
	|| { tail -n 60 target/$@.log | cut -c -300; exit 1; }

.PHONY: test bench

test: $(SERVER)
	@$(call maven,checkstyle:check install)
	@grep 'Tests run:.*Skipped: [0-9]*$$' target/test.log

bench:
	@$(call maven,test-compile dependency:build-classpath -Dmdep.outputFile=target/classpath)
	@java --enable-native-access=ALL-UNNAMED -cp "target/classes:target/test-classes:$$(cat target/classpath)" fitcontext.bench.Step \
		'$(TARGET)' '$(RUN)' '$(BUDGET)'

$(SERVER):
	@$(MAKE) --silent -C ../.. .venv/bin/.ready
