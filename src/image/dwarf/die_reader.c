/* Copies the entries out of libdwarf. Errors are asked for through one slot and never looked at
 * again, except the last; dwarf_finish() frees them. */
#include <fcntl.h>
#include <libdwarf.h>
#include <string.h>
#include <unistd.h>

#include "image/dwarf/die.h"
#include "image/dwarf/list_check.h"
#include "image/internal.h"

/* Releases up to 20210528 spell these differently. */
#ifndef DW_LIBDWARF_VERSION
#define dwarf_init_b(fd, group, handler, argument, debug, error)                                   \
    dwarf_init_b(fd, DW_DLC_READ, group, handler, argument, debug, error)
#define dwarf_finish(debug) dwarf_finish(debug, &(Dwarf_Error){ NULL })
#define dwarf_dealloc_ranges dwarf_ranges_dealloc
#define dwarf_dealloc_loc_head_c dwarf_loc_head_c_dealloc
#endif

enum { MAX_DEPTH = 1000 };

/* An entry's key is its offset, plus this in .debug_types. A type unit's is its signature. */
static const uint64_t types_section = (uint64_t)1 << 62;

typedef struct {
    const Image *image;
    Arena *arena;
    Dwarf_Debug debug;
    Dwarf_Error error;
    GPtrArray *units, *dies;
    GHashTable *by_key;
    GPtrArray *references; /* attributes that still hold their target's key */

    DieUnit *unit;
    Dwarf_Bool is_info;
    Dwarf_Half version;
} Reader;

