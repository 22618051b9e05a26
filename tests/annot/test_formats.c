#include "support/annotated.h"
#include "support/snippet.h"
#include "support/test.h"
#include "support/tool.h"

#define FFX(body) "<flowfacts " FFX_EXTENSION_DECLARATION ">\n" body "\n</flowfacts>"

static const char listwalk[] = "tests/reference/elf/listwalk.rv32im-O2.elf";

typedef struct {
    const char *text, *expected;
} Case;

static void expect_facts(const char *name, const Case *cases, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, listwalk);
    for (size_t i = 0; i < count; i++) {
        Diag *diag = diag_new(arena);
        const Annotations *annotations = annotations_from(arena, image, name, cases[i].text, diag);
        assert_string_equal(diagnostics_text(arena, diag), "");
        assert_string_equal(annotations_text(arena, annotations), cases[i].expected);
    }
}

/* Each case gives no fact, and a diagnostic of that kind. */
static void expect_complaints(const char *name, DiagKind kind, const Case *cases, size_t count)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, listwalk);
    for (size_t i = 0; i < count; i++) {
        Diag *diag = diag_new(arena);
        const Annotations *annotations = annotations_from(arena, image, name, cases[i].text, diag);
        assert_contains(diagnostics_text(arena, diag), cases[i].expected);
        assert_true(diag_has(diag, kind));
        assert_int_equal(annotations == NULL, kind == DIAG_BAD_INPUT);
        assert_string_equal(annotations_text(arena, annotations), "");
    }
}

static void reads_ffx_as_otawa_does(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { FFX("<function name='main'><call address='0x8010'><function name='sum'>"
              "<loop offset='0x14' maxcount='9' totalcount='20' mincount='0b1000' exact='true'/>"
              "</function></call></function>"),
          "loop at sum+0x14 repeats at most 9 times, repeats at least 8 times, repeats at most 20 "
          "times in all, within sum, under the call at 0x00008010, within main\n" },
        { FFX("<call source='a.c' line='3' name='f'><loop label='f' offset='-4' maxcount='NOCOMP' "
              "totalcount='5'><loop offset='8' maxcount='1' totalcount='-1'/></loop></call>"),
          "loop at f-0x4 repeats at most 5 times in all, within f, under the call at a.c:3\n"
          "loop at f+0x8 repeats at most 1 times, within f, under the call at a.c:3\n" },
        { FFX("<conditional><case cond='1'><loop address='16' source='a.c' line='2' maxcount='0'/>"
              "</case></conditional>"),
          "loop at 0x00000010 repeats at most 0 times\n" },
        { FFX("<multicall label='f' offset='4'><target symbol='g'/><target address='0x20'/>"
              "</multicall><noreturn symbol='g'/><return address='4'/><nocall label='h'/>"
              "<noblock address='8'/><ignorecontrol address='12'/><ignoreseq address='16'/>"),
          "f+0x4 goes only to g, 0x00000020\ng never returns\n0x00000004 is a return\n"
          "h takes 0 to 0 cycles\n0x00000008 never runs\nbranch at 0x0000000c is never taken\n"
          "branch at 0x00000010 is always taken\n" },
        { FFX("<mem-access label='f'><area symbol='a'/><area symbol='b' size='8'/></mem-access>"
              "<mem-access label='g'><low label='a'/><high label='a' offset='8'/></mem-access>"),
          "access at f stays within a, 8 bytes at b\naccess at g stays within a to a+0x8\n" },
        { FFX("<reg-set name='a0' value='[-1, 9]'/><mem-set symbol='n' type='int64' value='-2'/>"
              "<state label='f'><reg-value name='a1' value='(0, 4, 3)'/><mem-value address='64' "
              "type='uint8'><value base='1' step='2' count='2'/></mem-value></state>"),
          "reg(a0) is from -1 to 9 at the entry\nmem(&n, 4) is -2 at the entry\n"
          "mem(&n + 4, 4) is -1 at the entry\nreg(a1) is from 0 to 12 in steps of 4 at f\n"
          "mem(64, 1) is from 1 to 5 in steps of 2 at f\n" },
    };
    expect_facts("a.ffx", cases, G_N_ELEMENTS(cases));
}

