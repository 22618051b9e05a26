/* The places that the options of the profile command name. */
#include "base/demangle.h"
#include "base/near.h"
#include "cli/profile.h"
#include "image/place.h"
#include "profile/rows.h"

/* Like a debugger's breakpoint: the line's first statement in each copy of its function. */
static bool find_line(const ProfileJob *job, const char *text, uint32_t line, GArray *addresses)
{
    const Image *image = job->report.image;
    g_autofree char *name = g_strndup(text, (size_t)(strrchr(text, ':') - text));
    size_t file_count = 0;
    const SourceFile *const *files = image_source_files(image, &file_count);
    g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < file_count; i++) {
        size_t count = 0;
        const SourceRow *const *rows = image_rows_of_line(image, files[i], line, &count);
        for (size_t k = 0; k < count && source_file_matches(files[i], name); k++) {
            uint64_t address = rows[k]->address;
            if (rows[k]->is_statement &&
                g_hash_table_add(copies, (gpointer)image_instance_at(image, rows[k]->address)))
                g_array_append_val(addresses, address);
        }
    }
    return g_hash_table_size(copies) > 0 ||
           cli_usage_error(job->cli, "choose a line that --view lines shows, and compile with -g",
                           "no statement starts at %s", text);
}

static bool find_listed(const ProfileJob *job, const char *text, GArray *addresses)
{
    const SymbolList *list = job->report.symbols;
    const char **names = ARENA_NEW(job->cli->arena, const char *, list->count);
    guint before = addresses->len;
    uint64_t address = 0;
    bool is_number = rows_number(text, 10, &address);
    for (size_t i = 0; i < list->count; i++) {
        const ListedSymbol *symbol = &list->symbols[i];
        names[i] = symbol->name;
        if (is_number ? symbol->address == address
                      : strcmp(symbol->name, text) == 0 || demangled_matches(symbol->name, text))
            g_array_append_val(addresses, symbol->address);
    }
    return addresses->len > before ||
           cli_usage_error(job->cli, near_suggestion(job->cli->arena, text, names, list->count),
                           "the symbols have no function '%s'", text);
}

/* Every overload, unless the parameters are given. */
static bool find_overloads(const Image *image, const char *text, GArray *addresses)
{
    size_t count = 0;
    const ImageSymbol *symbols = image_symbols(image, &count);
    guint before = addresses->len;
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == SYMBOL_FUNCTION && demangled_matches(symbols[i].name, text))
            g_array_append_vals(addresses, &(uint64_t){ symbols[i].address }, 1);
    return addresses->len > before;
}

static bool find_place(const ProfileJob *job, const char *text, GArray *addresses)
{
    const Image *image = job->report.image;
    const char *colon = strrchr(text, ':');
    guint64 line = 0;
    if (!image)
        return find_listed(job, text, addresses);
    if (colon && g_ascii_string_to_unsigned(colon + 1, 10, 1, UINT32_MAX, &line, NULL))
        return find_line(job, text, (uint32_t)line, addresses);
    if (!image_symbol_named(image, text) && find_overloads(image, text, addresses))
        return true;
    ImagePlace place;
    if (!image_find_code(image, text, (DiagPlace){ job->cli->options.elf, 0 }, job->cli->diag,
                         &place))
        return false;
    g_array_append_vals(addresses, &(uint64_t){ place.address }, 1);
    return true;
}

static AddressSet set_of(const GArray *addresses)
{
    return (AddressSet){ (const uint64_t *)(const void *)addresses->data, addresses->len };
}

static bool starts_function(const ProfileJob *job, uint64_t address)
{
    const Image *image = job->report.image;
    const ImageSymbol *symbol = image ? image_symbol_at(image, (uint32_t)address) : NULL;
    return !image || (symbol && symbol->address == address);
}

bool profile_find_functions(ProfileJob *job, const char *option, char **names, AddressSet *set)
{
    GArray *addresses = arena_array(job->cli->arena, sizeof(uint64_t));
    for (; *names; names++) {
        if (!find_place(job, *names, addresses))
            return false;
        uint64_t address = g_array_index(addresses, uint64_t, addresses->len - 1);
        if (!starts_function(job, address) && image_info(job->report.image)->has_symbols)
            return cli_usage_error(job->cli, "name a function",
                                   "%s %s is not where a function starts", option, *names);
    }
    *set = set_of(addresses);
    return true;
}

