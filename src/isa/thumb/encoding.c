#include "isa/thumb/encoding.h"

/* The bits under each letter of a row, joined in order. */
typedef struct {
    uint32_t value['z' + 1];
    uint8_t width['z' + 1];
} Letters;

static bool matches(const char *bits, uint32_t left_aligned)
{
    for (; *bits != '\0'; bits++) {
        if (*bits == ' ')
            continue;
        if (*bits == (left_aligned >> 31 ? '0' : '1'))
            return false;
        left_aligned <<= 1;
    }
    return true;
}

static const ThumbRow *find_row(uint32_t left_aligned)
{
    const bool coprocessor = (left_aligned & 0xec000000) == 0xec000000;
    const ThumbTable *table = !thumb_is_wide(left_aligned >> 16) ? &thumb_narrow_table
                              : coprocessor                      ? &thumb_float_table
                                                                 : &thumb_wide_table;
    for (size_t i = 0; i < table->count; i++)
        if (matches(table->rows[i].bits, left_aligned))
            return &table->rows[i];
    return NULL;
}

static void gather(const char *bits, uint32_t left_aligned, Letters *letters)
{
    for (; *bits != '\0'; bits++) {
        if (*bits == ' ')
            continue;
        const unsigned char letter = (unsigned char)*bits;
        letters->value[letter] = letters->value[letter] << 1 | left_aligned >> 31;
        letters->width[letter]++;
        left_aligned <<= 1;
    }
}

static uint32_t letter_or(const Letters *letters, unsigned char letter, uint32_t absent)
{
    return letters->width[letter] != 0 ? letters->value[letter] : absent;
}

static Reg core_register(const Letters *letters, unsigned char letter, Reg absent)
{
    return (Reg)letter_or(letters, letter, absent);
}

/* A double's extra bit is its fifth, which the rows fix at 0: there are only 16. */
static Reg float_register(const Letters *letters, unsigned char letter, unsigned char extra)
{
    return (Reg)(THUMB_S0 + (letters->value[letter] << 1 | letters->value[extra]));
}

static void read_registers(const Letters *letters, ThumbFields *fields)
{
    const Reg implied = thumb_has(fields, ROW_ON_SP) ? THUMB_SP : THUMB_NO_REG;
    const Reg both = core_register(letters, 'x', implied);
    fields->d = core_register(letters, 'd', both);
    fields->n = thumb_has(fields, ROW_ON_PC) ? THUMB_PC : core_register(letters, 'n', both);
    fields->m = core_register(letters, 'm', THUMB_NO_REG);
    fields->t = core_register(letters, 't', THUMB_NO_REG);
    fields->u = core_register(letters, 'u', THUMB_NO_REG);
    fields->a = core_register(letters, 'a', THUMB_NO_REG);
    fields->amount_reg = core_register(letters, 'g', THUMB_NO_REG);
    fields->sd = float_register(letters, 'd', 'D');
    fields->sn = float_register(letters, 'n', 'N');
    fields->sm = float_register(letters, 'm', 'M');
    fields->list =
        letters->value['r'] | letters->value['L'] << THUMB_LR | letters->value['P'] << THUMB_PC;
}

static void read_shift(const Letters *letters, ThumbFields *fields)
{
    /* A one-bit type chooses between LSL and ASR. */
    const uint32_t type = letters->value['y'];
    fields->shift = (ThumbShift)(letters->width['y'] == 1 ? type * SHIFT_ASR : type);
    fields->amount = letters->value['h'];
    if (fields->amount_reg != THUMB_NO_REG) {
        if (letters->width['y'] == 3) { /* the narrow forms: 2, 3, 4 and 7 */
            fields->shift = type == 7 ? SHIFT_ROR : (ThumbShift)(type - 2);
            fields->m = fields->n;
        }
    } else if (fields->amount == 0 && fields->shift == SHIFT_ROR) {
        fields->shift = SHIFT_RRX;
    } else if (fields->amount == 0 && fields->shift != SHIFT_LSL) {
        fields->amount = 32;
    }
}

