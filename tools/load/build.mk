LOAD := $(BUILD)/obj/load.a
$(LOAD): $(filter-out %/main.o,$(call objects,tools/load))

$(eval $(call program,weir-load,$(BUILD)/obj/tools/load/main.o $(LOAD) $(LIB),-lssl -lcrypto))
PROGRAMS += $(BUILD)/weir-load
