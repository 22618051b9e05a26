/* The rest of the library is hidden from those who link it. */
#pragma GCC visibility push(default)
#include "api/cyclebound.h"
#pragma GCC visibility pop

#include <libxml/xmlschemastypes.h>
#include <locale.h>

#include "annot/load.h"
#include "base/version.h"
#include "estimate/estimate.h"
#include "estimate/placement.h"
#include "flow/bind_report.h"
#include "image/place.h"
#include "isa/catalog.h"
#include "isa/thumb/vectors.h"
#include "report/gaps.h"
#include "sim/measure.h"

enum { MAX_OUTPUT_BYTES = 1 << 20 };

struct Cyclebound {
    Arena *arena;
    const Image *image;
    const Target *target;
    const Isa *isa;
    const Annotations *annotations; /* NULL if it could not be opened */
    bool linked;

    /* Of the latest call. */
    Arena *results;
    Diag *diag;
    CycleboundMessage *messages;
    locale_t plain, callers; /* numbers are read and written with a point in any locale */
};

static void begin(Cyclebound *self)
{
    self->results = arena_new();
    self->diag = diag_new(self->results);
    self->callers = uselocale(self->plain);
}

/* `earlier` has the results of the call before, to which this one's arguments may have pointed. */
static CycleboundStatus end(Cyclebound *self, Arena *earlier)
{
    const Diag *diag = self->diag;
    self->messages = ARENA_NEW(self->results, CycleboundMessage, diag_count(diag));
    for (size_t i = 0; i < diag_count(diag); i++) {
        const Diagnostic *each = diag_at(diag, i);
        self->messages[i] = (CycleboundMessage){ each->kind > DIAG_WARNING, each->place.file,
                                                 each->place.line, each->cause, each->remedy };
    }
    uselocale(self->callers);
    g_clear_pointer(&earlier, arena_free);
    if (diag_has(diag, DIAG_BAD_INPUT))
        return CYCLEBOUND_BAD_INPUT;
    if (diag_has(diag, DIAG_NO_BOUND))
        return CYCLEBOUND_NO_BOUND;
    return diag_has(diag, DIAG_CHECK_FAILED) ? CYCLEBOUND_FAILED : CYCLEBOUND_OK;
}

static bool require(const Cyclebound *self, bool holds, const char *cause, const char *remedy)
{
    if (!holds)
        diag_add(self->diag, DIAG_BAD_INPUT, (DiagPlace){ 0 }, remedy, "%s", cause);
    return holds;
}

static bool is_open(const Cyclebound *self)
{
    return require(self, self->annotations, "no program is open",
                   "see the messages of cyclebound_open()");
}

static bool is_linked(const Cyclebound *self)
{
    return is_open(self) &&
           require(self, self->linked, "this code is not yet linked", "open the linked ELF");
}

/* ---- Handles ---- */

static void load(Cyclebound *self, const CycleboundOptions *options)
{
    Arena *arena = self->arena;
    self->target = target_load(
        arena, &(TargetRequest){ options->target, options->clock, .settings = options->settings },
        self->diag);
    if (!self->target)
        return;
    self->linked = !link_is_input(options->path);
    self->image = self->linked ? image_load(arena, options->path, self->diag)
                               : link_objects(arena, (const char *[]){ options->path, NULL },
                                              placement_assumed(self->target), self->diag);
    if (self->image)
        self->isa =
            isa_select(arena, self->target->isa, self->target->name, self->image, self->diag);
    if (self->isa)
        self->annotations =
            annot_load(arena, self->image,
                       &(AnnotRequest){ options->annotations, .clock_hz = self->target->clock_hz },
                       self->diag);
}

static const char *kept_text(Arena *arena, const char *text)
{
    return text ? arena_strdup(arena, text) : NULL;
}

static const char *const *kept_list(Arena *arena, const char *const *list)
{
    return list ? arena_adopt(arena, g_strdupv((char **)list), (GDestroyNotify)g_strfreev) : NULL;
}

/* libxml2 sets itself up on first use, which two threads must not make at once. */
static void *prepare_xml(void *unused)
{
    xmlInitParser();
    xmlSchemaInitTypes();
    return unused;
}

CycleboundStatus cyclebound_open(const CycleboundOptions *options, Cyclebound **handle)
{
    static GOnce prepared = G_ONCE_INIT;
    g_once(&prepared, prepare_xml, NULL);
    Arena *arena = arena_new();
    Cyclebound *self = *handle = ARENA_NEW(arena, Cyclebound, 1);
    self->arena = arena;
    self->plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    begin(self);
    if (require(self, options->path && options->target, "no program or no target is named",
                "set both `path` and `target`"))
        load(self, &(CycleboundOptions){
                       kept_text(arena, options->path), kept_text(arena, options->target),
                       kept_text(arena, options->clock), kept_list(arena, options->settings),
                       kept_list(arena, options->annotations) });
    return end(self, NULL);
}

void cyclebound_close(Cyclebound *handle)
{
    if (!handle)
        return;
    freelocale(handle->plain);
    arena_free(handle->results);
    arena_free(handle->arena);
}

