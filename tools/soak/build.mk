SCENARIO ?= config/soak/mixed.yaml

.PHONY: soak
soak: ## Install what is missing; soak a fresh broker: [SCENARIO=config/soak/crowd.yaml] [DURATION=5m] [VARIANT=sanitize]
	@$(INSTALL_PACKAGES) build
	@$(MAKE) --silent $(PARALLEL) $(BUILD)/weir $(BUILD)/weir-load
	@tools/soak/run $(BUILD) '$(SCENARIO)' $(if $(DURATION),--duration '$(DURATION)') \
	    --json $(BUILD)/soak.json --html $(BUILD)/soak.html
	@echo "The report is $(BUILD)/soak.html."
