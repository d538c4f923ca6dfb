# `make` builds the programs into build/ and installs nothing. `make help` lists the rest.

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory

# Each variant is the whole tree built another way, in its own folder.
VARIANT ?= release
ifeq ($(VARIANT),release)
  BUILD := build
  CFLAGS ?= -O2 -g -flto=auto -fno-plt -fstack-protector-strong
else ifeq ($(VARIANT),sanitize)
  BUILD := build/sanitize
  override CFLAGS = -O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined \
                    -fno-sanitize-recover=all
else ifeq ($(VARIANT),fuzz)
  BUILD := build/fuzz
  override CC = clang
  override CFLAGS = -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
else
  $(error VARIANT is release, sanitize or fuzz)
endif

# For programs that allocate for each message or row: with threads, glibc takes a lock every time.
# The sanitizers bring their own.
ALLOCATOR := $(if $(filter release,$(VARIANT)),-lmimalloc)

LANGUAGE := -std=c11 -D_GNU_SOURCE -Ilib -I.
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIE -pthread -MMD -MP
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -pie -pthread -Wl,--as-needed,-z,relro,-z,now

# $(call objects,FOLDER...): an object for every C file below those folders.
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(sort $(shell find $(1) -name '*.c')))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(COMPILE) -c $< -o $@

$(BUILD)/obj/%.a:
	@rm -f $@
	@$(AR) rcs $@ $^

# $(call program,NAME,INPUTS,LIBRARIES): links $(BUILD)/NAME.
define program
$(BUILD)/$(1): $(2)
	@echo "LD $$@"
	@$$(LINK) $$(filter %.o %.a,$$^) $(3) -o $$@
endef

LIB := $(BUILD)/obj/lib.a
$(LIB): $(filter-out $(BUILD)/obj/lib/weir/%,$(call objects,lib))

# Each folder with a program says how to build it, and adds to PROGRAMS.
include $(wildcard lib/*/build.mk broker/build.mk tools/*/build.mk tests/build.mk tests/*/build.mk)

.PHONY: all clean help
all: $(LIB) $(PROGRAMS) ## Build the programs into build/

clean: ## Remove build/
	rm -rf build

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(filter-out %.d,$(MAKEFILE_LIST)) | expand -t 14

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
