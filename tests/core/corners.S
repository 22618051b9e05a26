/* What compiled code seldom does. main calls each function twice, and corners.tsv has the cycles
 * that both calls took on the RTL. A change here needs a new measurement. */
    .option norelax
    .option norvc
    .option arch, +zicsr, +zifencei, +a, +zba, +zbb, +zbs, +zbkb

.macro corner name
    .text 0
    jal \name
    jal \name
    .text 1
    .balign 32
    .globl \name
    .type \name, @function
\name:
.endm

.macro short instruction:vararg
    .option push
    .option rvc
    \instruction
    .option pop
.endm

/* Aligning code that may hold halfwords needs the short nop. */
.macro end_short
    short .balign 32
.endm

    .text 0
    .balign 256
    .globl main
main:
    mv   s1, ra
    li   s0, 0x20001000
    li   s2, 0x80000000

corner shifts
    li   a1, 31
    sll  a0, a0, a1
    slli a0, a0, 6
    srl  a0, a0, zero
    ret

corner divisions
    li   a1, -7
    div  a0, a1, a1
    divu a0, a1, a1
    rem  a0, a0, zero
    div  a0, zero, zero
    mulh a0, a0, a0
    mul  a0, a0, a0
    ret

corner load_use
    sw   s0, 16(s0)
    lw   a0, 0(s0)
    sw   a0, 4(s0)
    lw   a0, 16(s0)
    sw   zero, 8(a0)
    lw   zero, 0(s0)
    add  a0, zero, zero
    ret

corner branch_to_next
    beqz zero, 1f
1:  fence
    ret

corner devices
    sw   a0, 0(s2)
    sw   a0, 4(s2)
    sw   a0, 8(s2)
    lw   a0, 0(s2)
    div  a1, s0, s0
    lb   a0, 1(s2)
    j    1f
1:  lw   a0, 0(s2)
    ret

#if defined PICORV32
corner counters
    rdcycle a0
    rdinstreth a0
    ret
#else
corner csr_writes
    csrw mepc, s0
    csrr a0, mepc
    add  a0, a0, a0
    csrs mstatus, zero
    li   a0, 0x1800
    csrs mstatus, a0
    ret

corner csr_after_load
    lw   a0, 0(s0)
    csrwi mepc, 10 /* the number of a0 */
    ret

corner trap_return
    li   a0, 0x1800
    csrs mstatus, a0
    la   a0, 1f
    csrw mepc, a0
    mret
    nop
1:  ret

corner code_fence
    fence.i
    nop
    fence.i
    fence.i
    nop
    nop
    nop
    fence.i /* the next word starts a line */
    ret

corner loop_before_code_fence
    li   a0, 5
1:  addi a0, a0, -1
    bnez a0, 1b
    fence.i
    ret
#endif

#if defined IBEX
corner split_accesses
    lw   a0, 1(s0)
    add  a0, a0, a0
    lh   a0, 1(s0)
    sh   a0, 3(s0)
    sw   a0, 2(s0)
    ret
#endif

#if defined VEXRISCV
corner collisions
    sb   a0, 1(s0)
    lb   a0, 0(s0)
    sb   a0, 1(s0)
    sw   a0, 8(s0)
    lh   a0, 0(s0)
    ret

corner data_flush
    lw   a0, 0(s0)
    nop
    .word 0x0000500f
    lw   a0, 0(s0)
    ret

corner data_flush_on_wrong_path
    lw   a0, 0(s0)
    nop
    beqz zero, 1f
    .word 0x0000500f
1:  ret

corner code_flush_by_data
    beqz zero, 1f
    nop
    .word 0x00001008
1:  ret
#else
corner straddling_targets
    li   a0, 4
    short c.nop
1:  addi a0, a0, -1
    bnez a0, 1b
    j    2f
    nop
2:  slli a0, a0, 1
    ret
    end_short

corner loop_in_one_word
    li   a0, 4
1:  short c.addi a0, -1
    short c.bnez a0, 1b
    ret
#endif

#if defined ZCMP
corner push_and_pop
    .2byte 0xb862 /* cm.push {ra, s0-s1}, -16 */
    lw   a1, 0(s0)
    .2byte 0xaf3e /* cm.mvsa01 s6, s7 */
    .2byte 0xac66 /* cm.mva01s s0, s1 */
    .2byte 0xba62 /* cm.pop {ra, s0-s1}, 16 */
    .2byte 0xb842 /* cm.push {ra}, -16 */
    .2byte 0xbe42 /* cm.popret {ra}, 16 */
    end_short

corner pop_and_return_zero
    .2byte 0xb8f2 /* cm.push {ra, s0-s11}, -64 */
    .2byte 0x8008 /* c.lbu a0, 0(s0) */
    .2byte 0x9d61 /* c.zext.b a0 */
    .2byte 0xbcf2 /* cm.popretz {ra, s0-s11}, 64 */
    end_short
#endif

#if defined HAZARD3
corner atomics
    amoadd.w a0, a1, (s0)
    lr.w a0, (s0)
    sc.w a1, a0, (s0)
    sc.w a1, a0, (s0)
    amoswap.w a0, a0, (s2)
    lr.w a0, (s2)
    add  a0, a0, a0
    ret

corner bit_manipulation
    lw   a0, 0(s0)
    cpop a0, a0
    sh2add a0, a0, a0
    bseti a0, a0, 3
    pack a0, a0, a0
    ret
#endif

    .text 0
    li   a0, 0
    jr   s1
