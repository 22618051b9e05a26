/* The loops of the grammar. Each ends for every input, whatever its body does. */
#include <glib.h>

#include "soak/grammar.h"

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
    { "for (u32 $i = 0, n$i = $n; $i < n$i; $i++) {\nif ($t) $i += $d;\n$b}\n", 0 },
    { "for (s32 $i = -(s32)$n, n$i = $n; $i < n$i; $i += 2, n$i--) {\n$b}\n", 0 },
    { "for (u32 $i = $e, n$i = $i; $i - n$i < $N; $i += $d) {\n$b}\n", 0 },
    { "for (u64 $i = $e, n$i = $i + $n; $i < n$i; $i++) {\n$b}\n", 0 },
    { "for (s64 $i = $n; $i > -2; $i -= $d) {\n$b}\n", 0 },
    { "{ u32 $i = 0; for (float n$i = 0.5f; n$i < 4 && $i < $N; n$i += 1, $i++) {\n$b} }\n", 0 },
    /* Exits that only some passes test, or whose limit is worked out behind a test. */
    { "for (u32 $i = 0, n$i = $e; $i < $N; $i++) {\nif (n$i < 40 && $i >= n$i >> $d) break;\n$b}\n",
      0 },
    { "for (u32 $i = 0, n$i = $n; $i < $N; $i++) {\nif ($t && $i == n$i) break;\n$b}\n", 0 },
    { "for (u32 $i = 0, n$i = 0; $i < $N && n$i < $M; $t ? $i++ : n$i++) {\n$b}\n", 0 },
    { "for (u32 $i = 0, n$i = 1; n$i; n$i = ++$i < $N && $t) {\n$b}\n", 0 },
    /* One counter for several loops, written so or made so by jump threading. */
    { "for (u32 $i = 0; $i < $N; $i++) {\nwhile ($i < $N && g.bytes[$i & 63] & 1) $i++;\n$b}\n",
      0 },
    { "for (u32 $i = 0, n$i = $n; $i < n$i; $i++) {\n"
      "for (u32 l$i = g.bytes[$i & 63] & 7; l$i && $i + 1 < n$i; l$i--) port = ++$i;\n$b}\n",
      0 },
    { "for (u32 $i = 0; $i < $N; $i++) {\nfor (u32 l$i = $e & 3; l$i; l$i--) port = $i++;\n$b}\n",
      0 },
    { "for (u32 $i = 0, n$i = 0; $i < $N; $i++) {\n"
      "if (n$i == 0) { if (g.bytes[$i & 63] & 1) n$i = 1; }\n"
      "else if (n$i == 1) { port = $i; n$i = g.bytes[$i & 63] & 2; }\n"
      "else { n$i = 0;\n$b} }\n",
      0 },
    { "for (s32 $i = 0, n$i = $n; $i < n$i; $i++, n$i--) {\n"
      "while ($i < n$i && g.words[$i & 15] < x) $i++;\n"
      "while ($i < n$i && g.words[n$i & 15] > x) n$i--;\n$b}\n",
      0 },
    { "for (u32 $i = 0, n$i = 0; $i < $N; $i++) {\n"
      "while (n$i <= $i && $t) port = n$i++;\n$b}\n",
      0 },
    { "for (u32 $i = 0, n$i = 0; $i < $N; $i++) {\n"
      "for (u32 l$i = g.bytes[$i & 63]; l$i && n$i < 90; l$i--) port = n$i++;\n$b}\n",
      0 },
    /* Rings and remainders, with more passes than are unrolled at once. */
    { "for (u32 $i = $e % 53, n$i = $e % 53; $i != n$i; $i = ($i + $d) % 53) {\n$b}\n", 53 },
    { "for (u32 $i = $e % 60, n$i = $e % 60; $i != n$i; $i = $i == 59 ? 0 : $i + 1) {\n$b}\n", 60 },
    { "for (u32 $i = $e & 63, n$i = $e & 63; $i != n$i; $i = ($i + 2 * $d + 1) & 63) {\n$b}\n",
      64 },
    { "for (u32 $i = $e, l$i, n$i = $e; n$i; l$i = $i % n$i, $i = n$i, n$i = l$i) {\n$b}\n", 46 },
    { "for (s32 $i = (s16)$e, l$i, n$i = (s16)$e; n$i; l$i = $i % n$i, $i = n$i, n$i = l$i) "
      "{\n$b}\n",
      23 },
    /* Counters that wrap. */
    { "for (u32 $i = 0x7ffffffd; $i != 0x7ffffffd + $N; $i++) {\n$b}\n", 0 },
    { "for (s32 $i = 0x7fffffff - $n; $i > 0; $i += $d) {\n$b}\n", 0 },
    { "for (u8 $i = (u8)$e, n$i = (u8)($i + $n); $i != n$i; $i++) {\n$b}\n", 0 },
    { "for (s16 $i = (s16)(-32768 + $n); $i < 0; $i--) {\n$b}\n", 0 },
    { "for (u32 $i = $e << 29; $i != 0xa0000000; $i += 0x60000000) {\n$b}\n", 8 },
    { "for (u32 $i = $e & 7, n$i = $e & 7; $i != n$i; $i = ($i + 1) & 7) {\n$b}\n", 8 },
    { "for (u32 $i = $e % 5; $i != 2; $i = ($i + 1) % 5) {\n$b}\n", 5 },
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
    { "for (s32 $i = (s8)$e; $i != 0 && $i != -1; $i >>= 1) {\n$b}\n", 8 },
    { "for (s32 $i = (s8)$e; $i; $i /= 2) {\n$b}\n", 8 },
    { "for (u32 $i = ($e & 63) + 1; $i > 1; $i -= $i / 2) {\n$b}\n", 7 },
    { "for (u64 $i = (u64)($e & 7) << 30; $i >> 28; $i >>= 1) {\n$b}\n", 5 },
    { "for (u32 $i = $e & 15, l$i, n$i = $e & 15; n$i; l$i = $i % n$i, $i = n$i, n$i = l$i) {\n"
      "$b}\n",
      7 },
    /* Pointers, and limits that a store may change. */
    { "held = 1; leaked = &held; *leaked = $n;\nfor (u32 $i = held; $i > 0; $i--) {\n$b}\n", 0 },
    { "link.count = 1; leaked_link = &link; leaked_link->count = $n;\n"
      "for (u32 $i = link.count; $i > 0; $i--) {\n$b}\n",
      0 },
    { "held = 1; *link.target = $n;\nfor (u32 $i = held; $i > 0; $i--) {\n$b}\n", 0 },
    { "{ u32 *n$i = (u32[4]){ 1, 2, 1, 2 }; put(n$i + ($e & 3), $n);\n"
      "for (u32 $i = n$i[2]; $i > 0; $i--) {\n$b} }\n",
      0 },
    { "{ u32 n$i; put(&n$i, $n); for (u32 $i = 0; $i < n$i; $i++) {\n$b} }\n", 0 },
    { "for (u32 $i = 0; $i < $N; raise_by(&$i, $d)) {\n$b}\n", 0 },
    { "{ u32 n$i[1 + ($e & 3)]; n$i[0] = 1; n$i[$e % (sizeof n$i / 4)] = $n;\n"
      "for (u32 $i = n$i[0]; $i > 0; $i--) {\n$b} }\n",
      0 },
    { "for (u32 $i = last_of(3, $e, $e, $n); $i > 0; $i--) {\n$b}\n", 0 },
    { "for (u32 $i = passed_by_value((Wide){ { $e, 1, 2, 3, $n } }).words[0]; $i > 0; $i--) {\n"
      "$b}\n",
      0 },
    { "for (const u8 *at$i = (const u8 *)\"abcdefg\" + ($e & 7); *at$i; at$i++) {\n"
      "u32 $i = *at$i;\n$b}\n",
      7 },
    { "for (struct Record *at$i = g.records + ($e & 3); at$i >= g.records + 1; at$i--) {\n"
      "u32 $i = at$i->tag;\n$b}\n",
      3 },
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
    { "{ u32 $i = 0; if ($t) goto odd$i;\n"
      "even$i: if (++$i < $N) { if ($t) goto even$i; port = 1;\n"
      "odd$i: do {\n$b} while (0); if (++$i < $N) { if ($t) goto odd$i; goto even$i; } } }\n",
      0 },
    /* Too long to unroll. */
    { "for (u32 $i = 0, n$i = few & 0xfffff; $i < n$i; $i += $d) {\n$b}\n", 8 },
    { "for (s32 $i = (s32)few; $i > 0; $i--) {\n$b}\n", 8 },
    { "for (u32 $i = 0; $i < 3000000; $i++) {\nif ($i >= few) break;\n$b}\n", 8 },
    { "for (u32 $i = 0, n$i = $e; $i < 700; $i++) {\n"
      "if (n$i < 900 && $i >= n$i >> 1) break;\nz += $t ? $d : 0; }\n",
      300 },
    { "for (u16 $i = 65000; $i != 100; $i += 4) { c += $d; h -= c & 3; $v = $e; }\n", 160 },
    { "for (u32 $i = 0, n$i = 0; $i < 500; $i++) { if ($t) g.big[n$i++] = $i; y = n$i; }\n", 300 },
    { "for (u32 $i = 0; $i < 1020; $i += $d) { g.big[$i] += g.big[$i + 3]; if ($t) z++; }\n", 300 },
    { "for (u32 $i = $e & 1023; $i > 0; $i--) { x += g.big[$i] + g.bytes[$i & 63]; $v = $e; }\n",
      300 },
    { "for (u32 $i = 0; $i < 32; $i++) for (u32 n$i = $i; n$i < 32; n$i++)\n"
      "if ($t) g.big[n$i * 32 + $i] = g.big[$i * 32 + n$i];\n",
      300 },
};
const size_t grammar_loop_count = G_N_ELEMENTS(grammar_loops);
