/* The FPv4-SP encodings (DDI 0403E, A6.4 to A6.6). Doubles can only be loaded, stored and moved. */
#include "isa/thumb/encoding.h"

enum {
    FPU = THUMB_FPU,
    WORDS = THUMB_FPU | ROW_TIMES_4,
    DOUBLES = WORDS | ROW_DOUBLE,
    PADDED = DOUBLES | ROW_TIMES_2 | ROW_PADDED,
    PUSH = ROW_ON_SP | ROW_BACK | ROW_DOWN,
    POP = ROW_ON_SP | ROW_BACK,
};

/* clang-format off */
/* Singles and doubles move between registers and memory in the same ways. */
#define TRANSFERS(D, size, traits)                                                                 \
    { "1110110 1+" D "00 nnnn dddd " size " iiiiiiii", "vstr%c %D, %A",     THUMB_VSTR, traits },  \
    { "1110110 1+" D "01 1111 dddd " size " iiiiiiii", "vldr%c %D, %A",     THUMB_VLDR, (traits) | ROW_ON_PC }, \
    { "1110110 1+" D "01 nnnn dddd " size " iiiiiiii", "vldr%c %D, %A",     THUMB_VLDR, traits },  \
    { "1110110 10" D "10 1101 dddd " size " iiiiiiii", "vpush%c %V",        THUMB_VSTM, (traits) | PUSH }, \
    { "1110110 01" D "11 1101 dddd " size " iiiiiiii", "vpop%c %V",         THUMB_VLDM, (traits) | POP }, \
    { "1110110 01" D "w0 nnnn dddd " size " iiiiiiii", "vstmia%c %n%w, %V", THUMB_VSTM, traits },  \
    { "1110110 01" D "w1 nnnn dddd " size " iiiiiiii", "vldmia%c %n%w, %V", THUMB_VLDM, traits },  \
    { "1110110 10" D "10 nnnn dddd " size " iiiiiiii", "vstmdb%c %n!, %V",  THUMB_VSTM, (traits) | ROW_BACK | ROW_DOWN }, \
    { "1110110 10" D "11 nnnn dddd " size " iiiiiiii", "vldmdb%c %n!, %V",  THUMB_VLDM, (traits) | ROW_BACK | ROW_DOWN }

