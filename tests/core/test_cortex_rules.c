/* Each timing rule of docs/cortex-m.md, on a few instructions. They start at a multiple of 16
 * bytes, as after a jump, with r0 pointing at itself in RAM, r1 = 4, and a case's operands in r2
 * and r3. */
#include <inttypes.h>

#include "isa/catalog.h"
#include "isa/thumb/thumb.h"
#include "sim/sim.h"
#include "support/snippet.h"
#include "support/test.h"

enum { RAM = 0x20001000 };

typedef struct {
    const char *code;
    uint64_t cycles;
    uint32_t r2, r3;
    uint64_t fastest, slowest; /* checked if not 0 */
} Rule;

#define RULE(text, ...)                                                                            \
    {                                                                                              \
        .code = (text), .cycles = __VA_ARGS__                                                      \
    }

typedef struct {
    const char *target, *clock, *setting;
    const char *link_flags;
    bool warm; /* the second run counts */
} Setup;

typedef struct {
    Sim *sim;
    uint32_t end;
} Finish;

static void stop_at_end(void *context, const SimStep *step)
{
    const Finish *finish = context;
    if (step->next_pc == finish->end)
        sim_stop(finish->sim);
}

static uint64_t time_rule(Sim *sim, const Image *image, const Rule *rule, size_t index)
{
    g_autoptr(Arena) arena = arena_new();
    Finish finish = { sim, test_symbol(image, arena_printf(arena, "end%zu", index)) };
    const SimObserver observer = { .context = &finish, .detailed = true, .retired = stop_at_end };
    const uint32_t operands[] = { RAM, 4, rule->r2, rule->r3 };
    uint32_t *registers = sim_registers(sim);
    memcpy(registers, operands, sizeof operands);
    registers[THUMB_SP] = RAM + 0x100;
    registers[THUMB_LR] = finish.end | 1;
    thumb_set_apsr(registers, 0);
    sim_write(sim, RAM, &(uint32_t){ GUINT32_TO_LE(RAM) }, 4);

    const uint64_t start = sim_cycles(sim);
    sim_jump(sim, test_symbol(image, arena_printf(arena, "rule%zu", index)), NULL);
    sim_add_observer(sim, &observer);
    assert_int_equal(sim_run(sim, start + 10000).end, SIM_STOPPED);
    sim_remove_observer(sim, &observer);
    return sim_cycles(sim) - start;
}

static const Image *assemble(Arena *arena, Setup setup, const Rule *rules, size_t count)
{
    g_autoptr(GString) source = g_string_new(".syntax unified\n.thumb\n");
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(source, ".balign 64\nrule%zu: %s\n9: end%zu: b .\n.ltorg\n", i,
                               rules[i].code, i);
    return snippet_load(arena, (Snippet){ .name = "rules.S",
                                          .source = source->str,
                                          .toolchain = ARM_GCC,
                                          .flags = "-mcpu=cortex-m4 -mfloat-abi=softfp",
                                          .link_flags = setup.link_flags });
}

static void check_rules(Setup setup, const Rule *rules, size_t count)
{
    static const char *const modes[] = { "core.uncertain=typical", "core.uncertain=fastest",
                                         "core.uncertain=slowest" };
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const Image *image = assemble(arena, setup, rules, count);
    bool all_hold = true;
    for (size_t mode = 0; mode < G_N_ELEMENTS(modes); mode++) {
        const char *const settings[] = { modes[mode], setup.setting, NULL };
        const Target *target = target_load(
            arena, &(TargetRequest){ setup.target, setup.clock, .settings = settings }, diag);
        assert_non_null(target);
        const SimConfig config = { .image = image,
                                   .isa = isa_select(arena, target->isa, target->name, image, diag),
                                   .core = core_new(arena, target, diag) };
        Sim *sim = sim_new(arena, &config, diag);
        assert_non_null(sim);
        for (size_t i = 0; i < count; i++) {
            const uint64_t expected[] = { rules[i].cycles, rules[i].fastest, rules[i].slowest };
            if (setup.warm)
                time_rule(sim, image, &rules[i], i);
            const uint64_t cycles = time_rule(sim, image, &rules[i], i);
            if (expected[mode] != 0 && cycles != expected[mode]) {
                print_error("%s, %s: `%s` takes %" PRIu64 ", not %" PRIu64 "\n", setup.target,
                            modes[mode], rules[i].code, cycles, expected[mode]);
                all_hold = false;
            }
        }
    }
    assert_true(all_hold);
}

