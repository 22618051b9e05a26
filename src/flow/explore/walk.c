/* The order in which blocks run, and the states that wait for them. */
#include "flow/explore/explorer.h"

/* Sweeping so many words of memory takes about as long as an instruction. */
enum { WORDS_PER_WORK = 32 };

/* Waiting states are merged at this many, so that a loop's exits do not pile up. */
enum { CROWD = 64 };

States *states_new(void)
{
    return g_ptr_array_new();
}

States *states_of(State *state)
{
    States *states = g_ptr_array_sized_new(2);
    g_ptr_array_add(states, state);
    return states;
}

States *states_copy(const States *states)
{
    States *copy = g_ptr_array_sized_new(states->len);
    for (guint i = 0; i < states->len; i++)
        g_ptr_array_add(copy, state_copy(states_at(states, i)));
    return copy;
}

void states_free(States *states)
{
    if (!states)
        return;
    for (guint i = 0; i < states->len; i++)
        state_free(states_at(states, i));
    g_ptr_array_unref(states);
}

static RegSet live_at(const Frame *frame, uint32_t block)
{
    return block == CFG_NONE ? ~(RegSet)0 : frame->function->blocks[block].live_in;
}

static void gather(Explorer *x, States **waiting, States *states, RegSet live)
{
    if (!*waiting) {
        *waiting = states;
        return;
    }
    guint before = (*waiting)->len;
    g_ptr_array_extend_and_steal(*waiting, states);
    /* Merging at each doubling keeps the cost linear even when few can be merged. */
    if ((*waiting)->len >= CROWD && g_bit_storage(before) != g_bit_storage((*waiting)->len))
        partition_merge(x, *waiting, live);
}

GArray *arrivals_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Arrival));
}

void arrivals_free(GArray *arrivals)
{
    for (guint i = 0; i < arrivals->len; i++)
        states_free(g_array_index(arrivals, Arrival, i).states);
    g_array_unref(arrivals);
}

void arrivals_add(Explorer *x, const Frame *frame, GArray *arrivals, Arrival arrival)
{
    for (guint i = 0; i < arrivals->len; i++) {
        Arrival *earlier = &g_array_index(arrivals, Arrival, i);
        if (earlier->block == arrival.block &&
            (arrival.block != CFG_NONE || earlier->resume == arrival.resume)) {
            gather(x, &earlier->states, arrival.states, live_at(frame, arrival.block));
            return;
        }
    }
    g_array_append_val(arrivals, arrival);
}

void arrivals_move(Explorer *x, const Frame *frame, GArray *to, GArray *from)
{
    for (guint i = 0; i < from->len; i++)
        arrivals_add(x, frame, to, g_array_index(from, Arrival, i));
    g_array_set_size(from, 0);
}

void walk_send(Explorer *x, Frame *frame, Arrival arrival)
{
    Pass *pass = frame->pass;
    if (arrival.block != CFG_NONE && frame->function->blocks[arrival.block].end == BLOCK_STOP)
        arrival = (Arrival){ CFG_NONE, FLOW_NONE, arrival.states };
    if (arrival.block == CFG_NONE || (pass->loop && !cfg_loop_holds(pass->loop, arrival.block)))
        arrivals_add(x, frame, pass->exits, arrival);
    else if (pass->loop && arrival.block == pass->loop->header)
        gather(x, &pass->back, arrival.states, live_at(frame, arrival.block));
    else
        gather(x, &frame->pending[arrival.block], arrival.states, live_at(frame, arrival.block));
}

void walk_block(Explorer *x, Frame *frame, uint32_t index)
{
    const CfgBlock *block = &frame->function->blocks[index];
    States *states = g_steal_pointer(&frame->pending[index]);
    if (explorer_gives_up(x, block) || x->unwinding || !block->can_return ||
        block->end == BLOCK_INVALID) {
        LogEvent event = { .kind = block->can_return ? EVENT_INVALID : EVENT_LEFT_OUT,
                           .block = block };
        log_add(x->log, LOG_EVENTS, &event);
        states_free(states);
        return;
    }
    partition_merge(x, states, block->live_in);
    g_autoptr(GArray) outcomes = g_array_sized_new(FALSE, FALSE, sizeof(Outcome), 2);
    step_block(x, frame, block, states, outcomes);
    x->work += x->machine.swept_words / WORDS_PER_WORK;
    x->machine.swept_words %= WORDS_PER_WORK;
    transfer(x, frame, block, outcomes);
}

static bool is_entered(const Frame *frame, const CfgLoop *loop)
{
    for (uint32_t b = loop->header; b < loop->end; b++)
        if (frame->pending[b])
            return true;
    return false;
}

void walk_pass(Explorer *x, Frame *frame, Pass *pass)
{
    const CfgFunction *function = frame->function;
    pass->outer = frame->pass;
    pass->back = NULL;
    pass->exits = arrivals_new();
    frame->pass = pass;
    uint32_t end = pass->loop ? pass->loop->end : function->block_count;
    for (uint32_t b = pass->loop ? pass->loop->header : 0; b < end; b++) {
        uint32_t loop = function->blocks[b].loop;
        const CfgLoop *inner = loop == CFG_NONE ? NULL : &function->loops[loop];
        if (inner != pass->loop && inner && function->blocks[b].can_return) {
            if (is_entered(frame, inner))
                loops_run(x, frame, inner);
            b = inner->end - 1;
        } else if (frame->pending[b]) {
            walk_block(x, frame, b);
        }
    }
    frame->pass = pass->outer;
}

void walk_pass_from(Explorer *x, Frame *frame, Pass *pass, States *states)
{
    frame->pending[pass->loop ? pass->loop->header : 0] = states;
    walk_pass(x, frame, pass);
}

void pass_clear(Pass *pass)
{
    g_clear_pointer(&pass->back, states_free);
    g_clear_pointer(&pass->exits, arrivals_free);
}
