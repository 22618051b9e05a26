#include "estimate/switches.h"

/* Each case found has the function decoded again. */
enum { MAX_DECODED_INSNS = 400000 };

typedef struct {
    const Image *image;
    const Isa *isa;
    const ImageSymbol *symbol;
    const CfgFunction *function;
} Search;

static bool is_data(const Search *self, uint32_t address)
{
    return image_content_at(self->image, address) == IMAGE_CONTENT_DATA;
}

static bool is_inside(const Search *self, uint32_t address)
{
    return address - self->symbol->address < self->symbol->size;
}

/* On ARMv6-M, a helper is called with the table behind the call. */
static bool is_switch(const Search *self, const CfgBlock *block)
{
    if (block->insn_count == 0 || !is_inside(self, block->address))
        return false;
    const Insn *last = cfg_last_insn(block);
    if (block->end == BLOCK_CALL)
        return block->successor_count > 0 && is_data(self, insn_end(last));
    return block->end == BLOCK_JUMP_REG && last->control == CONTROL_JUMP_REG;
}

/* Padding before a table or at the end. */
static bool is_padding(const Search *self, uint32_t address)
{
    const uint32_t next = address + self->isa->code_align;
    uint32_t halfword = 0;
    if (image_info(self->image)->machine != IMAGE_ARM ||
        !image_read(self->image, address, 2, &halfword))
        return false;
    const bool is_nop = halfword == 0xbf00 || halfword == 0x46c0 || halfword == 0;
    return is_nop && (!is_inside(self, next) || is_data(self, next) || halfword == 0);
}

/* CFG_NONE if there is none. `covered` may be NULL. */
static uint32_t next_code(const Search *self, uint32_t address, const bool *covered)
{
    for (; is_inside(self, address); address += self->isa->code_align)
        if (!(covered && covered[address - self->symbol->address]) && !is_data(self, address) &&
            !is_padding(self, address))
            return image_function_starting_at(self->image, address) ? CFG_NONE : address;
    return CFG_NONE;
}

static uint32_t first_unreached(const Search *self)
{
    g_autofree bool *covered = g_new0(bool, self->symbol->size);
    for (uint32_t b = 0; b < self->function->block_count; b++) {
        const CfgBlock *block = &self->function->blocks[b];
        const uint32_t end =
            block->insn_count ? insn_end(cfg_last_insn(block)) : block->address + 1;
        for (uint32_t at = block->address; at != end && is_inside(self, at); at++)
            covered[at - self->symbol->address] = true;
    }
    return next_code(self, self->symbol->address, covered);
}

static bool reveal_case(Cfg *cfg, const Search *self)
{
    uint32_t unreached = 0;
    uint32_t site = CFG_NONE;
    for (uint32_t b = 0; b < self->function->block_count; b++) {
        const CfgBlock *block = &self->function->blocks[b];
        if (!is_switch(self, block))
            continue;
        const Insn *last = cfg_last_insn(block);
        /* Until such a call has a target, its table is decoded as if it were code. */
        const uint32_t behind = next_code(self, insn_end(last), NULL);
        if (block->end == BLOCK_CALL && behind != CFG_NONE &&
            cfg_add_target(cfg, last->address, behind))
            return true;
        unreached = site == CFG_NONE ? first_unreached(self) : unreached;
        if (site == CFG_NONE || unreached - last->address < unreached - site)
            site = last->address;
    }
    return site != CFG_NONE && unreached != CFG_NONE && cfg_add_target(cfg, site, unreached);
}

const CfgFunction *switches_decode(Cfg *cfg, const Image *image, const Isa *isa, uint32_t address)
{
    Search self = { image, isa, image_function_starting_at(image, address),
                    cfg_function(cfg, address) };
    size_t room = 0;
    if (!self.symbol || !image_bytes_at(image, address, &room) || self.symbol->size > room)
        return self.function;
    for (size_t work = 0; work < MAX_DECODED_INSNS && reveal_case(cfg, &self);
         work += self.function->insn_count) {
        cfg_forget(cfg, address);
        self.function = cfg_function(cfg, address);
    }
    return self.function;
}
