# Each C file here is one plug-in, built against the public header alone.

PLUGINS := $(patsubst tools/plugins/%.c,$(BUILD)/%.so,$(wildcard tools/plugins/*.c))
PROGRAMS += $(PLUGINS)

$(PLUGINS): $(BUILD)/%.so: tools/plugins/%.c lib/throttle/weir_throttler.h
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -std=c11 $(WARNINGS) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS) -Ilib -shared -fPIC $< -o $@

# These tests load them.
$(patsubst %,$(BUILD)/tests/%.test,unit unit/plugin unit/config_files wire/plugin): | $(PLUGINS)
