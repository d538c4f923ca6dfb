# Criterion tests. Another build.mk may add to UNIT_INPUTS, UNIT_LIBS, WIRE_INPUTS and WIRE_LIBS.

TEST_DEFINES := -DPROGRAM_FOLDER='"$(abspath $(BUILD))"' -DSOURCE_FOLDER='"$(CURDIR)"'
TEST_LIBS := -lcriterion -lyaml -ljwt -lcurl -ljson-c -lssl -lcrypto -lm
SUPPORT := $(BUILD)/obj/tests/support.a
$(SUPPORT): $(call objects,tests/support)

# Tests are not worth optimising; what they test is.
$(BUILD)/obj/tests/%.o: override CFLAGS += -O0 -fno-lto $(TEST_DEFINES)

# See tests/support/allocation.h.
WRAPPED := malloc calloc realloc reallocarray strdup strndup
WRAP_ALLOCATION := -u allocation_fail_at $(WRAPPED:%=-Xlinker --wrap=%)
# See tests/support/sockets.h.
WRAP_SOCKETS := -u sockets_trouble $(patsubst %,-Xlinker --wrap=%,recv send sendmsg)

unit_INPUTS := $(UNIT_INPUTS) $(SUPPORT) $(LIBWEIR) $(BROKER) $(LIB)
unit_LIBS = $(WRAP_ALLOCATION) $(WRAP_SOCKETS) $(UNIT_LIBS) $(BROKER_LIBS) $(TEST_LIBS)
wire_INPUTS := $(WIRE_INPUTS) $(SUPPORT) $(LIBWEIR) $(LIB)
wire_LIBS = $(WIRE_LIBS) -lsqlite3 $(TEST_LIBS)

# build/tests/unit.test holds every unit test, and build/tests/unit/NAME.test those of one file.
define test_programs
$(call program,tests/$(1).test,$(call objects,tests/$(1)) $($(1)_INPUTS) | $(BUILD)/tests/$(1),$$($(1)_LIBS))
$(call program,tests/$(1)/%.test,$(BUILD)/obj/tests/$(1)/%.o $($(1)_INPUTS) | $(BUILD)/tests/$(1),$$($(1)_LIBS))
$(BUILD)/tests/$(1):
	@mkdir -p $$@
endef
$(foreach kind,unit wire,$(eval $(call test_programs,$(kind))))

# Wire tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= 6
SUITE ?= unit wire source
NEEDS ?= $(if $(filter wire%,$(SUITE)),$(notdir $(PROGRAMS)))
SUITE_PROGRAMS = $(SUITE:%=$(BUILD)/tests/%.test)

.PHONY: test check
test: ## Install what is missing; run every test, as released and under ASan and UBSan
	@$(INSTALL_PACKAGES) build test bench
	@$(MAKE) $(PARALLEL) check VARIANT=release
	@$(MAKE) $(PARALLEL) check VARIANT=sanitize
	@$(MAKE) check-browser VARIANT=release

check: $(SUITE_PROGRAMS) $(NEEDS:%=$(BUILD)/%) ## Run tests in one variant: [SUITE=wire/will] [ONLY='suite/test*'] [NEEDS=weir]
	@for suite in $(SUITE_PROGRAMS); do \
	    echo "RUN $$suite"; \
	    tests/support/run-suite $$suite --jobs $(TEST_JOBS) $(if $(ONLY),--filter '$(ONLY)') || exit; \
	done
