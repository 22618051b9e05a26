/* pipemodel/facts.h - What the flow analysis says to a core's questions about data: regions,
 * alignment, operands and overlaps. Where the visits of a node differ, caps say how often each
 * answer can be given. */
#pragma once
#include "cachemodel/cachemodel.h"

SiteTable facts_gather(Arena *arena, const ModelRequest *request);
