/* Loops that end only because of data which earlier, long loops have written. */
#include "support/shape_program.h"

enum { NODES = 400, STEPS = 6000 };

typedef struct Node {
    struct Node *next;
    u32 key;
} Node;

Node pool[NODES];
u16 hops[STEPS];

static u32 scrambled(u32 seed)
{
    return seed * 69069 + 12345;
}

static Node *sorted_list(u32 count, u32 seed)
{
    Node *head = NULL;
    for (Node *node = pool; node < pool + count; node++) {
        seed = scrambled(seed);
        node->key = seed >> 12;
        Node **link = &head;
        while (*link && (*link)->key < node->key)
            link = &(*link)->next;
        node->next = *link;
        *link = node;
    }
    return head;
}

static void report(const Node *node)
{
    for (; node; node = node->next)
        port = node->key;
}

/* Each level of a nest has only a part of the usual budget for unrolling. */
APART static void sort_in_rounds(u32 outer, u32 inner, u32 count, u32 seed)
{
    for (u32 i = 0; i < outer; i++)
        for (u32 j = 0; j < inner; j++)
            for (u32 k = 0; k < inner; k++)
                report(sorted_list(count, seed));
}

SHAPE(sorts_its_own_list)
{
    sort_in_rounds(2, 2, NODES, 1);
}

/* Longer than any exploration may run. */
SHAPE(sorts_it_again_and_again)
{
    sort_in_rounds(60, 1, NODES, 1);
}

SHAPE(sorts_it_by_an_unknown_seed)
{
    sort_in_rounds(2, 1, NODES, in[0]);
}

APART static void fill_hops(void)
{
    for (u32 pass = 0; pass < 24; pass++)
        for (u32 i = 0; i < STEPS; i++)
            hops[i] = (u16)(i - 1 - (scrambled(i + pass) >> 30) % (i + !i));
}

APART static void follow_hops(void)
{
    for (u32 at = STEPS - 1; at != 0; at = hops[at])
        port = at;
}

SHAPE(follows_its_own_table_in_either_mode)
{
    fill_hops();
    if (in[0])
        follow_hops();
    follow_hops();
}

/* The one unknown entry may send the walk back to its start for ever. */
SHAPE(follows_a_table_with_an_unknown_entry)
{
    fill_hops();
    hops[in[0] % STEPS] = (u16)(in[1] % STEPS);
    follow_hops();
}

int main(void)
{
    sorts_its_own_list();
    sorts_it_again_and_again();
    CALL(sorts_it_by_an_unknown_seed, 7);
    CALL(follows_its_own_table_in_either_mode, 0);
    CALL(follows_its_own_table_in_either_mode, 1);
    CALL(follows_a_table_with_an_unknown_entry, 9, 3);
    return 0;
}
