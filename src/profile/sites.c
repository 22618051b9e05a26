#include "profile/sites.h"

#include <stdlib.h>

typedef struct {
    uint64_t extent; /* its address, and its end in the upper half */
    uint64_t runs, taken;
    uint64_t spent[];
} Stretch;

typedef struct {
    TraceSink sink;
    Arena *arena;
    const TraceInfo *info;
    const Image *image;
    const Isa *isa;
    SiteProfile *profile;
    GHashTable *stretches, *code_by_address, *data_by_name;
    GPtrArray *code, *data;
} Sites;

static guint extent_hash(const void *key)
{
    return (guint)(*(const uint64_t *)key * 0x9e3779b97f4a7c15 >> 32);
}

/* ---- During the run ---- */

static DataSite *find_data(Sites *sites, const TraceAccess *access)
{
    const ImageSymbol *symbol = image_symbol_at(sites->image, access->address);
    const char *name = NULL;
    if (symbol && symbol->size > 0) {
        name = symbol->name;
    } else {
        const ImageSection *section = image_section_at(sites->image, access->address);
        name = section ? section->name : access->near_sp ? "(stack)" : "(other)";
        symbol = NULL;
    }
    /* Two statics may have one name, and even one string for it. */
    const void *key = symbol ? (const void *)symbol : name;
    DataSite *site = g_hash_table_lookup(sites->data_by_name, key);
    if (!site) {
        site = ARENA_NEW(sites->arena, DataSite, 1);
        site->name = name;
        site->symbol = symbol;
        site->spent = ARENA_NEW(sites->arena, uint64_t, sites->info->metric_count);
        g_hash_table_insert(sites->data_by_name, (gpointer)key, site);
        g_ptr_array_add(sites->data, site);
    }
    return site;
}

static void count_code(Sites *sites, const TraceEvent *event)
{
    const TraceCode *code = &event->code;
    size_t metrics = sites->info->metric_count;
    uint64_t extent = (uint64_t)code->end << 32 | code->address;
    Stretch *stretch = g_hash_table_lookup(sites->stretches, &extent);
    if (!stretch) {
        stretch = arena_alloc(sites->arena, 1, sizeof *stretch + metrics * sizeof(uint64_t));
        stretch->extent = extent;
        g_hash_table_add(sites->stretches, stretch);
    }
    stretch->runs++;
    stretch->taken += code->taken;
    trace_add(stretch->spent, event->spent, metrics);

    for (size_t i = 0; i < code->access_count; i++) {
        const TraceAccess *access = &code->accesses[i];
        DataSite *site = find_data(sites, access);
        *(access->store ? &site->writes : &site->reads) += 1;
        *(access->store ? &site->write_misses : &site->read_misses) += access->missed;
        if (i == 0)
            trace_add(site->spent, event->spent, metrics);
    }
}

/* ---- At its end ---- */

static bool decode(const Sites *sites, uint32_t address, IsaMode mode, Insn *insn)
{
    size_t size = 0;
    const uint8_t *bytes = image_bytes_at(sites->image, address, &size);
    DecodeStatus status = DECODE_TRUNCATED;
    if (bytes)
        status = sites->isa->decode(sites->isa, sites->arena, address, bytes, size, mode, insn);
    return status == DECODE_OK || status == DECODE_LACKING;
}

static CodeSite *add_code(Sites *sites, const Insn *insn)
{
    CodeSite *site = ARENA_NEW(sites->arena, CodeSite, 1);
    site->insn = *insn;
    site->spent = ARENA_NEW(sites->arena, uint64_t, sites->info->metric_count);
    g_hash_table_insert(sites->code_by_address, GUINT_TO_POINTER(insn->address), site);
    g_ptr_array_add(sites->code, site);
    return site;
}

static CodeSite *code_at(const Sites *sites, uint32_t address)
{
    return g_hash_table_lookup(sites->code_by_address, GUINT_TO_POINTER(address));
}