#define CHECK(rules, ...) check_rules((Setup){ __VA_ARGS__ }, rules, G_N_ELEMENTS(rules))

static void m0_follows_its_table(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = {
        RULE("adds r2, #1; lsls r2, r3; uxtb r2, r2; nop; cpsid i", 5),
        RULE("muls r2, r3", 1),
        RULE("ldr r2, [r0]; ldr r2, [r2]; str r2, [r0, r1]", 6),
        RULE("stm r0!, {r2, r3}; push {r2, r3, lr}; pop {r2, r3}", 3 + 4 + 3),
        RULE("push {r2, lr}; pop {r2, pc}", 3 + 6),
        RULE("beq 9f; bne 9f; nop", 1 + 3),
        RULE("b 9f; nop", 3),
        RULE("bx lr; nop", 3),
        RULE("mov pc, lr; nop", 3),
        RULE("bl 9f; nop", 4),
        RULE("mrs r2, primask; msr primask, r2; dmb; dsb; isb", 20, .slowest = 20),
    };
    CHECK(rules, .target = "cortex-m0");
}

static void m0plus_refills_a_stage_less(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = {
        RULE("adds r2, #1; muls r2, r3; ldr r2, [r0]", 4),
        RULE("push {r2, lr}; pop {r2, pc}", 3 + 5),
        RULE("beq 9f; bne 9f; nop", 1 + 2),
        RULE("blx lr; nop", 2),
        RULE("bl 9f; nop", 3),
        RULE("mrs r2, primask", 3, .fastest = 2, .slowest = 4),
    };
    CHECK(rules, .target = "cortex-m0plus");
}

static void the_small_multiplier_takes_32_cycles(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = { RULE("muls r2, r3", 32) };
    CHECK(rules, .target = "cortex-m0", .setting = "core.multiplier=small");
}

static void a_wait_state_stops_an_m0(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = {
        RULE("nop; nop; nop; nop", 4 + 2 * 2),
        RULE("ldr r2, [r0]; nop", 3 + 2 + 2),
        RULE("b 9f; nop", 2 + 2),
    };
    CHECK(rules, .target = "cortex-m0plus", .setting = "memory.wait-states=2");
}

static void rp2040_has_its_cache_and_buses(void **state G_GNUC_UNUSED)
{
    static const Rule warm[] = {
        RULE("ldr r2, =0x12345678; .rept 8; nop; .endr", 2 + 8),
        RULE("ldr r3, [r2]", 1, .r2 = 0xd0000004),
        RULE("ldr r3, [r2]", 2 + 2, .r2 = 0x40054000),
        RULE("str r3, [r2]", 2 + 3, .r2 = 0x40054000),
    };
    static const Rule cold[] = { RULE("ldr r3, [r2]", 2 + 56, .r2 = 0x10000000,
                                      .slowest = 2 + 100) };
    CHECK(warm, .target = "rp2040", .link_flags = "-Wl,--defsym=__rom=0x10000000", .warm = true);
    CHECK(cold, .target = "rp2040");
}

