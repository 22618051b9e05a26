#include "fuzz/readers.h"

#include <glib/gstdio.h>

#include "annot/load.h"
#include "annot/outline.h"
#include "bound/bound.h"
#include "cachesim/cachesim.h"
#include "cert/verify.h"
#include "flow/bind_report.h"
#include "image/link.h"
#include "image/place.h"
#include "image/variables.h"
#include "isa/catalog.h"
#include "profile/calls.h"
#include "profile/filters.h"
#include "profile/hook_log.h"
#include "profile/samples.h"
#include "profile/sites.h"
#include "profile/trace_file.h"
#include "sched/certify.h"
#include "sched/system.h"
#include "sim/stimulus.h"
#include "target/device_map.h"
#include "validate/input_file.h"
#include "validate/retirements.h"

#define RV32_ELF "tests/reference/elf/listwalk.rv32im-O2.elf"
#define RV32_FACTS "annotations/examples/listwalk.ffx"
#define ARM_ELF "tests/reference/elf/listwalk.m4f-O2.elf"

enum { RUN_CYCLES = 5000, MAX_VISITS = 256 };

typedef struct {
    Arena *arena;
    Diag *diag;
    const char *path; /* of a file that holds the bytes */
    const uint8_t *bytes;
    size_t size;
} Input;

typedef struct {
    const char *name, *file_name;
    bool (*read)(const Fuzzer *fuzzer, const Input *input);
    const char *elf, *target; /* what the input goes with */
    const char *reference;
} Reader;

struct Fuzzer {
    const Reader *reader;
    const char *folder, *path;
    SimConfig config;
    const SymbolList *symbols;
    const FlowResult *flow; /* of the task, for the readers of annotations */
};

static void require(bool holds, const char *claim)
{
    if (!holds)
        g_error("it does not hold that %s", claim);
}

/* ---- Programs ---- */

static void visit_address(const Input *input, const Image *image, uint32_t address)
{
    size_t count = 0;
    ImagePlace place;
    image_position_at(image, address);
    image_instance_at(image, address);
    image_locals_at(image, input->arena, address, &count);
    image_frame_at(image, address);
    image_data_name(image, input->arena, address);
    image_any_volatile(image, address, address | 0xff);
    image_find_place(image, image_unique_name(image, input->arena, address), (DiagPlace){ 0 }, NULL,
                     &place);
}

static bool visit_image(const Input *input, const Image *image)
{
    if (!image)
        return false;
    size_t count = 0;
    const ImageSymbol *symbols = image_symbols(image, &count);
    for (size_t i = 0; i < MIN(count, MAX_VISITS); i++) {
        visit_address(input, image, symbols[i].address);
        visit_address(input, image, symbols[i].address + symbols[i].size / 2);
    }
    return isa_select_widest(input->arena, image, input->diag) &&
           annot_load(input->arena, image, &(AnnotRequest){ 0 }, input->diag);
}

static bool read_elf(const Fuzzer *fuzzer G_GNUC_UNUSED, const Input *input)
{
    return visit_image(input, image_load(input->arena, input->path, input->diag));
}

static bool read_object(const Fuzzer *fuzzer G_GNUC_UNUSED, const Input *input)
{
    const LinkPlacement placement = { 0x10000, 0xfffff, false, 0x20000000 };
    return visit_image(input, link_objects(input->arena, (const char *[]){ input->path, NULL },
                                           placement, input->diag));
}

static bool read_symbols(const Fuzzer *fuzzer G_GNUC_UNUSED, const Input *input)
{
    const SymbolList *list = symbol_list_load(input->arena, input->path, input->diag);
    for (size_t i = 0; list && i < list->count; i++)
        symbol_list_at(list, list->symbols[i].address + list->symbols[i].size);
    return list != NULL;
}

static void disassemble(const Isa *isa, const Input *input)
{
    g_autoptr(GString) text = g_string_new(NULL);
    Insn insn = { 0 };
    for (size_t at = 0; at < input->size; at += insn.bytes) {
        const DecodeStatus status = isa->decode(isa, input->arena, (uint32_t)at, input->bytes + at,
                                                input->size - at, insn.next_mode, &insn);
        require(insn.bytes > 0, "decoding makes progress");
        if (status == DECODE_OK)
            isa->disassemble(&insn, g_string_truncate(text, 0));
        else
            isa_explain(input->arena, isa, &insn, status);
    }
}

