/* bound/apportion.h - Shares a block's cycles on the worst path among its instructions.
 * The path analysis times whole blocks. Here the core is stepped through a block once more: each
 * instruction gets what it takes with its fastest answers, and what is left goes to those that may
 * miss or meet slow operands, by how much that can cost them. The sum is exact; the shares are
 * estimates. */
#pragma once
#include "bound/overlay.h"
#include "cachemodel/cachemodel.h"

typedef struct Apportioner Apportioner;

/* `bound` is bounded, and `request` is as it was for its models. */
Apportioner *apportioner_new(Arena *arena, const ModelRequest *request, const BoundResult *bound);
/* By instruction of the function's block. They add up to its OverlayBlock.worst.cycles. */
const uint64_t *apportion_block(Apportioner *apportioner, const OverlayFunction *function,
                                uint32_t block);
