# libweir, with its own copy of the pieces of lib/ that it uses, so that those can be hidden.

LIBWEIR := $(BUILD)/libweir.a
LIBWEIR_LIBS := -lcurl
LIBWEIR_SONAME := libweir.so.0
LIBWEIR_SOURCES := $(wildcard lib/weir/*.c) lib/sql/jtext.c \
                   $(patsubst %,lib/base/%.c,buf check escape utf8)
PROGRAMS += $(LIBWEIR) $(BUILD)/libweir.so $(BUILD)/weir.h

# Without LTO, as the archive has to suit any compiler.
$(BUILD)/obj/pic/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $< (libweir)"
	@$(COMPILE) -fPIC -fvisibility=hidden -fno-lto -c $< -o $@

$(BUILD)/obj/libweir.o: $(LIBWEIR_SOURCES:%.c=$(BUILD)/obj/pic/%.o)
	@$(LD) -r $^ -o $@
	@objcopy --wildcard --keep-global-symbol='weir_*' $@

$(LIBWEIR): $(BUILD)/obj/libweir.o
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/libweir.so: $(BUILD)/obj/libweir.o
	@echo "LD $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -pthread $^ $(LIBWEIR_LIBS) -o $@ \
	    -Wl,--as-needed,-z,relro,-z,now,-soname,$(LIBWEIR_SONAME)
	@ln -sf $(@F) $(BUILD)/$(LIBWEIR_SONAME)

$(BUILD)/weir.h: lib/weir/weir.h
	@mkdir -p $(@D)
	@cp $< $@
