/* support/shapes.h - Holds small functions, one for each shape of code, against their own runs.
 * The program's main() calls each on its slowest input, among others. */
#pragma once
#include "support/snippet.h"

enum { SHAPE_ANY_BOUND = 0, SHAPE_NO_BOUND = -1, SHAPE_MAYBE_BOUND = -2 };

typedef struct {
    const char *entry;
    int most_percent; /* the WCET's limit, in percent of the slowest run; or one of the above */
} Shape;

typedef struct {
    Toolchain toolchain;
    const char *flags, *target;
    int slack_percent; /* is added to each limit, as for a core whose timing is a range */
    /* With spaces around each: the entries that need only be safe here, if they get a bound. */
    const char *excused;
} ShapeBuild;

/* No run may break a claim, and each shape must get the bound that it names. Reports every failure
 * before it fails the test. */
void assert_shapes(const char *source_path, const ShapeBuild *builds, size_t build_count,
                   const Shape *shapes, size_t shape_count);

#define ASSERT_SHAPES(source_path, builds, shapes)                                                 \
    assert_shapes(source_path, builds, G_N_ELEMENTS(builds), shapes, G_N_ELEMENTS(shapes))
