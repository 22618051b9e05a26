#include "report/simulation.h"

#include <inttypes.h>

#include "report/table.h"
#include "report/text.h"

static const char *const end_names[] = {
    [SIM_RUNNING] = "running", [SIM_EXITED] = "exited", [SIM_RETURNED] = "returned",
    [SIM_STOPPED] = "stopped", [SIM_LIMIT] = "limit",   [SIM_FAULTED] = "faulted",
    [SIM_STUCK] = "stuck",
};

static PmuSet chosen_events(const SimulationReport *report)
{
    return report->events != 0 ? report->events : pmu_events(report->core);
}

/* What ran that the target's evidence does not cover, or NULL. */
static const char *beyond_evidence(Arena *arena, const SimulationReport *report)
{
    if (report->unmeasured != NULL)
        return arena_printf(arena, "the instruction at %s", report->unmeasured);
    const bool from_rtl = core_target(report->core)->evidence == EVIDENCE_RTL;
    return from_rtl && report->counts->of[PMU_EXCEPTIONS] > 0 ? "traps and interrupts" : NULL;
}

static const char *evidence_text(Arena *arena, const SimulationReport *report)
{
    const char *text = core_target(report->core)->evidence_text;
    const char *beyond = beyond_evidence(arena, report);
    return beyond != NULL ? arena_printf(arena,
                                         "%s That does not cover %s, for which a typical "
                                         "time is taken.",
                                         text, beyond)
                          : text;
}

/* ---- JSON ---- */

static json_t *events_json(const SimulationReport *report, const PmuCounts *counts)
{
    json_t *object = json_object();
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++)
        if (chosen_events(report) & PMU_BIT(event))
            json_object_set_new(object, pmu_event_info(event)->name, json_count(counts->of[event]));
    return object;
}

static void add_counts(json_t *object, const SimulationReport *report, const PmuCounts *counts)
{
    size_t count = 0;
    const Metric *list = metrics_list(&count);
    json_t *metrics = json_object();
    for (const Metric *metric = list; metric < list + count; metric++) {
        const uint64_t whole = pmu_sum(counts, metric->whole);
        if (metric_applies(metric, pmu_events(report->core)))
            json_object_set_new(
                metrics, metric->key,
                whole != 0 ? json_fraction((double)pmu_sum(counts, metric->part) / (double)whole)
                           : json_null());
    }
    json_object_set_new(object, "events", events_json(report, counts));
    json_object_set_new(object, "metrics", metrics);
    if (report->energy->known)
        json_object_set_new(object, "estimated_picojoules",
                            json_fraction(energy_estimate_picojoules(report->energy, counts)));
}

static json_t *measurement_json(const SimulationReport *report, const Measurement *measured)
{
    json_t *calls = json_array();
    for (const MeasuredCall *call = measured->calls; call < measured->calls + measured->kept_count;
         call++)
        json_array_append_new(calls, json_pack("{so so so so}", "cycles", json_count(call->cycles),
                                               "instructions", json_count(call->instructions),
                                               "icache_misses", json_count(call->icache_misses),
                                               "dcache_misses", json_count(call->dcache_misses)));
    const bool any = measured->call_count > 0;
    json_t *object =
        json_pack("{so so so so so so}", "name", json_text(measured->name), "address",
                  json_address(measured->address), "call_count", json_count(measured->call_count),
                  "min_cycles", any ? json_count(measured->min_cycles) : json_null(), "max_cycles",
                  any ? json_count(measured->max_cycles) : json_null(), "calls", calls);
    add_counts(object, report, &measured->totals);
    return object;
}

static void write_json(FILE *out, Arena *arena, const SimulationReport *report)
{
    const Target *target = core_target(report->core);
    const SimOutcome *outcome = &report->outcome;
    const bool finished = outcome->end == SIM_EXITED || outcome->end == SIM_RETURNED;
    const Evidence evidence = beyond_evidence(arena, report) != NULL
                                  ? MIN(target->evidence, EVIDENCE_MANUAL)
                                  : target->evidence;
    json_t *root = json_report();
    json_object_set_new(root, "target", json_text(target->name));
    json_object_set_new(root, "evidence", json_text(evidence_name(evidence)));
    json_object_set_new(root, "evidence_text", json_text(evidence_text(arena, report)));
    json_object_set_new(root, "clock_hz",
                        target->clock_hz != 0 ? json_count(target->clock_hz) : json_null());
    json_object_set_new(root, "end", json_text(end_names[outcome->end]));
    json_object_set_new(root, "cause", json_text(outcome->cause));
    json_object_set_new(root, "pc", json_address(report->pc));
    json_object_set_new(root, "exit_status",
                        finished ? json_integer(outcome->exit_status) : json_null());
    json_object_set_new(root, "cycles", json_count(report->counts->of[PMU_CYCLES]));
    json_object_set_new(root, "instructions", json_count(report->counts->of[PMU_INSTRUCTIONS]));
    json_object_set_new(root, "output", json_text(report->output));
    add_counts(root, report, report->counts);

    json_t *measured = json_array();
    for (size_t i = 0; i < report->measured_count; i++)
        json_array_append_new(measured, measurement_json(report, &report->measured[i]));
    json_object_set_new(root, "measured", measured);
    json_write(out, root);
}

/* ---- Tables, with a column for the run and one for each measured function ---- */

static Table *columns_for(Arena *arena, const SimulationReport *report, TableColumn first)
{
    const TableColumn columns[] = { first, { "run", "Whole run" } };
    Table *table = TABLE_NEW(arena, columns);
    for (size_t i = 0; i < report->measured_count; i++)
        table_add_column(table,
                         (TableColumn){ report->measured[i].name, report->measured[i].name });
    return table;
}