const CycleboundMessage *cyclebound_messages(const Cyclebound *handle, size_t *count)
{
    *count = diag_count(handle->diag);
    return handle->messages;
}

const char *cyclebound_version(void)
{
    return CYCLEBOUND_VERSION;
}

/* ---- Bounds ---- */

static bool find_function(const Cyclebound *self, const char *name, ImagePlace *place)
{
    return require(self, name, "no function is named", NULL) &&
           image_find_code(self->image, name, (DiagPlace){ image_info(self->image)->path, 0 },
                           self->diag, place);
}

static void analyze(const Cyclebound *self, uint32_t entry, CycleboundBound *bound)
{
    g_autoptr(Arena) arena = arena_new();
    BoundRequest request = { self->image, self->target, self->isa, self->annotations,
                             .entry = entry };
    size_t count = 0;
    const VectorHandler *handlers = vectors_handlers(arena, self->image, &count);
    for (size_t i = 0; i < count; i++)
        request.is_handler |= handlers[i].address == entry;
    const BoundResult *result = bound_analyze(arena, &request, self->diag);
    if (!diag_has(self->diag, DIAG_BAD_INPUT))
        bind_report_verdicts((const Binder *[]){ result->binder }, 1, self->diag);
    report_gaps_as_diagnostics(self->diag, self->image, result);
    if (result->bounded && !diag_has_errors(self->diag))
        *bound = (CycleboundBound){ result->bcet, result->wcet, result->stack_bytes };
}

CycleboundStatus cyclebound_analyze(Cyclebound *handle, const char *function,
                                    CycleboundBound *bound)
{
    Arena *earlier = handle->results;
    ImagePlace place;
    begin(handle);
    *bound = (CycleboundBound){ 0, CYCLEBOUND_UNBOUNDED, CYCLEBOUND_UNBOUNDED };
    if (is_linked(handle) && find_function(handle, function, &place))
        analyze(handle, place.address, bound);
    return end(handle, earlier);
}

/* ---- Estimates ---- */

static CycleboundAmount amount_of(Amount amount)
{
    return (CycleboundAmount){ amount.is_number ? NULL : amount.text, amount.value };
}

CycleboundStatus cyclebound_estimate(Cyclebound *handle, const CycleboundEstimate **functions,
                                     size_t *count)
{
    Arena *earlier = handle->results;
    const EstimateRequest request = { handle->image, handle->target, handle->isa,
                                      .annotations = handle->annotations };
    begin(handle);
    const Estimate *estimate =
        is_open(handle) ? estimate_program(handle->results, &request, handle->diag) : NULL;
    *count = estimate ? estimate->function_count : 0;
    CycleboundEstimate *all = ARENA_NEW(handle->results, CycleboundEstimate, *count);
    for (size_t i = 0; estimate && i < *count; i++) {
        const FunctionEstimate *each = &estimate->functions[i];
        all[i] = (CycleboundEstimate){ each->name,
                                       each->returns,
                                       amount_of(each->low),
                                       amount_of(each->typical),
                                       amount_of(each->high),
                                       each->code_bytes,
                                       each->stack_bytes };
    }
    *functions = all;
    return end(handle, earlier);
}

/* ---- Runs ---- */

static void take_output(void *context, const char *bytes, size_t count)
{
    GString *output = context;
    g_string_append_len(output, bytes, (gssize)MIN(count, MAX_OUTPUT_BYTES - output->len));
}

/* `function` may be NULL. */
static void simulate(const Cyclebound *self, const Measurement *function, uint64_t max_cycles,
                     CycleboundRun *run)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GString) output = g_string_new(NULL);
    const SimConfig config = { self->image, self->isa, core_new(arena, self->target, self->diag),
                               .context = output, .output = take_output };
    Sim *sim = config.core ? sim_new(arena, &config, self->diag) : NULL;
    if (!sim)
        return;
    const Measurement *calls = function ? measure_functions(arena, sim, function, 1) : NULL;
    const SimOutcome outcome = sim_run(sim, max_cycles > 0 ? max_cycles : SIM_NO_LIMIT);
    sim_diagnose(sim, outcome, self->diag);
    *run = (CycleboundRun){ sim_cycles(sim), sim_instructions(sim), outcome.exit_status,
                            .output = arena_strdup(self->results, output->str) };
    if (calls && calls->call_count > 0) {
        run->calls = calls->call_count;
        run->min_cycles = calls->min_cycles;
        run->max_cycles = calls->max_cycles;
    }
}

CycleboundStatus cyclebound_simulate(Cyclebound *handle, const char *function, uint64_t max_cycles,
                                     CycleboundRun *run)
{
    Arena *earlier = handle->results;
    ImagePlace place = { 0 };
    begin(handle);
    *run = (CycleboundRun){ .output = "" };
    if (is_linked(handle) && (!function || find_function(handle, function, &place)))
        simulate(handle, function ? &(Measurement){ function, .address = place.address } : NULL,
                 max_cycles, run);
    return end(handle, earlier);
}