static bool is_wanted(Dwarf_Half name)
{
    static const uint16_t wanted[] = {
        DW_AT_name,        DW_AT_type,          DW_AT_decl_file,       DW_AT_decl_line,
        DW_AT_decl_column, DW_AT_location,      DW_AT_abstract_origin, DW_AT_specification,
        DW_AT_low_pc,      DW_AT_high_pc,       DW_AT_ranges,          DW_AT_entry_pc,
        DW_AT_call_file,   DW_AT_call_line,     DW_AT_call_column,     DW_AT_frame_base,
        DW_AT_byte_size,   DW_AT_encoding,      DW_AT_count,           DW_AT_upper_bound,
        DW_AT_bit_size,    DW_AT_bit_offset,    DW_AT_data_bit_offset, DW_AT_data_member_location,
        DW_AT_const_value, DW_AT_declaration,   DW_AT_external,        DW_AT_linkage_name,
        DW_AT_signature,   DW_AT_stmt_list,     DW_AT_comp_dir,        DW_AT_loclists_base,
        DW_AT_language,    DW_AT_rnglists_base,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (wanted[i] == name)
            return true;
    return false;
}

static AddressRange range_between(uint64_t address, uint64_t end)
{
    return (AddressRange){ (uint32_t)address, (uint32_t)end };
}

/* What the unit's addresses or list offsets are relative to. */
static uint64_t unit_base(const Reader *reader, uint16_t name)
{
    const DieAttribute *base = die_attribute(reader->unit->root, name);
    return base && (base->form == DIE_ADDRESS || base->form == DIE_NUMBER) ? base->number : 0;
}

static bool is_safe_list(const Reader *reader, ListKind kind, Dwarf_Half form, uint64_t value)
{
    const bool of_ranges = kind == LIST_OF_RANGES;
    if (form != (of_ranges ? DW_FORM_rnglistx : DW_FORM_loclistx))
        return list_check(reader->image, kind, value);
    const uint64_t base = unit_base(reader, of_ranges ? DW_AT_rnglists_base : DW_AT_loclists_base);
    return list_check_indexed(reader->image, kind, base, value);
}

/* ---- Locations ---- */

static bool read_op(Reader *reader, Dwarf_Die die, Dwarf_Locdesc_c description, size_t index,
                    DieOp *op)
{
    Dwarf_Unsigned first = 0;
    Dwarf_Unsigned second = 0;
    Dwarf_Unsigned unused = 0;
    if (dwarf_get_location_op_value_c(description, index, &op->code, &first, &second, &unused,
                                      &unused, &reader->error) != DW_DLV_OK)
        return false;
    if (op->code == DW_OP_addrx) {
        op->code = DW_OP_addr;
        if (dwarf_debug_addr_index_to_addr(die, first, &first, &reader->error) != DW_DLV_OK)
            return false;
    }
    op->operands[0] = first;
    op->operands[1] = second;
    return true;
}

/* Appends the entry to `into`, unless it only ends the list or sets a base address. */
static bool read_expression(Reader *reader, Dwarf_Die die, Dwarf_Loc_Head_c head, size_t index,
                            DieAttribute *into, DieExpression *expressions)
{
    Dwarf_Small kind = 0;
    Dwarf_Small source = 0;
    Dwarf_Bool no_address = 0;
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    Dwarf_Unsigned count = 0;
    Dwarf_Unsigned unused[4];
    Dwarf_Locdesc_c description = NULL;
    if (dwarf_get_locdesc_entry_d(head, index, &kind, &unused[0], &unused[1], &no_address, &low,
                                  &high, &count, &description, &source, &unused[2], &unused[3],
                                  &reader->error) != DW_DLV_OK)
        return false;
    into->form = source == DW_LKIND_expression ? DIE_EXPRESSION : DIE_LOCATION_LIST;
    if (into->form == DIE_LOCATION_LIST && count == 0)
        return true;
    DieOp *ops = ARENA_NEW(reader->arena, DieOp, count);
    for (size_t i = 0; i < count; i++)
        if (!read_op(reader, die, description, i, &ops[i]))
            return false;
    expressions[into->count++] = (DieExpression){ range_between(low, high), ops, count };
    return !no_address;
}

static void read_location(Reader *reader, Dwarf_Die die, Dwarf_Attribute attribute,
                          DieAttribute *into)
{
    Dwarf_Loc_Head_c head = NULL;
    Dwarf_Unsigned count = 0;
    if (dwarf_get_loclist_c(attribute, &head, &count, &reader->error) != DW_DLV_OK)
        return;
    DieExpression *expressions = ARENA_NEW(reader->arena, DieExpression, count);
    into->expressions = expressions;
    into->form = DIE_LOCATION_LIST;
    for (size_t i = 0; i < count; i++) {
        if (!read_expression(reader, die, head, i, into, expressions)) {
            *into = (DieAttribute){ .name = into->name };
            break;
        }
    }
    dwarf_dealloc_loc_head_c(head);
}

/* ---- Address ranges ---- */

static void read_old_ranges(Reader *reader, Dwarf_Die die, uint64_t offset, GArray *ranges)
{
    Dwarf_Ranges *entries = NULL;
    Dwarf_Signed count = 0;
    Dwarf_Off real_offset = 0;
    Dwarf_Unsigned bytes = 0;
    if (dwarf_get_ranges_b(reader->debug, offset, die, &real_offset, &entries, &count, &bytes,
                           &reader->error) != DW_DLV_OK)
        return;
    uint64_t base = unit_base(reader, DW_AT_low_pc);
    for (Dwarf_Signed i = 0; i < count; i++) {
        AddressRange range =
            range_between(base + entries[i].dwr_addr1, base + entries[i].dwr_addr2);
        if (entries[i].dwr_type == DW_RANGES_ADDRESS_SELECTION)
            base = entries[i].dwr_addr2;
        else if (entries[i].dwr_type == DW_RANGES_ENTRY)
            g_array_append_val(ranges, range);
    }
    dwarf_dealloc_ranges(reader->debug, entries, count);
}

static void read_range_list(Reader *reader, Dwarf_Attribute attribute, Dwarf_Half form,
                            uint64_t offset, GArray *ranges)
{
    Dwarf_Rnglists_Head head = NULL;
    Dwarf_Unsigned count = 0;
    Dwarf_Unsigned unused[2];
    if (!is_safe_list(reader, LIST_OF_RANGES, form, offset) ||
        dwarf_rnglists_get_rle_head(attribute, form, offset, &head, &count, &unused[0],
                                    &reader->error) != DW_DLV_OK)
        return;
    for (Dwarf_Unsigned i = 0; i < count; i++) {
        unsigned length = 0;
        unsigned kind = 0;
        Dwarf_Bool no_address = 0;
        Dwarf_Unsigned low = 0;
        Dwarf_Unsigned high = 0;
        int status =
            dwarf_get_rnglists_entry_fields_a(head, i, &length, &kind, &unused[0], &unused[1],
                                              &no_address, &low, &high, &reader->error);
        AddressRange range = range_between(low, high);
        if (status == DW_DLV_OK && !no_address && kind != DW_RLE_end_of_list &&
            kind != DW_RLE_base_address && kind != DW_RLE_base_addressx)
            g_array_append_val(ranges, range);
    }
    dwarf_dealloc_rnglists_head(head);
}

static void read_ranges(Reader *reader, Dwarf_Die die, Dwarf_Attribute attribute, Dwarf_Half form,
                        DieAttribute *into)
{
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(AddressRange));
    if (reader->version >= 5)
        read_range_list(reader, attribute, form, into->number, ranges);
    else
        read_old_ranges(reader, die, into->number, ranges);
    into->form = DIE_RANGES;
    into->ranges = arena_take_array(reader->arena, ranges, &into->count);
}

