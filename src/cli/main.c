#include <locale.h>
#include <string.h>

#include "base/near.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/complete.h"

static const CliCommand *const commands[] = {
    /* In the order of --help. */
    &analyze_command,
    &annotate_command,
    &validate_command,
    &check_command,
    &verify_command,
    &simulate_command,
    &profile_command,
    &estimate_command,
    &diff_command,
    &cachesim_command,
    &targets_command,
    &import_command,
    NULL,
};

typedef enum { EXIT_DONE, EXIT_CHECK_FAILED, EXIT_BAD_INPUT, EXIT_NO_BOUND } ExitStatus;

static void print_overview(FILE *out)
{
    fputs("Usage: cyclebound COMMAND [ARGUMENT...]\n"
          "Proves how few and how many cycles a function of a firmware ELF can take, and checks\n"
          "those bounds on a cycle-accurate simulator.\n\nCommands:\n",
          out);
    for (size_t i = 0; commands[i]; i++)
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nExample:\n"
          "  cyclebound analyze firmware.elf --target ibex --entry task --clock 50MHz\n\n"
          "'cyclebound COMMAND --help' lists a command's options; --version gives the version.\n"
          "Exit status: 0 done, 1 a check failed, 2 wrong usage or bad input, 3 no bound.\n",
          out);
}

static const CliCommand *find_command(Cli *cli, const char *name)
{
    const char *names[G_N_ELEMENTS(commands)] = { 0 };
    size_t count = 0;
    for (; commands[count]; count++) {
        if (strcmp(commands[count]->name, name) == 0)
            return commands[count];
        names[count] = commands[count]->name;
    }
    cli_usage_error(cli, near_suggestion(cli->arena, name, names, count), "'%s' is not a command",
                    name);
    return NULL;
}

static void dispatch(Cli *cli, char **arguments)
{
    const char *const help[] = { "help", "--help", "-h", NULL };
    const char *first = arguments[0];
    if (strcmp(first, "--version") == 0) {
        puts("cyclebound " CYCLEBOUND_VERSION);
        return;
    }
    if (strcmp(first, "--complete") == 0) {
        cli_complete(cli, commands, arguments + 1);
        return;
    }
    if (g_strv_contains(help, first)) {
        if (!arguments[1]) {
            print_overview(stdout);
            return;
        }
        arguments[0] = arguments[1];
        arguments[1] = arena_strdup(cli->arena, "--help");
    }
    cli->arguments = arguments;
    cli->command = find_command(cli, arguments[0]);
    if (cli->command)
        cli->command->run(cli);
}

static ExitStatus exit_status(const Diag *diag)
{
    if (diag_has(diag, DIAG_BAD_INPUT))
        return EXIT_BAD_INPUT;
    if (diag_has(diag, DIAG_CHECK_FAILED))
        return EXIT_CHECK_FAILED;
    return diag_has(diag, DIAG_NO_BOUND) ? EXIT_NO_BOUND : EXIT_DONE;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    setlocale(LC_CTYPE, ""); /* Numbers keep their decimal point in every locale. */
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    Cli cli = { .arena = arena, .diag = diag_new(arena), .files = files };
    dispatch(&cli, argv + 1);
    cli_close_files(&cli);
    cli_show_diagnostics(&cli);
    return (int)exit_status(cli.diag);
}