/* Appends its addresses, and asks for a TRACE_POINT at each. */
static bool add_point(ProfileJob *job, const char *text, const char *label, GArray *addresses)
{
    Arena *arena = job->cli->arena;
    GArray *own = arena_array(arena, sizeof(uint64_t));
    if (!find_place(job, text, own))
        return false;
    for (guint i = 0; i < own->len; i++)
        if (!starts_function(job, g_array_index(own, uint64_t, i)))
            profile_need_level(job, TRACE_INSTRUCTIONS, arena_printf(arena, "the place %s", text));
    g_array_append_vals(job->points, &(TracePoint){ set_of(own), label }, 1);
    g_array_append_vals(addresses, own->data, own->len);
    return true;
}

static bool find_trigger(ProfileJob *job, const char *option, char **texts, Trigger *trigger)
{
    GArray *addresses = arena_array(job->cli->arena, sizeof(uint64_t));
    for (; *texts; texts++) {
        if (**texts != '@') {
            if (!add_point(job, *texts, NULL, addresses))
                return false;
            continue;
        }
        if (trigger->timed)
            return cli_usage_error(job->cli, "leave one out", "%s takes only one cycle", option);
        if (!cli_parse_count(job->cli, option, *texts + 1, INT64_MAX, &trigger->time))
            return false;
        trigger->timed = true;
    }
    trigger->points = set_of(addresses);
    return true;
}

static bool find_counterpoints(ProfileJob *job)
{
    Arena *arena = job->cli->arena;
    ProfileReport *report = &job->report;
    report->counterpoint_count = g_strv_length(job->options.between);
    report->counterpoints = ARENA_NEW(arena, Counterpoint, report->counterpoint_count);
    for (size_t i = 0; i < report->counterpoint_count; i++) {
        const char *text = job->options.between[i];
        g_auto(GStrv) ends = g_strsplit(text, ",", -1);
        GArray *from = arena_array(arena, sizeof(uint64_t));
        GArray *to = arena_array(arena, sizeof(uint64_t));
        if (g_strv_length(ends) != 2)
            return cli_usage_error(job->cli, "write it as in --between adc_read,pwm.c:40",
                                   "--between needs two places, not '%s'", text);
        if (!add_point(job, g_strstrip(ends[0]), NULL, from) ||
            !add_point(job, g_strstrip(ends[1]), NULL, to))
            return false;
        report->counterpoints[i] = (Counterpoint){ text, set_of(from), set_of(to), 0, NULL };
    }
    return true;
}

static bool find_task(ProfileJob *job)
{
    const char *text = job->options.task;
    WindowSpec *window = &job->window;
    ImagePlace place;
    window->one_task = text != NULL;
    if (!text || rows_number(text, 10, &window->task))
        return true;
    if (strcmp(text, "interrupts") == 0)
        window->task = TRACE_HANDLER_TASK;
    else if (job->report.image &&
             image_find_place(job->report.image, text, (DiagPlace){ 0 }, NULL, &place))
        window->task = place.address;
    else
        return cli_usage_error(job->cli, "write it as the column Task shows it",
                               "--task %s is neither a number nor a symbol", text);
    return true;
}

bool profile_find_places(ProfileJob *job)
{
    const ProfileOptions *options = &job->options;
    WindowSpec *window = &job->window;
    job->points = arena_array(job->cli->arena, sizeof(TracePoint));
    g_autoptr(GArray) marked = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    for (char **text = options->tracepoints; *text; text++)
        if (!add_point(job, *text, *text, marked))
            return false;
    return find_trigger(job, "--start", options->starts, &window->start) &&
           find_trigger(job, "--stop", options->stops, &window->stop) &&
           profile_find_functions(job, "--within", options->within, &window->within) &&
           profile_find_functions(job, "--exclude", options->excluded, &window->excluded) &&
           find_task(job) && find_counterpoints(job);
}
