/* The 32-bit integer encodings (DDI 0403E, A5.3). */
#include "isa/thumb/encoding.h"

enum {
    V7 = THUMB_V7,
    DSP = THUMB_DSP,
    B = ROW_BYTE,
    H = ROW_HALF,
    S = ROW_SIGNED,
    X4 = ROW_TIMES_4,
    DOWN = ROW_DOWN,
    COMPARE = THUMB_V7 | ROW_FLAGS,
};

/* clang-format off */
/* A data-processing operation takes a shifted register or a modified immediate. */
#define DATA(code, s, n, d, syntax, operation, traits)                                             \
    { "1110101 " code s n " 0hhh " d " hhyy mmmm",  syntax "%m%S", operation, traits }, \
    { "11110k0 " code s n " 0kkk " d " kkkkkkkk",   syntax "%i",   operation, traits }

/* A load or store of one size has five ways to form its address. */
#define SINGLE(sign, size, name, operation, traits)                                                \
    { "1111100" sign "1" size " nnnn tttt iiiiiiiiiiii",   name "%c.w %t, %A", operation, V7 | (traits) }, \
    { "1111100" sign "0" size " nnnn tttt 1110 iiiiiiii",  name "t%c %t, %A",  operation, V7 | (traits) }, \
    { "1111100" sign "0" size " nnnn tttt 10+0 iiiiiiii",  "",                 THUMB_UNDEFINED, 0 },       \
    { "1111100" sign "0" size " nnnn tttt 1p+w iiiiiiii",  name "%c.w %t, %A", operation, V7 | (traits) }, \
    { "1111100" sign "0" size " nnnn tttt 000000 hh mmmm", name "%c.w %t, %A", operation, V7 | (traits) }
#define LOAD(sign, size, name, traits)                                                             \
    { "1111100" sign "+" size "1 1111 tttt iiiiiiiiiiii",  name "%c.w %t, %A", THUMB_LDR, V7 | ROW_ON_PC | (traits) }, \
    SINGLE(sign, size "1", name, THUMB_LDR, traits)
#define STORE(size, name, traits) SINGLE("0", size "0", name, THUMB_STR, traits)

