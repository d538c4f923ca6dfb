# Each C file here is one example of libweir, built as a user's program would be.

EXAMPLES := $(patsubst tools/examples/%.c,$(BUILD)/example-%,$(wildcard tools/examples/*.c))
PROGRAMS += $(EXAMPLES)

$(EXAMPLES): $(BUILD)/example-%: tools/examples/%.c $(BUILD)/weir.h $(BUILD)/libweir.so
	@echo "LD $@"
	@$(LINK) -std=c11 $(WARNINGS) $(CPPFLAGS) -fPIE -I$(BUILD) $< -L$(BUILD) -lweir \
	    -Wl,-rpath,'$$ORIGIN' -o $@

build/lint/tools/examples/%.tidy: override CPPFLAGS += -Ilib/weir
