.PHONY: demo
demo: $(BUILD)/weir $(BUILD)/weir-load ## Watch one fast feed reach five subscribers, one for each throttler
	@tools/demo/run $(BUILD)
