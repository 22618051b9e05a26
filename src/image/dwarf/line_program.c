#include "image/dwarf/line_program.h"

#include <dwarf.h>

#include "image/internal.h"

typedef struct {
    const Image *image;
    LineProgram *program;
    GPtrArray *folders;
    uint32_t version;
    size_t offset_bytes;
    uint32_t instruction_bytes;
    bool default_is_statement;
    int32_t line_base;
    uint32_t line_range, opcode_base;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    LineState state;
} Decoder;

/* ---- The header ---- */

static void add_file(Decoder *decoder, uint64_t folder, const char *name)
{
    const char *parent =
        folder < decoder->folders->len ? g_ptr_array_index(decoder->folders, folder) : NULL;
    g_ptr_array_add(decoder->program->paths, source_path_join(parent, name));
}

/* False at the empty name that ends the list. */
static bool read_old_file(Decoder *decoder, Cursor *cursor)
{
    const char *name = cursor_string(cursor);
    if (!*name)
        return false;
    add_file(decoder, cursor_uleb(cursor), name);
    cursor_uleb(cursor); /* time */
    cursor_uleb(cursor); /* size */
    return true;
}

static void read_old_names(Decoder *decoder, Cursor *header, const char *compile_folder)
{
    g_ptr_array_add(decoder->folders, g_strdup(compile_folder));
    for (const char *name = cursor_string(header); *name; name = cursor_string(header))
        g_ptr_array_add(decoder->folders, source_path_join(compile_folder, name));
    g_ptr_array_add(decoder->program->paths, NULL);
    while (read_old_file(decoder, header))
        continue;
}

typedef struct {
    const char *text;
    uint64_t number;
} Field;

static Field read_field(const Decoder *decoder, Cursor *header, uint64_t form)
{
    Field field = { .text = "" };
    Cursor strings = { 0 };
    switch (form) {
    case DW_FORM_string:
        field.text = cursor_string(header);
        break;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        strings =
            section_cursor(decoder->image, form == DW_FORM_strp ? ".debug_str" : ".debug_line_str",
                           cursor_fixed(header, decoder->offset_bytes));
        field.text = cursor_string(&strings);
        break;
    case DW_FORM_udata:
        field.number = cursor_uleb(header);
        break;
    case DW_FORM_data1:
        field.number = cursor_fixed(header, 1);
        break;
    case DW_FORM_data2:
        field.number = cursor_fixed(header, 2);
        break;
    case DW_FORM_data4:
        field.number = cursor_fixed(header, 4);
        break;
    case DW_FORM_data8:
        field.number = cursor_fixed(header, 8);
        break;
    case DW_FORM_data16:
        cursor_take(header, 16);
        break;
    case DW_FORM_block:
        cursor_take(header, cursor_uleb(header));
        break;
    default:
        header->failed = true;
        break;
    }
    return field;
}

/* The list of folders or of files in version 5, which starts by describing its own fields. */
static void read_names(Decoder *decoder, Cursor *header, bool files)
{
    uint64_t field_count = cursor_fixed(header, 1);
    const Cursor layout = *header;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        cursor_uleb(header);
    uint64_t count = cursor_uleb(header);
    for (uint64_t i = 0; i < count && field_count > 0 && !header->failed; i++) {
        Cursor fields = layout;
        const char *name = "";
        uint64_t folder = 0;
        for (uint64_t j = 0; j < field_count; j++) {
            uint64_t content = cursor_uleb(&fields);
            Field field = read_field(decoder, header, cursor_uleb(&fields));
            name = content == DW_LNCT_path ? field.text : name;
            folder = content == DW_LNCT_directory_index ? field.number : folder;
        }
        if (files)
            add_file(decoder, folder, name);
        else
            g_ptr_array_add(decoder->folders,
                            source_path_join(i > 0 ? decoder->folders->pdata[0] : NULL, name));
    }
}

