# A library that tests preload into the broker. It is the same in every variant.

FAULTY_DISK := $(BUILD)/tests/faulty_disk.so

$(FAULTY_DISK): tests/preload/faulty_disk.c
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O1 -shared -fPIC $< -o $@

$(BUILD)/obj/tests/support/disk.o: | $(FAULTY_DISK)
