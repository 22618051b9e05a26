#include "soak/grammar.h"

const char grammar_prologue[] =
    "#include <stdarg.h>\n"
    "#include <stdint.h>\n"
    "#include <string.h>\n"
    "typedef uint8_t u8; typedef int8_t s8; typedef uint16_t u16; typedef int16_t s16;\n"
    "typedef uint32_t u32; typedef int32_t s32; typedef uint64_t u64; typedef int64_t s64;\n"
    "typedef u32 Function(u32, u32, u32 *);\n"
    "struct Record { u8 tag; s16 level; u32 items[3]; volatile u8 flag; };\n"
    "struct { u32 in[4], words[16], big[1024]; u8 bytes[64]; s16 shorts[16];\n"
    "         struct Record records[4]; union { u32 word; u16 halves[2]; u8 bytes[4]; } pun; } g;\n"
    "u32 word, *pointer = &word; u8 byte; s8 tiny; volatile u32 port, few;\n"
    "volatile u32 noise, far = 300;\n"
    "#define GOES(limit) ((fuel += 1 + (noise & 1)) < limit)\n"
    "#define WORK do { port = 1; port = x; port = 3; port = z; } while (0)\n"
    "typedef struct { u32 *target, count; } Link; typedef struct { u32 words[5]; } Wide;\n"
    "u32 *volatile leaked; Link *volatile leaked_link;\n"
    "#define APART static __attribute__((noinline))\n"
    "APART u32 from_below(u32 (*f)(u32, u32, u32 *))\n"
    "{ volatile u32 pad[9]; pad[8] = f(g.in[3], g.in[2], &word); return pad[8]; }\n"
    "APART void put(u32 *at, u32 a) { if (few & 1) { leaked = at; at = leaked; } *at = a; }\n"
    "APART void raise_by(u32 *at, u32 a) { *at += a; }\n"
    "APART Wide passed_by_value(Wide w) { w.words[0] = w.words[4]; w.words[4] = 999; return w; }\n"
    "APART u32 last_of(int n, ...)\n"
    "{ va_list l; va_start(l, n); u32 a = 0; while (n--) a = va_arg(l, u32); va_end(l); return a; "
    "}\n"
    "static const u8 lengths[8] = { 3, 0, 9, 1, 12, 5, 7, 2 };\n"
    "static const s32 table[4] = { -7, 100, 0, 0x7fffffff };\n"
    "static inline u32 at_most(u32 a, u32 b) { return a < b ? a : b; }\n"
    "static inline s32 clamp(s32 a, s32 low, s32 high)\n"
    "{ return a < low ? low : a > high ? high : a; }\n"
    "static inline u32 bits(float f) { u32 u; memcpy(&u, &f, 4); return u; }\n"
    "static inline float real(u32 u) { float f; memcpy(&f, &u, 4); return f; }\n"
    "#ifdef __riscv\n#define REG \"r\"\n#define OP(rv, thumb, thumb2) rv \"\\n\"\n"
    "#elif __thumb2__\n#define REG \"l\"\n#define OP(rv, thumb, thumb2) thumb2 \"\\n\"\n"
    "#else\n#define REG \"l\"\n"
    "#define OP(rv, thumb, thumb2) \".syntax unified\\n\" thumb \"\\n\"\n#endif\n"
    "#define OP2(rv, thumb) OP(rv, thumb, thumb)\n"
    "#ifdef __riscv_mul\n#define M(text) text\n#else\n#define M(text) \"\"\n#endif\n"
    /* Code that a compiler has outlined changes registers that a function would have to keep. */
    "#ifdef __riscv\n#define KEPT \"s1\"\n#define LINK \"ra\"\n"
    "#else\n#define KEPT \"r4\"\n#define LINK \"lr\"\n#endif\n"
    "#define CALL(f, v) __asm__ volatile(OP2(\"jal \" f, \"bl \" f) : \"+r\"(v) :: LINK, \"cc\")\n"
    "#define OUTLINED(f, rv, thumb) __attribute__((naked, used)) void f(void) \\\n"
    "{ __asm__(OP2(rv \"; ret\", thumb \"; bx lr\")); }\n"
    "OUTLINED(raise_kept, \"addi s1, s1, 2\", \"adds r4, #2\")\n"
    "OUTLINED(lower_kept, \"addi s1, s1, -2\", \"subs r4, #2\")\n";

