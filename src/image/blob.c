#include "image/blob.h"

#include <string.h>

#include "base/file.h"

bool blob_load(Arena *arena, const char *text, Diag *diag, Blob *blob)
{
    const char *at = strrchr(text, '@');
    guint64 address = 0;
    if (!at || g_ascii_strncasecmp(at, "@0x", 3) != 0 ||
        !g_ascii_string_to_unsigned(at + 3, 16, 0, UINT32_MAX, &address, NULL)) {
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ text, 0 },
                 "add the address of its first byte, as in memory.bin@0x20000000",
                 "a file of raw bytes needs a 32-bit hexadecimal address");
        return false;
    }
    const char *path = arena_printf(arena, "%.*s", (int)(at - text), text);
    size_t size = 0;
    const char *bytes = file_read(arena, path, BLOB_MAX_BYTES, &size, diag);
    if (!bytes)
        return false;
    const char *fault = NULL;
    if (size == 0)
        fault = "this file is empty";
    else if (address + size - 1 > UINT32_MAX)
        fault = "from that address, this file runs past the end of memory";
    else if (g_str_has_prefix(bytes, "\177ELF") ||
             (bytes[0] == ':' && strspn(bytes + 1, "0123456789ABCDEFabcdef") >= 10))
        fault = "this is an ELF or Intel HEX file, and not raw bytes";
    if (fault)
        diag_add(diag, DIAG_BAD_INPUT, (DiagPlace){ path, 0 },
                 "give what `objcopy -O binary` or GDB's `dump binary memory` writes", "%s", fault);
    *blob = (Blob){ path, (const uint8_t *)bytes, (uint32_t)address, (uint32_t)size };
    return fault == NULL;
}
