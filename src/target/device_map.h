/* target/device_map.h - A chip's peripherals and memories, as its maker's tools describe them. */
#pragma once
#include "base/diag.h"

enum { DEVICE_MAP_MAX_REGISTERS = 200000 };

typedef struct {
    const char *name;
    uint32_t mask; /* in its register's word */
    bool writable;
} DeviceField;

/* One aligned word. Registers that share a word are merged, under the first one's name. */
typedef struct {
    const char *peripheral;
    const char *name; /* within the peripheral: "CR", "CH[2].CTRL" */
    uint32_t address, reset;
    uint32_t writable, write_one_clears, write_zero_clears, read_clears;
    GArray *fields; /* DeviceField */
} DeviceRegister;

typedef enum { DEVICE_AREA_REGISTERS, DEVICE_AREA_RAM, DEVICE_AREA_ROM } DeviceAreaKind;

typedef struct {
    const char *name;
    uint32_t start;
    uint64_t size;
    DeviceAreaKind kind;
} DeviceArea;

typedef struct {
    const char *name;
    uint32_t line;
} DeviceInterrupt;

typedef struct {
    const char *name;
    uint64_t clock_hz;  /* 0 if it is not given */
    bool is_whole;      /* `areas` are the whole memory map, and not only the peripherals */
    GArray *registers;  /* DeviceRegister, by address */
    GArray *areas;      /* DeviceArea */
    GArray *interrupts; /* DeviceInterrupt */
} DeviceMap;

/* Reads a CMSIS-SVD file or, by the suffix .csv, the csr.csv of a LiteX build. The result lives as
 * long as `arena`. NULL, with the reason in `diag`, on failure. */
const DeviceMap *device_map_load(Arena *arena, const char *path, Diag *diag);

/* The readers, which append to the arrays in any order. */
bool svd_read(Arena *arena, const char *path, DeviceMap *map, Diag *diag);
bool litex_read(Arena *arena, const char *path, DeviceMap *map, Diag *diag);
