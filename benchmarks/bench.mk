# make bench, for the project's Makefile to include; benchmarks/README.md describes it.

ELFS    ?= $(wildcard tests/reference/elf/*.rv32im-O2.elf tests/reference/elf/*.m3-O2.elf)
TARGETS ?= ibex,vexriscv,cortex-m3
ENTRY   ?= task

ALL_SOURCES += benchmarks/bench.c

$(BUILD)/bench: $(call objects,benchmarks/bench.c) $(BUILD)/libcyclebound.a
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

$(BUILD)/tests/cli/test_bench: | $(BUILD)/bench

.PHONY: bench
bench:
	@scripts/install-packages.sh $(BUILD_DEBS)
	@+$(SUBMAKE) all $(BUILD)/bench
	@$(BUILD)/bench $(BUILD)/cyclebound '$(ENTRY)' '$(TARGETS)' $(ELFS)
