#include "soak/grammar.h"

#include <glib.h>

#define RULE(name, ...)                                                                            \
    static const char *const name##_choices[] = { __VA_ARGS__ };                                   \
    const Rule grammar_##name = { name##_choices, G_N_ELEMENTS(name##_choices) }

const char grammar_prologue[] =
    "#include <stdint.h>\n"
    "#include <string.h>\n"
    "typedef uint8_t u8; typedef int8_t s8; typedef uint16_t u16; typedef int16_t s16;\n"
    "typedef uint32_t u32; typedef int32_t s32; typedef uint64_t u64; typedef int64_t s64;\n"
    "typedef u32 Function(u32, u32, u32 *);\n"
    "struct Record { u8 tag; s16 level; u32 items[3]; volatile u8 flag; };\n"
    "struct { u32 in[4], words[16], big[1024]; u8 bytes[64]; s16 shorts[16];\n"
    "         struct Record records[4]; union { u32 word; u16 halves[2]; u8 bytes[4]; } pun; } g;\n"
    "u32 word, *pointer = &word; u8 byte; s8 tiny; volatile u32 port;\n"
    "static const u8 lengths[8] = { 3, 0, 9, 1, 12, 5, 7, 2 };\n"
    "static const s32 table[4] = { -7, 100, 0, 0x7fffffff };\n"
    "static inline u32 at_most(u32 a, u32 b) { return a < b ? a : b; }\n"
    "static inline s32 clamp(s32 a, s32 low, s32 high)\n"
    "{ return a < low ? low : a > high ? high : a; }\n"
    "static inline u32 bits(float f) { u32 u; memcpy(&u, &f, 4); return u; }\n";

const char grammar_function[] = "(u32 a, u32 b, u32 *p)\n{\n"
                                "u32 x = a, z = 0, local[8] = { b, 3 }; s32 y = (s32)b;\n"
                                "u8 c = (u8)a; s16 h = 5; u32 held = 2, *q = p;\n"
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
    "    task(); }\n"
    "  return 0; }\n";

RULE(variables, "x", "x", "y", "y", "z", "c", "h", "a", "held", "word", "byte", "tiny", "*p", "*q",
     "*pointer", "local[$e & 7]", "local[1]", "g.words[$e & 15]", "g.words[3]", "g.bytes[$e & 63]",
     "g.shorts[$e % 16]", "g.big[$e & 1023]", "g.records[$e & 3].level",
     "g.records[1].items[$e % 3]", "g.records[2].flag", "g.pun.word", "g.pun.halves[1]",
     "g.pun.bytes[$e & 3]", "port");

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
     "(u32)clamp((s32)$e, -100, 100)", "(u32)lengths[$e & 7]", "(u32)table[$e & 3]");

/* These call library code on most cores. */
RULE(rare_operations, "(u32)((u64)$e * $e >> 32)", "(u32)(((u64)$e << 32 | $e) / ($e | 1))",
     "(u32)((s64)(s32)$e * (s32)$e >> ($e & 63))", "(u32)(((u64)$e << ($e & 63)) % 1000003)",
     "bits((float)(s32)$e * 0.37f + (float)$e)", "bits((float)$e / (float)($e | 1))",
     "(u32)((float)(s16)$e < 2.5f)", "(u32)((double)($e & 0xffff) * 1.5)",
     "(u32)__builtin_clz($e | 1)", "(u32)__builtin_popcount($e)", "__builtin_bswap32($e)",
     "(u32)memcmp(g.bytes, g.bytes + 32, $e & 15)");

/* The plain ones recur, and so make branches that depend on each other. */
RULE(tests, "$e < $e", "(s32)$e < (s32)$e", "$e == $e", "$e != $k", "$e >= $k", "(s32)$e < 0",
     "($e & 1)", "($e & $k) == 0", "($t && $t)", "($t || $t)", "b > 5", "b <= 5", "b == 3",
     "(b & 4)", "!(b & 4)", "x < 16", "y > 0", "y < -3", "c >= 128", "byte < 10", "byte > 20",
     "g.in[0] == 1", "g.in[0] < g.in[1]", "q == p");

RULE(counter_types, "u32", "u32", "s32", "s32", "u8", "s8", "u16", "s16", "u64", "volatile s32");

RULE(limits, "$N", "$N", "($e & $M)", "($e & $M)", "at_most($e, $N)", "($e % ($N + 1))",
     "(u32)clamp((s32)$e, 0, $N)", "at_most(lengths[$e & 7], $N)", "($t ? $N : 1)",
     "($N - ($e & $M))", "(($e & $M) >> 1)");

RULE(statements, "$v = $e;\n", "$v = $e;\n", "$v = $e;\n", "$v += $e;\n", "$v ^= $e;\n", "$v++;\n",
     "$v--;\n", "$v = $k;\n", "port = $e;\n", "q = $t ? &held : &g.words[$e & 15];\n",
     "q = &local[$e & 7];\n", "q = pointer;\n", "g.records[$e & 1] = g.records[2];\n",
     "memset(g.bytes + ($e & 15), (int)$e, $e & 31);\n",
     "memcpy(g.bytes + ($e & 3), g.words, at_most($e, 40));\n",
     "memcpy(local, g.words, ($e & 7) * 4);\n", "memmove(g.bytes + 3, g.bytes, $e % 20);\n");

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
     "x ^= even($e & 7, $e);\n", "z += tree($d + 1, $e);\n");

