#include "target/description.h"

#include <string.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/near.h"
#include "base/xml.h"

enum { MAX_DEPTH = 16, MAX_SECTIONS = 1024, MAX_SETTINGS = 256 };

#define FOLDER "targets/"
#define SUFFIX ".xml"
#define FORMAT_VERSION "1"
#define MASTER_PREFIX "master:"

static const char *const cache_names[] = { "icache", "dcache", "cache", "l2", NULL };
static const char *const unnamed_elements[] = { "core", "clock",   "predictor", "energy",
                                                "chip", "control", NULL };

const char *const *target_builtin_names(Arena *arena)
{
    GArray *names = g_array_new(FALSE, FALSE, sizeof(char *));
    for (const EmbeddedFile *file = embedded_files; file->path != NULL; file++) {
        if (!g_str_has_prefix(file->path, FOLDER) || !g_str_has_suffix(file->path, SUFFIX))
            continue;
        char *name = arena_strdup(arena, file->path + strlen(FOLDER));
        name[strlen(name) - strlen(SUFFIX)] = '\0';
        guint at = names->len; /* "ibex" comes before "ibex-maxperf", though its file does not */
        while (at > 0 && strcmp(g_array_index(names, char *, at - 1), name) > 0)
            at--;
        g_array_insert_val(names, at, name);
    }
    const char *const end = NULL;
    g_array_append_val(names, end);
    size_t count = 0;
    return arena_take_array(arena, names, &count);
}

/* ---- Sections ---- */

static Section *find_section(const Description *description, const char *name)
{
    for (guint i = 0; i < description->sections->len; i++) {
        Section *section = g_ptr_array_index(description->sections, i);
        if (g_ascii_strcasecmp(section->name, name) == 0)
            return section;
    }
    return NULL;
}

static Setting *find_setting(const Section *section, const char *key)
{
    for (guint i = 0; section != NULL && i < section->settings->len; i++) {
        Setting *setting = &g_array_index(section->settings, Setting, i);
        if (g_ascii_strcasecmp(setting->key, key) == 0)
            return setting;
    }
    return NULL;
}

const Section *description_section(const Description *description, const char *name)
{
    return find_section(description, name);
}

const Setting *section_setting(const Section *section, const char *key)
{
    return find_setting(section, key);
}

/* The element that a name is kept for, or NULL. */
static const char *reserved_element(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    for (const char *const *element = unnamed_elements; *element != NULL; element++)
        if (strcmp(*element, lower) == 0)
            return *element;
    return g_strv_contains(cache_names, lower) ? "cache" : NULL;
}

bool target_reserves_name(const char *name)
{
    return reserved_element(name) != NULL;
}

static Section *open_section(Description *description, const char *element, const char *name,
                             DiagPlace place)
{
    Section *section = find_section(description, name);
    if (section == NULL) {
        Arena *arena = description->arena;
        section = ARENA_NEW(arena, Section, 1);
        section->element = arena_strdup(arena, element);
        section->name = arena_strdup(arena, name);
        section->settings = arena_adopt(arena, g_array_new(FALSE, FALSE, sizeof(Setting)),
                                        (GDestroyNotify)g_array_unref);
        g_ptr_array_add(description->sections, section);
    }
    section->place = place;
    return section;
}

static void put_setting(Section *section, Setting setting)
{
    Setting *old = find_setting(section, setting.key);
    if (old == NULL)
        g_array_append_val(section->settings, setting);
    else if (g_ascii_strcasecmp(old->value, setting.value) != 0)
        *old = setting;
}

/* ---- Files ---- */

static const char *element_text(Arena *arena, const xmlNode *element)
{
    xmlChar *content = xmlNodeGetContent(element);
    g_autoptr(GRegex) blanks = g_regex_new("\\s+", 0, 0, NULL);
    char *text = g_regex_replace_literal(blanks, (const char *)content, -1, 0, " ", 0, NULL);
    xmlFree(content);
    return arena_adopt(arena, g_strstrip(text), g_free);
}

static void merge_evidence(Description *description, const xmlNode *element)
{
    const char *level = xml_attribute(description->arena, element, "level");
    for (Evidence evidence = EVIDENCE_DESCRIBED; evidence <= EVIDENCE_RTL; evidence++)
        if (strcmp(level, evidence_name(evidence)) == 0)
            description->evidence = evidence;
    description->evidence_text = element_text(description->arena, element);
}

