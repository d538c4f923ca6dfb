# $(call bench_option,NAME,VARIABLE): the option, if make's command line sets the variable.
bench_option = $(if $(filter command,$(origin $(2))),--$(1)='$(subst ','\'',$($(2)))')

.PHONY: bench
bench: ## Install what is missing; measure Weir beside its peers: [WORKLOADS=pipe,qos1] [BROKERS=weir] [ROUNDS=1] [SECONDS=2] [FLAGS='--topics 1000'] [FORMAT=markdown]
	@$(INSTALL_PACKAGES) build bench
	@$(MAKE) --silent $(PARALLEL) $(BUILD)/weir $(BUILD)/weir-load $(BUILD)/weir-source >&2
	@python3 -B tools/bench/run.py --build $(BUILD) \
	    $(call bench_option,workloads,WORKLOADS) $(call bench_option,brokers,BROKERS) \
	    $(call bench_option,rounds,ROUNDS) $(call bench_option,seconds,SECONDS) \
	    $(call bench_option,flags,FLAGS) $(call bench_option,format,FORMAT)
