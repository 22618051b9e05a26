# make          builds build/cyclebound, and installs nothing
# make demo     analyzes and validates an example
# make check    runs the tests
# make sanitize runs them under ASan and UBSan
# make coverage runs them, and prints the share of the lines of src that they reach
# make soak     validates COUNT generated programs, from the seed FIRST on
# make plant    plants unsound changes in the analysis, one at a time, for the soak to catch
# make bench    measures tightness and speed on the programs in ELFS
# make fuzz     fuzzes each of READERS for FUZZ_SECONDS
# make lint     checks the format and runs clang-tidy; `make tidy/src/x/y.c` does one file
# make install, uninstall, dist and deb are described in docs/install.md
# Those from demo to lint, and deb, first install any Debian packages that they need.

BUILD  ?= build
CFLAGS ?= -O2 -g
JOBS   ?= $(shell nproc)

BUILD_DEBS = gcc libc6-dev pkg-config libglib2.0-dev libelf-dev libdwarf-dev libxml2-dev \
             libjansson-dev libgmp-dev libglpk-dev libz3-dev
DEMO_DEBS  = $(BUILD_DEBS) gcc-riscv64-unknown-elf picolibc-riscv64-unknown-elf
TEST_DEBS  = $(DEMO_DEBS) libcmocka-dev libunicorn-dev gcc-arm-none-eabi libnewlib-arm-none-eabi \
             clang lld llvm qemu-user graphviz chromium cmake git parallel valgrind lcov binutils dpkg-dev groff-base
SOAK_DEBS  = $(TEST_DEBS) csmith libcsmith-dev
LINT_DEBS  = $(TEST_DEBS) clang-format clang-tidy

PACKAGES = glib-2.0 libelf libxml-2.0 jansson gmp z3
WARNINGS = -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes \
           -Wmissing-prototypes -Wformat=2 -Wvla -Wundef $(WERROR)

# Quiet, since `make demo` may be about to install what is missing.
pkg_config = $(shell pkg-config $1 2>/dev/null)
# Debian 12's libdwarf has no pkg-config file.
DWARF_CFLAGS   := $(or $(call pkg_config,--cflags libdwarf),-I/usr/include/libdwarf)
DWARF_LIBS     := $(or $(call pkg_config,--libs libdwarf),-ldwarf)
TEST_CFLAGS    := -Itests -DBUILD_DIR='"$(BUILD)"'
PROJECT_CFLAGS := -std=c11 -D_POSIX_C_SOURCE=200809L -Isrc -fPIC -fvisibility=hidden $(WARNINGS) \
                  $(patsubst -I%,-isystem %,$(DWARF_CFLAGS) $(call pkg_config,--cflags $(PACKAGES)))
LDLIBS := $(call pkg_config,--libs $(PACKAGES)) $(DWARF_LIBS) -lglpk -l:libstdc++.so.6 -lm

