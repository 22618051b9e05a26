/* annot/outline.h - The loops and tests of a C or C++ file, found without preprocessing it.
 * Macros are not expanded. Every branch of an #if is read, except `#if 0` and the rivals of a
 * branch that leaves braces unbalanced. */
#pragma once
#include "annot/lexer.h"

typedef struct {
    TextPoint first, last; /* where its first and last tokens start */
} TextSpan;

typedef enum {
    CODE_FUNCTION,
    CODE_LOOP,  /* `do ... while (0)` is none */
    CODE_MACRO, /* `NAME(...) { ... }` in a function, which may well be a loop */
} CodeRegionKind;

typedef struct CodeRegion CodeRegion;
struct CodeRegion {
    CodeRegionKind kind;
    const CodeRegion *parent;
    TextSpan whole;
    TextSpan head;    /* holds a loop's condition; a function's name */
    bool counted;     /* a `for` with a condition and a step */
    bool endless;     /* it has no condition, or one that is always true */
    bool branching;   /* its condition may branch without ending it: it has ||, ?:, !( or a call */
    bool has_inner;   /* region */
    bool breaks;      /* a `break` of its own leaves it */
    bool jumps;       /* a `goto` or a `return` is somewhere in it */
    bool holds_label; /* that a `goto` jumps back to */
    bool jumps_back;  /* to a label before it */
    bool recurs_last; /* a function whose call of itself a compiler could turn into a loop */
};

typedef struct {
    const char *text;
    TextPoint at;
    const Token *next; /* the first token of code after it */
} Pragma;

typedef struct {
    const char *name;
    const Token *body, *end;
    const Token *next; /* the first token of code after it */
    bool undefines;
} Macro;

typedef struct {
    const char *text;
    const Token *code; /* all but directives and pragmas; ends with TOKEN_END */
    size_t code_count;
    const CodeRegion *const *regions; /* by their starts */
    size_t region_count;
    const TextSpan *tests; /* of `if` and `switch`, by their starts */
    size_t test_count;
    const TextSpan *skipped; /* the lines that were not read */
    size_t skipped_count;
    const Pragma *pragmas; /* outside macros */
    size_t pragma_count;
    const Macro *macros; /* each #define and #undef, in order */
    size_t macro_count;
    const char *fault; /* why the regions and tests cannot be trusted, or NULL */
} Outline;

const Outline *outline_new(Arena *arena, const char *text);

bool text_span_holds(TextSpan span, TextPoint point);
/* The first token of code at or after the point. */
const Token *outline_token_from(const Outline *outline, TextPoint point);
bool outline_skips(const Outline *outline, TextPoint point);
/* The innermost; NULL if there is none, or the point was skipped. */
const CodeRegion *outline_region_at(const Outline *outline, TextPoint point);
bool outline_in_test(const Outline *outline, TextPoint point);
/* Whether the line holds code and none of it could be a macro that hides a loop. */
bool outline_line_is_plain(const Outline *outline, uint32_t line);
