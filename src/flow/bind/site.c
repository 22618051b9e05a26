/* From the places that facts name to addresses, lines and calling contexts. */
#include <string.h>

#include "flow/bind/binder.h"
#include "image/place.h"

bool bind_reject_with(Binder *binder, const Fact *fact, const Diag *failure)
{
    const Diagnostic *first = diag_at(failure, 0);
    return bind_reject(binder, fact, "%s; %s", first->cause, first->remedy);
}

bool bind_find_address(Binder *binder, const Fact *fact, Locator at, uint32_t *address)
{
    if (at.kind == LOCATOR_LINE)
        return bind_reject(binder, fact, "%s is a line, where a symbol or an address is needed",
                           locator_text(binder->arena, at));
    ImagePlace place = { 0 };
    if (at.kind != LOCATOR_ADDRESS) {
        Diag *failure = diag_new(binder->arena);
        if (!image_find_place(binder->image, at.name, fact->stated_at, failure, &place))
            return bind_reject_with(binder, fact, failure);
    }
    *address = place.address + (at.kind == LOCATOR_LOOP_NUMBER ? 0 : (uint32_t)at.offset);
    return true;
}

/* Of files that end alike, one that is named in full wins. */
static bool find_line(Binder *binder, const Fact *fact, Locator at, Site *site)
{
    size_t count = 0;
    const SourceFile *const *files = image_source_files(binder->image, &count);
    const SourceFile *rival = NULL;
    site->line = (SourcePosition){ NULL, at.line, at.column };
    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(files[i]->path, at.name)) {
            site->line.file = files[i];
            return true;
        }
        if (source_file_matches(files[i], at.name)) {
            rival = site->line.file;
            site->line.file = files[i];
        }
    }
    if (rival)
        return bind_reject(binder, fact, "%s may be %s or %s; give more of its path", at.name,
                           rival->path, site->line.file->path);
    if (!site->line.file)
        return bind_reject(binder, fact,
                           count ? "the ELF has no code from a file named %s"
                                 : "the ELF has no lines for %s; compile it with -g",
                           at.name);
    return true;
}

bool bind_find_code(Binder *binder, const Fact *fact, Locator at, Site *site)
{
    if (at.kind == LOCATOR_LINE)
        return find_line(binder, fact, at, site);
    site->has_address = bind_find_address(binder, fact, at, &site->address);
    site->address &= ~binder->isa->abi.code_address_tag;
    return site->has_address;
}

static bool same_line(SourcePosition a, SourcePosition b)
{
    return a.file == b.file && a.line == b.line;
}

/* The declaration of the one source function that "name" or "file.c:name" means. */
static SourcePosition find_declaration(const Binder *binder, const char *text)
{
    const char *colon = strrchr(text, ':');
    g_autofree char *file = colon ? g_strndup(text, (size_t)(colon - text)) : NULL;
    size_t count = 0;
    const SourceInstance *instances = image_instances(binder->image, &count);
    SourcePosition found = { 0 };
    for (const SourceInstance *instance = instances; instance < instances + count; instance++) {
        if (!instance->declared.file || !g_str_equal(instance->name, colon ? colon + 1 : text) ||
            (file && !source_file_matches(instance->declared.file, file)))
            continue;
        if (found.file && !same_line(found, instance->declared))
            return (SourcePosition){ 0 };
        found = instance->declared;
    }
    return found;
}

bool bind_find_function(Binder *binder, const Fact *fact, Locator at, Site *site)
{
    if (at.kind == LOCATOR_LINE)
        return bind_reject(binder, fact, "a function is located by its name or its address");
    if (at.kind == LOCATOR_SYMBOL && at.offset == 0)
        site->declared = find_declaration(binder, at.name);
    ImagePlace place;
    if (site->declared.file &&
        !image_find_place(binder->image, at.name, fact->stated_at, NULL, &place))
        return true;
    return bind_find_code(binder, fact, at, site);
}

static const char *callee_name(const Binder *binder, const Insn *insn)
{
    const ImageSymbol *symbol =
        insn->target ? image_function_starting_at(binder->image, insn->target) : NULL;
    return symbol ? symbol->name : NULL;
}

static bool may_be_named(const char *name, const char *wanted)
{
    return !name || !wanted || g_str_has_prefix(name, wanted);
}

