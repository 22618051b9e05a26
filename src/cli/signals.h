/* cli/signals.h - Signals that end the program, and the Ctrl-C that only ends a long run. */
#pragma once
#include <signal.h>
#include <stdbool.h>

/* Removes the file if a signal ends the program. `path` must stay valid until it is forgotten.
 * False if too many files are watched already. */
bool signals_watch_file(const char *path);
void signals_forget_files(void);
/* Removes them now, as the program is about to end. It allocates nothing. */
void signals_remove_files(void);
/* While they are held, such signals wait, so that a file is put in its place whole. */
void signals_hold(bool held);

/* From now on the first Ctrl-C only sets the flag returned, so that a long run can stop and report
 * what it has. A second one ends the program. */
const volatile sig_atomic_t *signals_catch_interrupt(void);
