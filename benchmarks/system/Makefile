# make cortex-m4, make vexriscv   build the drive, check it, simulate it and verify its certificate
# make too-slow                   shows a check that fails

OUT        ?= ../../build/system
CYCLEBOUND ?= ../../build/cyclebound

GCC_cortex-m4 = arm-none-eabi-gcc -mthumb -mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 \
                -Wl,--defsym=__rom=0 -Wl,-z,noexecstack ../platform/start-arm.S
GCC_vexriscv  = riscv64-unknown-elf-gcc --specs=picolibc.specs -march=rv32im -misa-spec=2.2 \
                -mabi=ilp32 ../platform/start-rv32.S

.PHONY: cortex-m4 vexriscv too-slow
cortex-m4 vexriscv: %: $(OUT)/motor.%.elf
	$(CYCLEBOUND) check $*.xml --elf $< --simulate 1000 --certificate $(OUT)/motor.$*.cert
	$(CYCLEBOUND) verify $(OUT)/motor.$*.cert $<

too-slow: $(OUT)/motor.cortex-m4.elf
	$(CYCLEBOUND) check too-slow.xml --elf $<

$(OUT)/motor.%.elf: motor.c board.c board.h $(wildcard ../platform/*)
	@mkdir -p $(@D)
	$(GCC_$*) -O2 -g -Wall -Wextra -nostartfiles -T ../platform/link.ld motor.c board.c -o $@
