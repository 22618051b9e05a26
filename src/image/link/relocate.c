/* Applies relocations, as "RISC-V ABIs Specification" and "ELF for the Arm Architecture" define
 * them. Those of position-independent code are left, with a warning. */
#include <inttypes.h>

#include "image/link/linker.h"

/* Numbers that older versions of <elf.h> lack. */
enum {
    RISCV_SET_ULEB128 = 60,
    RISCV_SUB_ULEB128 = 61,
    ARM_THM_ALU_ABS_G0_NC = 132,
    ARM_THM_ALU_ABS_G1_NC,
    ARM_THM_ALU_ABS_G2_NC,
    ARM_THM_ALU_ABS_G3,
};

/* `width` bits of a value from bit `from` on, which lie in the bytes from bit `to` on. */
typedef struct {
    uint8_t from, width, to;
} Field;

typedef enum {
    SET,
    ADD,
    SUBTRACT,
    RELATIVE,    /* to its own place */
    PAIRED,      /* has the value of the relocation that its symbol points at */
    THUMB_BRANCH /* relative, with the bits J1 and J2 coded against the sign */
} Action;

typedef struct {
    uint16_t machine, type;
    uint8_t bytes; /* 0 if there is nothing to do */
    Action action;
    const Field *fields; /* up to one of no width */
    uint8_t shift;       /* of the value, once an addend in the fields has been added */
} Rule;

#define FIELDS(...) ((const Field[]){ __VA_ARGS__, { 0 } })
#define LOW_BITS(width) FIELDS({ 0, width, 0 })
/* A value that is split in two has its rounded upper part in bits 44 to 63. */
#define TYPE_U FIELDS({ 44, 20, 12 })
#define TYPE_I FIELDS({ 0, 12, 20 })
#define TYPE_S FIELDS({ 0, 5, 7 }, { 5, 7, 25 })
#define CALL_PAIR FIELDS({ 44, 20, 12 }, { 0, 12, 52 })
#define THUMB_BL FIELDS({ 1, 11, 16 }, { 12, 10, 0 }, { 22, 1, 27 }, { 23, 1, 29 }, { 24, 1, 10 })
#define THUMB_MOV FIELDS({ 0, 8, 16 }, { 8, 3, 28 }, { 11, 1, 10 }, { 12, 4, 0 })

