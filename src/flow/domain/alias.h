/* flow/domain/alias.h - Memory that shows at two addresses. */
#pragma once
#include "isa/isa.h"
#include "range/range.h"

/* The bytes that a store at one of `starts` may change through the alias. False if none. */
bool memory_alias_reach(const MemoryAlias *alias, Range starts, uint32_t bytes, Range *others);
/* Whether a write to the bytes `written` may change one of `bytes`, directly or through an alias.
 */
bool memory_alias_touches(const MemoryAlias *aliases, size_t count, Range written, Range bytes);