static bool read_header(Decoder *decoder, Cursor *table, const char *compile_folder)
{
    decoder->version = (uint32_t)cursor_fixed(table, 2);
    if (decoder->version < 2 || decoder->version > 5)
        return false;
    if (decoder->version >= 5)
        cursor_take(table, 2); /* the sizes of an address and of a segment selector */
    Cursor header = cursor_take(table, cursor_fixed(table, decoder->offset_bytes));
    decoder->instruction_bytes = (uint32_t)cursor_fixed(&header, 1);
    if (decoder->version >= 4)
        cursor_take(&header, 1); /* operations per instruction */
    decoder->default_is_statement = cursor_fixed(&header, 1) != 0;
    decoder->line_base = ((int32_t)cursor_fixed(&header, 1) ^ 0x80) - 0x80;
    decoder->line_range = (uint32_t)cursor_fixed(&header, 1);
    decoder->opcode_base = (uint32_t)cursor_fixed(&header, 1);
    decoder->operand_counts = cursor_take(&header, decoder->opcode_base - 1).at;
    if (decoder->version >= 5) {
        read_names(decoder, &header, false);
        read_names(decoder, &header, true);
    } else {
        read_old_names(decoder, &header, compile_folder);
    }
    return !header.failed && decoder->line_range > 0;
}

/* ---- The program ---- */

static void reset(Decoder *decoder)
{
    decoder->state =
        (LineState){ .file = 1, .line = 1, .is_statement = decoder->default_is_statement };
}

static void emit_row(Decoder *decoder)
{
    g_array_append_val(decoder->program->states, decoder->state);
    decoder->state.discriminator = 0;
}

static void advance(Decoder *decoder, uint64_t instructions)
{
    decoder->state.address += (uint32_t)instructions * decoder->instruction_bytes;
}

static void run_extended(Decoder *decoder, Cursor operation)
{
    switch (cursor_fixed(&operation, 1)) {
    case DW_LNE_end_sequence:
        decoder->state.ends_sequence = true;
        emit_row(decoder);
        reset(decoder);
        break;
    case DW_LNE_set_address:
        decoder->state.address = (uint32_t)cursor_fixed(&operation, operation.left);
        break;
    case DW_LNE_define_file:
        read_old_file(decoder, &operation);
        break;
    case DW_LNE_set_discriminator:
        decoder->state.discriminator = (uint32_t)cursor_uleb(&operation);
        break;
    default:
        break;
    }
}

static void run_standard(Decoder *decoder, uint32_t opcode, Cursor *table)
{
    LineState *state = &decoder->state;
    switch (opcode) {
    case DW_LNS_copy:
        emit_row(decoder);
        break;
    case DW_LNS_advance_pc:
        advance(decoder, cursor_uleb(table));
        break;
    case DW_LNS_advance_line:
        state->line += (uint32_t)cursor_sleb(table);
        break;
    case DW_LNS_set_file:
        state->file = (uint32_t)cursor_uleb(table);
        break;
    case DW_LNS_set_column:
        state->column = (uint32_t)cursor_uleb(table);
        break;
    case DW_LNS_negate_stmt:
        state->is_statement = !state->is_statement;
        break;
    case DW_LNS_const_add_pc:
        advance(decoder, (UINT8_MAX - decoder->opcode_base) / decoder->line_range);
        break;
    case DW_LNS_fixed_advance_pc:
        state->address += (uint32_t)cursor_fixed(table, 2);
        break;
    default:
        for (uint8_t i = 0; i < decoder->operand_counts[opcode - 1]; i++)
            cursor_uleb(table);
        break;
    }
}

static void run_special(Decoder *decoder, uint32_t adjusted_opcode)
{
    advance(decoder, adjusted_opcode / decoder->line_range);
    decoder->state.line += (uint32_t)decoder->line_base + adjusted_opcode % decoder->line_range;
    emit_row(decoder);
}

bool line_program_decode(const Image *image, uint64_t offset, const char *compile_folder,
                         LineProgram *program)
{
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    Decoder decoder = { .image = image, .program = program, .folders = folders, .offset_bytes = 4 };
    Cursor section = section_cursor(image, ".debug_line", offset);
    uint64_t length = cursor_fixed(&section, 4);
    if (length == UINT32_MAX) {
        decoder.offset_bytes = 8;
        length = cursor_fixed(&section, 8);
    }
    Cursor table = cursor_take(&section, length);
    if (!read_header(&decoder, &table, compile_folder))
        return false;
    reset(&decoder);
    while (table.left > 0) {
        uint32_t opcode = (uint32_t)cursor_fixed(&table, 1);
        if (opcode == 0)
            run_extended(&decoder, cursor_take(&table, cursor_uleb(&table)));
        else if (opcode < decoder.opcode_base)
            run_standard(&decoder, opcode, &table);
        else
            run_special(&decoder, opcode - decoder.opcode_base);
    }
    return !table.failed;
}