static void m3_and_m4_share_a_pipeline(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = {
        RULE("add r2, r3, r2, lsl #3; ubfx r2, r2, #1, #3; mul r2, r2, r3; clz r2, r2", 4),
        RULE("mrs r2, primask", 1, .slowest = 2),

        /* Loads and stores. */
        RULE("ldr r2, [r0]", 2),
        RULE("ldr r2, [r0]; ldr r3, [r0]; ldr r4, [r0]", 4),
        RULE("ldr r2, [r0]; ldr r3, [r2]", 4),
        RULE("ldr r2, [r0]; ldr r3, =0x12345678", 4, .slowest = 5),
        RULE("ldr r2, [r0]; nop", 2),
        RULE("str r2, [r0]; str r2, [r0, #4]", 2),
        RULE("str r2, [r0, r1]", 2),
        RULE("str r2, [r0, r1]; nop", 2),
        RULE("ldr r2, [r0]; str r2, [r0, #4]", 2),
        RULE("str r2, [r0]; ldr r2, [r0]", 4),
        RULE("str r2, [r0]; ldm r0!, {r2, r3}", 5),
        RULE("ldrd r2, r3, [r0]; strd r2, r3, [r0]", 6),
        RULE("push {r2-r5}; pop {r2-r5}", 10),
        RULE("adds r0, #4; ldr r2, [r0]", 4),
        RULE("adds r1, #4; ldr r2, [r0, r1]", 4),
        RULE("adds r0, #4; nop; ldr r2, [r0]", 4),
        RULE("str r2, [r0], #4; str r2, [r0], #4", 3),
        RULE("ldr r3, [r2]", 3, .r2 = RAM + 2),
        RULE("ldr r3, [r2]", 4, .r2 = RAM + 1),
        RULE("ldrh r3, [r2]", 3, .r2 = RAM + 1),

        /* Jumps. */
        RULE("beq 9f; nop", 2, .slowest = 3),
        RULE("bne 9f; nop", 2),
        RULE("bl 9f; nop", 2),
        RULE("bx lr; nop", 2),
        RULE("mov lr, lr; bx lr; nop", 1 + 3),
        RULE("cbz r2, 9f; nop; nop", 3),
        RULE("mov r2, lr; blx r2; nop", 1 + 3),
        RULE("b 1f; nop; nop; 1: nop.w", 2 + 2),
        RULE("push {r2, lr}; pop {r2, pc}", 3 + 6),
        RULE("str lr, [r0]; ldr pc, [r0]", 1 + 1 + 5),
        RULE("tbb [pc, r2]; .byte 1, 0", 6),
        RULE("isb", 3),
        RULE("muls r2, r3; beq 9f; nop", 1 + 1 + 2),

        /* IT blocks. */
        RULE("cmp r2, #0; it eq; moveq r2, #1", 2, .slowest = 3),
        RULE("cmp.w r2, #0; it eq; moveq r2, #1", 3),
        RULE("ldr r2, [r0]; it ne; movne r2, #1", 4),
        RULE("it eq; ldreq r2, [r0]", 2),
        RULE("ite ne; ldrne r2, [r0]; moveq r2, #1", 3),

        /* Division. */
        RULE("udiv r2, r2, r3", 2, .r2 = 0, .r3 = 5),
        RULE("udiv r2, r2, r3", 2, .r2 = 5, .r3 = 0),
        RULE("udiv r2, r2, r3", 3, .r2 = 1, .r3 = 0xfffffffe),
        RULE("udiv r2, r2, r3", 5, .r2 = 15, .r3 = 1),
        RULE("udiv r2, r2, r3", 9, .r2 = 0xffffff, .r3 = 16),
        RULE("udiv r2, r2, r3", 12, .r2 = 0xffffffff, .r3 = 1),
        RULE("sdiv r2, r2, r3", 5, .r2 = 0xfffffff1, .r3 = 1),
        RULE("sdiv r2, r2, r3", 6, .r2 = 31, .r3 = 0xfffffffe),
    };
    CHECK(rules, .target = "cortex-m3");
    CHECK(rules, .target = "cortex-m4");
}

static void m3_multiplies_in_steps(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = {
        RULE("mla r2, r2, r3, r4", 2),
        RULE("mla r2, r2, r3, r4; b 1f; nop; nop; 1: nop.w", 2 + 2 + 1),
        RULE("umull r4, r5, r2, r3", 3, .r2 = 0, .r3 = 0x12345678),
        RULE("umull r4, r5, r2, r3", 3, .r2 = 0x1234, .r3 = 0x5678),
        RULE("umull r4, r5, r2, r3", 3, .r2 = 0x12340000, .r3 = 0x56780000),
        RULE("umull r4, r5, r2, r3", 4, .r2 = 0x1234, .r3 = 0x12345678),
        RULE("umull r4, r5, r2, r3", 5, .r2 = 0x12345678, .r3 = 0x12345678),
        RULE("smull r4, r5, r2, r3", 5, .r2 = 0x1234, .r3 = 0xfffffff0),
        RULE("umlal r4, r5, r2, r3", 3, .r2 = 0x1234, .r3 = 0x5678),
        RULE("umlal r4, r5, r2, r3", 6, .r2 = 0x1234, .r3 = 0x12345678, .fastest = 4),
        RULE("umlal r4, r5, r2, r3", 7, .r2 = 0x12345678, .r3 = 0x12345678),
        RULE("ldr r2, [r0]; ldr r3, [sp], #4", 4),
    };
    CHECK(rules, .target = "cortex-m3");
}

