LANGUAGE += $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags-only-I libpq))

SOURCE := $(BUILD)/obj/source.a
SOURCE_LIBS := -lodbc -lpq -lcurl -lyaml -ljson-c -lm
$(SOURCE): $(filter-out %/main.o,$(call objects,tools/source))

$(eval $(call program,weir-source,$(BUILD)/obj/tools/source/main.o $(SOURCE) $(LIBWEIR) $(LIB),$$(ALLOCATOR) $(SOURCE_LIBS)))

# Nothing else needs the database libraries, so `make` builds the rest without them.
ifeq ($(shell pkg-config --exists libpq odbc 2>/dev/null && echo found),found)
  PROGRAMS += $(BUILD)/weir-source
else
  .PHONY: without-source
  all: without-source
  without-source:
	@echo "Leaving out weir-source, which needs libpq-dev and unixodbc-dev:" \
	    "tools/setup/install build" >&2
endif