LIBRARY_SOURCES := $(filter-out src/cli/%,$(sort $(shell find src -name '*.c')))
CLI_SOURCES     := $(wildcard src/cli/*.c)
TEST_SOURCES    := $(sort $(shell find tests -name 'test_*.c'))
SUPPORT_SOURCES := $(filter-out $(TEST_SOURCES),$(wildcard tests/support/*.c tests/soak/*.c))
ALL_SOURCES     := $(LIBRARY_SOURCES) $(CLI_SOURCES) $(TEST_SOURCES) $(SUPPORT_SOURCES)
TESTS           := $(TEST_SOURCES:%.c=$(BUILD)/%)
# Data files that the program finds through src/base/embedded.h.
EMBEDDED        := $(sort $(wildcard targets/*.x* annotations/*.xsd annotations/*.ini annotations/*.ffx schemas/*.xsd src/report/html/report.*))

objects = $(1:%.c=$(BUILD)/%.o)

.PHONY: all demo check sanitize coverage soak plant lint libraries clean
.SECONDARY:
all: $(BUILD)/cyclebound

$(BUILD)/cyclebound: $(call objects,$(CLI_SOURCES)) $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/libcyclebound.a: $(call objects,$(LIBRARY_SOURCES)) $(BUILD)/embedded_files.o
	rm -f $@ && $(AR) rcs $@ $^

# It takes from the archive only what its interface needs.
SONAME = libcyclebound.so.0
$(BUILD)/$(SONAME): $(call objects,src/api/cyclebound.c) $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME) $^ $(LDLIBS) -o $@

# The folders are prerequisites so that a file that is removed or renamed is noticed.
$(BUILD)/embedded_files.o: src/base/embed.sh $(EMBEDDED) $(sort $(dir $(EMBEDDED)))
	@mkdir -p $(@D)
	sh $< $(EMBEDDED) > $(@:.o=.c)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -c $(@:.o=.c) -o $@

$(BUILD)/libsupport.a: $(call objects,$(SUPPORT_SOURCES))
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/tests/%.o: PROJECT_CFLAGS += $(TEST_CFLAGS)
$(BUILD)/%.o: %.c | libraries
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(TESTS): %: %.o $(BUILD)/libsupport.a $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -lcmocka -lunicorn -o $@

libraries:
	@pkg-config --print-errors --exists $(PACKAGES) || \
	    { echo "Libraries are missing. On Debian, install: $(BUILD_DEBS)" >&2; exit 1; }

# A second make sees the packages that were just installed.
SUBMAKE = $(MAKE) --no-print-directory -s $(if $(findstring -j,$(MAKEFLAGS)),,-j$(JOBS))

DEMO_ELF = $(BUILD)/demo/bubble.rv32im-O2.elf
demo:
	@scripts/install-packages.sh $(DEMO_DEBS)
	@echo "Building $(BUILD)/cyclebound, and benchmarks/programs/bubble.c for RV32"
	@+$(SUBMAKE) all
	@+$(SUBMAKE) -C benchmarks OUT=$(abspath $(BUILD)/demo) $(abspath $(DEMO_ELF))
	$(BUILD)/cyclebound analyze $(DEMO_ELF) --target ibex --clock 50MHz --entry task
	$(BUILD)/cyclebound validate $(DEMO_ELF) --target ibex --entry task

check:
	@scripts/install-packages.sh $(TEST_DEBS)
	@echo "Building $(BUILD)/cyclebound and the tests"
	@+$(SUBMAKE) all $(BUILD)/$(SONAME) $(TESTS)
	@tests/run.sh $(JOBS) $(TESTS)

# A finding aborts, so that no test takes it for an exit status that it expects.
SANITIZE_CFLAGS = -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
sanitize:
	@+ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 \
	    $(SUBMAKE) BUILD=$(BUILD)/sanitize CFLAGS='$(SANITIZE_CFLAGS)' check

coverage:
	@[ ! -d $(BUILD)/coverage ] || find $(BUILD)/coverage -name '*.gcda' -delete
	@+$(SUBMAKE) BUILD=$(BUILD)/coverage CFLAGS='-O1 --coverage' \
	    LDFLAGS=-Wl,--exclude-libs,libgcov.a check
	@tests/coverage.sh $(BUILD)/coverage 90

FIRST ?= 0
COUNT ?= 1000
soak:
	@scripts/install-packages.sh $(SOAK_DEBS)
	@+$(SUBMAKE) all $(BUILD)/tests/soak/test_soak
	@tests/soak/run.sh $(JOBS) $(BUILD)/tests/soak/test_soak $(FIRST) $(COUNT)

plant:
	@scripts/install-packages.sh $(SOAK_DEBS)
	@+$(SUBMAKE) all $(BUILD)/tests/soak/test_soak
	@tests/soak/plant.sh $(BUILD)/planted $(COUNT) '$(CC) $(PROJECT_CFLAGS) $(CFLAGS) $(LDFLAGS)' \
	    '$(BUILD)/tests/soak/test_soak.o $(BUILD)/libsupport.a $(BUILD)/libcyclebound.a $(LDLIBS) -lcmocka -lunicorn'

# benchmarks/programs and the fuzzer's seeds keep the line numbers that the ELF files in tests/reference name.
FIRMWARE  = $(wildcard annotations/examples/*.c benchmarks/system/*.c examples/*/*.c runtime/*.c)
FORMATTED = $(shell find annotations benchmarks examples integration runtime src tests -name '*.[ch]' \
                    -not -path 'benchmarks/programs/*' -not -path 'tests/reference/*' -not -path 'tests/fuzz/seeds/*')
lint:
	@scripts/install-packages.sh $(LINT_DEBS)
	@clang-format --dry-run --Werror $(FORMATTED)
	@+$(SUBMAKE) -k $(addprefix tidy/,$(ALL_SOURCES) integration/example.c $(FIRMWARE))

TIDY_FLAGS = $(PROJECT_CFLAGS) $(TEST_CFLAGS) -Isrc/api
$(FIRMWARE:%=tidy/%): TIDY_FLAGS = --target=thumbv7em-none-eabi -ffreestanding -Wno-unknown-attributes
tidy/%: %
	@report=$$(clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>&1) || \
	    { printf '%s\n' "$$report"; exit 1; }

include benchmarks/bench.mk packaging/packaging.mk tests/fuzz/fuzz.mk

clean:
	rm -rf $(BUILD)

-include $(ALL_SOURCES:%.c=$(BUILD)/%.d)