/* ---- Attributes ---- */

/* Reads any form but a block. */
static DieForm read_value(Reader *reader, Dwarf_Attribute attribute, Dwarf_Half form,
                          DieAttribute *into)
{
    Dwarf_Error *error = &reader->error;
    Dwarf_Unsigned number = 0;
    Dwarf_Signed negative = 0;
    Dwarf_Bool flag = 0;
    Dwarf_Sig8 signature = { 0 };
    char *text = NULL;
    int status = DW_DLV_NO_ENTRY;
    DieForm kind = DIE_NUMBER;
    switch (form) {
    case DW_FORM_string:
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strx:
    case DW_FORM_strx1:
    case DW_FORM_strx2:
    case DW_FORM_strx3:
    case DW_FORM_strx4:
        if (dwarf_formstring(attribute, &text, error) != DW_DLV_OK)
            return DIE_UNREADABLE;
        into->string = arena_strdup(reader->arena, text);
        return DIE_STRING;
    case DW_FORM_addr:
    case DW_FORM_addrx:
    case DW_FORM_addrx1:
    case DW_FORM_addrx2:
    case DW_FORM_addrx3:
    case DW_FORM_addrx4:
        status = dwarf_formaddr(attribute, &number, error);
        kind = DIE_ADDRESS;
        break;
    case DW_FORM_ref1:
    case DW_FORM_ref2:
    case DW_FORM_ref4:
    case DW_FORM_ref8:
    case DW_FORM_ref_udata:
    case DW_FORM_ref_addr:
        status = dwarf_global_formref(attribute, &number, error);
        number += reader->is_info || form == DW_FORM_ref_addr ? 0 : types_section;
        kind = DIE_REFERENCE;
        break;
    case DW_FORM_ref_sig8:
        status = dwarf_formsig8(attribute, &signature, error);
        memcpy(&number, &signature, sizeof number);
        kind = DIE_REFERENCE;
        break;
    case DW_FORM_sec_offset:
        status = dwarf_global_formref(attribute, &number, error);
        break;
    case DW_FORM_flag:
    case DW_FORM_flag_present:
        status = dwarf_formflag(attribute, &flag, error);
        number = flag != 0;
        break;
    case DW_FORM_sdata:
    case DW_FORM_implicit_const:
        status = dwarf_formsdata(attribute, &negative, error);
        number = (uint64_t)negative;
        break;
    case DW_FORM_data1:
    case DW_FORM_data2:
    case DW_FORM_data4:
    case DW_FORM_data8:
    case DW_FORM_udata:
    case DW_FORM_rnglistx:
    case DW_FORM_loclistx:
        status = dwarf_formudata(attribute, &number, error);
        break;
    default:
        break;
    }
    into->number = number;
    return status == DW_DLV_OK ? kind : DIE_UNREADABLE;
}