static bool merge_section(Description *description, const xmlNode *element, bool by_user,
                          GHashTable *seen)
{
    Arena *arena = description->arena;
    const char *kind = (const char *)element->name;
    const char *given_name = xml_attribute(arena, element, "name");
    const bool named = !g_strv_contains(unnamed_elements, kind);
    const char *name = named ? given_name : kind;
    const DiagPlace place = xml_place(element);

    const char *problem = NULL;
    const Section *earlier = find_section(description, name);
    if (named && !xml_is(element, "cache") && reserved_element(name) != NULL)
        problem = "is not a name that a region or a master may have";
    else if (earlier != NULL && strcmp(earlier->element, kind) != 0)
        problem = "names both a region and a master";
    else if (!g_hash_table_add(seen, g_ascii_strdown(name, -1)))
        problem = "is described twice in this file";
    else if (description->sections->len >= MAX_SECTIONS)
        problem = "is over the limit of 1024 regions and caches";
    if (problem != NULL) {
        diag_add(description->diag, DIAG_BAD_INPUT, place, "rename or remove it", "'%s' %s", name,
                 problem);
        return false;
    }

    Section *section = open_section(description, kind, name, place);
    for (const xmlAttr *attribute = element->properties; attribute != NULL;
         attribute = attribute->next) {
        const char *key = arena_strdup(arena, (const char *)attribute->name);
        if (attribute->ns != NULL || (named && strcmp(key, "name") == 0))
            continue;
        if (section->settings->len >= MAX_SETTINGS) {
            diag_add(description->diag, DIAG_BAD_INPUT, place, "remove some",
                     "'%s' is over the limit of %d settings", name, MAX_SETTINGS);
            return false;
        }
        char *value = g_strstrip(arena_strdup(arena, xml_attribute(arena, element, key)));
        if (strcmp(key, "image") == 0 || strcmp(key, "svd") == 0)
            value = file_beside(arena, place.file, value);
        put_setting(section, (Setting){ key, value, place, .altered = by_user });
    }
    return true;
}

static bool merge_children(Description *description, xmlNode *root, bool by_user)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    XML_EACH_CHILD(child, root)
    {
        if (xml_is(child, "summary")) {
            description->summary = element_text(description->arena, child);
        } else if (xml_is(child, "evidence")) {
            if (!by_user) /* a copy of a built-in file does not vouch for what was done to it */
                merge_evidence(description, child);
        } else if (!merge_section(description, child, by_user, seen)) {
            return false;
        }
    }
    return true;
}

static bool check_document(Description *description, xmlDoc *document)
{
    const xmlNode *root = xmlDocGetRootElement(document);
    const char *version = xml_attribute(description->arena, root, "version");
    if (!xml_is(root, "target")) {
        diag_add(description->diag, DIAG_BAD_INPUT, xml_place(root),
                 "'cyclebound targets NAME' prints one to start from",
                 "this is not a target file: it starts with <%s>, not <target>", root->name);
        return false;
    }
    if (version != NULL && strcmp(version, FORMAT_VERSION) != 0) {
        diag_add(description->diag, DIAG_BAD_INPUT, xml_place(root),
                 "use a release that reads it, or write the file as version " FORMAT_VERSION,
                 "version '%s' of the target format is not supported", version);
        return false;
    }
    return xml_validate(document, FOLDER "target.xsd",
                        "docs/targets.md has the format, and 'cyclebound targets NAME' an example",
                        description->diag);
}

static const EmbeddedFile *find_builtin(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *path = g_strconcat(FOLDER, lower, SUFFIX, NULL);
    return embedded_find(path);
}

