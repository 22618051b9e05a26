/* In a row's syntax, % and a letter stand for:
 *   d n m t u a g  those registers            D N M    those of the FPU; 2 is the one after M
 *   s c w          "s", the condition, "!"    L        half of the double N
 *   i I x          the immediate: with #, bare, and in hexadecimal; 1 is it plus one
 *   y h            a shift's name and amount  S R      a shift or byte rotation, if there is one
 *   A b            an address, a target       r V      lists of core and of FPU registers
 *   e{..|..} f{}   the choice numbered by that field
 *   T P O W F      the rest of an IT, a special register, a barrier's option, a bit field's width,
 *                  a number of fraction bits */
#include "isa/thumb/syntax.h"

#include <inttypes.h>
#include <string.h>

#include "isa/thumb/encoding.h"

static const char *const register_names[REG_ARCH_COUNT] = {
    "r0",  "r1",    "r2",       "r3",    "r4",   "r5",        "r6",
    "r7",  "r8",    "r9",       "r10",   "r11",  "r12",       "sp",
    "lr",  NULL,    "n",        "z",     "c",    "lt",        "q",
    "ge",  "fpscr", "other_sp", "spsel", "fpca", "exclusive", [THUMB_S0] = "s0",
    "s1",  "s2",    "s3",       "s4",    "s5",   "s6",        "s7",
    "s8",  "s9",    "s10",      "s11",   "s12",  "s13",       "s14",
    "s15", "s16",   "s17",      "s18",   "s19",  "s20",       "s21",
    "s22", "s23",   "s24",      "s25",   "s26",  "s27",       "s28",
    "s29", "s30",   "s31",
};

static const char *const conditions[16] = { "eq", "ne", "cs", "cc", "mi", "pl", "vs", "vc",
                                            "hi", "ls", "ge", "lt", "gt", "le", "al", "nv" };
static const char *const shifts[] = { "lsl", "lsr", "asr", "ror", "rrx" };

const char *thumb_register_name(Reg reg)
{
    return reg < REG_ARCH_COUNT ? register_names[reg] : NULL;
}

bool thumb_find_register(const char *name, Reg *reg)
{
    static const char *const aliases[REG_ARCH_COUNT] = {
        [9] = "sb", "sl", "fp", "ip", "r13", "r14"
    };
    for (Reg number = 0; number < (Reg)REG_ARCH_COUNT; number++) {
        if ((register_names[number] && g_ascii_strcasecmp(name, register_names[number]) == 0) ||
            (aliases[number] && g_ascii_strcasecmp(name, aliases[number]) == 0)) {
            *reg = number;
            return true;
        }
    }
    return false;
}

static const char *name_of(Reg reg)
{
    return reg == THUMB_PC ? "pc" : thumb_register_name(reg);
}

static void append_float(GString *text, const ThumbFields *fields, uint32_t reg)
{
    if (thumb_has(fields, ROW_DOUBLE))
        g_string_append_printf(text, "d%" PRIu32, (reg - THUMB_S0) / 2);
    else
        g_string_append_printf(text, "s%" PRIu32, reg - THUMB_S0);
}

static void append_shift(GString *text, const ThumbFields *fields)
{
    if (fields->shift == SHIFT_RRX)
        g_string_append(text, ", rrx");
    else if (fields->amount != 0)
        g_string_append_printf(text, ", %s #%" PRIu32, shifts[fields->shift], fields->amount);
}

static void append_address(GString *text, const ThumbFields *fields)
{
    g_string_append_printf(text, "[%s%s", name_of(fields->n), fields->index ? "" : "]");
    if (fields->m != THUMB_NO_REG) {
        g_string_append_printf(text, ", %s", name_of(fields->m));
        append_shift(text, fields);
    } else if (fields->imm != 0 || fields->write_back) {
        g_string_append_printf(text, ", #%s%" PRIu32, fields->add ? "" : "-", fields->imm);
    }
    if (fields->index)
        g_string_append(text, fields->write_back ? "]!" : "]");
}

static void append_list(GString *text, uint32_t list)
{
    g_string_append_c(text, '{');
    for (Reg reg = 0; reg <= (Reg)THUMB_PC; reg++)
        if (list >> reg & 1)
            g_string_append_printf(text, "%s%s", name_of(reg), list >> reg > 1 ? ", " : "");
    g_string_append_c(text, '}');
}

static void append_float_list(GString *text, const ThumbFields *fields)
{
    const uint32_t words = fields->imm / 4;
    g_string_append_c(text, '{');
    append_float(text, fields, fields->sd);
    if (words > (thumb_has(fields, ROW_DOUBLE) ? 2U : 1U)) {
        g_string_append_c(text, '-');
        append_float(text, fields, fields->sd + words - 1);
    }
    g_string_append_c(text, '}');
}

static void append_if_then(GString *text, uint32_t state)
{
    for (uint32_t mask = state & 0xf; (mask & 7) != 0; mask <<= 1)
        g_string_append_c(text, (mask >> 3 & 1) == (state >> 4 & 1) ? 't' : 'e');
    g_string_append_printf(text, " %s", conditions[state >> 4]);
}

