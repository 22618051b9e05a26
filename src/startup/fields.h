/* startup/fields.h - The variables and members that start-up code may have fixed for good. */
#pragma once
#include "image/variables.h"

/* More are not listed, since each costs the analysis time at every load. */
enum { STARTUP_MAX_FIELDS = 4096 };

typedef struct StartupField StartupField;
struct StartupField {
    const char *name; /* "hdma_adc1.Instance" or "samples->uxItemSize"; NULL if none reaches it */
    uint32_t address;
    const DataType *type;       /* an integer, an enumeration or a pointer */
    uint32_t value;             /* not sign-extended */
    const StartupField *holder; /* the pointer that `name` goes through, or NULL */
    bool is_table_entry;        /* a number that may well be the address of code */
    bool changes;               /* it is known not to be fixed */
};

/* Memory once start-up is over. `read` is false where that is not known. */
typedef struct {
    const void *context;
    bool (*read)(const void *context, uint32_t address, uint32_t bytes, uint32_t *value);
} StartupMemory;

/* The StartupFields of the writable globals, and then of the structures that these point to.
 * Left out are what is volatile, what arrays hold other than pointers and addresses of code, null
 * pointers to data, and the heads of circular lists. */
GPtrArray *startup_fields(Arena *arena, const Image *image, StartupMemory memory, Diag *diag);

/* Whether neither it nor a pointer on the way to it changes. */
bool startup_field_is_fixed(const StartupField *field);
