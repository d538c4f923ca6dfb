# Tests in Node and headless Chromium: every *.test.js in this folder.

NODE_MODULES := tests/browser/node_modules/.package-lock.json
NODE_BIN := $(CURDIR)/tests/browser/node_modules/.bin

$(NODE_MODULES): tests/browser/package-lock.json
	@echo "NPM tests/browser"
	@command -v npm >/dev/null || $(INSTALL_PACKAGES) npm
	@cd tests/browser && npm ci --loglevel=error

BROWSER_SUITE ?= *

.PHONY: check-browser lint-browser
check-browser: $(NODE_MODULES) $(NEEDS:%=$(BUILD)/%) ## Run the tests in Node and Chromium: [BROWSER_SUITE=mqtt]
	@echo "RUN tests/browser"
	@cd tests/browser && WEIR_BUILD=$(abspath $(BUILD)) node --test $(BROWSER_SUITE).test.js

linters: lint-browser
lint-browser: $(NODE_MODULES)
	@cd tests/browser && $(NODE_BIN)/prettier --log-level warn --check . && $(NODE_BIN)/eslint . && $(NODE_BIN)/tsc