/* Copies of one call have one column. `callee` may be NULL. */
static bool line_has_several_calls(Binder *binder, Site site, const char *callee)
{
    g_autoptr(GHashTable) columns = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) calls = bind_insns_on_line(binder, site.line, bind_any_call);
    for (guint i = 0; i < calls->len; i++) {
        const CodeInsn *call = &g_array_index(calls, CodeInsn, i);
        if (may_be_named(callee_name(binder, &call->insn), callee))
            g_hash_table_add(columns, GUINT_TO_POINTER(call->position.column));
    }
    size_t count = 0;
    const SourceInstance *instances = image_instances(binder->image, &count);
    for (size_t i = 0; i < count; i++)
        if (site_holds_position(site, instances[i].call) && may_be_named(instances[i].name, callee))
            g_hash_table_add(columns, GUINT_TO_POINTER(instances[i].call.column));
    return g_hash_table_size(columns) > 1;
}

bool bind_find_context(Binder *binder, const Fact *fact, const ContextStep *steps, const Step **out)
{
    const char *callee = NULL;
    for (*out = NULL; steps; steps = steps->outer) {
        Step *step = ARENA_NEW(binder->arena, Step, 1);
        step->is_call = steps->is_call;
        if (!(steps->is_call ? bind_find_code : bind_find_function)(binder, fact, steps->at,
                                                                    &step->site))
            return false;
        if (step->site.line.file && line_has_several_calls(binder, step->site, callee))
            return bind_reject(binder, fact, "%s has several calls; give a column or an address",
                               locator_text(binder->arena, steps->at));
        callee = !steps->is_call && steps->at.kind == LOCATOR_SYMBOL ? steps->at.name : NULL;
        *out = step;
        out = &step->outer;
    }
    return true;
}

bool site_holds_position(Site site, SourcePosition position)
{
    return site.line.file && same_line(site.line, position) &&
           (site.line.column == 0 || site.line.column == position.column);
}

bool site_is_instance(Site site, const SourceInstance *instance)
{
    return instance && site.declared.file && same_line(site.declared, instance->declared) &&
           site.declared.column == instance->declared.column;
}

bool bind_site_is_function(const Binder *binder, Site site, uint32_t function)
{
    return (site.has_address && site.address == function) ||
           (site.declared.file &&
            site_is_instance(site, image_out_of_line_at(binder->image, function)));
}

/* Each of these takes the steps that it meets, innermost first, and returns those left. */

static const Step *pass_inlined_calls(const Step *step, const SourceInstance *instance)
{
    for (; step && instance && instance->caller; instance = instance->caller) {
        if (!step->is_call && site_is_instance(step->site, instance))
            step = step->outer;
        if (step && step->is_call && site_holds_position(step->site, instance->call))
            step = step->outer;
    }
    return step;
}

static const Step *pass_call(const Binder *binder, const Step *step, uint32_t address)
{
    if (step->is_call &&
        (step->site.has_address
             ? step->site.address == address
             : site_holds_position(step->site, image_position_at(binder->image, address))))
        step = step->outer;
    return pass_inlined_calls(step, image_instance_at(binder->image, address));
}

bool bind_in_context(const Binder *binder, const Step *context, BindPath path,
                     const SourceInstance *instance)
{
    const Step *step = pass_inlined_calls(context, instance);
    for (size_t i = path.length; step && i-- > 0;) {
        const FlowCallStep *call = &path.steps[i];
        if (!step->is_call && bind_site_is_function(binder, step->site, call->function))
            step = step->outer;
        if (step && i > 0 && call->call_site != FLOW_NONE)
            step = pass_call(binder, step, call->call_site);
    }
    /* Whatever steps are missing, the first of them is the entry. */
    if (step && path.partial && !step->is_call &&
        bind_site_is_function(binder, step->site, binder->entry))
        step = step->outer;
    return step == NULL;
}

const char *bind_address_attributes(Binder *binder, uint32_t address)
{
    char *name =
        arena_strdup(binder->arena, image_unique_name(binder->image, binder->arena, address));
    if (g_ascii_isdigit(name[0]))
        return arena_printf(binder->arena, "address=\"%s\"", name);
    char *plus = g_strrstr(name, "+0x");
    if (plus)
        *plus = '\0';
    char *text = g_markup_printf_escaped("label=\"%s\" offset=\"%s\"", name, plus ? plus + 1 : "0");
    return arena_adopt(binder->arena, text, g_free);
}