static void m4_has_a_multiplier_and_an_fpu(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = {
        RULE("mla r2, r2, r3, r4; umlal r4, r5, r2, r3; smlad r4, r2, r3, r4; uadd8 r2, r2, r3", 4),
        RULE("smlad r4, r2, r3, r4; str r4, [r0]", 3, .fastest = 2),
        RULE("mul r4, r2, r3; add r4, r4", 2, .slowest = 3),
        RULE("ldm r0!, {r2, r3}; nop", 4, .slowest = 5),
        RULE("ldr r2, [r0]; ldr r3, [sp], #4", 3),
        RULE("vadd.f32 s0, s1, s2; vmul.f32 s3, s1, s2; vcvt.s32.f32 s4, s1", 3),
        RULE("vadd.f32 s0, s0, s2; vadd.f32 s0, s0, s2; vadd.f32 s0, s0, s2", 5),
        RULE("vneg.f32 s0, s0; vabs.f32 s0, s0; vcmp.f32 s0, s1; vmrs APSR_nzcv, fpscr", 4),
        RULE("vmov s0, r2", 1, .slowest = 2),
        RULE("vmov r2, r3, d0", 2),
        RULE("vfma.f32 s0, s1, s2; vfma.f32 s0, s1, s2", 6),
        RULE("vmla.f32 s0, s1, s2; vneg.f32 s0, s0", 5),
        RULE("vdiv.f32 s0, s1, s2; nop; nop", 3),
        RULE("vdiv.f32 s0, s1, s2; nop; vsqrt.f32 s0, s0", 14 + 1, .fastest = 3),
        RULE("vldr s0, [r0]; vstr s0, [r0]; vldr d0, [r0]", 2 + 2 + 3),
        RULE("vpush {s0-s3}; vpop {d0-d1}", 10),
    };
    CHECK(rules, .target = "cortex-m4");
}

static void code_on_the_system_bus_is_fetched_at_half_speed(void **state G_GNUC_UNUSED)
{
    static const Rule rules[] = { RULE(".rept 8; nop.w; .endr", 15),
                                  RULE(".rept 8; nop; .endr", 8) };
    CHECK(rules, .target = "cortex-m3", .link_flags = "-Wl,--defsym=__rom=0x20010000");
}

static void stm32f103_prefetches_a_line_ahead(void **state G_GNUC_UNUSED)
{
    static const Rule at_speed[] = {
        RULE(".rept 16; nop; .endr", 16),
        RULE(".rept 16; nop.w; .endr", 16 + 7),
        RULE("b 9f; nop", 2 + 2),
        RULE("str r3, [r2]; nop", 2, .r2 = 0x40000000),
        RULE("str r3, [r2]; str r3, [r2]", 2 + 3, .r2 = 0x40000000),
        RULE("str r3, [r2]; dsb", 2 + 3 + 1, .r2 = 0x40000000),
        RULE("ldr r3, [r2]", 2 + 3, .r2 = 0x40000000, .slowest = 2 + 7 + 1),
    };
    static const Rule slow_clock[] = { RULE(".rept 16; nop.w; .endr; b 9f; nop", 16 + 2) };
    CHECK(at_speed, .target = "stm32f103", .clock = "72MHz");
    CHECK(slow_clock, .target = "stm32f103", .clock = "24MHz");
}

static void stm32f4_waits_only_when_its_caches_miss(void **state G_GNUC_UNUSED)
{
    static const Rule warm[] = { RULE(".rept 16; nop.w; .endr; ldr r3, [r2]; b 9f; nop",
                                      16 + 2 + 2) };
    static const Rule cold[] = { RULE("ldr r3, [r2]; nop; nop", 2 + 5 + 1, .r2 = 0x08000000) };
    static const Rule slower_clock[] = { RULE("ldr r3, [r2]; nop; nop", 2 + 1 + 1,
                                              .r2 = 0x08000000) };
    CHECK(warm, .target = "stm32f4", .warm = true);
    CHECK(cold, .target = "stm32f4", .link_flags = "-Wl,--defsym=__rom=0x10000000");
    CHECK(slower_clock, .target = "stm32f4", .clock = "60MHz",
          .link_flags = "-Wl,--defsym=__rom=0x10000000");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(m0_follows_its_table),
        cmocka_unit_test(m0plus_refills_a_stage_less),
        cmocka_unit_test(the_small_multiplier_takes_32_cycles),
        cmocka_unit_test(a_wait_state_stops_an_m0),
        cmocka_unit_test(rp2040_has_its_cache_and_buses),
        cmocka_unit_test(m3_and_m4_share_a_pipeline),
        cmocka_unit_test(m3_multiplies_in_steps),
        cmocka_unit_test(m4_has_a_multiplier_and_an_fpu),
        cmocka_unit_test(code_on_the_system_bus_is_fetched_at_half_speed),
        cmocka_unit_test(stm32f103_prefetches_a_line_ahead),
        cmocka_unit_test(stm32f4_waits_only_when_its_caches_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