const char grammar_function[] = "(u32 a, u32 b, u32 *p)\n{\n"
                                "u32 x = a, z = 0, local[8] = { b, 3 }; s32 y = (s32)b;\n"
                                "u8 c = (u8)a; s16 h = 5; u32 held = 2, *q = p;\n"
                                "Link link = { &word, 3 }; u32 fuel;\n"
                                "$s$s"
                                "return x + (u32)y + z + c + (u32)h + held + local[x & 7];\n}\n";

/* The first argument falls with every call. */
const char grammar_recursion[] =
    "static u32 odd(u32 n, u32 a);\n"
    "static u32 even(u32 n, u32 a) { port = a; return n == 0 ? a : odd(n - 1, a + $k) ^ n; }\n"
    "static u32 odd(u32 n, u32 a) { return n == 0 || a == $k ? 1 : even(n - 1, a * 3); }\n"
    "static u32 tree(u32 n, u32 a)\n"
    "{ if (n < 2) return g.words[a & 15];\n"
    "  u32 sum = tree(n - 1, a + 1);\n"
    "  for (u32 i = 0; i < (a & 1); i++) sum += tree(n / 2, sum);\n"
    "  return sum * 5 + (a & $d ? tree(n - 2, a >> 1) : 0); }\n";

/* A loop that may run a million times leaves no budget for unrolling what it calls. */
RULE(tasks, "port = $l(g.in[2], g.in[3], &word);\n", "port = $l(g.in[2], g.in[3], &word);\n",
     "u32 own = 1; port = $l(g.in[2], g.in[3], &own); port = $l(own, $k, pointer);\n",
     "for (u32 n = few >> 2 & 0xfffff; n; n--) port = $l(g.in[2], g.in[3], &word);\n",
     "u32 own = 0;\nfor (u32 n = few >> 2 & 0xfffff; n; n--) own += $l(n, g.in[3], &own);\n"
     "port = own;\n",
     /* The second call may be shared, and is the deeper. */
     "port = $l(g.in[2], g.in[3], &word); port = from_below($l);\n");

const char grammar_epilogue[] =
    "static u32 seed = $k;\n"
    "static u32 next(void) { seed = seed * 1664525 + 1013904223; return seed ^ seed >> 15; }\n"
    "static u32 draw(int round)\n"
    "{ static const u32 edges[] = { 0, 1, ~0u, 0x80000000, 0x7fffffff, 255, 128, 7 };\n"
    "  u32 r = next();\n"
    "  return round < 2 ? -round : r % 3 == 0 ? edges[r >> 29] : r % 3 == 1 ? r >> 27 : r; }\n"
    "int main(void)\n"
    "{ for (int round = 0; round < CALLS; round++) {\n"
    "    for (u32 *at = (u32 *)&g; at < (u32 *)(&g + 1); at++)\n"
    "      *at = at < g.big + 32 || at >= g.big + 1024 ? draw(round) : seed;\n"
    "    word = draw(round); byte = draw(round); tiny = draw(round); port = draw(round);\n"
    "    pointer = next() & 256 ? &word : &g.words[next() >> 28];\n"
    "    few = round == 2 ? 0 : 4 + (next() >> 24) % 5;\n"
    "    $[task();$|task();$|"
    /* The analysis then knows neither sp nor the call. */
    "void (*volatile hook)(void) = task; volatile u8 pad[1 + (seed >> 24)]; pad[0] = 0; hook();$] "
    "}\n"
    "  return 0; }\n";

