# Every file below web/ goes into the broker as it is. Depending on the folders too notices a file
# that is removed.

comma := ,
DASHBOARD_WEB := broker/dashboard/web
DASHBOARD_FILES := $(sort $(shell find $(DASHBOARD_WEB) -type f ! -name '.*' ! -name '*~' -printf '%P\n'))
BROKER_OBJECTS += $(BUILD)/obj/broker/dashboard/files.o

$(BUILD)/obj/broker/dashboard/files.o: broker/dashboard/files.S \
        $(addprefix $(DASHBOARD_WEB)/,$(DASHBOARD_FILES)) $(shell find $(DASHBOARD_WEB) -type d)
	@mkdir -p $(@D)
	@echo "AS $<"
	@$(CC) -DDASHBOARD_FILES='$(subst " ","$(comma)",$(DASHBOARD_FILES:%="%"))' -c $< -o $@

# The linters, and their settings, are those of tests/browser.
DASHBOARD_PRETTIER = $(NODE_BIN)/prettier --log-level warn --config tests/browser/package.json

.PHONY: lint-dashboard format-dashboard
linters: lint-dashboard
lint-dashboard: tests/browser/node_modules/.package-lock.json
	@$(DASHBOARD_PRETTIER) --check broker/dashboard
	@$(NODE_BIN)/eslint --config tests/browser/eslint.config.js $(DASHBOARD_WEB)
	@$(NODE_BIN)/tsc --project broker/dashboard

format: format-dashboard
format-dashboard: tests/browser/node_modules/.package-lock.json
	@$(DASHBOARD_PRETTIER) --write broker/dashboard