static void list_function(Sites *sites, const ImageSymbol *function)
{
    size_t present = 0;
    image_bytes_at(sites->image, function->address, &present);
    IsaMode mode = 0;
    for (size_t offset = 0; offset < MIN(function->size, present);) {
        uint32_t address = function->address + (uint32_t)offset;
        Insn insn = { 0 };
        bool is_code = image_content_at(sites->image, address) != IMAGE_CONTENT_DATA &&
                       decode(sites, address, mode, &insn);
        if (is_code && !code_at(sites, address))
            add_code(sites, &insn);
        offset += is_code ? insn.bytes : sites->isa->code_align;
        mode = is_code ? insn.next_mode : 0;
    }
}

static CodeSite *find_code(Sites *sites, uint32_t address)
{
    CodeSite *site = code_at(sites, address);
    if (site)
        return site;
    Insn insn = { 0 };
    return add_code(sites,
                    decode(sites, address, 0, &insn) ? &insn : &(Insn){ .address = address });
}

static void spread(Sites *sites, const Stretch *stretch)
{
    uint32_t end = (uint32_t)(stretch->extent >> 32);
    CodeSite *site = find_code(sites, (uint32_t)stretch->extent);
    if (sites->info->level == TRACE_INSTRUCTIONS)
        trace_add(site->spent, stretch->spent, sites->info->metric_count);
    if (site->insn.address == end)
        return;
    for (; site->insn.bytes > 0 && site->insn.bytes < end - site->insn.address;
         site = find_code(sites, insn_end(&site->insn)))
        site->runs += stretch->runs;
    site->runs += stretch->runs;
    site->taken += stretch->taken;
}

static int by_address(const void *left, const void *right)
{
    uint32_t a = (*(const CodeSite *const *)left)->insn.address;
    uint32_t b = (*(const CodeSite *const *)right)->insn.address;
    return (a > b) - (a < b);
}

static void finish(Sites *sites)
{
    size_t count = 0;
    const ImageSymbol *symbols = image_symbols(sites->image, &count);
    for (size_t i = 0; i < count; i++)
        if (symbols[i].kind == SYMBOL_FUNCTION)
            list_function(sites, &symbols[i]);
    GHashTableIter stretches;
    g_hash_table_iter_init(&stretches, sites->stretches);
    for (gpointer stretch = NULL; g_hash_table_iter_next(&stretches, &stretch, NULL);)
        spread(sites, stretch);
    g_ptr_array_sort(sites->code, by_address);
    *sites->profile = (SiteProfile){
        .code = (const CodeSite *const *)sites->code->pdata,
        .code_count = sites->code->len,
        .data = (const DataSite *const *)sites->data->pdata,
        .data_count = sites->data->len,
    };
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    Sites *sites = (Sites *)sink;
    if (event->kind == TRACE_CODE)
        count_code(sites, event);
    else if (event->kind == TRACE_END)
        finish(sites);
}

TraceSink *sites_sink(Arena *arena, const TraceInfo *info, const Image *image, const Isa *isa,
                      SiteProfile *profile)
{
    Sites *sites = ARENA_NEW(arena, Sites, 1);
    *sites = (Sites){
        .sink = { take },
        .arena = arena,
        .info = info,
        .image = image,
        .isa = isa,
        .profile = profile,
        .stretches = arena_hash_table(arena, extent_hash, g_int64_equal),
        .code_by_address = arena_hash_table(arena, NULL, NULL),
        .data_by_name = arena_hash_table(arena, NULL, NULL),
        .code = arena_ptr_array(arena),
        .data = arena_ptr_array(arena),
    };
    return &sites->sink;
}

const CodeSite *sites_find(const SiteProfile *profile, uint32_t address)
{
    const CodeSite *key = &(CodeSite){ .insn.address = address };
    const CodeSite *const *found =
        profile->code_count == 0
            ? NULL
            : bsearch(&key, profile->code, profile->code_count, sizeof key, by_address);
    return found ? *found : NULL;
}
