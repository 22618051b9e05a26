#include "cli/signals.h"

#include <glib.h>
#include <unistd.h>

enum { MAX_WATCHED_FILES = 16 };

static const int fatal[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ, SIGXCPU };

/* A handler can reach nothing but static storage. */
/* NOLINTNEXTLINE(cppcoreguidelines-avoid-non-const-global-variables) */
static volatile struct {
    const char *files[MAX_WATCHED_FILES];
    sig_atomic_t file_count;
    sig_atomic_t catching, interrupted;
} state;

void signals_remove_files(void)
{
    for (sig_atomic_t i = 0; i < state.file_count; i++)
        unlink(state.files[i]);
}

static void on_signal(int number)
{
    if (number == SIGINT && state.catching && !state.interrupted) {
        state.interrupted = 1;
        return;
    }
    signals_remove_files();
    signal(number, SIG_DFL);
    raise(number);
}

static void handle(int number)
{
    struct sigaction action = { 0 };
    sigaction(number, NULL, &action);
    if (action.sa_handler == SIG_IGN) /* as under nohup */
        return;
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, NULL);
}

bool signals_watch_file(const char *path)
{
    if (state.file_count == MAX_WATCHED_FILES)
        return false;
    state.files[state.file_count] = path;
    state.file_count++;
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        handle(fatal[i]);
    return true;
}

void signals_forget_files(void)
{
    state.file_count = 0;
}

void signals_hold(bool held)
{
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        sigaddset(&set, fatal[i]);
    sigprocmask(held ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL);
}

const volatile sig_atomic_t *signals_catch_interrupt(void)
{
    state.catching = 1;
    handle(SIGINT);
    return &state.interrupted;
}