/* clang-format off */
static const Rule rules[] = {
    { EM_RISCV, R_RISCV_NONE,         0, SET,      NULL, 0 },
    { EM_RISCV, R_RISCV_RELAX,        0, SET,      NULL, 0 },
    { EM_RISCV, R_RISCV_ALIGN,        0, SET,      NULL, 0 },
    { EM_RISCV, R_RISCV_32,           4, SET,      LOW_BITS(32), 0 },
    { EM_RISCV, R_RISCV_32_PCREL,     4, RELATIVE, LOW_BITS(32), 0 },
    { EM_RISCV, R_RISCV_HI20,         4, SET,      TYPE_U, 0 },
    { EM_RISCV, R_RISCV_LO12_I,       4, SET,      TYPE_I, 0 },
    { EM_RISCV, R_RISCV_LO12_S,       4, SET,      TYPE_S, 0 },
    { EM_RISCV, R_RISCV_PCREL_HI20,   4, RELATIVE, TYPE_U, 0 },
    { EM_RISCV, R_RISCV_PCREL_LO12_I, 4, PAIRED,   TYPE_I, 0 },
    { EM_RISCV, R_RISCV_PCREL_LO12_S, 4, PAIRED,   TYPE_S, 0 },
    { EM_RISCV, R_RISCV_CALL,         8, RELATIVE, CALL_PAIR, 0 },
    { EM_RISCV, R_RISCV_CALL_PLT,     8, RELATIVE, CALL_PAIR, 0 },
    { EM_RISCV, R_RISCV_BRANCH,       4, RELATIVE,
      FIELDS({ 1, 4, 8 }, { 5, 6, 25 }, { 11, 1, 7 }, { 12, 1, 31 }), 0 },
    { EM_RISCV, R_RISCV_JAL,          4, RELATIVE,
      FIELDS({ 1, 10, 21 }, { 11, 1, 20 }, { 12, 8, 12 }, { 20, 1, 31 }), 0 },
    { EM_RISCV, R_RISCV_RVC_BRANCH,   2, RELATIVE,
      FIELDS({ 1, 2, 3 }, { 3, 2, 10 }, { 5, 1, 2 }, { 6, 2, 5 }, { 8, 1, 12 }), 0 },
    { EM_RISCV, R_RISCV_RVC_JUMP,     2, RELATIVE,
      FIELDS({ 1, 3, 3 }, { 4, 1, 11 }, { 5, 1, 2 }, { 6, 1, 7 }, { 7, 1, 6 }, { 8, 2, 9 },
             { 10, 1, 8 }, { 11, 1, 12 }), 0 },
    { EM_RISCV, R_RISCV_ADD8,         1, ADD,      LOW_BITS(8), 0 },
    { EM_RISCV, R_RISCV_ADD16,        2, ADD,      LOW_BITS(16), 0 },
    { EM_RISCV, R_RISCV_ADD32,        4, ADD,      LOW_BITS(32), 0 },
    { EM_RISCV, R_RISCV_SUB6,         1, SUBTRACT, LOW_BITS(6), 0 },
    { EM_RISCV, R_RISCV_SUB8,         1, SUBTRACT, LOW_BITS(8), 0 },
    { EM_RISCV, R_RISCV_SUB16,        2, SUBTRACT, LOW_BITS(16), 0 },
    { EM_RISCV, R_RISCV_SUB32,        4, SUBTRACT, LOW_BITS(32), 0 },
    { EM_RISCV, R_RISCV_SET6,         1, SET,      LOW_BITS(6), 0 },
    { EM_RISCV, R_RISCV_SET8,         1, SET,      LOW_BITS(8), 0 },
    { EM_RISCV, R_RISCV_SET16,        2, SET,      LOW_BITS(16), 0 },
    { EM_RISCV, R_RISCV_SET32,        4, SET,      LOW_BITS(32), 0 },
    /* Thread-local data lies among the rest, as if the thread pointer were 0. */
    { EM_RISCV, R_RISCV_TPREL_HI20,   4, SET,      TYPE_U, 0 },
    { EM_RISCV, R_RISCV_TPREL_LO12_I, 4, SET,      TYPE_I, 0 },
    { EM_RISCV, R_RISCV_TPREL_LO12_S, 4, SET,      TYPE_S, 0 },
    { EM_RISCV, R_RISCV_TPREL_ADD,    0, SET,      NULL, 0 },
    /* These hold a distance within a section, which stays as assembled since nothing is relaxed. */
    { EM_RISCV, RISCV_SET_ULEB128,    0, SET,      NULL, 0 },
    { EM_RISCV, RISCV_SUB_ULEB128,    0, SET,      NULL, 0 },

    { EM_ARM, R_ARM_NONE,             0, SET,          NULL, 0 },
    { EM_ARM, R_ARM_V4BX,             0, SET,          NULL, 0 },
    { EM_ARM, R_ARM_ABS32,            4, SET,          LOW_BITS(32), 0 },
    { EM_ARM, R_ARM_TARGET1,          4, SET,          LOW_BITS(32), 0 },
    { EM_ARM, R_ARM_TLS_LE32,         4, SET,          LOW_BITS(32), 0 },
    { EM_ARM, R_ARM_REL32,            4, RELATIVE,     LOW_BITS(32), 0 },
    { EM_ARM, R_ARM_TARGET2,          4, RELATIVE,     LOW_BITS(32), 0 },
    { EM_ARM, R_ARM_PREL31,           4, RELATIVE,     LOW_BITS(31), 0 },
    { EM_ARM, R_ARM_THM_PC22,         4, THUMB_BRANCH, THUMB_BL, 0 },
    { EM_ARM, R_ARM_THM_JUMP24,       4, THUMB_BRANCH, THUMB_BL, 0 },
    { EM_ARM, R_ARM_THM_JUMP19,       4, RELATIVE,
      FIELDS({ 1, 11, 16 }, { 12, 6, 0 }, { 18, 1, 29 }, { 19, 1, 27 }, { 20, 1, 10 }), 0 },
    { EM_ARM, R_ARM_THM_PC11,         2, RELATIVE,     FIELDS({ 1, 11, 0 }), 0 },
    { EM_ARM, R_ARM_THM_PC9,          2, RELATIVE,     FIELDS({ 1, 8, 0 }), 0 },
    { EM_ARM, R_ARM_THM_MOVW_ABS_NC,  4, SET,          THUMB_MOV, 0 },
    { EM_ARM, R_ARM_THM_MOVT_ABS,     4, SET,          THUMB_MOV, 16 },
    { EM_ARM, ARM_THM_ALU_ABS_G0_NC,  2, SET,          LOW_BITS(8), 0 },
    { EM_ARM, ARM_THM_ALU_ABS_G1_NC,  2, SET,          LOW_BITS(8), 8 },
    { EM_ARM, ARM_THM_ALU_ABS_G2_NC,  2, SET,          LOW_BITS(8), 16 },
    { EM_ARM, ARM_THM_ALU_ABS_G3,     2, SET,          LOW_BITS(8), 24 },
};
/* clang-format on */

