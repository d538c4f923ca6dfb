# Formatters and linters. A folder in another language adds its own with `linters: TARGET`.

# $(call sources,FIND_TESTS): the project's own files that pass those tests.
sources = $(patsubst ./%,%,$(shell find . \( -name build -o -name .git -o -name node_modules \
            -o -name weir-data \) -prune -o -type f \( $(1) \) -print))
# $(call scripts,EXTENSION,INTERPRETER): by name, or by the first line.
scripts = $(sort $(call sources,-name '*.$(1)') \
            $(shell grep -lE '^#!/.*$(2)' /dev/null $(call sources,-perm -u+x)))

C_FILES = $(call sources,-name '*.[ch]')
PYTHON_FILES = $(call scripts,py,python)
SHELL_FILES = $(call scripts,sh,\b(ba)?sh$$)

.PHONY: lint linters lint-format lint-tidy lint-python lint-shell format
lint: ## Install what is missing; check formatting and run the linters
	@$(INSTALL_PACKAGES) build test lint
	@$(MAKE) $(PARALLEL) --keep-going linters

linters: lint-format lint-python lint-shell lint-tidy

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

lint-python:
	@$(if $(PYTHON_FILES),black --quiet --diff --check --line-length 100 $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),flake8 --max-line-length 100 --extend-ignore E203 $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),mypy --strict --scripts-are-modules --no-error-summary \
	    --cache-dir build/lint/mypy $(PYTHON_FILES))

lint-shell:
	@shellcheck $(SHELL_FILES)

# A stamp for each file, so that clang-tidy reads only what has changed.
lint-tidy: $(patsubst %.c,build/lint/%.tidy,$(filter %.c,$(C_FILES)))

build/lint/%.tidy: %.c .clang-tidy tests/.clang-tidy
	@mkdir -p $(@D)
	@echo "TIDY $<"
	@$(CC) $(LANGUAGE) $(CPPFLAGS) -MM -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(LANGUAGE) $(CPPFLAGS) $(TEST_DEFINES) -fno-caret-diagnostics
	@touch $@

format: ## Format the C and Python files in place
	@clang-format -i $(C_FILES)
	@$(if $(PYTHON_FILES),black --quiet --line-length 100 $(PYTHON_FILES))

-include $(shell find build/lint -name '*.tidy.d' 2>/dev/null)