static const ThumbRow rows[] = {
    /* Several registers, pairs, exclusives and table branches. */
    { "1110100 010 w0 nnnn 0L0rrrrrrrrrrrrr",   "stmia%c.w %n%w, %r",       THUMB_STM, V7 },
    { "1110100 010 w1 nnnn PL0rrrrrrrrrrrrr",   "ldmia%c.w %n%w, %r",       THUMB_LDM, V7 },
    { "1110100 100 w0 nnnn 0L0rrrrrrrrrrrrr",   "stmdb%c %n%w, %r",         THUMB_STM, V7 | DOWN },
    { "1110100 100 w1 nnnn PL0rrrrrrrrrrrrr",   "ldmdb%c %n%w, %r",         THUMB_LDM, V7 | DOWN },
    { "1110100 00100 nnnn tttt dddd iiiiiiii",  "strex%c %d, %t, %A",       THUMB_STREX, V7 | X4 },
    { "1110100 00101 nnnn tttt 1111 iiiiiiii",  "ldrex%c %t, %A",           THUMB_LDREX, V7 | X4 },
    { "1110100 01100 nnnn tttt 1111 0100 dddd", "strexb%c %d, %t, %A",      THUMB_STREX, V7 | B },
    { "1110100 01100 nnnn tttt 1111 0101 dddd", "strexh%c %d, %t, %A",      THUMB_STREX, V7 | H },
    { "1110100 01101 nnnn tttt 1111 0100 1111", "ldrexb%c %t, %A",          THUMB_LDREX, V7 | B },
    { "1110100 01101 nnnn tttt 1111 0101 1111", "ldrexh%c %t, %A",          THUMB_LDREX, V7 | H },
    { "1110100 01101 nnnn 1111 0000 0000 mmmm", "tbb%c [%n, %m]",           THUMB_TB, V7 | B },
    { "1110100 01101 nnnn 1111 0000 0001 mmmm", "tbh%c [%n, %m, lsl #1]",   THUMB_TB, V7 | H },
    { "1110100 0+10e nnnn tttt uuuu iiiiiiii",  "",                         THUMB_UNDEFINED, 0 },
    { "1110100 p+1w0 nnnn tttt uuuu iiiiiiii",  "strd%c %t, %u, %A",        THUMB_STRD, V7 | X4 },
    { "1110100 1+101 1111 tttt uuuu iiiiiiii",  "ldrd%c %t, %u, %A",        THUMB_LDRD, V7 | X4 | ROW_ON_PC },
    { "1110100 p+1w1 nnnn tttt uuuu iiiiiiii",  "ldrd%c %t, %u, %A",        THUMB_LDRD, V7 | X4 },

    /* Data processing. */
    DATA("0000", "1", "nnnn", "1111", "tst%c.w %n, ",       THUMB_AND, COMPARE),
    DATA("0100", "1", "nnnn", "1111", "teq%c %n, ",         THUMB_EOR, COMPARE),
    DATA("1000", "1", "nnnn", "1111", "cmn%c.w %n, ",       THUMB_ADD, COMPARE),
    DATA("1101", "1", "nnnn", "1111", "cmp%c.w %n, ",       THUMB_SUB, COMPARE),
    DATA("0010", "s", "1111", "dddd", "mov%s%c.w %d, ",     THUMB_MOV, V7),
    DATA("0011", "s", "1111", "dddd", "mvn%s%c.w %d, ",     THUMB_MVN, V7),
    DATA("0000", "s", "nnnn", "dddd", "and%s%c.w %d, %n, ", THUMB_AND, V7),
    DATA("0001", "s", "nnnn", "dddd", "bic%s%c.w %d, %n, ", THUMB_BIC, V7),
    DATA("0010", "s", "nnnn", "dddd", "orr%s%c.w %d, %n, ", THUMB_ORR, V7),
    DATA("0011", "s", "nnnn", "dddd", "orn%s%c %d, %n, ",   THUMB_ORN, V7),
    DATA("0100", "s", "nnnn", "dddd", "eor%s%c.w %d, %n, ", THUMB_EOR, V7),
    DATA("1000", "s", "nnnn", "dddd", "add%s%c.w %d, %n, ", THUMB_ADD, V7),
    DATA("1010", "s", "nnnn", "dddd", "adc%s%c.w %d, %n, ", THUMB_ADC, V7),
    DATA("1011", "s", "nnnn", "dddd", "sbc%s%c.w %d, %n, ", THUMB_SBC, V7),
    DATA("1101", "s", "nnnn", "dddd", "sub%s%c.w %d, %n, ", THUMB_SUB, V7),
    DATA("1110", "s", "nnnn", "dddd", "rsb%s%c %d, %n, ",   THUMB_RSB, V7),
    { "1110101 01100 nnnn 0hhh dddd hh00 mmmm", "pkhbt%c %d, %n, %m%S",     THUMB_PKH, DSP },
    { "1110101 01100 nnnn 0hhh dddd hhy0 mmmm", "pkhtb%c %d, %n, %m%S",     THUMB_PKH, DSP },

    /* Plain immediates, saturation and bit fields. */
    { "11110i1 00000 1111 0iii dddd iiiiiiii",  "addw%c %d, pc, %i",        THUMB_ADD, V7 | ROW_ON_PC },
    { "11110i1 00000 nnnn 0iii dddd iiiiiiii",  "addw%c %d, %n, %i",        THUMB_ADD, V7 },
    { "11110i1 01010 1111 0iii dddd iiiiiiii",  "subw%c %d, pc, %i",        THUMB_SUB, V7 | ROW_ON_PC },
    { "11110i1 01010 nnnn 0iii dddd iiiiiiii",  "subw%c %d, %n, %i",        THUMB_SUB, V7 },
    { "11110i1 00100 jjjj 0iii dddd iiiiiiii",  "movw%c %d, %i",            THUMB_MOV, V7 },
    { "11110i1 01100 jjjj 0iii dddd iiiiiiii",  "movt%c %d, %i",            THUMB_MOVT, V7 },
    { "1111001 10010 mmmm 0000 dddd 0000 iiii", "ssat16%c %d, %1, %m",      THUMB_SATURATE16, DSP | S },
    { "1111001 11010 mmmm 0000 dddd 0000 iiii", "usat16%c %d, %i, %m",      THUMB_SATURATE16, DSP },
    { "1111001 1e010 mmmm 0000 dddd 0001 iiii", "",                         THUMB_UNDEFINED, 0 },
    { "1111001 100y0 mmmm 0hhh dddd hh0 iiiii", "ssat%c %d, %1, %m%S",      THUMB_SATURATE, V7 | S },
    { "1111001 110y0 mmmm 0hhh dddd hh0 iiiii", "usat%c %d, %i, %m%S",      THUMB_SATURATE, V7 },
    { "1111001 10100 nnnn 0hhh dddd hh0 iiiii", "sbfx%c %d, %n, %h, %1",    THUMB_EXTRACT, V7 | S },
    { "1111001 11100 nnnn 0hhh dddd hh0 iiiii", "ubfx%c %d, %n, %h, %1",    THUMB_EXTRACT, V7 },
    { "1111001 10110 1111 0hhh dddd hh0 iiiii", "bfc%c %d, %h, %W",         THUMB_INSERT, V7 },
    { "1111001 10110 nnnn 0hhh dddd hh0 iiiii", "bfi%c %d, %n, %h, %W",     THUMB_INSERT, V7 },

    /* Branches and system. */
    { "11110 011100 0 nnnn 1000 ee00 iiiiiiii", "msr%c %P, %n",             THUMB_MSR, 0 },
    { "11110 011111 0 1111 1000 dddd iiiiiiii", "mrs%c %d, %P",             THUMB_MRS, 0 },
    { "11110 011101 0 1111 1000 0000 00000000", "nop%c.w",                  THUMB_NOP, V7 },
    { "11110 011101 0 1111 1000 0000 00000001", "yield%c.w",                THUMB_NOP, V7 },
    { "11110 011101 0 1111 1000 0000 00000010", "wfe%c.w",                  THUMB_WFE, V7 },
    { "11110 011101 0 1111 1000 0000 00000011", "wfi%c.w",                  THUMB_WFI, V7 },
    { "11110 011101 0 1111 1000 0000 00000100", "sev%c.w",                  THUMB_SEV, V7 },
    { "11110 011101 0 1111 1000 0000 1111iiii", "dbg%c %i",                 THUMB_NOP, V7 },
    { "11110 011101 0 1111 1000 0000 iiiiiiii", "nop%c.w {%I}",             THUMB_NOP, V7 },
    { "11110 011101 1 1111 1000 1111 00101111", "clrex%c",                  THUMB_CLREX, V7 },
    { "11110 011101 1 1111 1000 1111 0100iiii", "dsb%c %O",                 THUMB_BARRIER, 0 },
    { "11110 011101 1 1111 1000 1111 0101iiii", "dmb%c %O",                 THUMB_BARRIER, 0 },
    { "11110 011101 1 1111 1000 1111 0110iiii", "isb%c %O",                 THUMB_ISB, 0 },
    { "11110 111111 1 iiii 1010 iiii iiiiiiii", "udf%c.w %i",               THUMB_UDF, 0 },
    { "11110 i 111c iiiiii 10e0f iiiiiiiiiii",  "",                         THUMB_UNDEFINED, 0 },
    { "11110 i cccc iiiiii 10e0f iiiiiiiiiii",  "b%c.w %b",                 THUMB_B, V7 | ROW_NOT_IN_IT },
    { "11110 i iiiiiiiiii 10e1f iiiiiiiiiii",   "b%c.w %b",                 THUMB_B, V7 },
    { "11110 i iiiiiiiiii 11e1f iiiiiiiiiii",   "bl%c %b",                  THUMB_BL, 0 },

    /* One register to or from memory. A byte load to the pc is a hint. */
    { "1111100e +001 1111 1111 iiiiiiiiiiii",   "pl%e{d|i}%c %A",           THUMB_PRELOAD, V7 | ROW_ON_PC },
    { "1111100e 1001 nnnn 1111 iiiiiiiiiiii",   "pl%e{d|i}%c %A",           THUMB_PRELOAD, V7 },
    { "1111100e 0001 nnnn 1111 1100 iiiiiiii",  "pl%e{d|i}%c %A",           THUMB_PRELOAD, V7 | DOWN },
    { "1111100e 0001 nnnn 1111 000000 hh mmmm", "pl%e{d|i}%c %A",           THUMB_PRELOAD, V7 },
    LOAD("0", "00", "ldrb", B),
    LOAD("0", "01", "ldrh", H),
    LOAD("0", "10", "ldr", 0),
    LOAD("1", "00", "ldrsb", B | S),
    LOAD("1", "01", "ldrsh", H | S),
    STORE("00", "strb", B),
    STORE("01", "strh", H),
    STORE("10", "str", 0),

    /* Operations on registers. */
    { "11111010 0yys mmmm 1111 dddd 0000 gggg", "%y%s%c.w %d, %m, %g",      THUMB_MOV, V7 },
    { "11111010 0000 1111 1111 dddd 10ee mmmm", "sxth%c.w %d, %m%R",        THUMB_EXTEND, V7 | H | S },
    { "11111010 0001 1111 1111 dddd 10ee mmmm", "uxth%c.w %d, %m%R",        THUMB_EXTEND, V7 | H },
    { "11111010 0010 1111 1111 dddd 10ee mmmm", "sxtb16%c %d, %m%R",        THUMB_EXTEND16, DSP | S },
    { "11111010 0011 1111 1111 dddd 10ee mmmm", "uxtb16%c %d, %m%R",        THUMB_EXTEND16, DSP },
    { "11111010 0100 1111 1111 dddd 10ee mmmm", "sxtb%c.w %d, %m%R",        THUMB_EXTEND, V7 | B | S },
    { "11111010 0101 1111 1111 dddd 10ee mmmm", "uxtb%c.w %d, %m%R",        THUMB_EXTEND, V7 | B },
    { "11111010 0000 nnnn 1111 dddd 10ee mmmm", "sxtah%c %d, %n, %m%R",     THUMB_EXTEND, DSP | H | S },
    { "11111010 0001 nnnn 1111 dddd 10ee mmmm", "uxtah%c %d, %n, %m%R",     THUMB_EXTEND, DSP | H },
    { "11111010 0010 nnnn 1111 dddd 10ee mmmm", "sxtab16%c %d, %n, %m%R",   THUMB_EXTEND16, DSP | S },
    { "11111010 0011 nnnn 1111 dddd 10ee mmmm", "uxtab16%c %d, %n, %m%R",   THUMB_EXTEND16, DSP },
    { "11111010 0100 nnnn 1111 dddd 10ee mmmm", "sxtab%c %d, %n, %m%R",     THUMB_EXTEND, DSP | B | S },
    { "11111010 0101 nnnn 1111 dddd 10ee mmmm", "uxtab%c %d, %n, %m%R",     THUMB_EXTEND, DSP | B },
    { "11111010 1e11 nnnn 1111 dddd 0fff mmmm", "",                         THUMB_UNDEFINED, 0 },
    { "11111010 1eee nnnn 1111 dddd 0f11 mmmm", "",                         THUMB_UNDEFINED, 0 },
    { "11111010 1eee nnnn 1111 dddd 0fff mmmm",
      "%f{s|q|sh||u|uq|uh}%e{add8|add16|asx||sub8|sub16|sax}%c %d, %n, %m", THUMB_PARALLEL, DSP },
    { "11111010 1000 nnnn 1111 dddd 10ef mmmm", "q%f{|d}%e{add|sub}%c %d, %m, %n", THUMB_QADD, DSP },
    { "11111010 1001 nnnn 1111 dddd 1000 mmmm", "rev%c.w %d, %m",           THUMB_REV, V7 },
    { "11111010 1001 nnnn 1111 dddd 1001 mmmm", "rev16%c.w %d, %m",         THUMB_REV16, V7 },
    { "11111010 1001 nnnn 1111 dddd 1010 mmmm", "rbit%c %d, %m",            THUMB_RBIT, V7 },
    { "11111010 1001 nnnn 1111 dddd 1011 mmmm", "revsh%c.w %d, %m",         THUMB_REVSH, V7 },
    { "11111010 1010 nnnn 1111 dddd 1000 mmmm", "sel%c %d, %n, %m",         THUMB_SEL, DSP },
    { "11111010 1011 nnnn 1111 dddd 1000 mmmm", "clz%c %d, %m",             THUMB_CLZ, V7 },

    /* Multiplies and divides. A long result goes to t (low) and u (high). */
    { "11111011 0000 nnnn 1111 dddd 0000 mmmm", "mul%c.w %d, %n, %m",       THUMB_MUL, V7 },
    { "11111011 0000 nnnn aaaa dddd 0000 mmmm", "mla%c %d, %n, %m, %a",     THUMB_MLA, V7 },
    { "11111011 0000 nnnn aaaa dddd 0001 mmmm", "mls%c %d, %n, %m, %a",     THUMB_MLA, V7 | DOWN },
    { "11111011 0001 nnnn 1111 dddd 00ef mmmm", "smul%e{b|t}%f{b|t}%c %d, %n, %m",      THUMB_MUL_HALVES, DSP },
    { "11111011 0001 nnnn aaaa dddd 00ef mmmm", "smla%e{b|t}%f{b|t}%c %d, %n, %m, %a",  THUMB_MUL_HALVES, DSP },
    { "11111011 0010 nnnn 1111 dddd 000f mmmm", "smuad%f{|x}%c %d, %n, %m",             THUMB_MUL_DUAL, DSP },
    { "11111011 0010 nnnn aaaa dddd 000f mmmm", "smlad%f{|x}%c %d, %n, %m, %a",         THUMB_MUL_DUAL, DSP },
    { "11111011 0011 nnnn 1111 dddd 000f mmmm", "smulw%f{b|t}%c %d, %n, %m",            THUMB_MUL_WORD_HALF, DSP },
    { "11111011 0011 nnnn aaaa dddd 000f mmmm", "smlaw%f{b|t}%c %d, %n, %m, %a",        THUMB_MUL_WORD_HALF, DSP },
    { "11111011 0100 nnnn 1111 dddd 000f mmmm", "smusd%f{|x}%c %d, %n, %m",             THUMB_MUL_DUAL, DSP | DOWN },
    { "11111011 0100 nnnn aaaa dddd 000f mmmm", "smlsd%f{|x}%c %d, %n, %m, %a",         THUMB_MUL_DUAL, DSP | DOWN },
    { "11111011 0101 nnnn 1111 dddd 000f mmmm", "smmul%f{|r}%c %d, %n, %m",             THUMB_MUL_TOP, DSP },
    { "11111011 0101 nnnn aaaa dddd 000f mmmm", "smmla%f{|r}%c %d, %n, %m, %a",         THUMB_MUL_TOP, DSP },
    { "11111011 0110 nnnn aaaa dddd 000f mmmm", "smmls%f{|r}%c %d, %n, %m, %a",         THUMB_MUL_TOP, DSP | DOWN },
    { "11111011 0111 nnnn 1111 dddd 0000 mmmm", "usad8%c %d, %n, %m",                   THUMB_USAD8, DSP },
    { "11111011 0111 nnnn aaaa dddd 0000 mmmm", "usada8%c %d, %n, %m, %a",              THUMB_USAD8, DSP },
    { "11111011 1000 nnnn tttt uuuu 0000 mmmm", "smull%c %t, %u, %n, %m",               THUMB_MULL, V7 | S },
    { "11111011 1010 nnnn tttt uuuu 0000 mmmm", "umull%c %t, %u, %n, %m",               THUMB_MULL, V7 },
    { "11111011 1100 nnnn tttt uuuu 0000 mmmm", "smlal%c %t, %u, %n, %m",               THUMB_MLAL, V7 | S },
    { "11111011 1110 nnnn tttt uuuu 0000 mmmm", "umlal%c %t, %u, %n, %m",               THUMB_MLAL, V7 },
    { "11111011 1110 nnnn tttt uuuu 0110 mmmm", "umaal%c %t, %u, %n, %m",               THUMB_UMAAL, DSP },
    { "11111011 1100 nnnn tttt uuuu 10ef mmmm", "smlal%e{b|t}%f{b|t}%c %t, %u, %n, %m", THUMB_MLAL_HALVES, DSP },
    { "11111011 1100 nnnn tttt uuuu 110f mmmm", "smlald%f{|x}%c %t, %u, %n, %m",        THUMB_MLAL_DUAL, DSP },
    { "11111011 1101 nnnn tttt uuuu 110f mmmm", "smlsld%f{|x}%c %t, %u, %n, %m",        THUMB_MLAL_DUAL, DSP | DOWN },
    { "11111011 1001 nnnn 1111 dddd 1111 mmmm", "sdiv%c %d, %n, %m",                    THUMB_DIV, V7 | S },
    { "11111011 1011 nnnn 1111 dddd 1111 mmmm", "udiv%c %d, %n, %m",                    THUMB_DIV, V7 },
};
/* clang-format on */

const ThumbTable thumb_wide_table = { rows, G_N_ELEMENTS(rows) };