/* Every register points into the stack, so that accesses mostly work. */
static Sim *run_code(const Fuzzer *fuzzer, const Input *input, const SimObserver *observer)
{
    enum { CODE = 0x1000, DATA = 0x20001000, POINTERS = 15 };
    Sim *sim = sim_new(input->arena, &fuzzer->config, diag_new(input->arena));
    sim_run(sim, 30); /* The start-up code turns the FPU on. */
    sim_write(sim, CODE, input->bytes, input->size);
    for (uint32_t reg = 1; reg < POINTERS; reg++)
        sim_registers(sim)[reg] = DATA + 64 * reg;
    sim_add_observer(sim, observer);
    sim_jump(sim, CODE, NULL);
    sim_run(sim, RUN_CYCLES);
    sim_remove_observer(sim, observer);
    return sim;
}

static bool read_code(const Fuzzer *fuzzer, const Input *input)
{
    const Isa *isa = fuzzer->config.isa;
    disassemble(isa, input);
    Sim *translated = run_code(fuzzer, input, &(SimObserver){ 0 });
    Sim *interpreted = run_code(fuzzer, input, &(SimObserver){ .detailed = true });
    /* A jump to itself is noticed at the end of a block, and so a little later by the engine. */
    if (sim_run(interpreted, 0).end == SIM_STUCK)
        return true;
    require(sim_pc(translated) == sim_pc(interpreted) &&
                memcmp(sim_counts(translated), sim_counts(interpreted), sizeof(PmuCounts)) == 0,
            "both executors count the same");
    for (uint32_t reg = 0; reg < REG_ARCH_COUNT; reg++)
        require(sim_registers(translated)[reg] == sim_registers(interpreted)[reg] ||
                    (isa->abi.flags & REG_BIT(reg)),
                "both executors leave the same registers");
    return true;
}

/* ---- Descriptions ---- */

static uint32_t task_address(const Fuzzer *fuzzer)
{
    return image_symbol_named(fuzzer->config.image, "task")->address;
}

static void ask_about_function(Binder *binder, const CfgFunction *function)
{
    const FlowCallStep step = { function->address, FLOW_NONE };
    const BindPath path = { &step, 1, false };
    bind_function(binder, function->address, path);
    for (uint32_t i = 0; i < function->loop_count; i++) {
        bind_loop(binder, function, &function->loops[i], path);
        bind_refusal(binder, function, &function->loops[i]);
    }
    for (uint32_t i = 0; i < function->block_count; i++)
        for (uint32_t k = 0; k < function->blocks[i].insn_count; k++)
            bind_insn(binder, function->blocks[i].insns[k].address, path);
}

/* Well-formed facts are also bound to the code. Analyzing it with them would take 50 times as long.
 */
static bool apply_annotations(const Fuzzer *fuzzer, const Input *input, const AnnotRequest *files)
{
    const SimConfig *config = &fuzzer->config;
    const Annotations *annotations = annot_load(input->arena, config->image, files, input->diag);
    if (!annotations)
        return false;
    Diag *aside = diag_new(input->arena);
    Binder *binder = bind_new(input->arena, config->image, config->isa, annotations,
                              task_address(fuzzer), aside);
    ask_about_function(binder, fuzzer->flow->contexts[0].function);
    bind_rows(binder, fuzzer->flow, arena_array(input->arena, sizeof(FlowRow)));
    bind_report_verdicts((const Binder *[]){ binder }, 1, aside);
    return true;
}

static bool read_annotations(const Fuzzer *fuzzer, const Input *input)
{
    const AnnotRequest request = { .files = (const char *[]){ input->path, NULL } };
    return apply_annotations(fuzzer, input, &request);
}

static bool read_source(const Fuzzer *fuzzer, const Input *input)
{
    outline_new(input->arena,
                arena_printf(input->arena, "%.*s", (int)input->size, (const char *)input->bytes));
    const AnnotRequest request = { .source_dirs = (const char *[]){ fuzzer->folder, NULL } };
    return apply_annotations(fuzzer, input, &request);
}

static bool run_briefly(const Input *input, const SimConfig *config)
{
    Sim *sim = sim_new(input->arena, config, input->diag);
    if (sim)
        sim_run(sim, RUN_CYCLES);
    return sim != NULL;
}

static bool read_target(const Fuzzer *fuzzer, const Input *input)
{
    const Target *target =
        target_load(input->arena, &(TargetRequest){ .name = input->path }, input->diag);
    SimConfig config = fuzzer->config;
    config.core = target ? core_new(input->arena, target, input->diag) : NULL;
    if (!config.core)
        return false;
    const Input aside = { input->arena, diag_new(input->arena), NULL, NULL, 0 };
    if (!g_str_has_prefix(target->isa, "rv32"))
        config.image = image_load(input->arena, "tests/reference/elf/fir.m0-Os.elf", aside.diag);
    config.isa = isa_select(input->arena, target->isa, target->name, config.image, aside.diag);
    if (config.isa)
        run_briefly(&aside, &config);
    return true;
}

static bool read_stimulus(const Fuzzer *fuzzer, const Input *input)
{
    SimConfig config = fuzzer->config;
    config.stimulus = stimulus_load(input->arena, input->path, input->diag);
    return config.stimulus && run_briefly(input, &config);
}

