#include "profile/sites.h"

#include <stdlib.h>

typedef struct {
    uint64_t extent; /* its address, and its end in the upper half */
    uint64_t runs, taken;
    uint64_t spent[];
} Stretch;

/* One instruction of a burst. */
typedef struct {
    Stretch *stretch;
    bool taken;
    uint64_t spent[];
} Part;

/* A burst's runs reach its instructions only when another takes its place, or at the end. */
typedef struct {
    uint64_t id, runs;
    GArray *parts;
} KnownBurst;

enum { KNOWN_BURSTS = 1 << 14, RECENT_STRETCHES = 1 << 12 };

typedef struct {
    TraceSink sink;
    Arena *arena;
    const TraceInfo *info;
    const Image *image;
    const Isa *isa;
    SiteProfile *profile;
    GHashTable *stretches, *code_by_address;
    GPtrArray *code;
    Stretch **recent;
    KnownBurst *bursts;
    GArray *learning; /* the parts of the burst that is being expanded, or NULL */
} Sites;

static guint extent_hash(const void *key)
{
    return (guint)(*(const uint64_t *)key * 0x9e3779b97f4a7c15 >> 32);
}

/* ---- During the run ---- */

static Stretch *find_stretch(Sites *sites, const TraceCode *code)
{
    uint64_t extent = (uint64_t)code->end << 32 | code->address;
    Stretch **recent = &sites->recent[extent_hash(&extent) % RECENT_STRETCHES];
    if (*recent && (*recent)->extent == extent)
        return *recent;
    *recent = g_hash_table_lookup(sites->stretches, &extent);
    if (!*recent) {
        *recent = arena_alloc(sites->arena, 1,
                              sizeof(Stretch) + sites->info->metric_count * sizeof(uint64_t));
        (*recent)->extent = extent;
        g_hash_table_add(sites->stretches, *recent);
    }
    return *recent;
}

static Part *part_at(GArray *parts, guint index)
{
    return (Part *)(void *)(parts->data + (size_t)index * g_array_get_element_size(parts));
}

static void count_code(Sites *sites, const TraceEvent *event)
{
    size_t metrics = sites->info->metric_count;
    Stretch *stretch = find_stretch(sites, &event->code);
    stretch->runs++;
    stretch->taken += event->code.taken;
    trace_add(stretch->spent, event->spent, metrics);
    if (!sites->learning)
        return;
    g_array_set_size(sites->learning, sites->learning->len + 1);
    Part *part = part_at(sites->learning, sites->learning->len - 1);
    *part = (Part){ stretch, event->code.taken };
    memcpy(part->spent, event->spent, metrics * sizeof *part->spent);
}

static void settle(const Sites *sites, KnownBurst *burst)
{
    for (guint i = 0; burst->runs > 0 && i < burst->parts->len; i++) {
        const Part *part = part_at(burst->parts, i);
        part->stretch->runs += burst->runs;
        part->stretch->taken += part->taken ? burst->runs : 0;
        for (size_t k = 0; k < sites->info->metric_count; k++)
            part->stretch->spent[k] += burst->runs * part->spent[k];
    }
    burst->runs = 0;
}

static G_GNUC_NO_INLINE void learn(Sites *sites, KnownBurst *burst, const TraceEvent *event)
{
    settle(sites, burst);
    if (!burst->parts)
        burst->parts = arena_array(
            sites->arena, (guint)(sizeof(Part) + sites->info->metric_count * sizeof(uint64_t)));
    burst->id = event->burst->id;
    sites->learning = g_array_set_size(burst->parts, 0);
    trace_expand(&sites->sink, event);
    sites->learning = NULL;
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

static G_GNUC_NO_INLINE void finish(Sites *sites)
{
    for (size_t i = 0; i < KNOWN_BURSTS; i++)
        settle(sites, &sites->bursts[i]);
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
    sites->profile->code = (const CodeSite *const *)sites->code->pdata;
    sites->profile->code_count = sites->code->len;
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    Sites *sites = (Sites *)sink;
    if (event->kind == TRACE_BURST) {
        KnownBurst *known = &sites->bursts[event->burst->id % KNOWN_BURSTS];
        if (known->id == event->burst->id)
            known->runs++;
        else
            learn(sites, known, event);
    } else if (event->kind == TRACE_CODE) {
        count_code(sites, event);
    } else if (event->kind == TRACE_END) {
        finish(sites);
    }
}

TraceSink *sites_code_sink(Arena *arena, const TraceInfo *info, const Image *image, const Isa *isa,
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
        .code = arena_ptr_array(arena),
        .recent = ARENA_NEW(arena, Stretch *, RECENT_STRETCHES),
        .bursts = ARENA_NEW(arena, KnownBurst, KNOWN_BURSTS),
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
