# The broker, and an archive of it without main() for the tests and fuzzers.

BROKER_OBJECTS := $(filter-out %/main.o,$(call objects,broker))
BROKER_LIBS := -lev -lssl -lcrypto -lyaml -ljson-c -ljwt -ldl -lm
include $(wildcard broker/*/build.mk)

BROKER := $(BUILD)/obj/broker.a
$(BROKER): $(BROKER_OBJECTS)

PROGRAMS += $(BUILD)/weir
$(eval $(call program,weir,$(BUILD)/obj/broker/main.o $(BROKER) $(LIB),$$(ALLOCATOR) $$(BROKER_LIBS)))
