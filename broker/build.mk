# The broker, and an archive of it without main() for the tests and fuzzers.

BROKER_OBJECTS := $(filter-out %/main.o,$(call objects,broker))
BROKER_LIBS := -lev -lssl -lcrypto -lyaml -ljson-c -ljwt -ldl -lm
include $(wildcard broker/*/build.mk)

BROKER := $(BUILD)/obj/broker.a
$(BROKER): $(BROKER_OBJECTS)

# Every message is one allocation, and with threads glibc takes a lock for each. Sanitizers bring their own.
ALLOCATOR := $(if $(filter release,$(VARIANT)),-lmimalloc)

PROGRAMS += $(BUILD)/weir
$(eval $(call program,weir,$(BUILD)/obj/broker/main.o $(BROKER) $(LIB),$$(ALLOCATOR) $$(BROKER_LIBS)))
