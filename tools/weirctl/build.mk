PROGRAMS += $(BUILD)/weirctl
$(eval $(call program,weirctl,$(call objects,tools/weirctl) $(LIB),-lcurl -ljson-c -lssl -lcrypto))
