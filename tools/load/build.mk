LOAD := $(BUILD)/obj/load.a
$(LOAD): $(filter-out %/main.o,$(call objects,tools/load))

$(eval $(call program,weir-load,$(BUILD)/obj/tools/load/main.o $(LOAD) $(BUILD)/libweir.a $(LIB),\
                      -lcurl -ljson-c -lyaml -lssl -lcrypto -lm))
PROGRAMS += $(BUILD)/weir-load

# Unit tests get the parts that touch no socket.
UNIT_INPUTS += $(patsubst %,$(BUILD)/obj/tools/load/%.o,\
                          order feed histogram dialect_mqtt dialect_nats dialect_redis \
                          soak/pace)