/* ThumbExpandImm. */
static uint32_t expand_immediate(uint32_t imm12)
{
    static const uint32_t repeat[] = { 0x00000001, 0x00010001, 0x01000100, 0x01010101 };
    if (imm12 < 0x400)
        return (imm12 & 0xff) * repeat[imm12 >> 8];
    return op_apply(OP_ROR, 0x80 | (imm12 & 0x7f), imm12 >> 7);
}

/* The wide branches keep their second and third bits, e and f, apart from the rest. */
static uint32_t branch_offset(const Letters *letters)
{
    uint32_t offset = letters->value['i'];
    uint32_t width = letters->width['i'];
    if (letters->width['e'] != 0) {
        const uint32_t sign = offset >> (width - 1);
        const uint32_t e = letters->value['e'];
        const uint32_t f = letters->value['f'];
        const uint32_t pair = letters->width['c'] != 0 ? f << 1 | e : (e << 1 | f) ^ (sign ? 0 : 3);
        offset = (sign << 2 | pair) << (width - 1) | (offset & ((1U << (width - 1)) - 1));
        width += 2;
    }
    return op_apply(OP_SEXT, offset, width) << 1;
}

static uint32_t read_immediate(const Letters *letters, const ThumbFields *fields)
{
    const ThumbOperation operation = fields->row->operation;
    if (operation == THUMB_B || operation == THUMB_BL)
        return branch_offset(letters);
    if (letters->width['k'] != 0)
        return expand_immediate(letters->value['k']);
    const uint32_t plain = letters->value['j'] << letters->width['i'] | letters->value['i'];
    return plain * (thumb_has(fields, ROW_TIMES_4) ? 4 : 1) *
           (thumb_has(fields, ROW_TIMES_2) ? 2 : 1);
}

static void read_addressing(const Letters *letters, ThumbFields *fields)
{
    fields->bytes = thumb_has(fields, ROW_BYTE) ? 1 : thumb_has(fields, ROW_HALF) ? 2 : 4;
    fields->index = letter_or(letters, 'p', true);
    fields->add = letter_or(letters, '+', !thumb_has(fields, ROW_DOWN));
    fields->write_back = letter_or(letters, 'w', thumb_has(fields, ROW_BACK));
    /* The narrow LDM writes its base back unless it loads it. */
    if (fields->row->operation == THUMB_LDM && letters->width['w'] == 0 &&
        (fields->list >> letters->value['n'] & 1) && !thumb_has(fields, ROW_ON_SP))
        fields->write_back = false;
}

bool thumb_fields(uint32_t address, uint32_t encoding, IsaMode mode, ThumbFields *fields)
{
    const uint32_t left_aligned = encoding > 0xffff ? encoding : encoding << 16;
    const ThumbRow *row = find_row(left_aligned);
    if (row == NULL || row->operation == THUMB_UNDEFINED)
        return false;
    Letters letters = { 0 };
    gather(row->bits, left_aligned, &letters);

    *fields = (ThumbFields){ .row = row, .address = address, .in_it = mode != 0 };
    fields->e = letters.value['e'];
    fields->f = letters.value['f'];
    fields->condition = letter_or(&letters, 'c', fields->in_it ? mode >> 4 : THUMB_ALWAYS);
    fields->sets_flags = letters.value['s'] != 0 || thumb_has(fields, ROW_FLAGS) ||
                         (thumb_has(fields, ROW_NARROW_FLAGS) && !fields->in_it);
    fields->imm = read_immediate(&letters, fields);
    fields->imm_rotated = letters.value['k'] >= 0x400;
    read_registers(&letters, fields);
    read_shift(&letters, fields);
    read_addressing(&letters, fields);
    return !(fields->in_it && thumb_has(fields, ROW_NOT_IN_IT));
}
