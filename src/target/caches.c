/* The caches of a target, and the paths through them. */
#include <inttypes.h>
#include <string.h>

#include "target/parts.h"
#include "target/quantity.h"

enum {
    MAX_CACHE_BYTES = 64 << 20,
    MAX_LINES = 1 << 20,
    MAX_WAYS = 4096,
    MIN_LINE_BYTES = 4,
    MAX_LINE_BYTES = 4096,
    MAX_CYCLES = 65535,
    DEFAULT_LINE_BYTES = 32,
    DEFAULT_L2_HIT_CYCLES = 4,
};

static const char *const policies[] = { "lru", "fifo", "plru", "random", NULL };

const char *cache_policy_name(CachePolicy policy)
{
    return policies[policy];
}

static void read_geometry(Fields *fields, CacheSpec *cache, uint32_t bytes)
{
    cache->line_bytes = fields_count(fields, "line", DEFAULT_LINE_BYTES, MAX_LINE_BYTES);
    if (!is_power_of_two(cache->line_bytes) || cache->line_bytes < MIN_LINE_BYTES) {
        fields_refuse(fields, "line", "give a power of two from 4 to 4096",
                      "%s cannot have lines of %" PRIu32 " bytes", cache->name, cache->line_bytes);
        return;
    }
    const uint32_t lines = bytes / cache->line_bytes;
    const Setting *ways = fields_find(fields, "ways");
    const bool full = ways != NULL && g_ascii_strcasecmp(ways->value, "full") == 0;
    cache->ways = full ? lines : fields_count(fields, "ways", 1, MAX_WAYS);
    cache->sets = cache->ways != 0 ? lines / cache->ways : 0;
    if (!is_power_of_two(cache->sets) || cache->sets * cache->ways * cache->line_bytes != bytes)
        fields_refuse(fields, NULL, "make its size ways x line x a power of two",
                      "%s cannot have %" PRIu32 " bytes in %" PRIu32 " ways of %" PRIu32
                      "-byte lines",
                      cache->name, bytes, cache->ways, cache->line_bytes);
    else if (lines > MAX_LINES || cache->ways > MAX_WAYS)
        fields_refuse(fields, NULL, "make it smaller, or its lines longer",
                      "%s is over the limit of %d lines or of %d ways", cache->name, MAX_LINES,
                      MAX_WAYS);
    else if (cache->policy == POLICY_PLRU && !is_power_of_two(cache->ways))
        fields_refuse(fields, NULL, "change its ways or its policy",
                      "%s has %" PRIu32 " ways, but tree-PLRU needs a power of two", cache->name,
                      cache->ways);
}

