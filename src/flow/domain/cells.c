#include "flow/domain/cells.h"

/* A branch holds the words whose addresses match `prefix` above `bit`. A leaf is one word. */
struct Cells {
    uint32_t references;
    uint32_t prefix;
    uint32_t bit; /* 0 for a leaf */
    uint8_t bytes[4];
    bool saved;
    union {
        Cells *children[2];
        Value values[4]; /* of the cell that starts at each byte */
    };
};

Cells *cells_share(Cells *cells)
{
    if (cells)
        cells->references++;
    return cells;
}

void cells_release(Cells *cells)
{
    if (!cells || --cells->references > 0)
        return;
    if (cells->bit) {
        cells_release(cells->children[0]);
        cells_release(cells->children[1]);
    }
    g_free(cells);
}

static uint32_t span_of(const Cells *node)
{
    return node->bit ? node->bit | (node->bit - 1) : 3;
}

static bool covers(const Cells *node, uint32_t address)
{
    return (address & ~span_of(node)) == node->prefix;
}

static Cell cell_of(const Cells *leaf, uint32_t byte)
{
    return (Cell){ leaf->prefix + byte, leaf->bytes[byte], leaf->saved, leaf->values[byte] };
}

Cell cells_at(const Cells *cells, uint32_t address)
{
    while (cells && cells->bit)
        cells = cells->children[(address & cells->bit) != 0];
    if (cells && covers(cells, address))
        for (uint32_t byte = 0; byte <= (address & 3); byte++)
            if (byte + cells->bytes[byte] > (address & 3))
                return cell_of(cells, byte);
    return (Cell){ 0 };
}

static Cells *make_private(Cells **slot)
{
    Cells *node = *slot;
    if (node->references > 1) {
        node->references--;
        node = *slot = g_memdup2(node, sizeof *node);
        node->references = 1;
        if (node->bit) {
            cells_share(node->children[0]);
            cells_share(node->children[1]);
        }
    }
    return node;
}

static Cells *new_node(uint32_t prefix, uint32_t bit)
{
    Cells *node = g_new(Cells, 1);
    *node = (Cells){ .references = 1, .prefix = prefix, .bit = bit };
    return node;
}

static Cells *private_leaf(Cells **slot, uint32_t address)
{
    while (*slot && covers(*slot, address)) {
        Cells *node = make_private(slot);
        if (!node->bit)
            return node;
        slot = &node->children[(address & node->bit) != 0];
    }
    Cells *leaf = new_node(address & ~3U, 0);
    if (!*slot)
        return *slot = leaf;
    uint32_t bit = 0x80000000U >> __builtin_clz(leaf->prefix ^ (*slot)->prefix);
    Cells *branch = new_node(address & ~(bit | (bit - 1)), bit);
    branch->children[(address & bit) != 0] = leaf;
    branch->children[(address & bit) == 0] = *slot;
    *slot = branch;
    return leaf;
}

void cells_put(Cells **cells, Cell cell)
{
    Cells *leaf = private_leaf(cells, cell.address);
    uint32_t start = cell.address & 3;
    for (uint32_t byte = 0; byte < start + cell.bytes; byte++)
        if (byte + leaf->bytes[byte] > start)
            leaf->bytes[byte] = 0;
    leaf->bytes[start] = cell.bytes;
    leaf->values[start] = cell.value;
    leaf->saved = cell.saved;
}

typedef struct {
    uint32_t first, last;
    CellEditor *edit;
    CellMerger *merge;
    void *context;
    size_t words; /* that have been visited */
} Rewrite;

static bool same_cell(Cell a, Cell b)
{
    return a.bytes == b.bytes && a.saved == b.saved && value_equal(a.value, b.value);
}

/* Returns `leaf` itself if nothing changed, else a new one or NULL. */
static Cells *rewrite_leaf(Cells *leaf, const Cells *other, const Rewrite *rewrite)
{
    Cells copy = *leaf;
    bool changed = false;
    bool any = false;
    for (uint32_t byte = 0; byte < 4; byte++) {
        Cell before = cell_of(leaf, byte);
        Cell cell = before;
        if (cell.bytes == 0)
            continue;
        if (rewrite->merge) {
            Cell twin = cells_at(other, cell.address);
            if (twin.address != cell.address || twin.bytes != cell.bytes)
                twin = (Cell){ 0 };
            if (!same_cell(cell, twin))
                rewrite->merge(rewrite->context, &cell, twin);
        } else if (rewrite->edit && cell.address <= rewrite->last &&
                   cell.address + cell.bytes - 1 >= rewrite->first) {
            rewrite->edit(rewrite->context, &cell);
        }
        changed |= !same_cell(cell, before);
        any |= cell.bytes != 0;
        copy.bytes[byte] = cell.bytes;
        copy.values[byte] = cell.value;
        copy.saved = cell.saved;
    }
    copy.references = 1;
    return !changed ? leaf : any ? g_memdup2(&copy, sizeof copy) : NULL;
}

/* Returns `node` itself if nothing changed, else a new reference. */
static Cells *rewrite_tree(Cells *node, const Cells *other, Rewrite *rewrite)
{
    while (other && other->bit > node->bit)
        other = other->children[(node->prefix & other->bit) != 0];
    if (node == other || node->prefix > rewrite->last ||
        node->prefix + span_of(node) < rewrite->first)
        return node;
    if (!node->bit) {
        rewrite->words++;
        return rewrite_leaf(node, other, rewrite);
    }

    Cells *children[2];
    for (int side = 0; side < 2; side++)
        children[side] = rewrite_tree(node->children[side], other, rewrite);
    if (children[0] == node->children[0] && children[1] == node->children[1])
        return node;
    for (int side = 0; side < 2; side++)
        if (children[side] == node->children[side])
            cells_share(children[side]);
    if (!children[0] || !children[1])
        return children[0] ? children[0] : children[1];
    Cells *branch = new_node(node->prefix, node->bit);
    branch->children[0] = children[0];
    branch->children[1] = children[1];
    return branch;
}

static size_t rewrite_map(Cells **cells, const Cells *other, Rewrite *rewrite)
{
    Cells *before = *cells;
    Cells *after = before ? rewrite_tree(before, other, rewrite) : NULL;
    if (after != before) {
        *cells = after;
        cells_release(before);
    }
    return rewrite->words;
}

size_t cells_edit(Cells **cells, uint32_t first, uint32_t last, CellEditor *edit, void *context)
{
    return rewrite_map(cells, NULL, &(Rewrite){ first, last, edit, NULL, context, 0 });
}

static void drop(void *context, Cell *cell)
{
    (void)context;
    cell->bytes = 0;
}

void cells_drop(Cells **cells, uint32_t first, uint32_t last)
{
    cells_edit(cells, first, last, drop, NULL);
}

size_t cells_merge(Cells **cells, const Cells *other, CellMerger *merge, void *context)
{
    return rewrite_map(cells, other, &(Rewrite){ 0, UINT32_MAX, NULL, merge, context, 0 });
}
