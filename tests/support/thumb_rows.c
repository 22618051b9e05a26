#include "support/thumb_rows.h"

const ThumbRow *thumb_row_at(size_t index)
{
    const ThumbTable tables[] = { thumb_narrow_table, thumb_wide_table, thumb_float_table };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); index -= tables[i++].count)
        if (index < tables[i].count)
            return &tables[i].rows[index];
    return NULL;
}

uint32_t thumb_random_encoding(const ThumbRow *row, GRand *random)
{
    /* A field is often all zeros, all ones or sparse, as that is where special cases lie. */
    uint32_t fields[128];
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const int kind = g_rand_int_range(random, 0, 12);
        fields[i] = kind == 0 ? 0 : kind == 1 ? UINT32_MAX : g_rand_int(random);
        if (kind == 2 || kind == 3)
            fields[i] &= g_rand_int(random);
    }
    uint32_t encoding = 0;
    for (const char *bit = row->bits; *bit != '\0'; bit++) {
        if (*bit == '0' || *bit == '1') {
            encoding = encoding << 1 | (*bit == '1');
        } else if (*bit != ' ') {
            encoding = encoding << 1 | (fields[(size_t)*bit] & 1);
            fields[(size_t)*bit] >>= 1;
        }
    }
    return encoding;
}

size_t thumb_encoding_bytes(uint32_t encoding, uint8_t bytes[4])
{
    const bool wide = encoding > 0xffff;
    const uint32_t in_order = wide ? op_apply(OP_ROR, encoding, 16) : encoding;
    for (uint32_t i = 0; i < 4; i++)
        bytes[i] = (uint8_t)(in_order >> 8 * i);
    return wide ? 4 : 2;
}

DecodeStatus thumb_decode_encoding(const Isa *isa, Arena *arena, uint32_t address,
                                   uint32_t encoding, IsaMode mode, Insn *insn)
{
    uint8_t bytes[4];
    const size_t size = thumb_encoding_bytes(encoding, bytes);
    return isa->decode(isa, arena, address, bytes, size, mode, insn);
}