static void reads_the_extensions(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { FFX("<loop source='a.c' line='3' cb:column='9' cb:max='(n+3)/4 - min(s.k[2], "
              "reg(a0))'/>"),
          "loop at a.c:3:9 repeats at most (n + 3) / 4 - min(s.k[2], reg(a0)) times\n" },
        { FFX("<loop label='f' cb:wait='1.01us'/><cb:cost function='g' min='1.01 us' max='2ms'/>"),
          "loop at f waits at most 51 cycles\ng takes 50 to 100000 cycles\n" },
        { FFX("<function name='f'><cb:recursion depth='3' total='7'/><cb:value of='n' min='-1' "
              "max='4'/></function>"),
          "recursion of f is at most 3 calls deep, makes at most 7 calls\n"
          "n is from -1 to 4 at f\n" },
        { FFX("<cb:memory of='a.b' is='volatile'/><cb:memory address='64' size='2' min='0' "
              "max='9'/>"
              "<cb:access label='f' within='buffer'/><cb:infeasible function='panic'/>"),
          "a.b is volatile\n2 bytes at 0x00000040 is from 0 to 9\n"
          "access at f stays within buffer\npanic never runs\n" },
        { FFX("<cb:flow><cb:sum><cb:runs function='f' times='2'/><cb:constant value='1'/></cb:sum>"
              "<cb:at-least><cb:runs source='a.c' line='3'/></cb:at-least></cb:flow>"),
          "runs(a.c:3) <= 2 * runs(f) + 1\n" },
        { "<flowfacts xmlns:x='" FFX_EXTENSION_NAMESPACE "'><x:infeasible label='f'/></flowfacts>",
          "f never runs\n" },
    };
    expect_facts("a.ffx", cases, G_N_ELEMENTS(cases));
}

static void remarks_pass_to_inner_elements(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Annotations *annotations =
        annotations_from(arena, test_load_image(arena, listwalk), "a.ffx",
                         FFX("<function name='f' cb:unproven='true' cb:justification='Seen.'>\n"
                             "<loop offset='0' maxcount='1'/>\n"
                             "<cb:cost max='1' unproven='false' justification='Manual.'/>"
                             "</function><noreturn label='g'/>"),
                         diag_new(arena));
    const Fact *facts = annotations->facts;
    assert_true(facts[0].unproven && !facts[1].unproven && !facts[2].unproven);
    assert_string_equal(facts[0].justification, "Seen.");
    assert_string_equal(facts[1].justification, "Manual.");
    assert_null(facts[2].justification);
    assert_int_equal(facts[1].stated_at.line, 4);
}

static void takes_files_as_people_save_them(void **state G_GNUC_UNUSED)
{
    static const char fact[] = "loop at a.c:3 repeats at most 8 times\n";
    static const Case cases[] = {
        { "\xef\xbb\xbf<?xml version='1.0'?>\r\n<flowfacts>\r\n<loop source='a.c' line='3' "
          "maxcount='8'/>\r\n</flowfacts>\r\n",
          fact },
        { "\n\n<?xml version='1.0' encoding='ISO-8859-1'?><!-- caf\xe9 --><flowfacts>"
          "<LOOP Source='a.c' line=' 3 ' maxCount='+8'/></flowfacts>",
          fact },
        { "<!-- pasted -->\n<loop source='a.c' line='3' maxcount='8'/>", fact },
        { "\xef\xbb\xbf// F4\r\n\r\nLOOP \"a.c\":3 MAX 8;;\r\n", fact },
        { "# AIS\rloop 0x10 bound: 8;\r", "loop at 0x00000010 repeats at most 8 times\n" },
    };
    expect_facts("facts.txt", cases, G_N_ELEMENTS(cases));

    g_autoptr(Arena) arena = arena_new();
    gsize size = 0;
    g_autofree char *wide = g_convert(
        "<?xml version='1.0' encoding='UTF-16'?>" FFX("<loop source='a.c' line='3' maxcount='8'/>"),
        -1, "UTF-16", "UTF-8", NULL, &size, NULL);
    const char *files[] = { scratch_path(arena, "wide.ffx"), NULL };
    assert_true(g_file_set_contents(files[0], wide, (gssize)size, NULL));
    const Annotations *annotations = annot_load(arena, test_load_image(arena, listwalk),
                                                &(AnnotRequest){ .files = files }, diag_new(arena));
    assert_string_equal(annotations_text(arena, annotations), fact);
}

