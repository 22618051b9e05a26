#include "report/certificate.h"

#include "base/file.h"
#include "base/xml.h"
#include "cert/verify.h"
#include "report/analysis_tables.h"
#include "report/text.h"
#include "sched/certify.h"

/* ---- Writing ---- */

const char *certificate_target_hash(Arena *arena, const Target *target)
{
    const char *text =
        arena_printf(arena, "%s\nclock %" G_GUINT64_FORMAT "\n", target->xml, target->clock_hz);
    return cert_hash(arena, text, strlen(text));
}

static json_t *base_name_json(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    return json_text(name);
}

static json_t *target_json(Arena *arena, const Target *target, const TargetRequest *request)
{
    json_t *settings = json_array();
    for (const char *const *setting = request->settings; setting && *setting; setting++)
        json_array_append_new(settings, json_text(*setting));
    return json_pack("{sososbsososs}", "name", json_text(target->name), "source",
                     base_name_json(request->name), "built_in",
                     g_strv_contains(target_builtin_names(arena), target->name) &&
                         !g_file_test(request->name, G_FILE_TEST_IS_REGULAR),
                     "clock", json_text(request->clock), "settings", settings, "sha256",
                     certificate_target_hash(arena, target));
}

typedef struct {
    Arena *arena;
    Diag *diag;
    GHashTable *seen;
    json_t *list;
} Files;

static bool add_file(const Files *files, const char *role, const char *path)
{
    size_t size = 0;
    if (!g_hash_table_add(files->seen, (gpointer)path))
        return true;
    const char *bytes = file_read(files->arena, path, XML_MAX_FILE_BYTES, &size, files->diag);
    if (bytes)
        json_array_append_new(files->list,
                              json_pack("{sssoss}", "role", role, "name", base_name_json(path),
                                        "sha256", cert_hash(files->arena, bytes, size)));
    return bytes != NULL;
}

/* Facts also come from files that those include, and from sources. */
static bool add_annotation_files(const Files *files, const CertificateInputs *inputs,
                                 const char *elf)
{
    bool good = true;
    for (const char *const *path = inputs->annotation_files; *path; path++)
        good &= add_file(files, "annotations", *path);
    for (size_t i = 0; i < inputs->annotations->count; i++) {
        const char *path = inputs->annotations->facts[i].stated_at.file;
        if (path && strcmp(path, elf) != 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            good &= add_file(files, "annotations", path);
    }
    return good;
}

static json_t *facts_json(const Annotations *annotations)
{
    json_t *list = json_array();
    for (const Fact *fact = annotations->facts; fact < annotations->facts + annotations->count;
         fact++)
        json_array_append_new(list, json_pack("{sososb}", "fact", json_text(fact->description),
                                              "justification", json_text(fact->justification),
                                              "unproven", fact->unproven));
    return list;
}

static json_t *new_document(const AnalysisReport *report, const CertificateInputs *inputs,
                            const char *system, Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    const Files files = { arena, diag, arena_hash_table(arena, g_str_hash, g_str_equal),
                          json_array() };
    json_t *document = cert_file_new(report->image);
    json_object_set_new(document, "target", target_json(arena, report->target, &inputs->target));
    json_object_set_new(document, "files", files.list);
    json_object_set_new(document, "annotations", facts_json(inputs->annotations));
    if ((!system || add_file(&files, "system", system)) &&
        add_annotation_files(&files, inputs, image_info(report->image)->path))
        return document;
    json_decref(document);
    return NULL;
}

static void add_input(Table *table, const char *role, const char *name, const char *hash)
{
    table_text(table, role);
    table_text(table, name);
    table_text(table, hash);
}

Table *certificate_input_table(Arena *arena, const CheckReport *report,
                               const CertificateInputs *inputs, Diag *diag)
{
    static const TableColumn columns[] = { { "role", "Input" },
                                           { "file", "Name" },
                                           { "sha256", "SHA-256" } };
    Table *table = TABLE_NEW(arena, columns);
    json_t *document =
        new_document(&report->analysis, inputs, report->result->request.system->path, diag);
    if (!document)
        return table;
    const json_t *elf = json_object_get(document, "elf");
    const json_t *target = json_object_get(document, "target");
    const json_t *files = json_object_get(document, "files");
    g_autofree char *name = g_path_get_basename(image_info(report->analysis.image)->path);
    add_input(table, "program", name, cert_text(elf, "sha256"));
    add_input(table, "loaded bytes", name, cert_text(elf, "loaded_sha256"));
    add_input(table, "target and clock", cert_text(target, "source"), cert_text(target, "sha256"));
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *file = json_array_get(files, i);
        add_input(table, cert_text(file, "role"), cert_text(file, "name"),
                  cert_text(file, "sha256"));
    }
    json_decref(document);
    return table;
}

