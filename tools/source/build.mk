LANGUAGE += $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags-only-I libpq))

SOURCE := $(BUILD)/obj/source.a
SOURCE_LIBS := -lodbc -lpq -lcurl -lyaml -ljson-c -lm
$(SOURCE): $(filter-out %/main.o,$(call objects,tools/source))

$(eval $(call program,weir-source,$(BUILD)/obj/tools/source/main.o $(SOURCE) $(LIBWEIR) $(LIB),$(SOURCE_LIBS)))
PROGRAMS += $(BUILD)/weir-source
