PROGRAMS += $(BUILD)/weirctl
$(eval $(call program,weirctl,$(call objects,tools/weirctl) $(LIBWEIR) $(LIB),\
                      $(LIBWEIR_LIBS) -ljson-c -lyaml -lssl -lcrypto))
