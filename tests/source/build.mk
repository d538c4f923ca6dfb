# weir-source against real databases: `make check SUITE=source`.

SQLSERVER_DRIVER := $(BUILD)/tests/sqlserver.so
$(SQLSERVER_DRIVER): $(wildcard tests/sqlserver/*)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) $(LANGUAGE) $(WARNINGS) -O1 -shared -fPIC $(filter %.c,$^) -lsqlite3 -o $@

SOURCE_TEST_INPUTS := $(call objects,tests/source) $(SUPPORT) $(SOURCE) $(LIBWEIR) $(LIB)
$(eval $(call program,tests/source.test,$(SOURCE_TEST_INPUTS) | $(SQLSERVER_DRIVER) $(BUILD)/weir \
                      $(BUILD)/weir-source,$(SOURCE_LIBS) $(TEST_LIBS)))
