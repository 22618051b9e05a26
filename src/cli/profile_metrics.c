/* The profile command's --metric: derived columns, as formulas over the events that are counted. */
#include "cli/profile.h"
#include "sim/metrics.h"

#define ENERGY "energy"

enum { PICOJOULES_A_NANOJOULE = 1000 };

typedef struct {
    ProfileJob *job;
    PmuSet counted, used;
    size_t index_of[PMU_EVENT_COUNT]; /* among the trace's metrics, of those counted */
    GArray *formulas;
} Chooser;

static void find_counted(Chooser *chooser)
{
    const TraceInfo *info = &chooser->job->info;
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        for (size_t i = 0; i < info->metric_count; i++) {
            if (strcmp(info->metrics[i], pmu_event_info(event)->name) == 0) {
                chooser->counted |= PMU_BIT(event);
                chooser->index_of[event] = i;
            }
        }
    }
}

static void add_formula(Chooser *chooser, const Formula *formula)
{
    for (guint i = 0; i < chooser->formulas->len; i++)
        if (strcmp(g_array_index(chooser->formulas, Formula, i).key, formula->key) == 0)
            return;
    g_array_append_vals(chooser->formulas, formula, 1);
}

/* False unless all its events are counted. */
static bool add_ratio(Chooser *chooser, const Metric *metric)
{
    const PmuSet events = metric->part | metric->whole;
    if ((events & ~chooser->counted) != 0)
        return false;
    Formula formula = { metric->key, metric->short_title, .is_share = metric->is_share };
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        formula.part[chooser->index_of[event]] += (metric->part & PMU_BIT(event)) != 0;
        formula.whole[chooser->index_of[event]] += (metric->whole & PMU_BIT(event)) != 0;
    }
    chooser->used |= events;
    add_formula(chooser, &formula);
    return true;
}

static bool add_energy(Chooser *chooser)
{
    ProfileJob *job = chooser->job;
    EnergyModel model;
    if (job->origin != FROM_RUN ||
        !energy_model_read(job->cli->arena, job->run.config.core, &model, job->cli->diag) ||
        !model.known)
        return false;
    Formula formula = { "estimated_nanojoules", "nJ (estimate)",
                        .divisor = PICOJOULES_A_NANOJOULE };
    for (PmuEvent event = 0; event < PMU_EVENT_COUNT; event++) {
        formula.part[chooser->index_of[event]] += model.picojoules[event];
        chooser->used |= model.picojoules[event] != 0 ? PMU_BIT(event) : 0;
    }
    add_formula(chooser, &formula);
    return true;
}

static bool refuse(const ProfileJob *job, const char *name)
{
    if (strcmp(name, ENERGY) == 0)
        return cli_usage_error(job->cli,
                               "run it on a target that has them, or add some as in "
                               "--set energy.CYCLES=12.5",
                               "--metric energy needs the costs of events");
    if (job->origin == FROM_RUN)
        return cli_usage_error(job->cli, "--metric all shows those that it has",
                               "%s lacks the events for %s", job->info.target, name);
    return cli_usage_error(job->cli, "record it again, with this --metric",
                           "the trace lacks the events for %s", name);
}

static bool choose(Chooser *chooser, const char *typed)
{
    size_t count = 0;
    const Metric *metrics = metrics_list(&count);
    const char **names = ARENA_NEW(chooser->job->cli->arena, const char *, count + 2);
    for (size_t i = 0; i < count; i++)
        names[i] = metrics[i].key;
    names[count] = ENERGY;
    names[count + 1] = "all";
    size_t chosen = 0;
    if (!cli_parse_choice(chooser->job->cli, "--metric", typed, names, count + 2, &chosen))
        return false;
    for (size_t i = 0; i <= count; i++) {
        if (chosen != i && chosen != count + 1)
            continue;
        const bool added = i < count ? add_ratio(chooser, &metrics[i]) : add_energy(chooser);
        if (diag_has(chooser->job->cli->diag, DIAG_BAD_INPUT))
            return false;
        if (!added && chosen == i)
            return refuse(chooser->job, names[i]);
    }
    return true;
}

bool profile_choose_formulas(ProfileJob *job, PmuSet *used)
{
    Chooser chooser = { job, .formulas = arena_array(job->cli->arena, sizeof(Formula)) };
    find_counted(&chooser);
    g_autofree char *list = g_strjoinv(",", job->options.metrics);
    g_auto(GStrv) names = g_strsplit(list, ",", -1);
    for (size_t i = 0; names[i]; i++)
        if (!choose(&chooser, g_strstrip(names[i])))
            return false;
    job->report.formulas = (const Formula *)(const void *)chooser.formulas->data;
    job->report.formula_count = chooser.formulas->len;
    *used |= chooser.used;
    return true;
}
