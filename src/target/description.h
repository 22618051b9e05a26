/* target/description.h - A target as text: the files that it extends and the command line's
 * overrides, merged into sections of located settings. Nothing here knows what a setting means. */
#pragma once
#include "target/target.h"

typedef struct {
    const char *key, *value;
    DiagPlace place;
    bool altered; /* a user gave it another value than the built-in target has */
} Setting;

/* One element of a target file. Its name is what --set calls it. */
typedef struct {
    const char *element, *name;
    DiagPlace place;  /* of its latest mention */
    GArray *settings; /* of Setting */
} Section;

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *name, *summary;
    const char *builtin; /* the built-in target that it is or starts from, or NULL */
    Evidence evidence;   /* of that */
    const char *evidence_text;
    GPtrArray *sections; /* of Section */
} Description;

/* `name` is a built-in target or a file. NULL, with the reason in `diag`, on failure. */
Description *description_load(Arena *arena, const char *name, Diag *diag);
/* Applies "section.key=value". */
bool description_override(Description *description, const char *assignment, DiagPlace place);
const char *description_to_xml(const Description *description);

/* These are NULL if there is none. */
const Section *description_section(const Description *description, const char *name);
const Setting *section_setting(const Section *section, const char *key);

static inline const Setting *section_setting_at(const Section *section, size_t index)
{
    return &g_array_index(section->settings, Setting, index);
}