static void includes_files_within_their_context(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const char *inner = scratch_file(arena, "inner.ffx", FFX("<loop offset='4' maxcount='2'/>"));
    const Case outer = { arena_printf(arena,
                                      FFX("<function name='f'><include href='%s' "
                                          "xmlns='http://www.w3.org/2001/XInclude'/></function>"),
                                      (char *)arena_adopt(
                                          arena, g_canonicalize_filename(inner, NULL), g_free)),
                         "loop at f+0x4 repeats at most 2 times, within f\n" };
    expect_facts("outer.ffx", &outer, 1);
}

static void a_digest_confines_facts_to_exact_code(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = test_load_image(arena, listwalk);
    const ImageSymbol *task = image_symbol_named(image, "task");
    size_t size = 0;
    g_autofree char *digest = g_compute_checksum_for_data(
        G_CHECKSUM_SHA256, image_bytes_at(image, task->address, &size), task->size);
    Case facts = { arena_printf(arena,
                                FFX("<function name='task' cb:sha256='%s'>"
                                    "<loop offset='16' maxcount='2'/></function>"),
                                digest),
                   "loop at task+0x10 repeats at most 2 times, within task\n" };
    expect_facts("a.ffx", &facts, 1);
    facts = (Case){ arena_printf(arena,
                                 FFX("<function name='main' cb:sha256='%s'>"
                                     "<loop offset='16' maxcount='2'/></function>"),
                                 digest),
                    "are for other code" };
    expect_complaints("a.ffx", DIAG_WARNING, &facts, 1);
}

static void refuses_wrong_ffx(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "", "holds no XML" },
        { FFX("<loop label='f' maxcount='1'>"), "3: Opening and ending tag mismatch" },
        { "<!DOCTYPE a [<!ENTITY b 'c'>]><flowfacts/>", "DOCTYPE" },
        { FFX("<lop label='f'/>"), "2: FFX has no element <lop> (did you mean 'loop'" },
        { FFX("<recursion function='f' depth='1'/>"), "an extension needs the namespace" },
        { FFX("<loop maxcount='1'/>"), "no complete location" },
        { FFX("<loop source='a.c' maxcount='1'/>"), "no complete location" },
        { FFX("<loop offset='4' maxcount='1'/>"), "no address to start from" },
        { FFX("<loop symbol='f' offset='4' maxcount='1'/>"), "adds no offset" },
        { FFX("<loop label='f' maxcount='1,000'/>"), "not a whole number" },
        { FFX("<loop label='f' maxcount='99999999999999999999'/>"), "below 2^63" },
        { FFX("<loop address='0x100000000' maxcount='1'/>"), "outside 0 to 4294967295" },
        { FFX("<loop label='f' mincount='2' maxcount='1'/>"), "minimum is above" },
        { FFX("<loop label='f' cb:max='n +'/>"), "in cb:max: expected a number" },
        { FFX("<loop label='f' cb:maximum='n' maxcount='1'/>"), "takes no attribute `maximum`" },
        { FFX("<loop label='f' cb:wait='3 days'/>"), "a time in s, ms, us or ns" },
        { FFX("<multicall label='f'/>"), "names no target" },
        { FFX("<cb:recursion function='f' depth='0'/>"), "no limit can be 0" },
        { FFX("<cb:memory of='a' is='const'/>"), "memory cannot be `const`" },
        { FFX("<cb:value of='a + 1' min='0' max='1'/>"), "names nothing that holds a value" },
        { FFX("<cb:cost function='f'/>"), "needs the attribute `max`" },
        { FFX("<cb:flow><cb:sum/></cb:flow>"), "two sides" },
        { FFX("<mem-set label='a' type='float' value='1'/>"), "no type `float`" },
        { FFX("<include href='a.ffx'/>"), "includes nest over 16 deep" },
        { "<flowfacts xmlns:cb='urn:cyclebound:annotations:2'/>", "of another version" },
    };
    expect_complaints("a.ffx", DIAG_BAD_INPUT, cases, G_N_ELEMENTS(cases));

    g_autoptr(Arena) arena = arena_new();
    g_autofree char *nesting = g_strnfill(100000, '(');
    const Case deep = { arena_printf(arena, FFX("<loop label='f' cb:max='%s'/>"), nesting),
                        "at most 200 operands" };
    expect_complaints("a.ffx", DIAG_BAD_INPUT, &deep, 1);
}