static const ThumbRow rows[] = {
    TRANSFERS("D", "1010", WORDS),
    { "1110110 010w0 nnnn dddd 1011 iiiiiii1", "fstmiax%c %n%w, %V", THUMB_VSTM, PADDED },
    { "1110110 010w1 nnnn dddd 1011 iiiiiii1", "fldmiax%c %n%w, %V", THUMB_VLDM, PADDED },
    { "1110110 10010 nnnn dddd 1011 iiiiiii1", "fstmdbx%c %n!, %V",  THUMB_VSTM, PADDED | ROW_BACK | ROW_DOWN },
    { "1110110 10011 nnnn dddd 1011 iiiiiii1", "fldmdbx%c %n!, %V",  THUMB_VLDM, PADDED | ROW_BACK | ROW_DOWN },
    TRANSFERS("0", "1011", DOUBLES),

    /* To and from core registers. */
    { "11101100 0100 uuuu tttt 1010 00M1 mmmm", "vmov%c %M, %2, %t, %u",    THUMB_VMOV_PAIR, FPU },
    { "11101100 0101 uuuu tttt 1010 00M1 mmmm", "vmov%c %t, %u, %M, %2",    THUMB_VMOV_PAIR, FPU | ROW_OUTWARD },
    { "11101100 0100 uuuu tttt 1011 0001 mmmm", "vmov%c %M, %t, %u",        THUMB_VMOV_PAIR, FPU | ROW_DOUBLE },
    { "11101100 0101 uuuu tttt 1011 0001 mmmm", "vmov%c %t, %u, %M",        THUMB_VMOV_PAIR, FPU | ROW_DOUBLE | ROW_OUTWARD },
    { "11101110 0000 nnnn tttt 1010 N001 0000", "vmov%c %N, %t",            THUMB_VMOV_CORE, FPU },
    { "11101110 0001 nnnn tttt 1010 N001 0000", "vmov%c %t, %N",            THUMB_VMOV_CORE, FPU | ROW_OUTWARD },
    { "11101110 00N0 nnnn tttt 1011 0001 0000", "vmov%c.32 %L, %t",         THUMB_VMOV_CORE, FPU },
    { "11101110 00N1 nnnn tttt 1011 0001 0000", "vmov%c.32 %t, %L",         THUMB_VMOV_CORE, FPU | ROW_OUTWARD },
    { "11101110 1110 0001 tttt 1010 0001 0000", "vmsr%c fpscr, %t",         THUMB_VMSR, FPU },
    { "11101110 1111 0001 1111 1010 0001 0000", "vmrs%c APSR_nzcv, fpscr",  THUMB_VMRS, FPU | ROW_FLAGS },
    { "11101110 1111 0001 tttt 1010 0001 0000", "vmrs%c %t, fpscr",         THUMB_VMRS, FPU },

    /* Arithmetic. In a multiply, e negates the addend and f the product. */
    { "11101110 0D00 nnnn dddd 1010 NfM0 mmmm", "vml%f{a|s}%c.f32 %D, %N, %M",  THUMB_VMLA, FPU },
    { "11101110 0D0e nnnn dddd 1010 NfM0 mmmm", "vnml%f{s|a}%c.f32 %D, %N, %M", THUMB_VMLA, FPU },
    { "11101110 0D10 nnnn dddd 1010 NfM0 mmmm", "v%f{|n}mul%c.f32 %D, %N, %M",  THUMB_VMUL, FPU },
    { "11101110 0D11 nnnn dddd 1010 N0M0 mmmm", "vadd%c.f32 %D, %N, %M",        THUMB_VADD, FPU },
    { "11101110 0D11 nnnn dddd 1010 N1M0 mmmm", "vsub%c.f32 %D, %N, %M",        THUMB_VSUB, FPU },
    { "11101110 1D00 nnnn dddd 1010 N0M0 mmmm", "vdiv%c.f32 %D, %N, %M",        THUMB_VDIV, FPU },
    { "11101110 1D00 nnnn dddd 1010 N1M0 mmmm", "",                             THUMB_UNDEFINED, 0 },
    { "11101110 1D10 nnnn dddd 1010 NfM0 mmmm", "vfm%f{a|s}%c.f32 %D, %N, %M",  THUMB_VFMA, FPU },
    { "11101110 1D0e nnnn dddd 1010 NfM0 mmmm", "vfnm%f{s|a}%c.f32 %D, %N, %M", THUMB_VFMA, FPU },
    { "11101110 1D11 iiii dddd 1010 0000 iiii", "vmov%c.f32 %D, %i",            THUMB_VMOV, FPU },
    { "11101110 1D11 0000 dddd 1010 01M0 mmmm", "vmov%c.f32 %D, %M",            THUMB_VMOV, FPU },
    { "11101110 1D11 0000 dddd 1010 11M0 mmmm", "vabs%c.f32 %D, %M",            THUMB_VABS, FPU },
    { "11101110 1D11 0001 dddd 1010 01M0 mmmm", "vneg%c.f32 %D, %M",            THUMB_VNEG, FPU },
    { "11101110 1D11 0001 dddd 1010 11M0 mmmm", "vsqrt%c.f32 %D, %M",           THUMB_VSQRT, FPU },
    { "11101110 1D11 0100 dddd 1010 e1M0 mmmm", "vcmp%e{|e}%c.f32 %D, %M",      THUMB_VCMP, FPU },
    { "11101110 1D11 0101 dddd 1010 e100 0000", "vcmp%e{|e}%c.f32 %D, #0.0",    THUMB_VCMP, FPU },

    /* Conversions. */
    { "11101110 1D11 0010 dddd 1010 e1M0 mmmm", "vcvt%e{b|t}%c.f32.f16 %D, %M",     THUMB_VCVT_HALF, FPU },
    { "11101110 1D11 0011 dddd 1010 e1M0 mmmm", "vcvt%e{b|t}%c.f16.f32 %D, %M",     THUMB_VCVT_HALF, FPU | ROW_OUTWARD },
    { "11101110 1D11 1000 dddd 1010 e1M0 mmmm", "vcvt%c.f32.%e{u|s}32 %D, %M",      THUMB_VCVT_INTEGER, FPU },
    { "11101110 1D11 110e dddd 1010 f1M0 mmmm", "vcvt%f{r|}%c.%e{u|s}32.f32 %D, %M", THUMB_VCVT_INTEGER, FPU | ROW_OUTWARD },
    { "11101110 1D11 101e dddd 1010 f1i0 jjjj", "vcvt%c.f32.%e{s|u}%f{16|32} %D, %D, %F", THUMB_VCVT_FIXED, FPU },
    { "11101110 1D11 111e dddd 1010 f1i0 jjjj", "vcvt%c.%e{s|u}%f{16|32}.f32 %D, %D, %F", THUMB_VCVT_FIXED, FPU | ROW_OUTWARD },
};
/* clang-format on */

const ThumbTable thumb_float_table = { rows, G_N_ELEMENTS(rows) };