static void append_named(GString *text, const char *const *names, size_t count, uint32_t number)
{
    if (number < count && names[number] != NULL)
        g_string_append(text, names[number]);
    else
        g_string_append_printf(text, "#%" PRIu32, number);
}

static void append_special(GString *text, const ThumbFields *fields)
{
    static const char *const names[] = {
        "APSR",
        "IAPSR",
        "EAPSR",
        "PSR",
        NULL,
        "IPSR",
        "EPSR",
        "IEPSR",
        "MSP",
        "PSP",
        [THUMB_PRIMASK] = "PRIMASK",
        "BASEPRI",
        "BASEPRI_MAX",
        "FAULTMASK",
        "CONTROL",
    };
    static const char *const masks[] = { "", "_g", "_nzcvq", "_nzcvqg" };
    append_named(text, names, G_N_ELEMENTS(names), fields->imm);
    if (fields->imm < THUMB_IPSR)
        g_string_append(text, masks[fields->e]);
}

/* `choices` starts at the opening brace. Returns where the closing one is. */
static const char *append_choice(GString *text, const char *choices, uint32_t number)
{
    const char *start = choices + 1;
    for (; number > 0; number--)
        start = strchr(start, '|') + 1;
    g_string_append_len(text, start, (gssize)strcspn(start, "|}"));
    return strchr(start, '}');
}

/* The fields that are one word. NULL for the others. */
static const char *word_for(const ThumbFields *fields, char letter)
{
    static const char register_letters[] = "dnmtuag";
    const Reg registers[] = { fields->d, fields->n, fields->m,         fields->t,
                              fields->u, fields->a, fields->amount_reg };
    const char *found = strchr(register_letters, letter);
    if (found != NULL)
        return name_of(registers[found - register_letters]);
    switch (letter) {
    case 's':
        return fields->sets_flags ? "s" : "";
    case 'c':
        return fields->in_it || fields->condition != THUMB_ALWAYS ? conditions[fields->condition]
                                                                  : "";
    case 'w':
        return fields->write_back ? "!" : "";
    case 'y':
        return shifts[fields->shift];
    default:
        return NULL;
    }
}

/* The fields that are one number after a '#'. */
static uint32_t number_for(const ThumbFields *fields, char letter)
{
    switch (letter) {
    case '1':
        return fields->imm + 1;
    case 'h':
        return fields->amount;
    case 'W':
        return fields->imm + 1 - fields->amount;
    case 'F':
        return thumb_fraction_bits(fields);
    default:
        return fields->imm;
    }
}

static void append_field(GString *text, const ThumbFields *fields, char letter)
{
    static const char *const barriers[] = { [15] = "sy" };
    switch (letter) {
    case 'D':
        append_float(text, fields, fields->sd);
        break;
    case 'N':
        append_float(text, fields, fields->sn);
        break;
    case 'M':
    case '2':
        append_float(text, fields, fields->sm + (letter == '2' ? 1U : 0U));
        break;
    case 'L':
        g_string_append_printf(text, "d%d[%d]", (fields->sn - THUMB_S0) / 2, fields->sn % 2);
        break;
    case 'I':
        g_string_append_printf(text, "%" PRIu32, fields->imm);
        break;
    case 'x':
        g_string_append_printf(text, "0x%04" PRIx32, fields->imm);
        break;
    case 'b':
        g_string_append_printf(text, "0x%" PRIx32, thumb_branch_target(fields));
        break;
    case 'S':
        append_shift(text, fields);
        break;
    case 'R':
        if (fields->e != 0)
            g_string_append_printf(text, ", ror #%" PRIu32, 8 * fields->e);
        break;
    case 'A':
        append_address(text, fields);
        break;
    case 'r':
        append_list(text, fields->list);
        break;
    case 'V':
        append_float_list(text, fields);
        break;
    case 'T':
        append_if_then(text, fields->imm);
        break;
    case 'P':
        append_special(text, fields);
        break;
    case 'O':
        append_named(text, barriers, G_N_ELEMENTS(barriers), fields->imm);
        break;
    default:
        g_string_append_printf(text, "#%" PRIu32, number_for(fields, letter));
    }
}

void thumb_disassemble(const Insn *insn, GString *text)
{
    ThumbFields fields;
    if (!thumb_fields(insn->address, insn->encoding, insn->mode, &fields)) {
        g_string_append_printf(text, ".inst 0x%0*" PRIx32, 2 * insn->bytes, insn->encoding);
        return;
    }
    for (const char *at = fields.row->syntax; *at != '\0'; at++) {
        if (*at != '%') {
            g_string_append_c(text, *at);
            continue;
        }
        const char letter = *++at;
        const char *word = word_for(&fields, letter);
        if (word != NULL)
            g_string_append(text, word);
        else if (letter == 'e' || letter == 'f')
            at = append_choice(text, at + 1, letter == 'e' ? fields.e : fields.f);
        else
            append_field(text, &fields, letter);
    }
}
