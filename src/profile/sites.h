/* profile/sites.h - Sums a trace by instruction and by data object. Needs TRACE_FLOW at least,
 * which gives runs and branches; costs and data need TRACE_INSTRUCTIONS. */
#pragma once
#include "image/image.h"
#include "isa/isa.h"
#include "profile/trace.h"

typedef struct {
    Insn insn; /* only `address` is set if it cannot be decoded */
    uint64_t runs, taken;
    uint64_t *spent; /* of each metric */
} CodeSite;

typedef struct {
    const char *name; /* a symbol's; else a section's, "(stack)" or "(other)" */
    const ImageSymbol *symbol;
    uint64_t reads, writes, read_misses, write_misses;
    uint64_t *spent; /* by the instructions that access it */
} DataSite;

typedef struct {
    /* By address: each instruction of every function, and whatever else ran. */
    const CodeSite *const *code;
    size_t code_count;
    const DataSite *const *data;
    size_t data_count;
} SiteProfile;

/* Each fills in its half of `profile` at TRACE_END. */
TraceSink *sites_code_sink(Arena *arena, const TraceInfo *info, const Image *image, const Isa *isa,
                           SiteProfile *profile);
TraceSink *sites_data_sink(Arena *arena, const TraceInfo *info, const Image *image,
                           SiteProfile *profile);

/* NULL if there is none. */
const CodeSite *sites_find(const SiteProfile *profile, uint32_t address);

/* It may or may not transfer control. */
static inline bool site_is_branch(const CodeSite *site)
{
    return site->insn.control == CONTROL_BRANCH ||
           (site->insn.guarded && site->insn.control != CONTROL_NEXT);
}