static bool is_safe_location(Reader *reader, Dwarf_Attribute attribute, Dwarf_Half form)
{
    DieAttribute list = { 0 };
    if (reader->version < 5 || form == DW_FORM_exprloc)
        return true;
    return read_value(reader, attribute, form, &list) == DIE_NUMBER &&
           is_safe_list(reader, LIST_OF_LOCATIONS, form, list.number);
}

static bool read_attribute(Reader *reader, Dwarf_Die die, Dwarf_Attribute attribute,
                           DieAttribute *into)
{
    Dwarf_Half form = 0;
    if (dwarf_whatattr(attribute, &into->name, &reader->error) != DW_DLV_OK ||
        !is_wanted(into->name) || dwarf_whatform(attribute, &form, &reader->error) != DW_DLV_OK)
        return false;
    bool is_block = form == DW_FORM_block1 || form == DW_FORM_exprloc;
    if (into->name == DW_AT_location || into->name == DW_AT_frame_base ||
        (into->name == DW_AT_data_member_location && is_block)) {
        if (is_safe_location(reader, attribute, form))
            read_location(reader, die, attribute, into);
        return true;
    }
    into->form = read_value(reader, attribute, form, into);
    /* The unit's own ranges are not needed, and may come before their base. */
    if (into->name == DW_AT_ranges && into->form == DIE_NUMBER && reader->unit->root)
        read_ranges(reader, die, attribute, form, into);
    if (into->form == DIE_REFERENCE)
        g_ptr_array_add(reader->references, into);
    return true;
}

static bool read_attributes(Reader *reader, Dwarf_Die source, Die *die)
{
    Dwarf_Attribute *list = NULL;
    Dwarf_Signed count = 0;
    int status = dwarf_attrlist(source, &list, &count, &reader->error);
    if (status != DW_DLV_OK)
        return status == DW_DLV_NO_ENTRY;
    DieAttribute *attributes = ARENA_NEW(reader->arena, DieAttribute, (size_t)count);
    die->attributes = attributes;
    for (Dwarf_Signed i = 0; i < count; i++) {
        if (read_attribute(reader, source, list[i], &attributes[die->attribute_count]))
            die->attribute_count++;
        dwarf_dealloc_attribute(list[i]);
    }
    dwarf_dealloc(reader->debug, list, DW_DLA_LIST);
    return true;
}

/* ---- The tree ---- */

static void remember(Reader *reader, uint64_t key, Die *die)
{
    g_hash_table_insert(reader->by_key, ARENA_COPY(reader->arena, uint64_t, &key, 1), die);
}

static Die *read_die(Reader *reader, Dwarf_Die source, const Die *parent)
{
    Die *die = ARENA_NEW(reader->arena, Die, 1);
    *die = (Die){ .parent = parent, .unit = reader->unit };
    Dwarf_Off offset = 0;
    if (dwarf_tag(source, &die->tag, &reader->error) != DW_DLV_OK ||
        dwarf_dieoffset(source, &offset, &reader->error) != DW_DLV_OK ||
        !read_attributes(reader, source, die))
        return NULL;
    /* A damaged link to a sibling may lead back to an entry that was read already. */
    uint64_t key = offset + (reader->is_info ? 0 : types_section);
    if (g_hash_table_contains(reader->by_key, &key))
        return NULL;
    remember(reader, key, die);
    g_ptr_array_add(reader->dies, die);
    if (die->tag == DW_TAG_base_type || die->tag == DW_TAG_pointer_type)
        reader->unit->has_types = true;
    return die;
}