static json_t *bound_json(const char *name, uint32_t address, const BoundResult *bound,
                          json_t *proof)
{
    json_t *object = json_pack(
        "{sososo}", "name", json_text(name), "address", json_address(address), "assumptions",
        analysis_assumptions_json(bound->assumptions, bound->assumption_count));
    json_object_update_new(object, proof);
    return object;
}

static json_t *finish(json_t *document, Evidence evidence, const char *evidence_text,
                      json_t *bounds)
{
    json_object_set_new(document, "evidence", json_text(evidence_name(evidence)));
    json_object_set_new(document, "evidence_text", json_text(evidence_text));
    json_object_set_new(document, "bounds", bounds);
    cert_file_seal(document);
    return document;
}

json_t *report_analysis_certificate(const AnalysisReport *report, const CertificateInputs *inputs,
                                    Diag *diag)
{
    g_autoptr(Arena) arena = arena_new();
    json_t *document = new_document(report, inputs, NULL, diag);
    if (!document)
        return NULL;
    json_t *bounds = json_array();
    for (const AnalyzedEntry *entry = report->entries;
         entry < report->entries + report->entry_count; entry++)
        json_array_append_new(bounds, bound_json(entry->name, entry->address, entry->bound,
                                                 cert_file_proof(entry->bound->wcet_problem,
                                                                 entry->bound->wcet_certificate,
                                                                 entry->bound->wcet)));
    for (size_t i = 0; report->deadline != 0 && i < report->entry_count; i++)
        json_object_set_new(json_array_get(bounds, i), "deadline", json_count(report->deadline));
    const AnalysisEvidence evidence =
        analysis_evidence(arena, report, analysis_least_evident(report));
    return finish(document, evidence.level, evidence.text, bounds);
}

json_t *report_check_certificate(const CheckReport *report, const CertificateInputs *inputs,
                                 Diag *diag)
{
    const CheckResult *result = report->result;
    json_t *document = new_document(&report->analysis, inputs, result->request.system->path, diag);
    if (!document)
        return NULL;
    json_t *bounds = json_array();
    for (const CheckTask *task = result->tasks;
         task < result->tasks + result->task_count + (result->dispatcher != NULL); task++)
        if (task->bound)
            json_array_append_new(bounds,
                                  bound_json(task->spec->name, task->address, task->bound,
                                             cert_file_proof(task->wcet_problem,
                                                             task->wcet_certificate, task->wcet)));
    for (size_t i = 0; i < result->proof_count; i++) {
        const CheckProof *proof = &result->proofs[i];
        json_array_append_new(
            bounds, bound_json(proof->name, proof->address, &(BoundResult){ .assumption_count = 0 },
                               cert_file_proof(proof->problem, proof->certificate, proof->cycles)));
    }
    json_t *checks = json_array();
    for (size_t i = 0; i < result->findings.count; i++)
        if (result->findings.items[i].kind != FINDING_SIMULATION)
            json_array_append_new(checks, json_text(result->findings.items[i].message));
    json_t *system = json_pack(
        "{sososo}", "name", json_text(result->request.system->name), "assumptions",
        analysis_assumptions_json(result->assumptions, result->assumption_count), "checks", checks);
    json_object_update_new(system, certify_schedule(result->schedule));
    json_object_set_new(document, "system", system);
    return finish(document, result->evidence, result->evidence_text, bounds);
}

