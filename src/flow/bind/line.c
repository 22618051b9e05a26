/* Loops and the lines that name them. */
#include "flow/bind/line.h"

static bool starts_on_line(const CodeRegion *region, SourcePosition line)
{
    if (region->kind == CODE_FUNCTION)
        return false;
    const TextPoint point = { line.line, line.column };
    if (line.column > 0)
        return text_point_compare(region->whole.first, point) == 0 ||
               text_span_holds(region->head, point);
    /* The head of a `do` starts at its body's last token, which may stand on a line before. */
    const bool is_do = text_point_compare(region->whole.first, region->head.first) != 0;
    return region->whole.first.line == line.line ||
           (is_do ? region->head.last.line == line.line
                  : region->head.first.line <= line.line && line.line <= region->head.last.line);
}

static size_t regions_on_line(const Outline *outline, SourcePosition line, const CodeRegion **found)
{
    size_t count = 0;
    for (size_t i = 0; i < outline->region_count; i++) {
        if (starts_on_line(outline->regions[i], line)) {
            *found = outline->regions[i];
            count++;
        }
    }
    return count;
}

/* The position of the branch in the function that holds the whole loop. */
static SourcePosition position_in_loop(const LoopShape *shape, const LoopBranch *branch)
{
    SourcePosition position = branch->position;
    for (const SourceInstance *instance = branch->instance; instance && instance != shape->instance;
         instance = instance->caller)
        position = instance->call;
    return position;
}

static bool exits_on_line(const LoopShape *shape, const LoopBranch *branch, Site site)
{
    return branch->exits && site_holds_position(site, position_in_loop(shape, branch));
}

bool bind_loop_exits_on(const LoopShape *shape, Site site)
{
    for (size_t i = 0; i < shape->branch_count; i++)
        if (exits_on_line(shape, &shape->branches[i], site))
            return true;
    return false;
}

static bool has_code_on_line(const Binder *binder, const CfgBlock *block, Site site)
{
    site.line.column = 0;
    for (uint32_t i = 0; i < block->insn_count; i++)
        if (site_holds_position(site, image_position_at(binder->image, block->insns[i].address)))
            return true;
    return false;
}

/* A back edge that has nothing of the line may restart the loop from outside it. */
static bool back_edges_agree(const Binder *binder, const CfgFunction *function, const CfgLoop *loop,
                             const bool *tests, Site site)
{
    if (bind_back_edge_count(function, loop) == 1)
        return true;
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const CfgBlock *block = &function->blocks[b];
        bool agrees = !bind_jumps_to(block, loop->header) || tests[b] ||
                      has_code_on_line(binder, block, site);
        for (uint32_t test = loop->header; test < loop->end && block->insn_count == 1; test++)
            agrees |= tests[test] && bind_jumps_to(&function->blocks[test], b);
        if (!agrees)
            return false;
    }
    return true;
}

/* As when the line's own loop is gone, and its test now ends a `for (;;)` around it. */
static bool closes_on_earlier_line(const Binder *binder, const CfgFunction *function,
                                   const CfgLoop *loop, const LoopShape *shape, Site site)
{
    for (uint32_t b = loop->header; b < loop->end; b++) {
        const Insn *last = cfg_last_insn(&function->blocks[b]);
        const SourcePosition position = image_position_at(binder->image, last->address);
        if (bind_jumps_to(&function->blocks[b], loop->header) && last->control != CONTROL_NEXT &&
            position.file == site.line.file && position.line != 0 &&
            position.line < site.line.line &&
            image_instance_at(binder->image, last->address) == shape->instance)
            return true;
    }
    return false;
}

/* Another loop of this copy of the function that ends on the line, and is no copy of this one. */
static bool has_rival(Binder *binder, const CfgFunction *function, const CfgLoop *loop,
                      const LoopBranch *test, Site site)
{
    const LoopShape *shape = bind_shape(binder, function, loop);
    for (const CfgLoop *other = function->loops; other < function->loops + function->loop_count;
         other++) {
        const LoopShape *rival = bind_shape(binder, function, other);
        const bool nested =
            cfg_loop_holds(loop, other->header) || cfg_loop_holds(other, loop->header);
        for (size_t i = 0;
             other != loop && rival->instance == shape->instance && i < rival->branch_count; i++) {
            const LoopBranch *branch = &rival->branches[i];
            if (exits_on_line(rival, branch, site) &&
                (nested ||
                 position_in_loop(rival, branch).column != position_in_loop(shape, test).column))
                return true;
        }
    }
    return false;
}