static const PmuCounts *column_counts(const SimulationReport *report, size_t column)
{
    return column == 0 ? report->counts : &report->measured[column - 1].totals;
}

static Table *event_table(Arena *arena, const SimulationReport *report)
{
    Table *table = columns_for(arena, report, (TableColumn){ "event", "Event" });
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        if (!(chosen_events(report) & PMU_BIT(event)))
            continue;
        table_text(table, pmu_event_info(event)->name);
        for (size_t column = 0; column <= report->measured_count; column++)
            table_count(table, column_counts(report, column)->of[event]);
    }
    return table;
}

static Table *metric_table(Arena *arena, const SimulationReport *report)
{
    Table *table = columns_for(arena, report, (TableColumn){ "metric", "Metric" });
    size_t count = 0;
    const Metric *list = metrics_list(&count);
    for (const Metric *metric = list; metric < list + count; metric++) {
        if (!metric_applies(metric, pmu_events(report->core)))
            continue;
        table_text(table, metric->title);
        for (size_t column = 0; column <= report->measured_count; column++) {
            const PmuCounts *counts = column_counts(report, column);
            (metric->is_share ? table_share : table_ratio)(table,
                                                           (double)pmu_sum(counts, metric->part),
                                                           (double)pmu_sum(counts, metric->whole));
        }
    }
    if (report->energy->known) {
        table_text(table, "energy in nJ (an estimate)");
        for (size_t column = 0; column <= report->measured_count; column++)
            table_ratio(table,
                        energy_estimate_picojoules(report->energy, column_counts(report, column)),
                        1000);
    }
    return table;
}

static Table *call_table(Arena *arena, const SimulationReport *report)
{
    static const TableColumn columns[] = {
        { NULL, "Function" },    { NULL, "Calls" },      { NULL, "Min cycles" },
        { NULL, "Mean cycles" }, { NULL, "Max cycles" }, { NULL, "Max time" },
    };
    const uint64_t hertz = core_target(report->core)->clock_hz;
    Table *table = TABLE_NEW(arena, columns);
    for (const Measurement *it = report->measured; it < report->measured + report->measured_count;
         it++) {
        table_text(table, it->name);
        table_count(table, it->call_count);
        if (it->call_count == 0) {
            for (size_t column = 2; column < G_N_ELEMENTS(columns); column++)
                table_none(table);
            continue;
        }
        table_count(table, it->min_cycles);
        table_ratio(table, (double)it->totals.of[PMU_CYCLES], (double)it->call_count);
        table_count(table, it->max_cycles);
        table_text(table,
                   hertz != 0 ? text_time(arena, it->max_cycles, hertz, ROUND_NEAREST) : NULL);
    }
    return table;
}

static const char *ending(Arena *arena, const SimOutcome *outcome)
{
    static const char *const texts[] = {
        [SIM_RETURNED] = "Returned", [SIM_STOPPED] = "Stopped", [SIM_LIMIT] = "Reached the limit",
        [SIM_FAULTED] = "Faulted",   [SIM_STUCK] = "Got stuck",
    };
    return outcome->end == SIM_EXITED
               ? arena_printf(arena, "Exited with status %" PRId32, outcome->exit_status)
               : texts[outcome->end];
}

static void write_table(FILE *out, const Table *table)
{
    text_print(out, "\n");
    table_write_text(table, out, "  ", TABLE_ALL_ROWS);
}

static void write_text(FILE *out, Arena *arena, const SimulationReport *report)
{
    const Target *target = core_target(report->core);
    const uint64_t cycles = report->counts->of[PMU_CYCLES];
    text_print(out, "%s after %s and %s on %s", ending(arena, &report->outcome),
               text_plural(arena, cycles, "cycle"),
               text_plural(arena, report->counts->of[PMU_INSTRUCTIONS], "instruction"),
               target->name);
    if (target->clock_hz != 0)
        text_print(out, ": %s at %s", text_time(arena, cycles, target->clock_hz, ROUND_NEAREST),
                   text_frequency(arena, target->clock_hz));
    text_print(out, ".\n");

    if (report->measured_count > 0)
        write_table(out, call_table(arena, report));
    if (report->events != 0)
        write_table(out, event_table(arena, report));
    write_table(out, metric_table(arena, report));
    text_print(out, "\n");
    text_print_wrapped(out, "Timing: ", evidence_text(arena, report));
}

void report_simulation(FILE *out, ReportFormat format, const SimulationReport *report)
{
    g_autoptr(Arena) arena = arena_new();
    if (format == REPORT_JSON)
        write_json(out, arena, report);
    else if (format == REPORT_CSV)
        table_write_csv(event_table(arena, report), out);
    else
        write_text(out, arena, report);
}

void report_event_list(FILE *out, ReportFormat format, const Core *core)
{
    static const TableColumn columns[] = {
        { "name", "Event" }, { "papi_name", "PAPI" }, { "group", "Group" }, { "summary", "Counts" }
    };
    g_autoptr(Arena) arena = arena_new();
    Table *table = TABLE_NEW(arena, columns);
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        if (!(pmu_events(core) & PMU_BIT(event)))
            continue;
        const PmuEventInfo *info = pmu_event_info(event);
        table_text(table, info->name);
        table_text(table, info->papi_name);
        table_text(table, info->group);
        table_text(table, info->summary);
    }
    if (format == REPORT_JSON) {
        json_t *root = json_report();
        json_object_set_new(root, "target", json_text(core_target(core)->name));
        json_object_set_new(root, "events", table_json(table));
        json_write(out, root);
    } else if (format == REPORT_CSV) {
        table_write_csv(table, out);
    } else {
        table_write_text(table, out, "", TABLE_ALL_ROWS);
    }
}
