/* The instructions of a source line. They are needed before any jump table is resolved, so whole
 * functions are decoded in address order and not by following control flow. */
#include "flow/bind/binder.h"

bool bind_any_call(const Binder *binder G_GNUC_UNUSED, const Insn *insn)
{
    return insn_is_call(insn);
}

bool insn_stores_off_stack(const Binder *binder, const Insn *insn)
{
    for (uint8_t i = 0; i < insn->uop_count; i++)
        if (insn->uops[i].op == OP_STORE)
            return !(insn->reads & REG_BIT(binder->isa->abi.sp));
    return false;
}

static void decode_range(Binder *binder, AddressRange range, GArray *code)
{
    const Image *image = binder->image;
    Insn before = { 0 };
    for (uint64_t next = range.address; next < range.end;) {
        const uint32_t address = (uint32_t)next;
        CodeInsn item = { .position = image_position_at(image, address),
                          .instance = image_instance_at(image, address) };
        if (image_content_at(image, address) == IMAGE_CONTENT_DATA ||
            cfg_decode(binder->arena, image, binder->isa, address, before.next_mode, &item.insn) !=
                DECODE_OK) {
            before = (Insn){ 0 };
            next += binder->isa->code_align;
            continue;
        }
        if (cfg_paired_target(&before, &item.insn, &item.insn.target))
            item.insn.control = insn_is_call(&item.insn) ? CONTROL_CALL : CONTROL_JUMP;
        const bool goes_on = before.control == CONTROL_NEXT || insn_is_call(&before) ||
                             before.control == CONTROL_SERVICE;
        item.starts_run = before.bytes == 0 || !goes_on;
        item.ways_in =
            before.bytes > 0 && (goes_on || before.guarded || before.control == CONTROL_BRANCH);
        g_array_append_val(code, item);
        before = item.insn;
        next += before.bytes;
    }
}

GArray *bind_decode_function(Binder *binder, const SourceInstance *function)
{
    GArray *code = g_array_new(FALSE, FALSE, sizeof(CodeInsn));
    for (size_t i = 0; i < function->range_count; i++)
        decode_range(binder, function->ranges[i], code);

    g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < code->len; i++) {
        CodeInsn *item = &g_array_index(code, CodeInsn, i);
        g_hash_table_insert(by_address, GUINT_TO_POINTER(item->insn.address), item);
    }
    for (guint i = 0; i < code->len; i++) {
        const Insn *insn = &g_array_index(code, CodeInsn, i).insn;
        CodeInsn *target = g_hash_table_lookup(by_address, GUINT_TO_POINTER(insn->target));
        if (target && (insn->control == CONTROL_BRANCH || insn->control == CONTROL_JUMP)) {
            target->starts_run = true;
            target->ways_in++;
        }
    }
    return code;
}

GArray *bind_decode_around_line(Binder *binder, SourcePosition line)
{
    GArray *code = g_array_new(FALSE, FALSE, sizeof(CodeInsn));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t count = 0;
    const SourceRow *const *rows = image_rows_of_line(binder->image, line.file, line.line, &count);
    for (size_t i = 0; i < count; i++) {
        const SourceInstance *function = image_out_of_line_at(binder->image, rows[i]->address);
        if (!function) {
            decode_range(binder, (AddressRange){ rows[i]->address, rows[i]->end }, code);
        } else if (g_hash_table_add(seen, (SourceInstance *)function)) {
            g_autoptr(GArray) part = bind_decode_function(binder, function);
            g_array_append_vals(code, part->data, part->len);
        }
    }
    return code;
}

GArray *bind_insns_on_line(Binder *binder, SourcePosition line, InsnFilter *wanted)
{
    GArray *code = bind_decode_around_line(binder, line);
    guint kept = 0;
    for (guint i = 0; i < code->len; i++) {
        const CodeInsn *item = &g_array_index(code, CodeInsn, i);
        if (site_holds_position((Site){ .line = line }, item->position) &&
            wanted(binder, &item->insn))
            g_array_index(code, CodeInsn, kept++) = *item;
    }
    return g_array_set_size(code, kept);
}