const char *bind_line_doubt(Binder *binder, const CfgFunction *function, const CfgLoop *loop,
                            Site site)
{
    const LoopShape *shape = bind_shape(binder, function, loop);
    g_autofree bool *tests = g_new0(bool, loop->end);
    const LoopBranch *test = NULL;
    for (size_t i = 0; i < shape->branch_count; i++) {
        tests[shape->branches[i].block] = exits_on_line(shape, &shape->branches[i], site);
        test = tests[shape->branches[i].block] ? &shape->branches[i] : test;
    }
    if (!test || bind_cycle_avoids(function, loop, tests, NULL))
        return "it can repeat without passing a test on that line";
    if (closes_on_earlier_line(binder, function, loop, shape, site))
        return "it closes on an earlier line, and may be the loop around that one";
    if (!back_edges_agree(binder, function, loop, tests, site))
        return "it has several back edges, and may be two loops merged";
    return has_rival(binder, function, loop, test, site) ? "several loops end on that line" : NULL;
}

static SourcePosition start_of(const Nest *nest)
{
    return (SourcePosition){ nest->file, nest->region->whole.first.line,
                             nest->region->whole.first.column };
}

bool bind_is_source_loop(const LoopShape *shape)
{
    return shape->nest_count > 0 && shape->nests[0]->region &&
           shape->nests[0]->region->kind != CODE_FUNCTION;
}

/* Without the source, a test in an inlined function may belong to a loop of the caller's. */
static bool is_all_in_instance(const Binder *binder, const CfgFunction *function,
                               const CfgLoop *loop, const SourceInstance *instance)
{
    for (uint32_t b = loop->header; b < loop->end && instance; b++) {
        const SourceInstance *at =
            image_instance_at(binder->image, cfg_last_insn(&function->blocks[b])->address);
        while (at && at != instance)
            at = at->caller;
        if (!at)
            return false;
    }
    return true;
}

SourcePosition bind_line_for_loop(Binder *binder, const CfgFunction *function, const CfgLoop *loop)
{
    const LoopShape *shape = bind_shape(binder, function, loop);
    const CodeRegion *region = NULL;
    SourcePosition best = { 0 };
    if (bind_is_source_loop(shape)) {
        if (shape->nest_count > 1 || shape->doubt)
            return best;
        best = start_of(shape->nests[0]);
        const SourcePosition line = { best.file, best.line, 0 };
        const Outline *outline = sources_outline(binder->sources, best.file);
        return regions_on_line(outline, line, &region) == 1 ? line : best;
    }
    for (size_t i = 0; i < shape->branch_count; i++) {
        Site site = { .line = position_in_loop(shape, &shape->branches[i]) };
        site.line.column = 0;
        if ((!best.file || site.line.line < best.line) && shape->branches[i].exits &&
            !bind_line_region(binder, site.line, &region) &&
            !bind_line_doubt(binder, function, loop, site))
            best = site.line;
    }
    return is_all_in_instance(binder, function, loop, shape->instance) ? best
                                                                       : (SourcePosition){ 0 };
}

size_t bind_line_region(Binder *binder, SourcePosition line, const CodeRegion **region)
{
    const Outline *outline = sources_outline(binder->sources, line.file);
    const size_t count = outline ? regions_on_line(outline, line, region) : 0;
    if (count > 0 || !outline || !outline_line_is_plain(outline, line.line))
        return count;
    /* OTAWA takes lines of the body too. In a loop with none inside it, that cannot go wrong. */
    const CodeRegion *around =
        outline_region_at(outline, outline_token_from(outline, (TextPoint){ line.line, 0 })->at);
    if (!around || around->kind == CODE_FUNCTION || around->has_inner || around->holds_label)
        return 0;
    *region = around;
    return 1;
}

SourcePosition bind_loop_position(Binder *binder, const CfgFunction *function, const CfgLoop *loop)
{
    const LoopShape *shape = bind_shape(binder, function, loop);
    if (bind_is_source_loop(shape))
        return start_of(shape->nests[0]);
    SourcePosition best = bind_line_for_loop(binder, function, loop);
    for (size_t i = shape->branch_count; !best.file && i-- > 0;)
        if (shape->branches[i].exits)
            best = position_in_loop(shape, &shape->branches[i]);
    return best.file ? best
                     : image_position_at(binder->image, function->blocks[loop->header].address);
}
