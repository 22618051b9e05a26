/* Control flow as hand-written Thumb code has it. r0 is the input. */
    .syntax unified
    .thumb
.macro FUNCTION name
    .globl \name
    .type \name, %function
    .thumb_func
\name:
.endm

FUNCTION slow
    movs r3, #30
1:  subs r3, #1
    bne  1b
    bx   lr
    .size slow, . - slow

FUNCTION returns_on_a_condition
    push {r4, lr}
    cmp  r0, #3
    it   lt
    poplt {r4, pc}
    bl   slow
    ldr  r4, [sp], #4
    ldr  pc, [sp], #4
    .size returns_on_a_condition, . - returns_on_a_condition

FUNCTION returns_by_a_popped_register
    sub  sp, #16
    push {lr}
    bl   slow
    pop  {r3}
    add  sp, #16
    bx   r3
    .size returns_by_a_popped_register, . - returns_by_a_popped_register

FUNCTION jumps_by_a_pop
    push {r0, r1}
    ldr  r1, =slow
    str  r1, [sp, #4]
    pop  {r0, pc}
    .ltorg
    .size jumps_by_a_pop, . - jumps_by_a_pop

/* As __aeabi_dmul does. */
FUNCTION has_a_local_subroutine
    push {r4, lr}
    lsls r1, r0, #31
    it   eq
    bleq 1f
    bl   slow
    pop  {r4, pc}
1:  lsls r1, r0, #30
    it   ne
    bxne lr
    pop  {r4, pc}
    .size has_a_local_subroutine, . - has_a_local_subroutine

FUNCTION has_a_table_of_bytes
    cmp  r0, #3
    bhi  2f
    tbb  [pc, r0]
3:  .byte (1f - 3b) / 2, (2f - 3b) / 2, (4f - 3b) / 2, (1f - 3b) / 2
4:  b    slow
1:  nop
2:  bx   lr
    .size has_a_table_of_bytes, . - has_a_table_of_bytes

FUNCTION has_a_table_of_words
    and  r0, r0, #1
    adr  r1, 3f
    ldr  pc, [r1, r0, lsl #2]
    .balign 4
3:  .word 1f + 1, slow
1:  bx   lr
    .size has_a_table_of_words, . - has_a_table_of_words

FUNCTION adds_to_the_pc
    and  r0, r0, #6
    add  pc, r0
    .rept 6
    adds r1, #1
    .endr
    bx   lr
    .size adds_to_the_pc, . - adds_to_the_pc

FUNCTION main
    push {r4, lr}
    movs r4, #7
1:  .irp shape, returns_on_a_condition, returns_by_a_popped_register, jumps_by_a_pop, \
        has_a_local_subroutine, has_a_table_of_bytes, has_a_table_of_words, adds_to_the_pc
    mov  r0, r4
    bl   \shape
    .endr
    subs r4, #1
    bpl  1b
    movs r0, #0
    pop  {r4, pc}
    .size main, . - main
