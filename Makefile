BUILD  ?= build
CFLAGS ?= -O2 -g

PACKAGES = glib-2.0 libelf libxml-2.0 jansson gmp z3
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wvla -Wundef
# Debian 12's libdwarf has no pkg-config file.
DWARF_CFLAGS   := $(shell pkg-config --silence-errors --cflags libdwarf || echo -I/usr/include/libdwarf)
DWARF_LIBS     := $(shell pkg-config --silence-errors --libs libdwarf || echo -ldwarf)
PROJECT_CFLAGS := -std=c11 -D_POSIX_C_SOURCE=200809L -Isrc $(WARNINGS) \
                  $(patsubst -I%,-isystem %,$(DWARF_CFLAGS) $(shell pkg-config --cflags $(PACKAGES)))
LDLIBS := $(shell pkg-config --libs $(PACKAGES)) $(DWARF_LIBS) -lglpk -lm

LIBRARY_SOURCES := $(filter-out src/cli/%,$(sort $(shell find src -name '*.c')))
CLI_SOURCES     := $(wildcard src/cli/*.c)
TEST_SOURCES    := $(sort $(shell find tests -name 'test_*.c'))
SUPPORT_SOURCES := $(wildcard tests/support/*.c)
TESTS           := $(TEST_SOURCES:%.c=$(BUILD)/%)
# Data files that the program finds through src/base/embedded.h.
EMBEDDED        := $(sort $(wildcard targets/*.x* annotations/*.xsd))

objects = $(1:%.c=$(BUILD)/%.o)

.PHONY: all check clean
.SECONDARY:
all: $(BUILD)/cyclebound

$(BUILD)/cyclebound: $(call objects,$(CLI_SOURCES)) $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libcyclebound.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/embedded_files.o
	rm -f $@ && $(AR) rcs $@ $^

# The folders are prerequisites so that a file that is removed or renamed is noticed.
$(BUILD)/embedded_files.o: src/base/embed.sh $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	sh $< $(EMBEDDED) > $(@:.o=.c)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -c $(@:.o=.c) -o $@

$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/%.o: PROJECT_CFLAGS += -Itests -DBUILD_DIR='"$(BUILD)"'
$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(TESTS): %: %.o $(BUILD)/libsupport.a $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -lcmocka -lunicorn -o $@

check: all $(TESTS)
	@for test in $(TESTS); do $$test || exit 1; done

clean:
	rm -rf $(BUILD)

-include $(patsubst %.c,$(BUILD)/%.d,$(LIBRARY_SOURCES) $(CLI_SOURCES) $(TEST_SOURCES) $(SUPPORT_SOURCES))
