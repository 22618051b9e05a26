MEMORY {
  FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 1M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K
}
ENTRY(Reset_Handler)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > FLASH
  .bss : { bss_start = .; *(.bss .bss.*) bss_end = .; } > RAM
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
