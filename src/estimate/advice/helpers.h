/* estimate/advice/helpers.h - The routines that compilers call for arithmetic which the core lacks,
 * by the names that libgcc and Arm's run-time ABI give them. */
#pragma once

typedef enum { HELPER_NONE, HELPER_FLOAT, HELPER_DOUBLE, HELPER_DIVISION } HelperKind;

HelperKind helper_kind(const char *name);
