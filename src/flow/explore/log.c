#include "flow/explore/log.h"

Log *log_new(Arena *arena)
{
    static const guint sizes[LOG_TABLE_COUNT] = {
        [LOG_VISITS] = sizeof(LogVisit),       [LOG_STEPS] = sizeof(uint32_t),
        [LOG_LINKS] = sizeof(LogLink),         [LOG_ACCESSES] = sizeof(FlowAccess),
        [LOG_OPERANDS] = sizeof(FlowOperands), [LOG_COSTS] = sizeof(LogCost),
        [LOG_EPISODES] = sizeof(LogEpisode),   [LOG_FOLDS] = sizeof(LogFold),
        [LOG_EVENTS] = sizeof(LogEvent),
    };
    Log *log = ARENA_NEW(arena, Log, 1);
    for (int table = 0; table < LOG_TABLE_COUNT; table++)
        log->tables[table] = arena_adopt(arena, g_array_sized_new(FALSE, TRUE, sizes[table], 1),
                                         (GDestroyNotify)g_array_unref);
    return log;
}

LogMark log_mark(const Log *log)
{
    LogMark mark = { .weight = log->weight };
    for (int table = 0; table < LOG_TABLE_COUNT; table++)
        mark.lengths[table] = log->tables[table]->len;
    return mark;
}

void log_undo(Log *log, const LogMark *mark)
{
    for (int table = 0; table < LOG_TABLE_COUNT; table++)
        g_array_set_size(log->tables[table], mark->lengths[table]);
    log->weight = mark->weight;
}

uint32_t log_add(Log *log, LogTable table, const void *item)
{
    return g_array_append_vals(log->tables[table], item, 1)->len - 1;
}
