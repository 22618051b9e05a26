/* The verify command. */
#include "cert/verify.h"

#include "base/file.h"
#include "base/xml.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "report/certificate.h"
#include "sched/certify.h"

typedef struct {
    Cli *cli;
    const char *path;
    Verification verification;
} Verifier;

/* Beside the certificate, beside the ELF, or here. NULL if it is in none of them. */
static const char *find_input(const Verifier *verifier, const char *name)
{
    Arena *arena = verifier->cli->arena;
    const char *const neighbours[] = { verifier->path, verifier->verification.elf, "." };
    for (size_t i = 0; !strchr(name, '/') && i < G_N_ELEMENTS(neighbours); i++) {
        g_autofree char *folder = g_path_get_dirname(neighbours[i]);
        const char *path = arena_printf(arena, "%s/%s", folder, name);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return path;
    }
    return NULL;
}

static const char *hash_file(const Verifier *verifier, const char *path)
{
    size_t size = 0;
    const char *bytes =
        file_read(verifier->cli->arena, path, XML_MAX_FILE_BYTES, &size, verifier->cli->diag);
    return bytes ? cert_hash(verifier->cli->arena, bytes, size) : "";
}

static void reject(const Verifier *verifier, const char *path, const char *what)
{
    diag_add(verifier->cli->diag, DIAG_CHECK_FAILED, (DiagPlace){ path, 0 },
             "name the one that was analyzed, or make the certificate again", "%s", what);
}

static void verify_files(const Verifier *verifier, char **given)
{
    const json_t *files = json_object_get(verifier->verification.document, "files");
    GHashTable *at_hand = arena_hash_table(verifier->cli->arena, g_str_hash, g_str_equal);
    for (; *given; given++) {
        const char *hash = hash_file(verifier, *given);
        bool listed = false;
        for (size_t i = 0; i < json_array_size(files); i++)
            listed |= strcmp(cert_text(json_array_get(files, i), "sha256"), hash) == 0;
        if (!listed && *hash)
            reject(verifier, *given, "the certificate was not made with this file");
        g_hash_table_add(at_hand, (gpointer)hash);
    }
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *name = cert_text(json_array_get(files, i), "name");
        const char *hash = cert_text(json_array_get(files, i), "sha256");
        const bool given_too = g_hash_table_contains(at_hand, hash);
        const char *path = given_too ? NULL : find_input(verifier, name);
        if (path && strcmp(hash_file(verifier, path), hash) != 0)
            reject(verifier, path, "this file has changed since the certificate was made");
        g_ptr_array_add(given_too || path ? verifier->verification.checked
                                          : verifier->verification.unchecked,
                        (gpointer)name);
    }
}

/* The options say which target to compare; what they leave out is as the certificate has it. */
static void verify_target(const Verifier *verifier)
{
    Cli *cli = verifier->cli;
    const json_t *recorded = json_object_get(verifier->verification.document, "target");
    const char *source = cert_text(recorded, "source");
    TargetRequest request = cli_target_request(cli);
    if (!request.name)
        request.name = json_is_true(json_object_get(recorded, "built_in")) && !strchr(source, '/')
                           ? source
                           : find_input(verifier, source);
    if (!request.clock)
        request.clock = json_string_value(json_object_get(recorded, "clock"));
    const json_t *settings = json_object_get(recorded, "settings");
    const char **texts = ARENA_NEW(cli->arena, const char *, json_array_size(settings) + 1);
    for (size_t i = 0; i < json_array_size(settings); i++)
        texts[i] = json_string_value(json_array_get(settings, i));
    if (!*request.settings)
        request.settings = texts;

    const char *name = arena_printf(cli->arena, "the target %s", source);
    g_ptr_array_add(request.name ? verifier->verification.checked
                                 : verifier->verification.unchecked,
                    (gpointer)name);
    const Target *target = request.name ? target_load(cli->arena, &request, cli->diag) : NULL;
    if (target &&
        strcmp(certificate_target_hash(cli->arena, target), cert_text(recorded, "sha256")) != 0)
        reject(verifier, request.name,
               "this target is not the one that the certificate was made for");
}

static void run(Cli *cli)
{
    char **files = NULL;
    const GOptionEntry own[] = {
        { "annotations", 'a', 0, G_OPTION_ARG_FILENAME_ARRAY, &cli->options.annotations,
          "An annotation file to compare, if it is not beside the certificate or the ELF", "FILE" },
        { "system", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &files, "Likewise, the system file",
          "FILE" },
        G_OPTION_ENTRY_NULL,
    };
    if (!cli_parse(cli, own))
        return;
    char **operands = cli->options.operands;
    if (g_strv_length(operands) != 2) {
        cli_usage_error(cli, NULL, "verify takes a certificate and an ELF");
        return;
    }
    const json_t *document = cert_read(cli->arena, operands[0], cli->diag);
    const Image *image = document ? image_load(cli->arena, operands[1], cli->diag) : NULL;
    if (!image)
        return;
    const Verifier verifier = { cli,
                                operands[0],
                                { document, operands[1], arena_ptr_array(cli->arena),
                                  arena_ptr_array(cli->arena) } };
    const json_t *system = json_object_get(document, "system");
    if (cert_verify(document, operands[0], image, cli->diag) && system)
        certify_verify(system, json_object_get(document, "bounds"), operands[0], cli->diag);
    verify_target(&verifier);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)files);
    g_strv_builder_addv(builder, (const char **)cli->options.annotations);
    g_auto(GStrv) given = g_strv_builder_end(builder);
    verify_files(&verifier, given);

    const bool valid = !diag_has_errors(cli->diag);
    const bool as_json = cli->options.format == REPORT_JSON;
    FILE *out = valid || (as_json && !diag_has(cli->diag, DIAG_BAD_INPUT)) ? cli_output(cli) : NULL;
    if (out && !valid)
        json_write(out, json_pack("{sisb}", "format", REPORT_VERSION, "valid", false));
    else if (out && as_json)
        json_write(out, report_verification_json(&verifier.verification));
    else if (out)
        report_verification_text(out, &verifier.verification);
}

const CliCommand verify_command = {
    .name = "verify",
    .usage = "CERTIFICATE ELF [OPTION...]",
    .summary = "Check a certificate again, without the analysis or its solver",
    .example = "cyclebound verify task.cert firmware.elf\n"
               "cyclebound verify system.cert firmware.elf --system config/system.xml",
    .shared = CLI_OPERANDS | CLI_TARGET,
    .formats = REPORT_BIT(REPORT_TEXT) | REPORT_BIT(REPORT_JSON),
    .run = run,
};