static void an_octal_count_is_pointed_out(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    Diag *diag = diag_new(arena);
    const Annotations *annotations = annotations_from(
        arena, test_load_image(arena, listwalk), "a.ffx", "<loop label='f' maxcount='010'/>", diag);
    assert_contains(annotations_text(arena, annotations), "at most 8 times");
    assert_contains(diagnostics_text(arena, diag), "reads as octal: 8");
}

static void reports_what_it_leaves_out(void **state G_GNUC_UNUSED)
{
    static const Case ffx[] = {
        { FFX("<not-all seq='true'><edge src='1' dst='2'/></not-all>"),
          "<not-all> is not supported" },
        { FFX("<loop label='f' maxcount='3'><iteration number='*'/></loop>"),
          "with an <iteration>" },
        { FFX("<loop label='f' maxcount='?'/>"), "2: this annotation is not filled in" },
        { FFX("<multicall label='f'><target label='g'/><target label='?'/></multicall>"),
          "not filled in" },
        { FFX("<loop label='f' max='3'/>"), "`max` of <loop> has no effect" },
        { FFX("<loop label='f' mincount='3'/>"), "states no upper bound" },
    };
    expect_complaints("a.ffx", DIAG_WARNING, ffx, G_N_ELEMENTS(ffx));
    static const Case f4[] = {
        { "checksum \"a.elf\" 0x12;\ninlining-on \"f\";", "2: `inlining` is not supported" },
        { "loop \"f\" + 4 ?;", "not filled in" },
    };
    expect_complaints("a.ff", DIAG_WARNING, f4, G_N_ELEMENTS(f4));
    static const Case ais[] = {
        { "routine \"f\" { not analyzed; takes: 9 cycles; }\ninstruction 4 assert reachable: "
          "false;",
          "2: `instruction` is not supported" },
        { "loop 4 {\nunroll: 2; }", "2: `unroll` is not supported" },
        { "loop 4 bound: 0..inf;", "`inf`" },
    };
    expect_complaints("a.ais", DIAG_WARNING, ais, G_N_ELEMENTS(ais));
}

