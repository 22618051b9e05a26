/* Values that a place takes one after another, as the program reads it. */
#include "sim/machine.h"

void sim_feed(Sim *sim, SimFeed feed)
{
    if (sim->feeds == NULL)
        sim->feeds = arena_array(sim->arena, sizeof(SimFeed));
    g_array_append_val(sim->feeds, feed);
    memory_forget_loads(&sim->memory, feed.address);
    memory_forget_loads(&sim->memory, feed.address + (feed.bytes - 1));
}

static bool has_more_for(const SimFeed *feed, uint32_t first, uint32_t last)
{
    return feed->count > 0 && feed->address <= last && first <= feed->address + (feed->bytes - 1);
}

bool feeds_claim(const Sim *sim, uint32_t first, uint32_t last)
{
    for (guint i = 0; sim->feeds != NULL && i < sim->feeds->len; i++)
        if (has_more_for(&g_array_index(sim->feeds, SimFeed, i), first, last))
            return true;
    return false;
}

void feeds_advance(Sim *sim, uint32_t address, uint32_t bytes)
{
    for (guint i = 0; sim->feeds != NULL && i < sim->feeds->len; i++) {
        SimFeed *feed = &g_array_index(sim->feeds, SimFeed, i);
        if (!has_more_for(feed, address, address + (bytes - 1)))
            continue;
        sim_preset(sim, feed->address, feed->values, feed->bytes);
        feed->values += feed->bytes;
        feed->count--;
    }
}

void feeds_clear(Sim *sim)
{
    if (sim->feeds != NULL)
        g_array_set_size(sim->feeds, 0);
}