RULE(exits, "if ($t) break;\n", "if ($t) continue;\n", "if ($t) return $e;\n");

const LoopRule grammar_loops[] = {
    { "for ($T $i = 0; $i < $N; $i++) {\n$b}\n", 0 },
    { "for ($T $i = 0, n$i = $n; $i < n$i; $i++) {\n$b}\n", 0 },
    { "for ($T $i = $d, n$i = $n; $i <= n$i; $i += $d) {\n$b}\n", 0 },
    { "for ($T $i = $n; $i < $N; $i++) {\n$b}\n", 0 },
    { "for ($T $i = $n; $i > 0; $i--) {\n$b}\n", 0 },
    { "for ($T $i = $n; $i--;) {\n$b}\n", 0 },
    { "for (s32 $i = $n; $i >= -2; $i -= $d) {\n$b}\n", 0 },
    { "for (u32 $i = 0, n$i = 2 * $n; $i != n$i; $i += 2) {\n$b}\n", 0 },
    { "for (u32 $i = $e, n$i = $i + $n; $i != n$i; $i++) {\n$b}\n", 0 },
    { "for (u32 $i = 0; $i < $N && $t; $i += 1 + ($e & 3)) {\n$b}\n", 0 },
    { "for (s32 $i = 0, n$i = $n; $i < n$i; $t ? $i++ : n$i--) {\n$b}\n", 0 },
    { "{ $T $i = $n + 1; do {\n$b} while (--$i); }\n", 0 },
    { "{ static u32 $i; for ($i = 0; $i < $N; $i++) {\n$b} }\n", 0 },
    /* Counters that wrap. */
    { "for (u8 $i = 254; $i != ($N & 63); $i++) {\n$b}\n", 0 },
    { "for (s8 $i = 127 - ($N & 63); $i > 0; $i = (s8)($i + $d)) {\n$b}\n", 0 },
    { "for (u32 $i = ~0u - $n; $i >= 1000; $i++) {\n$b}\n", 0 },
    { "for (u16 $i = $n; $i < 1000; $i--) {\n$b}\n", 0 },
    { "{ u8 $i = (u8)$e; do {\n$b} while (--$i); }\n", 256 },
    { "for (u8 $i = (u8)clamp((s8)$e, -128, 3); $i > 0; $i--) {\n$b}\n", 256 },
    /* Halving, doubling and clearing bits. */
    { "for (u32 $i = $e & 0xff; $i; $i >>= $d) {\n$b}\n", 8 },
    { "for (u32 $i = $e; $i; $i /= 10) {\n$b}\n", 10 },
    { "for (u32 $i = $e & 0x33; $i; $i &= $i - 1) {\n$b}\n", 4 },
    { "for (u8 $i = (u8)$e; $i; $i <<= 1) {\n$b}\n", 8 },
    { "for (u32 $i = 1, n$i = $e & 63; $i < n$i; $i *= 2) {\n$b}\n", 6 },
    { "for (u32 $i, l$i = 0, n$i = $e & 15; $i = (l$i + n$i) / 2, l$i < n$i;\n"
      "g.words[$i] < x ? (l$i = $i + 1) : (n$i = $i)) {\n$b}\n",
      4 },
    /* Pointers, and limits that a store may change. */
    { "for (u8 *at$i = g.bytes, *n$i = at$i + ($n & 63); at$i < n$i; at$i++) {\n"
      "u32 $i = *at$i;\n$b}\n",
      0 },
    { "for (u32 *at$i = local + 8; at$i != local;) {\nu32 $i = *--at$i;\n$b}\n", 8 },
    { "g.words[3] = 2; g.words[$e & 7] = $n;\n"
      "for (u32 $i = g.words[3]; $i > 0; $i--) {\n$b}\n",
      0 },
    { "held = 1; *q = $n;\nfor (u32 $i = held; $i > 0; $i--) {\n$b}\n", 0 },
    { "g.pun.word = 0x101; g.pun.bytes[$e & 1] = 0;\n"
      "for (u32 $i = g.pun.word >> 6; $i > 0; $i--) {\n$b}\n",
      4 },
    /* Irreducible. */
    { "{ u32 $i = 0; if ($t) goto in$i;\n"
      "for (; $i < $N; $i++) {\nport = $i;\nin$i: {\n$b} } }\n",
      0 },
    { "{ s32 $i = $n + 1; switch ($i & 3) {\n"
      "case 0: do { port = 0;\ncase 3: x++;\ncase 2: port = x;\ncase 1: {\n$b}\n"
      "} while (($i -= 4) > 0); } }\n",
      0 },
    /* Too long to unroll. */
    { "for (u32 $i = 0; $i < 1020; $i += $d) { g.big[$i] += g.big[$i + 3]; if ($t) z++; }\n", 300 },
    { "for (u32 $i = $e & 1023; $i > 0; $i--) { x += g.big[$i] + g.bytes[$i & 63]; $v = $e; }\n",
      300 },
    { "for (u32 $i = 0; $i < 32; $i++) for (u32 n$i = $i; n$i < 32; n$i++)\n"
      "if ($t) g.big[n$i * 32 + $i] = g.big[$i * 32 + n$i];\n",
      300 },
};
const size_t grammar_loop_count = G_N_ELEMENTS(grammar_loops);