static void reads_f4(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "loop \"sum\" + 0x14 max 7 total 0b101 in \"main\" / @0x8010 / \"sum\"; /* a */ loop 010 "
          "3;",
          "loop at sum+0x14 repeats at most 7 times, repeats at most 5 times in all, within sum, "
          "under the call at 0x00008010, within main\nloop at 0x00000008 repeats at most 3 "
          "times\n" },
        { "multibranch \"f\" - 4 to 8, \"g\"; no return \"h\"; ignore seq 4; nocall \"k\";",
          "f-0x4 goes only to 0x00000008, g\nh never returns\nbranch at 0x00000004 is always "
          "taken\n"
          "k takes 0 to 0 cycles\n" },
        { "memory access 4 \"a\" .. \"a\" + 7; memory uint16 \"n\" = [1..5]; register \"a0\" = "
          "(0,4,2);",
          "access at 0x00000004 stays within a to a+0x7\nmem(&n, 2) is from 1 to 5 at the entry\n"
          "reg(a0) is from 0 to 8 in steps of 4 at the entry\n" },
    };
    expect_facts("a.ff", cases, G_N_ELEMENTS(cases));
    static const Case wrong[] = {
        { "loop \"f\" 3\nloop", "2: expected `;`, but found `loop`" },
        { "loop 4;\nlop 4 3;", "2: expected an F4 statement" },
        { "loop 4 max", "1: expected a number, but the text ends" },
    };
    expect_complaints("a.ff", DIAG_BAD_INPUT, wrong, G_N_ELEMENTS(wrong));
}

static void reads_ais(void **state G_GNUC_UNUSED)
{
    static const Case cases[] = {
        { "ais2 { loop thumb::0x8014 bound: 1..8; loop \"sum.L1\" { bound: 0 .. 9; } }",
          "loop at 0x00008014 repeats at most 8 times\nloop at sum.L1 repeats at most 9 times\n" },
        { "try loop 'f' -> 4 byte bound: mem(reg(\"x2\") + 4, 4); loop 8 max 3 end;",
          "loop at f+0x4 repeats at most mem(reg(x2) + 4, 4) times\n"
          "loop at 0x00000008 repeats at most 3 times\n" },
        { "flow sum: point(0x8020) + 2 == 4 point(\"main\");",
          "runs(0x00008020) + 2 = 4 * runs(main)\n" },
    };
    expect_facts("a.ais", cases, G_N_ELEMENTS(cases));
    static const Case wrong[] = {
        { "area 4 to 8 volatile;", "could be too low" },
        { "loop 4 { bound: 3;", "the text ends" },
    };
    expect_complaints("a.ais", DIAG_BAD_INPUT, wrong, G_N_ELEMENTS(wrong));
}

static void reads_the_section_of_compcert(void **state G_GNUC_UNUSED)
{
    g_autoptr(Arena) arena = arena_new();
    const Image *image = snippet_load(
        arena, (Snippet){ .name = "compcert.S",
                          .source = ".globl main\nmain: nop\nhere: ret\n"
                                    ".section \"__compcert_ais_annotations\",\"\",@note\n"
                                    ".ascii \"# file:sum.c line:12 function:main\\nloop \"\n"
                                    ".byte 7, 4\n.4byte here\n"
                                    ".ascii \" bound: reg(\\\"x10\\\");\\n\"\n" });
    const Annotations *annotations =
        annot_load(arena, image, &(AnnotRequest){ 0 }, diag_new(arena));
    assert_string_equal(annotations_text(arena, annotations),
                        arena_printf(arena, "loop at 0x%08x repeats at most reg(x10) times\n",
                                     test_symbol(image, "here")));
    assert_string_equal(annotations->facts[0].stated_at.file, "sum.c");
    assert_int_equal(annotations->facts[0].stated_at.line, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_ffx_as_otawa_does),
        cmocka_unit_test(reads_the_extensions),
        cmocka_unit_test(remarks_pass_to_inner_elements),
        cmocka_unit_test(takes_files_as_people_save_them),
        cmocka_unit_test(includes_files_within_their_context),
        cmocka_unit_test(a_digest_confines_facts_to_exact_code),
        cmocka_unit_test(refuses_wrong_ffx),
        cmocka_unit_test(an_octal_count_is_pointed_out),
        cmocka_unit_test(reports_what_it_leaves_out),
        cmocka_unit_test(reads_f4),
        cmocka_unit_test(reads_ais),
        cmocka_unit_test(reads_the_section_of_compcert),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