static const Rule *rule_of(uint32_t machine, uint32_t type)
{
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++)
        if (rule->machine == machine && rule->type == type)
            return rule;
    return NULL;
}

bool relocation_is_call(uint32_t machine, uint32_t type)
{
    const Rule *rule = rule_of(machine, type);
    /* Of the relative ones, only transfers of control leave out bit 0 or take two instructions. */
    return rule && (rule->action == THUMB_BRANCH || rule->bytes == 8 ||
                    (rule->action == RELATIVE && rule->fields[0].from == 1));
}

static uint64_t low_bits(uint64_t value, unsigned width)
{
    return value & ((UINT64_C(1) << width) - 1);
}

/* What the fields hold, taken as signed unless it is a single byte. */
static uint32_t extract(const Field *fields, uint64_t bits)
{
    uint64_t value = 0;
    unsigned top = 1;
    for (const Field *field = fields; field->width; field++) {
        value |= low_bits(bits >> field->to, field->width) << field->from;
        top = field->from + field->width;
    }
    const uint64_t sign = top > 8 ? UINT64_C(1) << (top - 1) : 0;
    return (uint32_t)((value ^ sign) - sign);
}

static uint64_t insert(const Field *fields, uint64_t bits, uint32_t value)
{
    const uint64_t both = (uint64_t)(value + 0x800) << 32 | value;
    for (const Field *field = fields; field->width; field++) {
        bits &= ~(low_bits(UINT64_MAX, field->width) << field->to);
        bits |= low_bits(both >> field->from, field->width) << field->to;
    }
    return bits;
}

/* Its own inverse. */
static uint32_t code_against_sign(uint32_t offset)
{
    return offset & (1U << 24) ? offset : offset ^ (3U << 22);
}

static uint32_t new_value(const Rule *rule, uint32_t old, uint32_t target, uint32_t place)
{
    const uint32_t addend = rule->machine == EM_ARM ? old : 0;
    switch (rule->action) {
    case ADD:
        return old + target;
    case SUBTRACT:
        return old - target;
    case RELATIVE:
        return target + addend - place;
    case THUMB_BRANCH:
        return code_against_sign(target + code_against_sign(addend) - place);
    default:
        return (target + addend) >> rule->shift;
    }
}

static void apply(const Linker *linker, const LinkObject *object, const Relocation *relocation,
                  const Rule *rule, GHashTable *relative)
{
    const Piece *piece = &object->pieces[relocation->section];
    uint8_t *bytes = piece->output->bytes + piece->offset + relocation->offset;
    const uint32_t place = piece->output->address + piece->offset + relocation->offset;
    uint32_t target = linker_resolve(linker, &object->symbols[relocation->symbol])->value +
                      (uint32_t)relocation->addend;
    if (rule->action == PAIRED)
        target = GPOINTER_TO_UINT(g_hash_table_lookup(relative, GUINT_TO_POINTER(target)));
    uint64_t bits = cursor_fixed(&(Cursor){ .at = bytes, .left = rule->bytes }, rule->bytes);
    const uint32_t value = new_value(rule, extract(rule->fields, bits), target, place);
    if (rule->action == RELATIVE && (piece->output->flags & SHF_EXECINSTR))
        g_hash_table_insert(relative, GUINT_TO_POINTER(place), GUINT_TO_POINTER(value));
    bits = insert(rule->fields, bits, value);
    for (unsigned i = 0; i < rule->bytes; i++)
        bytes[i] = (uint8_t)(bits >> 8 * i);
}

bool linker_relocate(const Linker *linker, const LinkObject *object)
{
    g_autoptr(GHashTable) relative = g_hash_table_new(NULL, NULL);
    const guint count = object->relocations->len;
    /* The paired ones have a round of their own, since each may come before its partner. */
    for (size_t i = 0; i < 2 * (size_t)count; i++) {
        const Relocation *each =
            &g_array_index(object->relocations, Relocation, i < count ? i : i - count);
        const Piece *piece = &object->pieces[each->section];
        const Rule *rule = rule_of(object->file.header.e_machine, each->type);
        if (!piece->output || !piece->output->bytes)
            continue;
        if (!rule && (piece->output->flags & SHF_ALLOC))
            diag_add(linker->diag, DIAG_WARNING, (DiagPlace){ object->file.path, 0 },
                     "compile without -fPIC, or give the linked ELF",
                     "relocations of type %" PRIu32 " are not applied, so some addresses are wrong",
                     each->type);
        if (rule && (uint64_t)each->offset + rule->bytes > piece->size)
            return elf_file_refuse(&object->file, linker->diag, "build it again",
                                   "this file is damaged: a relocation lies outside its section");
        if (rule && rule->bytes > 0 && (rule->action == PAIRED) == (i >= count))
            apply(linker, object, each, rule, relative);
    }
    return true;
}