/* ---- Verifying ---- */

static uint64_t count_at(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}

static const char *joined(Arena *arena, const GPtrArray *names)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < names->len; i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "",
                               (const char *)g_ptr_array_index(names, i));
    return arena_strdup(arena, text->str);
}

static GPtrArray *list_proven(Arena *arena, const Verification *verification)
{
    GPtrArray *lines = arena_ptr_array(arena);
    const json_t *bounds = json_object_get(verification->document, "bounds");
    const json_t *tasks =
        json_object_get(json_object_get(verification->document, "system"), "tasks");
    g_ptr_array_add(lines,
                    arena_printf(arena, "The certificate is as it was written, for this ELF%s%s.",
                                 verification->checked->len ? " and for " : "",
                                 joined(arena, verification->checked)));
    for (size_t i = 0; i < json_array_size(bounds); i++) {
        const json_t *bound = json_array_get(bounds, i);
        g_ptr_array_add(
            lines,
            arena_printf(
                arena,
                "%s: no path that keeps to its %s, over %s with their costs, takes more than %s.",
                cert_text(bound, "name"),
                text_plural(arena, json_array_size(json_object_get(bound, "rows")), "constraint"),
                text_plural(arena, json_array_size(json_object_get(bound, "edges")), "edge"),
                text_plural(arena, count_at(bound, "wcet"), "cycle")));
        if (json_object_get(bound, "deadline"))
            g_ptr_array_add(lines,
                            arena_printf(arena, "%s: that is within its deadline of %s.",
                                         cert_text(bound, "name"),
                                         text_plural(arena, count_at(bound, "deadline"), "cycle")));
    }
    for (size_t i = 0; i < json_array_size(tasks); i++) {
        const json_t *task = json_array_get(tasks, i);
        if (json_object_get(task, "response_cycles"))
            g_ptr_array_add(
                lines, arena_printf(arena,
                                    "%s: the schedule's numbers give a response time of %s, within "
                                    "its deadline of %s.",
                                    cert_text(task, "name"),
                                    text_plural(arena, count_at(task, "response_cycles"), "cycle"),
                                    text_count(arena, count_at(task, "deadline_cycles"))));
    }
    return lines;
}

static bool has_assumption(const json_t *holder, const char *text)
{
    const json_t *list = json_object_get(holder, "assumptions");
    for (size_t i = 0; i < json_array_size(list); i++)
        if (strcmp(cert_text(json_array_get(list, i), "text"), text) == 0)
            return true;
    return false;
}

/* With the names of the bounds that rest on it, unless all do. */
static const char *scoped_assumption(Arena *arena, const json_t *bounds, const char *text)
{
    GPtrArray *names = arena_ptr_array(arena);
    bool by_all = true;
    for (size_t i = 0; i < json_array_size(bounds); i++) {
        const json_t *bound = json_array_get(bounds, i);
        if (has_assumption(bound, text))
            g_ptr_array_add(names, (gpointer)cert_text(bound, "name"));
        else
            by_all &= json_array_size(json_object_get(bound, "assumptions")) == 0;
    }
    return by_all || names->len == 0
               ? text
               : arena_printf(arena, "%s (For %s.)", text, joined(arena, names));
}

static void add_assumptions(Arena *arena, GPtrArray *lines, const json_t *holder,
                            const json_t *bounds)
{
    const json_t *list = json_object_get(holder, "assumptions");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text =
            scoped_assumption(arena, bounds, cert_text(json_array_get(list, i), "text"));
        if (!g_ptr_array_find_with_equal_func(lines, text, g_str_equal, NULL))
            g_ptr_array_add(lines, (gpointer)text);
    }
}