static int compare_addresses(const void *a, const void *b)
{
    const uint32_t left = *(const uint32_t *)a;
    const uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* Appends the lines of "ADDRESS" or "ADDRESS+BYTES". */
static bool append_locked(GArray *lines, const CacheSpec *cache, const char *span)
{
    g_auto(GStrv) parts = g_strsplit(span, "+", 2);
    uint64_t start = 0;
    uint64_t bytes = 1;
    if (!quantity_parse_size(parts[0], &start) || start > UINT32_MAX ||
        (parts[1] != NULL && !quantity_parse_size(parts[1], &bytes)) || bytes == 0 ||
        bytes - 1 > UINT32_MAX - start)
        return false;
    for (uint64_t at = start - start % cache->line_bytes;
         at < start + bytes && lines->len <= 2 * MAX_LINES; at += cache->line_bytes) {
        const uint32_t line = (uint32_t)at;
        g_array_append_val(lines, line);
    }
    return true;
}

static void check_locked(Fields *fields, const CacheSpec *cache)
{
    g_autofree uint32_t *taken = g_new0(uint32_t, cache->sets);
    for (size_t i = 0; i < cache->locked_count; i++)
        taken[cache->locked[i] / cache->line_bytes % cache->sets]++;
    for (uint32_t set = 0; set < cache->sets && !fields->failed; set++) {
        if (taken[set] > cache->ways)
            fields_refuse(fields, "locked", "lock less, or move what is locked",
                          "%" PRIu32 " locked lines fall in set %" PRIu32
                          " of %s, which has room for %" PRIu32,
                          taken[set], set, cache->name, cache->ways);
        else if (cache->policy == POLICY_PLRU && taken[set] < cache->ways &&
                 !is_power_of_two(cache->ways - taken[set]))
            fields_refuse(fields, "locked", "lock more or fewer lines, or change the policy",
                          "locking leaves %" PRIu32 " ways in set %" PRIu32
                          " of %s, but tree-PLRU needs a power of two",
                          cache->ways - taken[set], set, cache->name);
    }
}

static void read_locked(Fields *fields, CacheSpec *cache)
{
    const Setting *setting = fields_find(fields, "locked");
    if (setting == NULL || fields->failed)
        return;
    g_auto(GStrv) spans = g_strsplit_set(setting->value, " ,;\t\r\n", -1);
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (char **span = spans; *span != NULL && !fields->failed; span++)
        if (**span != '\0' && !append_locked(lines, cache, *span))
            fields_refuse(fields, "locked", "write ADDRESS or ADDRESS+BYTES, as in 0x8000+1K",
                          "%s cannot lock '%s'", cache->name, *span);
    g_array_sort(lines, compare_addresses);

    size_t count = 0;
    uint32_t *locked = arena_take_array(fields->description->arena, lines, &count);
    for (size_t i = 0; i < count; i++)
        if (cache->locked_count == 0 || locked[i] != locked[cache->locked_count - 1])
            locked[cache->locked_count++] = locked[i];
    cache->locked = locked;
    check_locked(fields, cache);
}

static void read_sharing(Fields *fields, const Target *target, CacheSpec *cache)
{
    const bool holds_data = strcmp(cache->name, "dcache") == 0;
    const bool may_be_shared = (holds_data || strcmp(cache->name, "cache") == 0) &&
                               !cache->write_back && !cache->write_allocate;
    /* These cores have no cache of their own, so it lies behind the bus that all masters use. */
    const bool behind_bus = g_ascii_strncasecmp(target->core, "cortex", strlen("cortex")) == 0;
    cache->is_shared = fields_choice(fields, "shared", (const char *const[]){ "no", "yes", NULL },
                                     may_be_shared && holds_data && behind_bus);
    const bool follows_shared =
        target->cache_count > 0 && target->caches[target->cache_count - 1].is_shared;
    if ((cache->is_shared && !may_be_shared) || (follows_shared && strcmp(cache->name, "l2") == 0))
        fields_refuse(
            fields, NULL, "set shared to no if no other master uses cached memory",
            "only a unified or data cache with no l2, whose stores fill no line, can be shared");
}

/* Adds the cache, unless it is absent or has size 0. */
static bool read_cache(Target *target, const Description *description, const char *name)
{
    Fields fields = { description, description_section(description, name), NULL, false };
    if (fields.section == NULL)
        return true;
    fields_allow(&fields, (const char *const[]){ "size", "ways", "line", "policy", "write",
                                                 "write-allocate", "hit-cycles",
                                                 "write-back-cycles", "locked", "shared", NULL });
    fields_require(&fields, "size");
    const uint32_t bytes = fields_count(&fields, "size", 0, MAX_CACHE_BYTES);
    if (bytes == 0)
        return !fields.failed;

    const bool second = strcmp(name, "l2") == 0;
    const bool unified = strcmp(name, "cache") == 0;
    CacheSpec cache = { .name = name, .place = fields.section->place };
    cache.policy = fields_choice(&fields, "policy", policies, POLICY_LRU);
    cache.write_back =
        fields_choice(&fields, "write", (const char *const[]){ "through", "back", NULL }, 0);
    cache.write_allocate = fields_choice(
        &fields, "write-allocate", (const char *const[]){ "no", "yes", NULL }, cache.write_back);
    cache.hit_cycles =
        fields_count(&fields, "hit-cycles", second ? DEFAULT_L2_HIT_CYCLES : 0, MAX_CYCLES);
    cache.write_back_cycles = fields_count(&fields, "write-back-cycles", 0, MAX_CYCLES);
    read_geometry(&fields, &cache, bytes);
    read_locked(&fields, &cache);

    if (!second && cache.hit_cycles != 0)
        fields_refuse(&fields, "hit-cycles", "give the core a longer latency instead",
                      "a hit in %s is part of the core's own timing", name);
    if (strcmp(name, "icache") == 0 && (cache.write_back || cache.write_allocate))
        fields_refuse(&fields, NULL, "remove its write settings", "nothing writes to icache");
    if (unified && target->cache_count > 0)
        fields_refuse(&fields, NULL, "give icache and dcache size 0, or remove this one",
                      "a unified cache cannot stand beside %s", target->caches[0].name);
    read_sharing(&fields, target, &cache);
    if (second && target->cache_count == 0)
        fields_refuse(&fields, NULL, "add icache, dcache or cache", "l2 needs a first level");
    for (uint32_t i = 0; second && i < target->cache_count; i++)
        if (target->caches[i].line_bytes > cache.line_bytes)
            fields_refuse(&fields, "line", "make them at least as long",
                          "the lines of l2 are shorter than those of %s", target->caches[i].name);
    if (fields.failed)
        return false;

    for (Port port = PORT_CODE; port < PORT_COUNT; port++) {
        const bool own = strcmp(name, port == PORT_CODE ? "icache" : "dcache") == 0;
        if (own || unified || (second && target->cache_levels[port] > 0))
            target->cache_path[port][target->cache_levels[port]++] = (uint8_t)target->cache_count;
    }
    target->caches[target->cache_count++] = cache;
    return true;
}

bool target_read_caches(Target *target, const Description *description)
{
    return read_cache(target, description, "icache") && read_cache(target, description, "dcache") &&
           read_cache(target, description, "cache") && read_cache(target, description, "l2");
}

void target_finish_caches(Target *target, const Description *description)
{
    for (uint32_t i = 0; i < target->cache_count; i++) {
        CacheSpec *cache = &target->caches[i];
        const Section *section = description_section(description, cache->name);
        if (!cache->write_back)
            continue;
        const bool stated = section_setting(section, "write-back-cycles") != NULL;
        uint32_t least = cache->write_back_cycles;
        uint32_t most = least;
        for (uint32_t k = 0; k < target->region_class_count; k++) {
            const RegionTiming *timing = &target->region_classes[k];
            if (!timing->cached[PORT_DATA])
                continue;
            const uint32_t burst = stated ? cache->write_back_cycles
                                          : region_transfer_cycles(timing, cache->line_bytes, true);
            least = MAX(least, burst);
            most = MAX(most, burst + timing->unsure_waits);
        }
        cache->write_back_cycles = most;
        cache->write_back_unsure = most - least;
    }
}
