#include "validate/validate.h"

#include <inttypes.h>

#include "annot/fact.h"
#include "image/source.h"
#include "sim/measure.h"
#include "validate/judge.h"
#include "validate/replay.h"

typedef struct {
    Stage stage;
    uint64_t cycles;
} SavedCall;

/* The simulator's own measurement says where calls begin and end. */
typedef struct {
    Judge *judge;
    const Measurement *measured;
    bool open;
    uint64_t calls, cycles; /* of the measurement, when it was last looked at */
    uint64_t start;         /* of the open call, in the run's cycles */

    SavedCall saved[VALIDATE_MAX_REPLAYED_CALLS];
    size_t saved_count;
    bool saving; /* the open call is saved[saved_count] */
} Watch;

struct Validator {
    Arena *arena;
    Sim *sim;
    ValidateOptions options;
    Watch *watches;
    size_t count;
    SimObserver observer;
    uint32_t last_fetch;
    bool paused;
};

const char *run_source_name(RunSource source)
{
    static const char *const names[RUN_SOURCE_COUNT] = { "program", "input", "search" };
    return names[source];
}

CallInput run_label_input(RunLabel label, uint32_t entry)
{
    CallInput input = { .place = { entry, label.call, FLOW_NONE, FLOW_NONE } };
    if (label.input)
        input = *label.input;
    input.caches = label.start;
    return input;
}

const char *run_label_text(Arena *arena, RunLabel label)
{
    const char *run = label.source == RUN_PROGRAM ? arena_printf(arena, "call %" PRIu64, label.call)
                                                  : label.input->origin;
    if (label.start.kind == START_PROGRAM)
        return run;
    const bool seeded = label.start.kind == START_RANDOM || label.start.seed != 0;
    return arena_printf(arena, "%s from %s caches%s", run, start_kind_name(label.start.kind),
                        seeded ? arena_printf(arena, " (seed %" PRIu32 ")", label.start.seed) : "");
}

void observed_add(Observed *observed, uint64_t cycles)
{
    observed->min = observed->runs++ == 0 ? cycles : MIN(observed->min, cycles);
    observed->max = MAX(observed->max, cycles);
    observed->mean += ((double)cycles - observed->mean) / (double)observed->runs;
}

/* ---- Watching the program ---- */

static void begin_call(Validator *validator, Watch *watch, uint32_t site)
{
    watch->open = true;
    watch->start = sim_cycles(validator->sim);
    judge_begin(watch->judge, (RunLabel){ .call = watch->calls + 1 }, site);
    watch->saving = validate_varies_starts(&validator->options) && site != FLOW_NONE &&
                    watch->saved_count < VALIDATE_MAX_REPLAYED_CALLS;
    if (!watch->saving)
        return;
    const uint32_t sp = sim_registers(validator->sim)[sim_config(validator->sim)->isa->abi.sp];
    watch->saved[watch->saved_count].stage =
        (Stage){ .place = { watch->measured->address, watch->calls + 1, site, sp },
                 .last_fetch = validator->last_fetch };
    validator->paused = true; /* since a callback cannot take a snapshot */
    sim_stop(validator->sim);
}

static bool has_enough_calls(const Validator *validator)
{
    for (size_t i = 0; i < validator->count; i++)
        if (validator->watches[i].calls < validator->options.max_calls)
            return false;
    return validator->options.max_calls > 0;
}

/* `return_address` is FLOW_NONE if an exception's return ended it. */
static void end_call(Validator *validator, Watch *watch, uint32_t return_address)
{
    uint64_t cycles = watch->measured->totals.of[PMU_CYCLES] - watch->cycles;
    watch->open = false;
    watch->calls++;
    watch->cycles += cycles;
    judge_returned(watch->judge, cycles);
    if (watch->saving && return_address != FLOW_NONE && !watch->judge->interrupted) {
        watch->saved[watch->saved_count].cycles = cycles;
        watch->saved[watch->saved_count++].stage.return_address = return_address;
    }
    watch->saving = false;
    if (has_enough_calls(validator))
        sim_stop(validator->sim);
}

static bool wants(void *context, const Insn *insn)
{
    const Validator *validator = context;
    for (size_t i = 0; i < validator->count; i++)
        if (insn_end(insn) == validator->watches[i].measured->address ||
            (insn->control != CONTROL_NEXT &&
             insn->target == validator->watches[i].measured->address))
            return true;
    return insn->control >= CONTROL_JUMP_REG;
}

static void retired(void *context, const SimStep *step)
{
    Validator *validator = context;
    for (size_t i = 0; validator->observer.detailed && i < step->answer_count; i++)
        if (step->answers[i].question.kind == ASK_FETCH)
            validator->last_fetch = step->answers[i].question.address;
    for (Watch *watch = validator->watches; watch < validator->watches + validator->count;
         watch++) {
        bool returns = watch->measured->call_count > watch->calls;
        if (watch->open)
            judge_step(watch->judge, step, returns);
        if (returns)
            end_call(validator, watch, step->next_pc);
        if (!watch->open && watch->measured->open)
            begin_call(validator, watch, step->insn->address);
    }
}

