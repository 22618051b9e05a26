/* The half of sites.h that sums by data object. */
#include "profile/sites.h"

enum { RECENT_ADDRESSES = 1 << 14 };

typedef struct {
    uint32_t address;
    bool near_sp;
    DataSite *site;
} Recent;

typedef struct {
    TraceSink sink;
    Arena *arena;
    size_t metric_count;
    const Image *image;
    SiteProfile *profile;
    GHashTable *by_name;
    GPtrArray *sites;
    Recent *recent;
} DataSites;

static DataSite *find_site(DataSites *self, const TraceAccess *access)
{
    const ImageSymbol *symbol = image_symbol_at(self->image, access->address);
    const char *name = NULL;
    if (symbol && symbol->size > 0) {
        name = symbol->name;
    } else {
        const ImageSection *section = image_section_at(self->image, access->address);
        name = section ? section->name : access->near_sp ? "(stack)" : "(other)";
        symbol = NULL;
    }
    /* Two statics may have one name, and even one string for it. */
    const void *key = symbol ? (const void *)symbol : name;
    DataSite *site = g_hash_table_lookup(self->by_name, key);
    if (!site) {
        site = ARENA_NEW(self->arena, DataSite, 1);
        site->name = name;
        site->symbol = symbol;
        site->spent = ARENA_NEW(self->arena, uint64_t, self->metric_count);
        g_hash_table_insert(self->by_name, (gpointer)key, site);
        g_ptr_array_add(self->sites, site);
    }
    return site;
}

static void count_accesses(DataSites *self, const TraceEvent *event)
{
    for (size_t i = 0; i < event->code.access_count; i++) {
        const TraceAccess *access = &event->code.accesses[i];
        Recent *recent = &self->recent[access->address % RECENT_ADDRESSES];
        if (!recent->site || recent->address != access->address ||
            recent->near_sp != access->near_sp)
            *recent = (Recent){ access->address, access->near_sp, find_site(self, access) };
        DataSite *site = recent->site;
        *(access->store ? &site->writes : &site->reads) += 1;
        *(access->store ? &site->write_misses : &site->read_misses) += access->missed;
        if (i == 0)
            trace_add(site->spent, event->spent, self->metric_count);
    }
}

static void take(TraceSink *sink, const TraceEvent *event)
{
    DataSites *self = (DataSites *)sink;
    if (event->kind == TRACE_CODE) {
        count_accesses(self, event);
    } else if (event->kind == TRACE_END) {
        self->profile->data = (const DataSite *const *)self->sites->pdata;
        self->profile->data_count = self->sites->len;
    } else {
        trace_expand(sink, event);
    }
}

TraceSink *sites_data_sink(Arena *arena, const TraceInfo *info, const Image *image,
                           SiteProfile *profile)
{
    DataSites *self = ARENA_NEW(arena, DataSites, 1);
    *self = (DataSites){
        .sink = { take },
        .arena = arena,
        .metric_count = info->metric_count,
        .image = image,
        .profile = profile,
        .by_name = arena_hash_table(arena, NULL, NULL),
        .sites = arena_ptr_array(arena),
        .recent = ARENA_NEW(arena, Recent, RECENT_ADDRESSES),
    };
    return &self->sink;
}
