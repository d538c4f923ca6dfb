# Each tests/fuzz/NAME.c is a libFuzzer target, with its first inputs in tests/fuzz/seeds/NAME.

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60
# 0 picks a new one for each run.
FUZZ_SEED ?= 0

.PHONY: fuzz fuzzers
fuzz: ## Install what is missing; run each fuzzer: [FUZZ_SECONDS=60] [FUZZERS=decoder]
	@$(INSTALL_PACKAGES) build fuzz
	@$(MAKE) $(PARALLEL) fuzzers VARIANT=fuzz

fuzzers: $(FUZZERS:%=fuzz-%)

FUZZ_INPUTS := $(patsubst %,$(BUILD)/obj/tests/support/%.o,allocation script simulation sockets stage) \
    $(BROKER) $(LIB)
FUZZ_LIBS = -fsanitize=fuzzer $(WRAP_ALLOCATION) $(WRAP_SOCKETS) $(BROKER_LIBS)
$(eval $(call program,%.fuzzer,$(BUILD)/obj/tests/fuzz/%.o $(FUZZ_INPUTS),$$(FUZZ_LIBS)))

# What a run learns stays in build/fuzz/corpus for the next. A finding is saved beside it.
fuzz-%: $(BUILD)/%.fuzzer
	@mkdir -p $(BUILD)/corpus/$*
	@echo "FUZZ $* for $(FUZZ_SECONDS)s"
	@$< -max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED) -timeout=20 \
	    -artifact_prefix=$(BUILD)/$*- $(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) \
	    $(BUILD)/corpus/$* $(wildcard tests/fuzz/seeds/$*) >$(BUILD)/$*.log 2>&1 || \
	    { tail -n 80 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(grep '^Done' $(BUILD)/$*.log)"