static void paused(void *context, const SimPause *pause)
{
    Validator *validator = context;
    for (Watch *watch = validator->watches; watch < validator->watches + validator->count;
         watch++) {
        if (watch->measured->call_count > watch->calls)
            end_call(validator, watch, FLOW_NONE);
        else if (watch->open)
            judge_pause(watch->judge, pause);
        if (!watch->open && watch->measured->open)
            begin_call(validator, watch, FLOW_NONE);
    }
}

Validator *validator_new(Arena *arena, Sim *sim, ValidatedEntry *entries, size_t count,
                         const ValidateOptions *options)
{
    Validator *validator = ARENA_NEW(arena, Validator, 1);
    *validator = (Validator){
        .arena = arena,
        .sim = sim,
        .options = *options,
        .watches = ARENA_NEW(arena, Watch, count),
        .count = count,
        .observer = { .context = validator,
                      .detailed = options->check_claims || validate_varies_starts(options),
                      .wants = wants,
                      .retired = retired,
                      .paused = paused },
        .last_fetch = FLOW_NONE,
    };
    Measurement *functions = ARENA_NEW(arena, Measurement, count);
    for (size_t i = 0; i < count; i++)
        functions[i] = (Measurement){ .name = entries[i].name, .address = entries[i].address };
    /* Observers are called in order, so the measurement is up to date when ours is. */
    const Measurement *measured = measure_functions(arena, sim, functions, count);
    sim_add_observer(sim, &validator->observer);
    for (size_t i = 0; i < count; i++) {
        Watch *watch = &validator->watches[i];
        watch->judge = judge_new(arena, sim, &entries[i], &validator->options);
        watch->measured = &measured[i];
        if (measured[i].open)
            begin_call(validator, watch, FLOW_NONE);
    }
    return validator;
}

bool validator_resume(Validator *validator)
{
    for (Watch *watch = validator->watches; watch < validator->watches + validator->count; watch++)
        if (watch->saving && !watch->saved[watch->saved_count].stage.snapshot)
            watch->saved[watch->saved_count].stage.snapshot =
                sim_snapshot(validator->sim, validator->arena);
    bool resume = validator->paused && !has_enough_calls(validator);
    validator->paused = false;
    return resume;
}

static void replay_calls(const Validator *validator, const Watch *watch)
{
    Replayer *replayer = replayer_new(validator->arena, sim_config(validator->sim),
                                      watch->judge->entry, &validator->options);
    for (const SavedCall *call = watch->saved; call < watch->saved + watch->saved_count; call++) {
        const CallInput input = { .place = call->stage.place };
        const RunLabel label = { .call = input.place.call,
                                 .input = ARENA_COPY(validator->arena, CallInput, &input, 1) };
        replayer_vary_starts(replayer, &call->stage, label, call->cycles);
    }
}

void validator_finish(Validator *validator)
{
    for (Watch *watch = validator->watches; watch < validator->watches + validator->count;
         watch++) {
        if (watch->open)
            judge_abandoned(watch->judge, sim_cycles(validator->sim) - watch->start);
        if (watch->saved_count > 0)
            replay_calls(validator, watch);
    }
}

/* ---- Diagnostics ---- */

static const char *run_text(Arena *arena, const ValidatedEntry *entry, const Violation *violation)
{
    const char *others = violation->runs > 1
                             ? arena_printf(arena, " and %" PRIu64 " more", violation->runs - 1)
                             : "";
    return arena_printf(arena, "%s, in %s%s", entry->name, run_label_text(arena, violation->first),
                        others);
}

static const char *blame_text(Arena *arena, const Breach *breach, bool claims_checked)
{
    if (breach->fact)
        return arena_printf(arena, "an annotation is wrong; correct it at %s:%" PRIu32 " (%s)",
                            breach->fact->stated_at.file, breach->fact->stated_at.line,
                            breach->fact->description);
    if (breach->claim == CLAIM_SETUP)
        return "give the clock that the program runs at with --clock, or match its settings with "
               "--set";
    if (breach->culprit == CULPRIT_ASSUMPTION)
        return "the program breaks an assumption of the analysis; change the program, or state "
               "what it does in an annotation";
    if (!claims_checked)
        return "run without --no-claims to learn what is at fault";
    return "no annotation or assumption was seen to fail, so cyclebound is at fault: do not rely "
           "on this bound, and please report it";
}

void validate_diagnose(const Image *image, const ValidatedEntry *entry,
                       const ValidateOptions *options, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < entry->violation_count; i++) {
        const Breach *breach = &entry->violations[i].breach;
        diag_add(diag, DIAG_CHECK_FAILED, image_diag_place(image, breach->address),
                 blame_text(arena, breach, options->check_claims),
                 "%s claim broken at %s by %s: %s", claim_kind_name(breach->claim),
                 image_address_name(image, arena, breach->address),
                 run_text(arena, entry, &entry->violations[i]), breach->text);
    }
    if (entry->observed.runs > 0 || entry->violation_count > 0)
        return;
    bool called = entry->interrupted + entry->unfinished > 0;
    diag_add(diag, DIAG_CHECK_FAILED, image_diag_place(image, entry->address),
             called ? "bounds are of calls that return and are not interrupted"
                    : "call it with --search or --input; or, if the compiler inlined its calls, "
                      "mark it __attribute__((noinline))",
             "nothing was validated: %s %s", entry->name,
             called ? "never returned without being interrupted" : "was never called");
}
