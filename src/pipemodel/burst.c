#include "pipemodel/burst.h"

enum { WORD_BYTES = 4 };

#define ANY_ANSWER UINT32_MAX

/* Whether each access is of the word after that of the one before. */
static bool is_burst(const Insn *insn)
{
    const Uop *previous = NULL;
    bool base_changed = false;
    for (const Uop *uop = insn->uops; uop < insn->uops + insn->uop_count; uop++) {
        if (uop_is_access(uop)) {
            if (uop->bytes != WORD_BYTES ||
                (previous && (base_changed || uop->op != previous->op || uop->a != previous->a ||
                              uop->imm != previous->imm + WORD_BYTES)))
                return false;
            previous = uop;
        }
        base_changed |= previous && uop->dst == previous->a;
    }
    return true;
}

static const Choice *latest(const GArray *trail, guint *before, QuestionKind kind)
{
    while (*before > 0) {
        const Choice *choice = &g_array_index(trail, Choice, --*before);
        if (choice->question.kind == kind)
            return choice;
    }
    return NULL;
}

/* A burst stays in its region or runs on into the next, and can span none that is longer. */
static AnswerSet region_answers(const Target *target, const Insn *insn, const GArray *trail)
{
    guint before = trail->len;
    const Choice *previous = latest(trail, &before, ASK_REGION);
    if (!previous)
        return ANY_ANSWER;
    const uint32_t current = choice_answer(previous);
    bool crossed = false;
    for (const Choice *choice = previous; choice; choice = latest(trail, &before, ASK_REGION))
        crossed |= choice_answer(choice) != current;

    AnswerSet answers = 1U << current;
    for (size_t i = 0; i < target->region_count; i++) {
        const Region *region = &target->regions[i];
        const Region *next = &target->regions[(i + 1) % target->region_count];
        if (region->last - region->first < insn->access_count * (uint32_t)WORD_BYTES)
            return ANY_ANSWER;
        if (!crossed && region->timing_class == current && region->last + 1 == next->first)
            answers |= 1U << next->timing_class;
    }
    return answers;
}

static uint32_t byte_of(const Question *question)
{
    return question->access * (uint32_t)WORD_BYTES + question->address;
}

/* A word that misses right after its neighbour was looked up starts a line, and the rest of that
 * line then hits. */
static bool is_in_fresh_line(const Target *target, const GArray *trail, const Question *question)
{
    const CacheSpec *cache = target_cache(target, PORT_DATA, 0);
    const bool unified = cache == target_cache(target, PORT_CODE, 0);
    if (cache->locked_count > 0 || (question->kind == ASK_STORE && !cache->write_allocate))
        return false;
    const uint32_t here = byte_of(question);
    const Choice *later = NULL;
    for (guint i = trail->len; i-- > 0;) {
        const Choice *choice = &g_array_index(trail, Choice, i);
        const QuestionKind kind = choice->question.kind;
        if (kind > ASK_FLUSH_DATA || (kind == ASK_FETCH && !unified))
            continue;
        const uint32_t above = later ? byte_of(&later->question) : here;
        const uint32_t byte = byte_of(&choice->question);
        if (kind != question->kind || byte > above)
            return false;
        if (later && (choice_answer(later) & OUTCOME_MISS))
            return here - byte <= cache->line_bytes;
        later = choice;
    }
    return false;
}

AnswerSet burst_answers(const Target *target, const Insn *insn, const GArray *trail,
                        const Question *question)
{
    /* The even answers are the hits of the first level. */
    const AnswerSet first_level_hits = 0x55555555;
    guint before = trail->len;
    const Choice *previous = latest(trail, &before, question->kind);
    if (!previous || question->kind == ASK_FETCH || !is_burst(insn))
        return ANY_ANSWER;
    switch (question->kind) {
    case ASK_ALIGNMENT:
        return 1U << choice_answer(previous);
    case ASK_REGION:
        return previous->question.access + 1 == question->access
                   ? region_answers(target, insn, trail)
                   : ANY_ANSWER;
    case ASK_LOAD:
    case ASK_STORE:
        return is_in_fresh_line(target, trail, question) ? first_level_hits : ANY_ANSWER;
    default:
        return ANY_ANSWER;
    }
}
