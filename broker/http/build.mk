# llhttp is a library where pkg-config knows it. Debian 12 ships only its sources, in node-llhttp.
ifeq ($(shell pkg-config --exists libllhttp 2>/dev/null && echo found),found)
  BROKER_LIBS += $(shell pkg-config --libs libllhttp)
  LLHTTP_FLAGS := $(shell pkg-config --cflags libllhttp)
else
  LLHTTP_FLAGS := -isystem /usr/share/include/llhttp -DLLHTTP_STRICT_MODE=1
  BROKER_OBJECTS += $(addprefix $(BUILD)/obj/llhttp/,api.o http.o llhttp.o)

$(BUILD)/obj/llhttp/%.o: /usr/share/llhttp/%.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(CPPFLAGS) $(CFLAGS) $(LLHTTP_FLAGS) -fPIE -c $< -o $@
endif

LANGUAGE += $(LLHTTP_FLAGS)
BROKER_LIBS += -lwslay