RULE(variables, "x", "x", "y", "y", "z", "c", "h", "a", "held", "word", "byte", "tiny", "*p", "*q",
     "*pointer", "local[$e & 7]", "local[1]", "g.words[$e & 15]", "g.words[3]", "g.bytes[$e & 63]",
     "g.shorts[$e % 16]", "g.big[$e & 1023]", "g.records[$e & 3].level",
     "g.records[1].items[$e % 3]", "g.records[2].flag", "g.pun.word", "g.pun.halves[1]",
     "g.pun.bytes[$e & 3]", "port", "*link.target", "link.count", "((u8 *)local)[$e & 31]",
     "((s16 *)&held)[$e & 1]", "g.words[$e % 13]");

RULE(constants, "0u", "1u", "2u", "3u", "5u", "8u", "31u", "100u", "127u", "128u", "255u", "256u",
     "0x8000u", "0xffffu", "0x7fffffffu", "0x80000000u", "0xfffffff0u", "0xffffffffu");

RULE(leaves, "x", "x", "(u32)y", "z", "(u32)c", "(u32)h", "a", "b", "b", "held", "g.in[0]",
     "g.in[1]", "g.in[2]", "(u32)byte", "(u32)tiny", "$k", "$k");

RULE(operations, "(u32)$v", "(u32)$v", "($e + $e)", "($e + $k)", "($e - $e)", "($e * $e)",
     "($e * $d)", "($e & $e)", "($e & $k)", "($e | $e)", "($e ^ $e)", "(~$e)", "(-$e)",
     "($e << $d)", "($e >> $d)", "($e << ($e & 31))", "($e >> ($e & 31))",
     "(u32)((s32)$e >> ($e & 31))", "($e / ($e | 1))", "($e % ($e | 1))", "($e / 10)", "($e % 7)",
     "(u32)((s32)$e / (s32)(($e & 255) + 1))", "(u32)((s32)$e % 5)", "(u32)(u8)$e", "(u32)(s8)$e",
     "(u32)(s16)$e", "(u32)(u16)$e", "(u32)($t)", "($t ? $e : $e)", "at_most($e, $e)",
     "(u32)clamp((s32)$e, -100, 100)", "(u32)lengths[$e & 7]", "(u32)table[$e & 3]", "($k - $e)",
     "($k >> ($e & 31))", "($d << ($e & 15))", "($k / ($e | 1))", "($e * $k)", "($e ^ $k)",
     "($e | $k)", "(u32)((s32)$e / 4)", "(u32)((s32)$e >> 31)", "(x << 7 | x >> 25)",
     "(u32)(y < 0 ? -y : y)", "(x & (x - $d))", "(x & -x)", "($e % 1000)", "(u32)((s32)$e / 100)",
     "(u32)(((u64)$e + $e) >> 32)", "(u32)(q - p == 0)");

/* These call library code on most cores. */
RULE(rare_operations, "(u32)((u64)$e * $e >> 32)", "(u32)(((u64)$e << 32 | $e) / ($e | 1))",
     "(u32)((s64)(s32)$e * (s32)$e >> ($e & 63))", "(u32)(((u64)$e << ($e & 63)) % 1000003)",
     "bits((float)(s32)$e * 0.37f + (float)$e)", "bits((float)$e / (float)($e | 1))",
     "(u32)((float)(s16)$e < 2.5f)", "(u32)((double)($e & 0xffff) * 1.5)",
     "(u32)__builtin_clz($e | 1)", "(u32)__builtin_popcount($e)", "__builtin_bswap32($e)",
     "(u32)memcmp(g.bytes, g.bytes + 32, $e & 15)", "bits(real($e) + real($e))",
     "bits(real($e) * real($e))", "(u32)(real($e) > real($e))", "(u32)__builtin_ctz($e | 256)",
     "(u32)((s64)((u64)$e << 20) / -7)", "(u32)(memchr(g.bytes, 1, $e & 31) != 0)");

