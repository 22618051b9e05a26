/* Shapes for which the analysis has a rule, and their near misses, in which one of that rule's side
 * conditions fails. Many would never end, but for $g. */
#include "soak/grammar.h"

/* It is no steady counter, so the analysis still looks for a better bound. To the last one it sees
 * no early end, and so asks the solver. */
RULE(guards, "GOES(400)", "GOES(400)", "GOES(400)", "GOES(400)", "GOES(150)", "GOES(150)",
     "GOES(1500) && fuel < far", "GOES(1500) && fuel < far", "GOES(60000) && fuel < far",
     "GOES(60000) && fuel < far", "GOES(0x7000000) && fuel < far");

RULE(
    near_misses,
    /* Any counter, test and step. */
    "for ($T i = $[$k$|$e$|$n$], n = $[$k$|$e$|i + $n$|i - $n$];\n"
    "i $[<$|<=$|!=$|>$|>=$] n && $g; i $[+=$|-=$] $[1$|$d$|$k$|$e & 3$]) port = i;\n",
    "for ($T i = $k - $n; $[i$|(s8)i$|(u16)i$|i + $d$|i * $d$|i >> 1$] $[<$|<=$|!=$|>$] $k && $g;\n"
    "i $[+=$|-=$] $d) port = i;\n",
    "for ($T i = 0, n = $n; i < n && $g; i++) {\n"
    "if ($t) $[i -= $d$|i--$|n++$|i = $e & 7$|n = $n$|i ^= 1$|continue$]; port = i; }\n",
    "for (u32 i = 0; i < $N && $g; i++) { u32 *at = $t ? &i : q; $[*at = $n$|put(at, $n)$|"
    "raise_by(at, -1)$|*(u8 *)at &= 7$]; }\n",
    /* One of two counters moves. */
    "for (u32 i = 0, n = 0; i < $N && n < $N && $g;) {\n"
    "if ($t) i++; else if ($t) n++; else $[i++$|port = 1$|i++, n -= n > 0$|n = 0, i++$]; }\n",
    /* Rings. */
    "for (u32 i = $e % $[53$|53$|55$], n = $e % $[53$|53$|54$]; i != n && $g;\n"
    "i = (i + $[1$|$d$|($t ? 1 : 2)$|noise$]) % $[53$|53$|52$|54$]) port = i;\n",
    "for (u32 i = $e % $[60$|60$|64$], n = $e % $[60$|60$|61$]; i != n && $g;\n"
    "i = i $[==$|>=$] $[59$|59$|58$] ? $[0$|0$|1$] : i + $[1$|1$|2$]) port = i;\n",
    "for (u32 i = $e & 63, n = $e & $[63$|63$|127$|62$]; (i != n$[$|$| || $t$]) && $g;\n"
    "i = (i + $[1$|$d$]) & 63) { $[$|$|n = (n + 1) & 63;$|if ($t) n ^= 1;$] port = i; }\n",
    "for (u32 i = $e & 63, n = $e; ((n - $[i$|i$|2 * i$]) & $[63$|63$|127$|62$]) != $[0$|1$|64$]\n"
    "&& $g; i = (i + $[1$|$d$]) & 63) port = i;\n",
    "word &= 63; g.words[3] &= 63; while (word != g.words[3] && $g) {\n"
    "word = (word + 1) & 63; $[$|*pointer &= 62;$|g.words[$e & 3] = (word + 1) & 63;$] }\n",
    /* Euclid's algorithm, which takes longest on Fibonacci's numbers. */
    "for ($[u32$|s32$] l, i = $t ? 1836311903 : $e, n = $t ? $[1134903170$|2971215073u$] : $e;\n"
    "n$[$|$| != 1$] && $g; l = $[i % n$|i % n$|i % n + 1$|i % (n | 1)$|i - n$|n - i % n - 1$],\n"
    "i = $[n$|n$|n$|n + 1$|i - 1$], n = l) { if (!n || n == -1) break; port = n; }\n",
    "for (u32 l, i = $[far - 266$|far - 211$|$e$], n = (far - 245) % 56; n$[$| && $g$];) {\n"
    "$[$|$|if (GOES(9) && $t) continue;$] l = i % n; i = n; n = l; }\n",
    /* Halving. */
    "for ($[u32$|s32$|u64$|s8$] i = $e; i$[$| > 1$] && $g;\n"
    "i = $[i >> 1$|i >> ($e & 1)$|i / 2 + (i & 1)$|i - i / 3$|(i + 1) / 2$|i & (i - 2)$|"
    "i >> 1 | i << 31$|i * 2$|i * 6$|i * 3$|i - (i >> 4) - 1$]) port = i;\n",
    "for (s32 i, l = 0, n = $e & $[255$|0xffff$]; l $[<$|<=$] n && $g;) {\n"
    "i = (l + n$[$|$| + 1$]) / $[2$|2$|4$];\n"
    "if (g.words[i & 15] < x) l = i$[ + 1$| + 1$|$]; else n = i$[$| - 1$| + 1$]; }\n",
    /* Odometers. */
    "for ($[u32$|u32$|u8$] i = 0; i < $N && $g; i++) {\n"
    "while (i < $N && g.bytes[i & 63] & 1) port = i++;\n"
    "if ($t) $[i -= $d$|i /= 2$|i += x & 1$|i = 0$|i++$|z = i, i = c & 7$]; }\n",
    "{ register u32 i __asm__(KEPT) = 0; for (u32 n = 0; n < $N; n++) {\n"
    "for (u32 l = g.bytes[n & 63] & 3; l; l--) port = i$[++$|--$];\n"
    "CALL(\"$[raise_kept$|lower_kept$]\", i); port = i; } }\n",
    "for (u32 i = 0, n = $n; i < n && $g; $[i++$|n--$|i++, n--$|port = 0$]) {\n"
    "while (i < n && g.words[i & 15] < x) i++;\n"
    "while ($[i < n$|n$] && g.words[n & 15] > z) n--; $[$|if ($t) n += 2;$] }\n",
    /* Potentials. */
    "for (u32 left = $n; left && $g;) { u32 n = g.bytes[left & 63] & $[7$|31$];\n"
    "if (n >= left) $[break$|n = left - 1$];\n"
    "for (u32 i = 0; i < $[n$|n$|n + 1$|2 * n$|(n | 3)$]; i++) port = i;\n"
    "left -= $[n + 1$|n + 1$|n$|n / 2 + 1$]; $[$|$|if ($t) left += 2;$] }\n",
    "for (u32 i = 0, n; i < 60 && $g; i += $[n + 1$|n + 1$|n$|(n & 7) + 1$]) {\n"
    "n = g.bytes[i] & 31; if ($[i + n$|i + n$|n$] > 60) $[break$|n = 0$];\n"
    "$[memcpy(g.big, g.bytes, n)$|memset(g.big, 0, n)$|for (u32 l = n; l; l--) port = l$]; }\n",
    /* Folds, of which the first passes tell nothing of the last. */
    "{ u32 n = 1; for (u32 i = 0; i < 3000000 && i < far; i++)\n"
    "if (i $[==$|>=$] $[3$|45$|170$|299$]) n $[=$|+=$|<<=$|^=$] $d;\n"
    "for (n &= $[7$|63$]; n; n--) port = n; }\n",
    "for (u32 i = 0, n = 0; i < 3000000 && i < far; i++, n += $[1$|i & 1$|i >> 7$|(u8)i == 200$])\n"
    "z += g.big[$[n$|n * $d$|i - n$|1023 - n$|(u8)n$] & 1023];\n",
    "g.big[200] = 2; for (u32 *at = g.big$[$| + 1$], n = far & 511; n; n--, at += $[1$|2$]) *at = "
    "9;\nfor (u32 i = g.big[200]; i; i--) port = i;\n",
    "for (u32 i = 0, l = 1, n = 1, m = 1; i < 3000000 && i < far / 8; i++) {\n"
    "for (u32 k = l; k; k--) port = k;\nl = n; n = m; m = $[i == 30 ? 5 : 1$|i & 7$|(m + 1) % 6$]; "
    "}\n",
    /* Branches that seem to exclude each other. */
    "if (word == 1) WORK; $[$|*p = $e;$|*pointer ^= 1;$|put(q, 2);$|word++;$]\n"
    "if (word != 1) WORK;\n",
    "if (port & 1) WORK; $[port++$|port = $e$]; if (!(port & 1)) WORK;\n",
    "if (x $[<$|<=$] $[z$|$k$]) WORK; $[$|x += $d;$|x = (u8)x;$|z--;$|x = -x;$]\n"
    "if ($[x$|x + 1$|x - z$] $[>$|>=$] $[z$|$k$]) WORK; if ((s32)x $[<$|>=$] (s32)z) WORK;\n",
    "for (u32 i = 0; i < $d; i++) { if (x & 1) WORK; if (z & 1) WORK;\n"
    "$[x++$|z = x$|x ^= z$|x >>= 1$]; if ((x ^ z) & 1) WORK; }\n",
    /* Tables. */
    "{ static void *const to[] = { &&zero$i, &&one$i, &&two$i, &&one$i, &&end$i };\n"
    "goto *to[$[$e & 3$|$e % 5$|at_most($e, 4)$|1 + ($e & 1) * 3$|lengths[$e & 7] % 5$]];\n"
    "zero$i: WORK; one$i: z++; two$i: WORK; end$i:; }\n",
    "{ void (*f)(u32 *, u32) = $t ? raise_by : put; held = 1; f(&held, $d);\n"
    "for (u32 i = held & 15; i; i--) port = i; }\n",
    "switch ($[$e$|(u8)$e$|$e % 11$|($e & 7) + 3$|$e >> 29$]) {\n"
    "case 0: WORK; case 1: x++; break; case 2: z--; case 3: port = 3; break; case 4: c++;\n"
    "case 5: y ^= 5; break; case 7: WORK; break; case 8: h++; case 9: z += x; break;\n"
    "case 10: WORK; WORK; }\n");
