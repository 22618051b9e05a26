/* Choices come from the options' own descriptions, so that no list has to be kept in step. */
#include "cli/complete.h"

#include <string.h>

#include "image/symbol_list.h"
#include "target/target.h"

/* The word being typed. Its first `kept` bytes, as in --target=, stay before each choice. */
typedef struct {
    const char *text;
    size_t kept;
} Word;

/* A shell would read more into any other character, and symbols are not ours to trust. */
static bool is_plain(const char *choice)
{
    return choice[strspn(choice, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-.+")] == '\0';
}

static void offer(Word word, const char *choice)
{
    if (g_str_has_prefix(choice, word.text + word.kept) && is_plain(choice))
        printf("%.*s%s\n", (int)word.kept, word.text, choice);
}

/* Of the first word on the line that is a program. */
static void offer_functions(Cli *cli, Word word)
{
    for (char **it = cli->arguments + 1; it[1]; it++) {
        const SymbolList *list = g_file_test(*it, G_FILE_TEST_IS_REGULAR)
                                     ? symbol_list_load(cli->arena, *it, diag_new(cli->arena))
                                     : NULL;
        for (size_t i = 0; list && i < list->count; i++)
            offer(word, list->symbols[i].name);
        if (list)
            return;
    }
}

static void offer_targets(Cli *cli, Word word)
{
    for (const char *const *name = target_builtin_names(cli->arena); *name; name++)
        offer(word, *name);
}

/* Where a description is or ends in a list, as "What to save: calls, flow or instructions" does. */
static void offer_listed(Word word, const char *description)
{
    const char *colon = strrchr(description, ':');
    const char *list = colon ? colon + 2 : description;
    if (!g_regex_match_simple("^([a-z-]+(, | or ))*[a-z-]+$", list, 0, 0))
        return;
    g_auto(GStrv) choices = g_regex_split_simple(", | or ", list, 0, 0);
    for (char **choice = choices; *choice; choice++)
        offer(word, *choice);
}

static void offer_values(Cli *cli, Word word, const GOptionEntry *entry)
{
    const char *kind = entry->arg_description;
    if (g_strcmp0(kind, "T") == 0)
        offer_targets(cli, word);
    else if (g_strcmp0(kind, "F") == 0 || g_strcmp0(kind, "PLACE") == 0)
        offer_functions(cli, word);
    else if (entry->description)
        offer_listed(word, entry->description);
}

/* The option that takes a value and is spelled so, or NULL. */
static const GOptionEntry *option_named(const GOptionEntry *entries, const char *text,
                                        size_t length)
{
    for (const GOptionEntry *entry = entries; entry->long_name; entry++) {
        g_autofree char *name = g_strconcat("--", entry->long_name, NULL);
        const bool is_short = length == 2 && text[0] == '-' && text[1] == entry->short_name;
        if (entry->arg_description &&
            (is_short || (strlen(name) == length && strncmp(name, text, length) == 0)))
            return entry;
    }
    return NULL;
}

static void complete_argument(Cli *cli, const GOptionEntry *entries)
{
    char **last = cli->arguments + g_strv_length(cli->arguments) - 1;
    const size_t name_length = strcspn(*last, "=");
    const GOptionEntry *before = option_named(entries, last[-1], strlen(last[-1]));
    const GOptionEntry *joined =
        (*last)[name_length] == '=' ? option_named(entries, *last, name_length) : NULL;
    if (before) {
        offer_values(cli, (Word){ *last, 0 }, before);
    } else if (joined) {
        offer_values(cli, (Word){ *last, name_length + 1 }, joined);
    } else if (**last == '-') {
        for (const GOptionEntry *entry = entries; entry->long_name; entry++)
            if (!(entry->flags & G_OPTION_FLAG_HIDDEN))
                offer((Word){ *last, 0 }, arena_printf(cli->arena, "--%s", entry->long_name));
    } else if (strcmp(cli->command->name, "targets") == 0) {
        offer_targets(cli, (Word){ *last, 0 });
    }
}

void cli_complete(Cli *cli, const CliCommand *const *commands, char **words)
{
    const guint count = g_strv_length(words);
    if (count == 0)
        return;
    const Word word = { words[count - 1], 0 };
    const bool wants_command = count == 1 || (count == 2 && strcmp(words[0], "help") == 0);
    for (; *commands; commands++) {
        if (wants_command) {
            offer(word, (*commands)->name);
        } else if (strcmp((*commands)->name, words[0]) == 0) {
            cli->command = *commands;
            cli->arguments = words;
            cli->inspect = complete_argument;
            cli->command->run(cli);
        }
    }
    if (count == 1 && word.text[0] == '-') {
        offer(word, "--help");
        offer(word, "--version");
    }
}