/* `from` is where another file names this one, and has no file at the top. */
static xmlDoc *load_user_file(Description *description, const char *name, DiagPlace from)
{
    Arena *arena = description->arena;
    const char *path = from.file != NULL ? file_beside(arena, from.file, name) : name;
    if (strpbrk(name, "./") != NULL || g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return xml_load(arena, path, description->diag);
    /* Suggesting a near name here would be suggesting a near model. */
    if (g_regex_match_simple("^cortex-(m(1|7|[2-9][0-9]p?)|[ar][0-9]+)\\z", name,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0)) {
        diag_add(description->diag, DIAG_BAD_INPUT, from,
                 "only Cortex-M0, M0+, M3 and M4 are, and their timing does not bound another's",
                 "the core %s is not modelled", name);
        return NULL;
    }
    diag_add(description->diag, DIAG_BAD_INPUT, from,
             near_or_all(arena, name, "give a target file, or one of", target_builtin_names(arena)),
             "unknown target '%s'", name);
    return NULL;
}

static bool merge_target(Description *description, const char *name, DiagPlace from, unsigned depth)
{
    Arena *arena = description->arena;
    if (depth > MAX_DEPTH) {
        diag_add(description->diag, DIAG_BAD_INPUT, from, "break the chain",
                 "targets extend each other in a circle, or more than %d deep", MAX_DEPTH);
        return false;
    }
    const EmbeddedFile *builtin = find_builtin(name);
    xmlDoc *document = builtin != NULL ? xml_parse(arena, builtin->path, builtin->data,
                                                   builtin->size, description->diag)
                                       : load_user_file(description, name, from);
    if (document == NULL || !check_document(description, document))
        return false;

    xmlNode *root = xmlDocGetRootElement(document);
    const char *base = xml_attribute(arena, root, "extends");
    if (base != NULL && !merge_target(description, base, xml_place(root), depth + 1))
        return false;
    description->name = xml_attribute(arena, root, "name");
    if (builtin != NULL)
        description->builtin = description->name;
    return merge_children(description, root, builtin == NULL);
}

Description *description_load(Arena *arena, const char *name, Diag *diag)
{
    Description *description = ARENA_NEW(arena, Description, 1);
    *description = (Description){
        .arena = arena,
        .diag = diag,
        .summary = "",
        .sections = arena_adopt(arena, g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref),
    };
    return merge_target(description, name, (DiagPlace){ 0 }, 0) ? description : NULL;
}

/* ---- Overrides ---- */

static void refuse_section(const Description *description, const char *name, DiagPlace place)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < description->sections->len; i++)
        g_ptr_array_add(names, (char *)((Section *)description->sections->pdata[i])->name);
    g_ptr_array_add(names, NULL);
    diag_add(description->diag, DIAG_BAD_INPUT, place,
             near_or_all(description->arena, name, "it has", (const char *const *)names->pdata),
             "the target %s has no part called '%s'", description->name, name);
}

static bool is_key(const char *key)
{
    return g_regex_match_simple("^[A-Za-z][A-Za-z0-9_-]*\\z", key, G_REGEX_RAW, 0);
}

bool description_override(Description *description, const char *assignment, DiagPlace place)
{
    char *name = arena_strdup(description->arena, assignment);
    char *value = strchr(name, '=');
    char *key = strchr(name, '.');
    const bool split = value != NULL && key != NULL && key < value;
    if (split) {
        *key++ = '\0';
        *value++ = '\0';
    }
    if (!split || !is_key(g_strstrip(key)) || !g_utf8_validate(value, -1, NULL)) {
        diag_add(description->diag, DIAG_BAD_INPUT, place,
                 "write PART.SETTING=VALUE, as in icache.size=8K", "this is not a setting");
        return false;
    }
    const char *element = reserved_element(g_strstrip(name));
    if (g_str_has_prefix(name, MASTER_PREFIX)) {
        name += strlen(MASTER_PREFIX);
        const Section *earlier = find_section(description, name);
        if (!is_key(name) || reserved_element(name) != NULL ||
            (earlier != NULL && strcmp(earlier->element, "master") != 0)) {
            diag_add(description->diag, DIAG_BAD_INPUT, place,
                     "use letters, digits, _ and -, and no name of a region or another part",
                     "a master cannot be called '%s'", name);
            return false;
        }
        element = "master";
    }
    if (element == NULL && find_section(description, name) == NULL) {
        refuse_section(description, name, place);
        return false;
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    put_setting(open_section(description, element, lower, place),
                (Setting){ key, g_strstrip(value), place, .altered = true });
    return true;
}

/* ---- Printing ---- */

static void append_section(GString *xml, const Section *section)
{
    enum { COLUMNS = 96 };
    size_t line_start = xml->len;
    g_string_append_printf(xml, "  <%s", section->element);
    if (!g_strv_contains(unnamed_elements, section->element))
        g_string_append_printf(xml, " name=\"%s\"", section->name);
    for (guint i = 0; i < section->settings->len; i++) {
        const Setting *setting = section_setting_at(section, i);
        g_autofree char *text = g_markup_printf_escaped(" %s=\"%s\"", setting->key, setting->value);
        if (xml->len - line_start + strlen(text) > COLUMNS) {
            line_start = xml->len;
            g_string_append_printf(xml, "\n%*s", (int)strlen(section->element) + 3, "");
        }
        g_string_append(xml, text);
    }
    g_string_append(xml, "/>\n");
}

const char *description_to_xml(const Description *description)
{
    g_autofree char *head =
        g_markup_printf_escaped("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                                "<target version=\"" FORMAT_VERSION "\" name=\"%s\">\n"
                                "  <summary>%s</summary>\n",
                                description->name, description->summary);
    g_autoptr(GString) xml = g_string_new(head);
    for (guint i = 0; i < description->sections->len; i++)
        append_section(xml, g_ptr_array_index(description->sections, i));
    return arena_printf(description->arena, "%s</target>\n", xml->str);
}
