.PHONY: demo
demo: ## Install what is missing; watch one fast feed reach five subscribers, one for each throttler
	@$(INSTALL_PACKAGES) build
	@$(MAKE) --silent $(PARALLEL) $(BUILD)/weir $(BUILD)/weir-load
	@tools/demo/run $(BUILD)
