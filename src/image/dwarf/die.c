#include "image/dwarf/die.h"

/* Real chains have three links at most; a damaged file may have a cycle. */
enum { MAX_ORIGINS = 16 };

const DieAttribute *die_attribute(const Die *die, uint16_t name)
{
    for (uint32_t i = 0; die && i < die->attribute_count; i++)
        if (die->attributes[i].name == name)
            return &die->attributes[i];
    return NULL;
}

const Die *die_providing(const Die *die, uint16_t name)
{
    for (int links = 0; die && links < MAX_ORIGINS; links++) {
        if (die_attribute(die, name))
            return die;
        const DieAttribute *origin = die_attribute(die, DW_AT_abstract_origin);
        if (!origin)
            origin = die_attribute(die, DW_AT_specification);
        die = origin && origin->form == DIE_REFERENCE ? origin->target : NULL;
    }
    return NULL;
}

static const DieAttribute *inherited(const Die *die, uint16_t name, DieForm form)
{
    const DieAttribute *attribute = die_attribute(die_providing(die, name), name);
    return attribute && attribute->form == form ? attribute : NULL;
}

const char *die_string(const Die *die, uint16_t name)
{
    const DieAttribute *attribute = inherited(die, name, DIE_STRING);
    return attribute ? attribute->string : NULL;
}

const Die *die_target(const Die *die, uint16_t name)
{
    const DieAttribute *attribute = inherited(die, name, DIE_REFERENCE);
    return attribute ? attribute->target : NULL;
}

uint64_t die_number(const Die *die, uint16_t name, uint64_t otherwise)
{
    const DieAttribute *attribute = inherited(die, name, DIE_NUMBER);
    return attribute ? attribute->number : otherwise;
}

const char *die_name(const Die *die)
{
    const char *name = die_string(die, DW_AT_name);
    return name ? name : "";
}

static SourcePosition position_of(const Die *die, uint16_t file, uint16_t line, uint16_t column)
{
    /* After link-time optimisation the origin is in another unit, with its own file numbers. */
    const Die *provider = die_providing(die, file);
    uint64_t number = die_number(provider, file, UINT64_MAX);
    return (SourcePosition){
        .file =
            provider && number < provider->unit->file_count ? provider->unit->files[number] : NULL,
        .line = (uint32_t)die_number(die, line, 0),
        .column = (uint32_t)die_number(die, column, 0),
    };
}

SourcePosition die_declared(const Die *die)
{
    return position_of(die, DW_AT_decl_file, DW_AT_decl_line, DW_AT_decl_column);
}

SourcePosition die_call(const Die *die)
{
    return position_of(die, DW_AT_call_file, DW_AT_call_line, DW_AT_call_column);
}
