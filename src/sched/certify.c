#include "sched/certify.h"

#include <string.h>

#include "cert/verify.h"
#include "sched/system.h"

#define MOST_CYCLES ((json_int_t)1 << 60)

static json_t *task_json(const Schedule *schedule, size_t index)
{
    const ScheduleTask *task = &schedule->tasks[index];
    json_t *object = json_pack("{ss}", "name", task->name);
#define PAIR(duration) (json_int_t)(duration).amount, (json_int_t)(duration).per_second
    json_object_update_new(
        object, json_pack("{sIsIsbsbs[II]s[II]s[II]s[II]sIsIsIsI}", "level",
                          (json_int_t)task->level, "threshold", (json_int_t)task->threshold,
                          "by_deadline", task->by_deadline, "has_deadline", task->has_deadline,
                          "period", PAIR(task->period), "deadline", PAIR(task->deadline), "jitter",
                          PAIR(task->jitter), "latency_limit", PAIR(task->latency_limit), "cost",
                          (json_int_t)task->cost, "lead", (json_int_t)task->lead, "blocking",
                          (json_int_t)task->blocking, "holds", (json_int_t)task->holds));
#undef PAIR
    json_t *delays = json_array();
    for (size_t j = 0; j < schedule->count; j++)
        json_array_append_new(
            delays, json_integer((json_int_t)schedule->delays[index * schedule->count + j]));
    json_object_set_new(object, "delays", delays);
    if (task->has_deadline)
        json_object_update_new(
            object, json_pack("{sIsI}", "response_cycles",
                              (json_int_t)response_time(schedule, index).cycles, "deadline_cycles",
                              (json_int_t)duration_floor(task->deadline, schedule->clock_hz)));
    return object;
}

json_t *certify_schedule(const Schedule *schedule)
{
    json_t *tasks = json_array();
    for (size_t i = 0; i < schedule->count; i++)
        json_array_append_new(tasks, task_json(schedule, i));
    return json_pack("{sIso}", "clock_hz", (json_int_t)schedule->clock_hz, "tasks", tasks);
}

static bool read_count(const json_t *json, uint64_t *count)
{
    *count = (uint64_t)json_integer_value(json);
    return json_is_integer(json) && *count <= MOST_CYCLES;
}

static bool read_duration(const json_t *json, Duration *duration)
{
    return read_count(json_array_get(json, 0), &duration->amount) &&
           read_count(json_array_get(json, 1), &duration->per_second);
}

static bool read_task(const json_t *json, const Schedule *schedule, ScheduleTask *task,
                      uint64_t *delays)
{
    uint64_t level = 0;
    uint64_t threshold = 0;
    bool good = read_count(json_object_get(json, "level"), &level) && level < UINT32_MAX &&
                read_count(json_object_get(json, "threshold"), &threshold) &&
                threshold <= level + 1 &&
                read_duration(json_object_get(json, "period"), &task->period) &&
                read_duration(json_object_get(json, "deadline"), &task->deadline) &&
                read_duration(json_object_get(json, "jitter"), &task->jitter) &&
                read_duration(json_object_get(json, "latency_limit"), &task->latency_limit) &&
                read_count(json_object_get(json, "cost"), &task->cost) &&
                read_count(json_object_get(json, "lead"), &task->lead) &&
                read_count(json_object_get(json, "blocking"), &task->blocking) &&
                read_count(json_object_get(json, "holds"), &task->holds) && task->cost > 0 &&
                duration_floor(task->period, schedule->clock_hz) > 0;
    task->name = cert_text(json, "name");
    task->level = (uint32_t)level;
    task->threshold = (uint32_t)threshold;
    task->by_deadline = json_is_true(json_object_get(json, "by_deadline"));
    task->has_deadline = json_is_true(json_object_get(json, "has_deadline"));
    for (size_t j = 0; good && j < schedule->count; j++)
        good = read_count(json_array_get(json_object_get(json, "delays"), j), &delays[j]);
    return good;
}

/* NULL if it holds. */
static const char *fault_of_task(const Schedule *schedule, size_t index, const json_t *json,
                                 const json_t *bounds)
{
    const ScheduleTask *task = &schedule->tasks[index];
    for (size_t i = 0; task->has_deadline && i < json_array_size(bounds); i++) {
        const json_t *bound = json_array_get(bounds, i);
        if (strcmp(cert_text(bound, "name"), task->name) == 0 &&
            (json_int_t)task->cost < json_integer_value(json_object_get(bound, "wcet")))
            return "its cost is below its bound";
    }
    if (!task->has_deadline)
        return json_object_get(json, "response_cycles") ? "it has no deadline" : NULL;
    const uint64_t response = response_time(schedule, index).cycles;
    const uint64_t deadline = duration_floor(task->deadline, schedule->clock_hz);
    if (response != (uint64_t)json_integer_value(json_object_get(json, "response_cycles")) ||
        deadline != (uint64_t)json_integer_value(json_object_get(json, "deadline_cycles")))
        return "its numbers give other times";
    if (task->latency_limit.amount != 0 &&
        response_latency(schedule, index) > duration_floor(task->latency_limit, schedule->clock_hz))
        return "it may wait too long";
    return response > deadline ? "it may miss its deadline" : NULL;
}

bool certify_verify(const json_t *system, const json_t *bounds, const char *path, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const json_t *list = json_object_get(system, "tasks");
    const size_t count = MIN(json_array_size(list), SYSTEM_MAX_TASKS + 2);
    ScheduleTask *tasks = ARENA_NEW(arena, ScheduleTask, count);
    uint64_t *delays = ARENA_NEW(arena, uint64_t, count * count);
    Schedule schedule = { tasks, count, delays, 0 };
    bool holds = count > 0 && count <= SYSTEM_MAX_TASKS + 1 &&
                 read_count(json_object_get(system, "clock_hz"), &schedule.clock_hz);
    for (size_t i = 0; holds && i < count; i++)
        holds = read_task(json_array_get(list, i), &schedule, &tasks[i], &delays[i * count]);
    const DiagPlace place = { path, 0 };
    const char *remedy = "make it again from the same inputs";
    if (!holds)
        diag_add(diag, DIAG_CHECK_FAILED, place, remedy, "the schedule cannot be read");
    for (size_t i = 0; holds && i < count; i++) {
        const char *fault = fault_of_task(&schedule, i, json_array_get(list, i), bounds);
        if (fault)
            diag_add(diag, DIAG_CHECK_FAILED, place, remedy,
                     "the response time of %s is not proven: %s", tasks[i].name, fault);
        holds = !fault;
    }
    return holds;
}
