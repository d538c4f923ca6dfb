# Targets that install do their work in a second make, which reads the makefiles again once the
# compiler and libraries are there.
INSTALL_PACKAGES := tools/setup/install
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$$(nproc))

.PHONY: run
run: ## Install what is missing, build the broker and weirctl, and start the broker: [CONFIG=FILE]
	@$(INSTALL_PACKAGES) build
	@$(MAKE) $(PARALLEL) $(BUILD)/weir $(BUILD)/weirctl
	@exec $(BUILD)/weir $(if $(CONFIG),--config '$(CONFIG)')
