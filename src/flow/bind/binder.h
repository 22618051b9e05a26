/* flow/bind/binder.h - What the parts of the binder share. */
#pragma once
#include "annot/sources.h"
#include "flow/bind_report.h"

/* A Locator, looked up in the image. A function has an address unless it was always inlined. */
typedef struct {
    bool has_address;
    uint32_t address;
    SourcePosition line;     /* if it was located by line */
    SourcePosition declared; /* of a function: it stands for inlined copies and clones too */
} Site;

typedef struct Step Step;
struct Step {
    bool is_call;
    Site site;
    const Step *outer;
};

/* A fact whose places exist. */
typedef struct {
    const Fact *fact;
    Site site;
    const Step *context;
    const CodeRegion
        *region;         /* the source loop that a loop's line names, if the source is at hand */
    bool outermost_only; /* holds in the entry's own activation */
    BindValue value;
    Range addresses;
    const uint32_t *targets;
} Claim;

struct Binder {
    Arena *arena;
    const Image *image;
    const Isa *isa;
    uint32_t entry;
    Diag *diag;
    Sources *sources;

    size_t fact_count;
    FactVerdict *verdicts;
    bool *judged; /* by the analysis, for each fact */

    GPtrArray *loop_claims, *function_claims, *flow_claims;
    GHashTable *insn_claims; /* by address: a GPtrArray */
    GArray *initial_values, *memory;
    GHashTable *nests, *shapes, *plans; /* caches of shape.c and loop.c */
};

/* ---- bind.c ---- */

/* Records why a fact was not used here, unless it has a reason already. Returns false. */
bool bind_reject(Binder *binder, const Fact *fact, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The fact goes to the analysis, and counts as needed until that judges it. Returns it. */
const Fact *bind_hand_over(Binder *binder, const Fact *fact);
/* The fact matched, but a stricter one is used. */
void bind_outdone(Binder *binder, const Fact *fact);
void bind_attach(Binder *binder, const Claim *claim, uint32_t address);

/* ---- site.c. Each rejects the fact if it returns false. ---- */

bool bind_find_address(Binder *binder, const Fact *fact, Locator at, uint32_t *address);
bool bind_find_code(Binder *binder, const Fact *fact, Locator at, Site *site);
bool bind_find_function(Binder *binder, const Fact *fact, Locator at, Site *site);
bool bind_find_context(Binder *binder, const Fact *fact, const ContextStep *steps,
                       const Step **out);
/* Rejects the fact with the first diagnostic of a failed look-up. */
bool bind_reject_with(Binder *binder, const Fact *fact, const Diag *failure);

bool site_holds_position(Site site, SourcePosition position);
bool site_is_instance(Site site, const SourceInstance *instance);
bool bind_site_is_function(const Binder *binder, Site site, uint32_t function);
/* Whether the steps occur in order, with any others between them, among the calls of `path` and
 * then the inlined calls down to `instance`, which may be NULL. */
bool bind_in_context(const Binder *binder, const Step *context, BindPath path,
                     const SourceInstance *instance);
/* The XML attributes that locate an address by symbol and offset, where it has a symbol. */
const char *bind_address_attributes(Binder *binder, uint32_t address);

/* ---- code.c ---- */

/* An instruction of a function that was decoded from start to end. */
typedef struct {
    Insn insn;
    SourcePosition position;
    const SourceInstance *instance;
    bool starts_run;  /* it is jumped to, or follows a jump or a branch */
    uint32_t ways_in; /* jumps and branches to it, and falling into it */
} CodeInsn;

typedef bool InsnFilter(const Binder *binder, const Insn *insn);

GArray *bind_decode_function(Binder *binder, const SourceInstance *function);
/* The CodeInsns of each function that has code of the line. */
GArray *bind_decode_around_line(Binder *binder, SourcePosition line);
/* Those on the line that pass the filter. */
GArray *bind_insns_on_line(Binder *binder, SourcePosition line, InsnFilter *wanted);
bool bind_any_call(const Binder *binder, const Insn *insn); /* insn_is_call() as a filter */
bool insn_stores_off_stack(const Binder *binder, const Insn *insn);

/* ---- The kinds of fact ---- */

void bind_claim_loop(Binder *binder, Claim *claim);
void bind_claim_insn(Binder *binder, Claim *claim);
void bind_claim_value(Binder *binder, Claim *claim);
void bind_claim_memory(Binder *binder, const Claim *claim);

/* Whether a line would locate just this instruction, and its inlined copies, for such a fact. */
bool bind_line_names_insn(Binder *binder, FactKind kind, SourcePosition line, uint32_t address);
bool bind_find_extent(Binder *binder, const Fact *fact, Area area, FlowExtent *extent);

/* ---- expr.c. Each rejects the fact if it returns NULL. ---- */

/* The register or the memory that holds a variable at `pc`. */
const BindExpr *bind_holder(Binder *binder, const Fact *fact, const Expr *expr, uint32_t pc,
                            bool is_signed);
/* An unsigned count: 0 where the expression is signed and negative. */
const BindExpr *bind_count(Binder *binder, const Fact *fact, const Expr *expr, uint32_t pc);