static bool read_device_map(const Fuzzer *fuzzer G_GNUC_UNUSED, const Input *input)
{
    return device_map_load(input->arena, input->path, input->diag) != NULL;
}

static bool read_system(const Fuzzer *fuzzer G_GNUC_UNUSED, const Input *input)
{
    return system_load(input->arena, input->path, input->diag) != NULL;
}

static bool read_calls(const Fuzzer *fuzzer, const Input *input)
{
    return input_file_read(input->arena, input->path, &fuzzer->config, task_address(fuzzer),
                           input->diag) != NULL;
}

/* Whoever alters a certificate can hash it again, so the proofs are checked whatever its hash. */
static bool read_certificate(const Fuzzer *fuzzer, const Input *input)
{
    json_auto_t *document = json_loadb((const char *)input->bytes, input->size, 0, NULL);
    const json_t *system = json_object_get(document, "system");
    Diag *aside = diag_new(input->arena);
    if (document)
        cert_verify(document, input->path, fuzzer->config.image, aside);
    if (system)
        certify_verify(system, json_object_get(document, "bounds"), input->path, aside);
    return cert_read(input->arena, input->path, input->diag) != NULL;
}

/* ---- Measurements ---- */

static HardwareRuns *runs_of_task(const Fuzzer *fuzzer, const Input *input, MeasuredKind kind)
{
    ValidatedEntry *entry = ARENA_NEW(input->arena, ValidatedEntry, 1);
    entry->name = "task";
    entry->address = task_address(fuzzer);
    return hardware_runs_new(input->arena, kind, input->path, entry, 1);
}

static bool read_cycles(const Fuzzer *fuzzer, const Input *input)
{
    return hardware_runs_read_table(runs_of_task(fuzzer, input, MEASURED_IN_TABLE),
                                    fuzzer->config.image, 2, input->diag);
}

static bool read_retirements(const Fuzzer *fuzzer, const Input *input)
{
    return retirements_compare(input->arena, &fuzzer->config,
                               runs_of_task(fuzzer, input, MEASURED_BY_RETIREMENTS), RUN_CYCLES,
                               input->diag) != NULL;
}

static bool read_trace(const Fuzzer *fuzzer, const Input *input)
{
    const SimConfig *config = &fuzzer->config;
    TraceReader *reader = trace_reader_open(input->arena, input->path, config->image, input->diag);
    if (!reader)
        return false;
    const TraceInfo *info = trace_reader_info(reader);
    CallProfile calls;
    SiteProfile sites = { 0 };
    TraceSink *sink = filter_tee(
        input->arena, sites_code_sink(input->arena, info, config->image, config->isa, &sites),
        sites_data_sink(input->arena, info, config->image, &sites));
    sink = filter_tee(input->arena, sink, calls_sink(input->arena, info, &calls));
    return trace_reader_play(reader, filter_inlined(input->arena, config->image, sink),
                             input->diag);
}

static bool read_log(const Fuzzer *fuzzer, const Input *input)
{
    const uint64_t handler = image_symbol_named(fuzzer->config.image, "task_checksum")->address;
    HookLogSpec spec = { .handlers = { &handler, 1 } };
    hook_layout_parse(NULL, &spec.layout, input->diag);
    HookLog *log = hook_log_open(input->arena, input->path, &spec, fuzzer->symbols, input->diag);
    CallProfile calls;
    if (log)
        hook_log_play(log, calls_sink(input->arena, hook_log_info(log), &calls), input->diag);
    return log != NULL;
}

static bool read_samples(const Fuzzer *fuzzer, const Input *input)
{
    Samples samples;
    return samples_read(input->arena, input->path, fuzzer->symbols, &samples, input->diag);
}

static bool read_din(const Fuzzer *fuzzer, const Input *input)
{
    DinReader reader = { .file = fopen(input->path, "r"), .name = "din", .diag = input->diag };
    const bool read = cachesim_run(input->arena, core_target(fuzzer->config.core), 0, &reader);
    return fclose(reader.file) == 0 && read;
}

/* ---- Running one ---- */