static GPtrArray *list_trusted(Arena *arena, const Verification *verification)
{
    const json_t *document = verification->document;
    const json_t *system = json_object_get(document, "system");
    GPtrArray *lines = arena_ptr_array(arena);
    g_ptr_array_add(lines, arena_printf(arena,
                                        "The edges, costs and constraints are true of the program. "
                                        "The analyses of %s made them, and are not repeated here.",
                                        cert_text(document, "tool")));
    if (system)
        g_ptr_array_add(
            lines, "So are the schedule's overheads, its sums of blocking, its preemption delays, "
                   "and the checks of stacks and memory.");
    g_ptr_array_add(lines, "Whoever made the certificate is honest: its hash shows damage and "
                           "slips, and is no signature.");
    g_ptr_array_add(
        lines, arena_printf(arena, "The hardware is as the target %s has it (evidence: %s). %s",
                            cert_text(json_object_get(document, "target"), "name"),
                            cert_text(document, "evidence"), cert_text(document, "evidence_text")));
    if (verification->unchecked->len > 0)
        g_ptr_array_add(lines,
                        arena_printf(arena, "These were not at hand, and so not compared: %s.",
                                     joined(arena, verification->unchecked)));
    const json_t *facts = json_object_get(document, "annotations");
    for (size_t i = 0; i < json_array_size(facts); i++) {
        const json_t *fact = json_array_get(facts, i);
        g_ptr_array_add(
            lines,
            arena_printf(arena, "Annotation%s: %s.%s%s",
                         json_is_true(json_object_get(fact, "unproven")) ? ", marked unproven" : "",
                         cert_text(fact, "fact"), *cert_text(fact, "justification") ? " " : "",
                         cert_text(fact, "justification")));
    }
    add_assumptions(arena, lines, system, NULL);
    const json_t *bounds = json_object_get(document, "bounds");
    for (size_t i = 0; i < json_array_size(bounds); i++)
        add_assumptions(arena, lines, json_array_get(bounds, i), bounds);
    return lines;
}

static void write_list(FILE *out, const char *heading, const GPtrArray *lines)
{
    fprintf(out, "\n%s\n", heading);
    for (guint i = 0; i < lines->len; i++)
        text_print_wrapped(out, "  - ", g_ptr_array_index(lines, i));
}

void report_verification_text(FILE *out, const Verification *verification)
{
    g_autoptr(Arena) arena = arena_new();
    text_print(out, "The certificate holds for %s.\n", text_safe(arena, verification->elf));
    write_list(out, "Checked, in exact arithmetic and with no solver",
               list_proven(arena, verification));
    write_list(out, "Taken on trust", list_trusted(arena, verification));
}

static json_t *list_json(const GPtrArray *lines)
{
    json_t *list = json_array();
    for (guint i = 0; i < lines->len; i++)
        json_array_append_new(list, json_text(g_ptr_array_index(lines, i)));
    return list;
}

json_t *report_verification_json(const Verification *verification)
{
    g_autoptr(Arena) arena = arena_new();
    const json_t *bounds = json_object_get(verification->document, "bounds");
    json_t *entries = json_array();
    for (size_t i = 0; i < json_array_size(bounds); i++)
        json_array_append_new(
            entries, json_pack("{sssO}", "name", cert_text(json_array_get(bounds, i), "name"),
                               "wcet", json_object_get(json_array_get(bounds, i), "wcet")));
    json_t *root = json_report();
    json_object_update_new(root, json_pack("{sbsosososo}", "valid", true, "entries", entries,
                                           "proven", list_json(list_proven(arena, verification)),
                                           "trusted", list_json(list_trusted(arena, verification)),
                                           "not_compared", list_json(verification->unchecked)));
    return root;
}
