/* Control flow as hand-written RV32 code has it. a0 is the input. */
    .option norelax
.macro FUNCTION name
    .globl \name
    .type \name, @function
\name:
.endm

FUNCTION slow
    li   t1, 30
1:  addi t1, t1, -1
    bnez t1, 1b
    ret
    .size slow, . - slow

FUNCTION calls_by_auipc
    mv   t2, ra
    call slow
    mv   ra, t2
    tail slow
    .size calls_by_auipc, . - calls_by_auipc

FUNCTION falls_into_the_next
    andi a0, a0, 7
    .size falls_into_the_next, . - falls_into_the_next
FUNCTION owns_a_tail
    andi a0, a0, 31
shared_tail:
    addi a0, a0, -1
    bgez a0, shared_tail
    ret
    .size owns_a_tail, . - owns_a_tail

FUNCTION shares_a_tail
    li   a0, 100
    j    shared_tail
    .size shares_a_tail, . - shares_a_tail

FUNCTION jumps_to_its_neighbour
    j    1f
    .size jumps_to_its_neighbour, . - jumps_to_its_neighbour
1:  beqz a0, 2f
2:  ret

FUNCTION returns_by_another_register
    mv   t0, ra
    jal  slow
    jr   t0

FUNCTION links_by_t0
    jal  t0, 1f
    jal  t0, 1f
    ret
    .size links_by_t0, . - links_by_t0
1:  li   t1, 9
2:  addi t1, t1, -1
    bnez t1, 2b
    jr   t0

FUNCTION has_a_table_of_offsets
    andi a0, a0, 3
    slli a0, a0, 2
    la   t0, 3f
    add  a0, a0, t0
    lw   a0, 0(a0)
    add  a0, a0, t0
    jr   a0
3:  .word 1f - 3b, 2f - 3b, slow - 3b, 1f - 3b
1:  nop
2:  ret
    .size has_a_table_of_offsets, . - has_a_table_of_offsets

FUNCTION jumps_into_a_slide
    andi a0, a0, 7
    slli a0, a0, 2
    la   t0, 1f
    add  t0, t0, a0
    jr   t0
1:  .rept 8
    addi a1, a1, 1
    .endr
    ret
    .size jumps_into_a_slide, . - jumps_into_a_slide

FUNCTION skip_a_word
    addi ra, ra, 4
    ret
    .size skip_a_word, . - skip_a_word

FUNCTION has_data_behind_a_call
    mv   t2, ra
    jal  skip_a_word
    .word 0xffffffff
    jal  slow
    jr   t2
    .size has_data_behind_a_call, . - has_data_behind_a_call

FUNCTION return_for_the_caller
    bnez a0, 1f
    ret
1:  jr   t2
    .size return_for_the_caller, . - return_for_the_caller

FUNCTION is_left_by_its_callee
    mv   t2, ra
    jal  return_for_the_caller
    jal  slow
    jr   t2
    .size is_left_by_its_callee, . - is_left_by_its_callee

FUNCTION has_three_ways_into_a_loop
    li   t1, 20
    andi t0, a0, 1
    bnez t0, 2f
    andi t0, a0, 2
    bnez t0, 3f
1:  addi a1, a1, 1
2:  addi a1, a1, 2
3:  addi t1, t1, -1
    bnez t1, 1b
    ret
    .size has_three_ways_into_a_loop, . - has_three_ways_into_a_loop

FUNCTION loops_to_its_own_start
    andi a0, a0, 15
    addi a0, a0, -1
    bgtz a0, loops_to_its_own_start
    ret
    .size loops_to_its_own_start, . - loops_to_its_own_start

FUNCTION jumps_anywhere
    bnez a1, 1f
    ret
1:  jr   a1
    .size jumps_anywhere, . - jumps_anywhere

FUNCTION main
    mv   s1, ra
    li   s0, 31
1:  .irp shape, calls_by_auipc, falls_into_the_next, shares_a_tail, jumps_to_its_neighbour, \
        returns_by_another_register, links_by_t0, has_a_table_of_offsets, jumps_into_a_slide, \
        has_data_behind_a_call, is_left_by_its_callee, has_three_ways_into_a_loop, \
        loops_to_its_own_start, jumps_anywhere
    mv   a0, s0
    li   a1, 0
    jal  \shape
    .endr
    addi s0, s0, -1
    bgez s0, 1b
    li   a0, 0
    jr   s1
    .size main, . - main