/* The plain ones recur, and so make branches that depend on each other. */
RULE(tests, "$e < $e", "(s32)$e < (s32)$e", "$e == $e", "$e != $k", "$e >= $k", "(s32)$e < 0",
     "($e & 1)", "($e & $k) == 0", "($t && $t)", "($t || $t)", "b > 5", "b <= 5", "b == 3",
     "(b & 4)", "!(b & 4)", "x < 16", "y > 0", "y < -3", "c >= 128", "byte < 10", "byte > 20",
     "g.in[0] == 1", "g.in[0] < g.in[1]", "q == p", "x < z", "z < a", "a <= x", "x + 1 < z",
     "x - 3 < 9", "(s32)(x - z) > 0", "(u8)x == c", "(s8)x < tiny", "x + z < x", "held == 2",
     "(s64)y * 4 < (s64)x", "q > local + 2", "word == 1", "*q > 3");

RULE(counter_types, "u32", "u32", "s32", "s32", "u8", "s8", "u16", "s16", "u64", "volatile s32");

RULE(limits, "$N", "$N", "($e & $M)", "($e & $M)", "at_most($e, $N)", "($e % ($N + 1))",
     "(u32)clamp((s32)$e, 0, $N)", "at_most(lengths[$e & 7], $N)", "($t ? $N : 1)",
     "($N - ($e & $M))", "(($e & $M) >> 1)");

RULE(statements, "$v = $e;\n", "$v = $e;\n", "$v = $e;\n", "$v += $e;\n", "$v ^= $e;\n", "$v++;\n",
     "$v--;\n", "$v = $k;\n", "port = $e;\n", "q = $t ? &held : &g.words[$e & 15];\n",
     "q = &local[$e & 7];\n", "q = pointer;\n", "g.records[$e & 1] = g.records[2];\n",
     "memset(g.bytes + ($e & 15), (int)$e, $e & 31);\n",
     "memcpy(g.bytes + ($e & 3), g.words, at_most($e, 40));\n",
     "memcpy(local, g.words, ($e & 7) * 4);\n", "memmove(g.bytes + 3, g.bytes, $e % 20);\n",
     "link.target = $t ? &held : q;\n", "link.target = &local[$e & 7];\n", "q = link.target;\n",
     "leaked = q; *leaked = $e;\n", "leaked_link = &link; *leaked_link->target = $e;\n",
     "leaked_link = &link;\n", "leaked = &held; q = leaked;\n", "put(q, $e);\n",
     "put(&local[$d], $e);\n", "{ Link copy; memcpy(&copy, &link, 8); *copy.target = $e; }\n",
     "{ u32 *two[2] = { &held, q }; *two[$e & 1] = $e; }\n",
     "*(u32 *)((uintptr_t)local + ($e & 28)) = $e;\n", "{ u32 swap = x; x = z; z = swap; }\n", "$A",
     "$A");

/* Sequences that no compiler would schedule so, for the pipeline models. */
RULE(assembly,
     "__asm__ volatile($a$a$a$a$a$a$a$a\n"
     ": \"+&\" REG(x), \"+&\" REG(y), \"+&\" REG(z) : REG(g.words) : \"cc\", \"memory\");\n");

