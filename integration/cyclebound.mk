# Include this in a Makefile that links an ELF. `make firmware.costs.json` then estimates
# firmware.elf, and compares it with firmware.baseline.json if there is one.
#
#   CYCLEBOUND_FLAGS        the target, and any --param and --budget
#   CYCLEBOUND_THRESHOLDS   for the comparison

CYCLEBOUND ?= cyclebound
CYCLEBOUND_THRESHOLDS ?= --threshold 5%

# The result gets its name last, so that a check that failed runs again.
%.costs.json: %.elf $(MAKEFILE_LIST)
	$(CYCLEBOUND) estimate $< $(CYCLEBOUND_FLAGS) --format json --output $@.new
	test ! -e $*.baseline.json || $(CYCLEBOUND) diff $*.baseline.json $@.new $(CYCLEBOUND_THRESHOLDS)
	mv $@.new $@