static bool read_children(Reader *reader, Dwarf_Die source, Die *parent, int depth)
{
    Dwarf_Die child = NULL;
    int status = dwarf_child(source, &child, &reader->error);
    for (const Die **link = &parent->child; status == DW_DLV_OK;) {
        Dwarf_Half tag = 0;
        dwarf_tag(child, &tag, &reader->error);
        if (tag != DW_TAG_call_site && tag != DW_TAG_GNU_call_site) {
            Die *die = depth < MAX_DEPTH ? read_die(reader, child, parent) : NULL;
            if (!die || !read_children(reader, child, die, depth + 1))
                return false;
            *link = die;
            link = &die->sibling;
        }
        Dwarf_Die next = NULL;
        status = dwarf_siblingof_b(reader->debug, child, reader->is_info, &next, &reader->error);
        dwarf_dealloc_die(child);
        child = next;
    }
    return status == DW_DLV_NO_ENTRY;
}

static bool read_unit(Reader *reader, Dwarf_Sig8 signature, uint64_t type_offset)
{
    Dwarf_Die source = NULL;
    Dwarf_Off start = 0;
    Dwarf_Off length = 0;
    int status = dwarf_siblingof_b(reader->debug, NULL, reader->is_info, &source, &reader->error);
    if (status != DW_DLV_OK)
        return status == DW_DLV_NO_ENTRY;
    reader->unit = ARENA_NEW(reader->arena, DieUnit, 1);
    Die *root = read_die(reader, source, NULL);
    reader->unit->root = root;
    if (!root || !read_children(reader, source, root, 0) ||
        dwarf_die_CU_offset_range(source, &start, &length, &reader->error) != DW_DLV_OK)
        return false;
    dwarf_dealloc_die(source);
    g_ptr_array_add(reader->units, reader->unit);
    if (root->tag == DW_TAG_type_unit) {
        uint64_t key = start + type_offset + (reader->is_info ? 0 : types_section);
        Die *type = g_hash_table_lookup(reader->by_key, &key);
        memcpy(&key, &signature, sizeof key);
        remember(reader, key, type);
    }
    return true;
}

static bool read_section(Reader *reader, bool is_info)
{
    reader->is_info = is_info;
    for (;;) {
        Dwarf_Unsigned length = 0;
        Dwarf_Unsigned type_offset = 0;
        Dwarf_Unsigned next = 0;
        Dwarf_Off abbreviations = 0;
        Dwarf_Half unused[4];
        Dwarf_Sig8 signature = { 0 };
        int status = dwarf_next_cu_header_d(
            reader->debug, is_info, &length, &reader->version, &abbreviations, &unused[0],
            &unused[1], &unused[2], &signature, &type_offset, &next, &unused[3], &reader->error);
        if (status != DW_DLV_OK)
            return status == DW_DLV_NO_ENTRY;
        if (!read_unit(reader, signature, type_offset))
            return false;
    }
}

static void resolve_references(Reader *reader)
{
    for (guint i = 0; i < reader->references->len; i++) {
        DieAttribute *reference = g_ptr_array_index(reader->references, i);
        reference->target = g_hash_table_lookup(reader->by_key, &reference->number);
        if (!reference->target)
            reference->form = DIE_UNREADABLE;
    }
}

const char *die_tree_read(Arena *arena, const Image *image, DieTree *tree)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GPtrArray) references = g_ptr_array_new();
    Reader reader = {
        .image = image,
        .arena = arena,
        .units = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
        .dies = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
        .by_key = by_key,
        .references = references,
    };
    int descriptor = open(image->opened_path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return "the file cannot be opened again";
    bool opened = dwarf_init_b(descriptor, DW_GROUPNUMBER_ANY, NULL, NULL, &reader.debug,
                               &reader.error) == DW_DLV_OK;
    const char *problem = NULL;
    if (!opened || !read_section(&reader, true) || !read_section(&reader, false))
        problem = reader.error ? arena_strdup(arena, dwarf_errmsg(reader.error))
                               : "its entries are damaged or nested too deeply";
    if (opened)
        dwarf_finish(reader.debug);
    else if (reader.error)
        dwarf_dealloc_error(NULL, reader.error);
    close(descriptor);
    resolve_references(&reader);
    *tree = (DieTree){ (DieUnit **)reader.units->pdata, (const Die *const *)reader.dies->pdata,
                       reader.units->len, reader.dies->len };
    return problem;
}
