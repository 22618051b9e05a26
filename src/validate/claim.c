#include "validate/claim.h"

#include <inttypes.h>

const char *claim_kind_name(ClaimKind kind)
{
    static const char *const names[CLAIM_KIND_COUNT] = {
        [CLAIM_BOUND] = "bound",
        [CLAIM_EDGE] = "edge",
        [CLAIM_LOOP] = "loop",
        [CLAIM_RECURSION] = "recursion",
        [CLAIM_ROW] = "flow-constraint",
        [CLAIM_VISIT] = "unrolled-path",
        [CLAIM_REGISTER] = "register",
        [CLAIM_ADDRESS] = "address",
        [CLAIM_SWEEP] = "stride",
        [CLAIM_OVERLAP] = "overlap",
        [CLAIM_OPERAND] = "operand",
        [CLAIM_GUARD] = "condition",
        [CLAIM_STACK] = "stack",
        [CLAIM_CALLER] = "caller",
        [CLAIM_ANSWER] = "timing-fact",
        [CLAIM_CACHE_CLASS] = "cache-class",
        [CLAIM_CAP] = "cap",
        [CLAIM_MISSES] = "misses",
        [CLAIM_BLOCK_TIME] = "block-time",
        [CLAIM_ANNOTATION] = "annotation",
        [CLAIM_ASSUMPTION] = "assumption",
        [CLAIM_SETUP] = "chip-setup",
    };
    return names[kind];
}

const char *culprit_name(Culprit culprit)
{
    static const char *const names[] = { "tool", "assumption", "annotation" };
    return names[culprit];
}

void claim_breach(ClaimLog *log, ClaimKind claim, const Fact *fact, uint32_t address,
                  const char *format, ...)
{
    Culprit culprit =
        claim == CLAIM_ASSUMPTION || claim == CLAIM_SETUP ? CULPRIT_ASSUMPTION : CULPRIT_TOOL;
    Breach breach = { claim, fact ? CULPRIT_ANNOTATION : culprit, fact, address, NULL };
    size_t slot = 0;
    while (slot < log->breach_count && log->breaches[slot].claim != claim)
        slot++;
    if (slot < log->breach_count && log->breaches[slot].culprit >= breach.culprit)
        return;
    va_list arguments;
    va_start(arguments, format);
    breach.text = arena_adopt(log->arena, g_strdup_vprintf(format, arguments), g_free);
    va_end(arguments);
    log->breaches[slot] = breach;
    log->breach_count = MAX(log->breach_count, slot + 1);
}

void claim_log_settle(ClaimLog *log)
{
    if (log->breach_count == 1 && log->breaches[0].claim == CLAIM_ASSUMPTION)
        log->breach_count = 0;
    Breach cause = { .culprit = CULPRIT_TOOL };
    for (size_t i = 0; i < log->breach_count; i++)
        if (log->breaches[i].culprit > cause.culprit)
            cause = log->breaches[i];
    if (cause.culprit == CULPRIT_TOOL)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < log->breach_count; i++) {
        Breach breach = log->breaches[i];
        bool same_fact = breach.fact == cause.fact && breach.claim != cause.claim;
        if (breach.claim == CLAIM_BOUND) {
            breach.culprit = cause.culprit;
            breach.fact = cause.fact;
        } else if (breach.culprit != cause.culprit || same_fact) {
            continue;
        }
        log->breaches[kept++] = breach;
    }
    log->breach_count = kept;
}

const char *claim_range_text(Range range, char text[CLAIM_RANGE_BYTES])
{
    g_autoptr(GString) words = g_string_new(NULL);
    g_string_printf(words, "0x%" PRIx32, range.lo);
    if (!range_is_constant(range))
        g_string_append_printf(words, "..0x%" PRIx32, range.lo + range.span);
    if (range.stride > 1)
        g_string_append_printf(words, " in steps of %" PRIu32, range.stride);
    Range plain = range_strided(range.lo, range.span, MAX(range.stride, 1));
    if ((range.zeros & ~plain.zeros) || (range.ones & ~plain.ones))
        g_string_append_printf(words, " with bits 0x%" PRIx32 " clear and 0x%" PRIx32 " set",
                               range.zeros, range.ones);
    g_strlcpy(text, words->str, CLAIM_RANGE_BYTES);
    return text;
}
