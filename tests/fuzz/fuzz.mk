# make fuzz, for the project's Makefile to include; tests/fuzz/README.md describes it.

READERS      ?= $(notdir $(wildcard tests/fuzz/seeds/*))
FUZZ_SECONDS ?= 600
FUZZ_BUILD    = $(BUILD)/fuzz
FUZZ_CFLAGS   = -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all \
                -fsanitize-ignorelist=tests/fuzz/unchecked.txt
FUZZ_SOURCES  = tests/fuzz/fuzz.c tests/fuzz/mutate.c tests/fuzz/readers.c

ALL_SOURCES += $(FUZZ_SOURCES)

$(BUILD)/tests/fuzz/test_seeds: $(call objects,tests/fuzz/readers.c)
$(BUILD)/tests/fuzz/test_seeds: LDLIBS := $(BUILD)/libcyclebound.a $(LDLIBS)

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES)) $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(LDLIBS) -o $@

.PHONY: fuzz
fuzz:
	@scripts/install-packages.sh $(BUILD_DEBS) clang libclang-rt-dev llvm
	@+$(SUBMAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ_BUILD)/fuzzer
	@printf '%s\n' $(READERS) | xargs -P $(JOBS) -n 1 tests/fuzz/run.sh $(FUZZ_BUILD) $(FUZZ_SECONDS)