RULE(instructions, "\nOP2(\"add $r, $r, $r\", \"adds $r, $r, $r\")",
     "\nOP2(\"sltu $r, $r, $r\", \"sbcs $r, $r\")", "\nOP2(\"sub $r, $r, $r\", \"adcs $r, $r\")",
     "\nOP2(\"sll $r, $r, $r\", \"lsls $r, $r\")",
     "\nOP2(\"srai $r, $r, $d\", \"asrs $r, $r, #$d\")",
     "\nOP2(\"lw $r, 4*$d(%3)\", \"ldr $r, [%3, #4*$d]\")",
     "\nOP2(\"lw $r, 4(%3)\", \"ldr $r, [%3, #4]\")",
     "\nOP2(\"lb $r, $d(%3)\", \"ldrb $r, [%3, #$d]\")",
     "\nOP2(\"sw $r, 4*$d(%3)\", \"str $r, [%3, #4*$d]\")",
     "\nOP2(\"sh $r, 2*$d(%3)\", \"strh $r, [%3, #2*$d]\")",
     "\nOP(M(\"mul $r, $r, $r\"), \"muls %0, $r, %0\", \"mla $r, $r, $r, $r\")",
     "\nOP(M(\"mulhu $r, $r, $r\"), \"rev $r, $r\", \"umull %0, %2, $r, $r\")",
     "\nOP(M(\"divu $r, $r, $r\"), \"sxtb $r, $r\", \"udiv $r, $r, $r\")",
     "\nOP(M(\"rem $r, $r, $r\"), \"rors $r, $r\", \"sdiv $r, $r, $r\")",
     "\nOP(\"andi $r, $r, 7\", \"uxtb $r, $r\", \"usat $r, #$d, $r\")",
     "\nOP(\"nop\", \"nop\", \"cmp $r, $r; ite lt; ldrlt $r, [%3]; strge $r, [%3, #8]\")",
     "\nOP2(\"blt $r, $r, 1f; lw $r, 8(%3); 1:\", \"cmp $r, $r; blt 1f; ldr $r, [%3, #8]; 1:\")",
     "\nOP2(\"bgeu $r, $r, 1f; 1:\", \"subs $r, $r, $r; bhi 1f; nop; 1:\")",
     "\nOP(\"lhu $r, 2(%3)\", \"push {%0, %1}; pop {%0, %1}\", \"ldrd %0, %2, [%3, #4*$d]\")",
     "\nOP(\"sb $r, $d(%3)\", \"strb $r, [%3, #$d]\", \"strd $r, $r, [%3, #4*$d]\")",
     "\nOP(\"lui $r, $d\", \"mvns $r, $r\", \"ldr $r, [%3, #$d]\")",
     "\nOP2(\"auipc $r, 0\", \"b 1f; .balign 4; 1:\")",
     "\nOP2(\"j 1f; nop; 1:\", \"adds $r, $r, $r; bvs 1f; movs $r, #$d; 1:\")");

RULE(registers, "%0", "%1", "%2");

RULE(branches, "if ($t) {\n$s}\n", "if ($t) {\n$s}\n", "if ($t) {\n$s} else {\n$s}\n",
     "if ($t) {\n$s} else if ($t) {\n$s}\n",
     "switch ($e & 7) {\ncase 0: $v = $e; break;\ncase 1: $v++;\ncase 2: {\n$s} break;\n"
     "case 3: port = 1; break;\ncase 4: x *= 3;\ncase 5: y -= 2; break;\ncase 7: {\n$s}\n}\n",
     "switch ((s8)$e) {\ncase -2: port = 2; break;\ncase -1: z++; break;\ncase 0: {\n$s}\n"
     "case 1: c += 9; break;\ncase 2: x = $e; break;\ncase 3: h--; break;\ndefault: $v = $e;\n}\n");

RULE(calls, "$v = $f($e, $e, q);\n", "x += $f($k, $d, &held);\n", "z ^= $f(x, b, &g.words[3]);\n",
     "y += $f($e, $e, &local[1]);\n", "if ($t) return $f($e, $e, &word);\n",
     "x = ($t ? $f : $f)($e, $e, p);\n",
     "{ static Function *const choice[] = { $f, $f, $f }; z += choice[$e % 3]($e, $e, q); }\n",
     "x ^= even($e & 7, $e);\n", "z += tree($d + 1, $e);\n", "z += $f($e, $e, link.target);\n",
     "{ Function *two[2] = { $f, $f }; x += two[$e & 1]($e, b, &link.count); }\n");

RULE(exits, "if ($t) break;\n", "if ($t) continue;\n", "if ($t) return $e;\n");