static const Reader readers[] = {
    { "elf", "program.elf", read_elf, RV32_ELF, "ibex", NULL },
    { "object", "code.o", read_object, RV32_ELF, "ibex", NULL },
    { "symbols", "symbols.txt", read_symbols, RV32_ELF, "ibex", NULL },
    { "rv32", NULL, read_code, RV32_ELF, "hazard3", NULL },
    { "thumb", NULL, read_code, ARM_ELF, "cortex-m4", NULL },
    { "ffx", "facts.ffx", read_annotations, RV32_ELF, "ibex", "annotations/cyclebound.xsd" },
    { "f4", "facts.ff", read_annotations, RV32_ELF, "ibex", "src/annot/f4.c" },
    { "ais", "facts.ais", read_annotations, RV32_ELF, "ibex", "src/annot/ais.c" },
    { "source", "listwalk.c", read_source, RV32_ELF, "ibex", "src/annot/pragma.c" },
    { "target", "target.xml", read_target, RV32_ELF, "ibex", "targets/target.xsd" },
    { "stimulus", "stimulus.xml", read_stimulus, RV32_ELF, "ibex", "targets/stimulus.xsd" },
    { "svd", "chip.svd", read_device_map, RV32_ELF, "ibex", "src/target/svd.c" },
    { "litex", "csr.csv", read_device_map, RV32_ELF, "ibex", NULL },
    { "system", "system.xml", read_system, RV32_ELF, "ibex", "schemas/system.xsd" },
    { "calls", "calls.json", read_calls, RV32_ELF, "vexriscv", "docs/input-files.md" },
    { "certificate", "certificate.json", read_certificate, RV32_ELF, "ibex", NULL },
    { "cycles", "cycles.csv", read_cycles, RV32_ELF, "ibex", NULL },
    { "retirements", "retired.txt", read_retirements, RV32_ELF, "ibex", NULL },
    { "trace", "run.trace", read_trace, RV32_ELF, "vexriscv", NULL },
    { "log", "log.txt", read_log, RV32_ELF, "ibex", "docs/hardware-logs.md" },
    { "samples", "samples.txt", read_samples, RV32_ELF, "ibex", NULL },
    { "din", "run.din", read_din, RV32_ELF, "vexriscv", NULL },
};

const char *const *fuzzer_names(Arena *arena)
{
    const char **names = ARENA_NEW(arena, const char *, G_N_ELEMENTS(readers) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(readers); i++)
        names[i] = readers[i].name;
    return names;
}

static void remove_folder(void *data)
{
    const Fuzzer *fuzzer = data;
    if (fuzzer->path)
        g_remove(fuzzer->path);
    g_rmdir(fuzzer->folder);
}

static const FlowResult *analyze_task(Arena *arena, const Fuzzer *fuzzer, Diag *diag)
{
    const AnnotRequest facts = { .files = (const char *[]){ RV32_FACTS, NULL } };
    const BoundRequest request = { .image = fuzzer->config.image,
                                   .isa = fuzzer->config.isa,
                                   .entry = task_address(fuzzer) };
    Binder *binder = bind_new(arena, request.image, request.isa,
                              annot_load(arena, request.image, &facts, diag), request.entry, diag);
    return bound_analyze_flow(arena, &request, binder, diag).result;
}

Fuzzer *fuzzer_new(Arena *arena, const char *name)
{
    const Reader *reader = readers;
    while (strcmp(reader->name, name) != 0)
        if (++reader == readers + G_N_ELEMENTS(readers))
            return NULL;
    Diag *diag = diag_new(arena);
    const Image *image = image_load(arena, reader->elf, diag);
    const Target *target = target_load(arena, &(TargetRequest){ .name = reader->target }, diag);
    char *folder = g_mkdtemp(arena_strdup(arena, BUILD_DIR "/fuzz-XXXXXX"));
    require(image && target && folder, "this runs in the project's root");
    Fuzzer *fuzzer = ARENA_NEW(arena, Fuzzer, 1);
    *fuzzer = (Fuzzer){
        .reader = reader,
        .folder = folder,
        .path = reader->file_name ? arena_printf(arena, "%s/%s", folder, reader->file_name) : NULL,
        .config = { .image = image,
                    .isa = isa_select(arena, target->isa, target->name, image, diag),
                    .core = core_new(arena, target, diag) },
        .symbols = symbol_list_load(arena, reader->elf, diag),
    };
    if (reader->read == read_annotations || reader->read == read_source)
        fuzzer->flow = analyze_task(arena, fuzzer, diag);
    return arena_adopt(arena, fuzzer, remove_folder);
}

const char *fuzzer_reference(const Fuzzer *fuzzer)
{
    return fuzzer->reader->reference;
}

bool fuzzer_run(const Fuzzer *fuzzer, const uint8_t *bytes, size_t size)
{
    g_autoptr(Arena) arena = arena_new();
    if (fuzzer->path) {
        g_remove(fuzzer->path); /* Replacing a file would have it flushed to the disk. */
        require(g_file_set_contents_full(fuzzer->path, (const char *)bytes, (gssize)size,
                                         G_FILE_SET_CONTENTS_NONE, 0600, NULL),
                "the input can be saved");
    }
    const Input input = { arena, diag_new(arena), fuzzer->path, bytes, size };
    const bool accepted = fuzzer->reader->read(fuzzer, &input);
    require(accepted != diag_has_errors(input.diag), "there is an error exactly if it is refused");
    return accepted;
}
