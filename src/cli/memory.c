/* Running out of memory ends the program with an error, whoever asked for it. Left to themselves,
 * GLib and GMP abort, and libdwarf and Jansson go on with a part of their data. So glibc's
 * allocator is wrapped, for the libraries too. AddressSanitizer wraps it itself. */
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/signals.h"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&       \
    !g_macro__has_feature(address_sanitizer) && !g_macro__has_feature(thread_sanitizer)

#define EXPORTED __attribute__((visibility("default")))

void *glibc_malloc(size_t size) __asm__("__libc_malloc");
void *glibc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *glibc_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *glibc_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");
void glibc_free(void *block) __asm__("__libc_free");

static void *granted(void *block, size_t size)
{
    enum { EXIT_BAD_INPUT = 2 };
    static const char message[] =
        "cyclebound: error: out of memory\n"
        "  fix: allow more (see `ulimit -v`), or ask for less: a smaller file, fewer entries or "
        "jobs, a lower --effort\n";
    if (block || size == 0)
        return block;
    signals_remove_files();
    G_GNUC_UNUSED const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_BAD_INPUT);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
EXPORTED void *malloc(size_t size)
{
    return granted(glibc_malloc(size), size);
}

EXPORTED void *calloc(size_t count, size_t size)
{
    return granted(glibc_calloc(count, size), MIN(count, size));
}

EXPORTED void *realloc(void *block, size_t size)
{
    return granted(glibc_realloc(block, size), size);
}

EXPORTED int posix_memalign(void **block, size_t alignment, size_t size)
{
    *block = granted(glibc_memalign(alignment, size), size);
    return 0;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
    return granted(glibc_memalign(alignment, size), size);
}

/* Else a preloaded allocator would be handed glibc's blocks. */
EXPORTED void free(void *block)
{
    glibc_free(block);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
