/* soak/grammar.h - The pieces of C from which programs are generated. In them stand:
 *   $e an expression      $t a test            $v a variable that may be assigned
 *   $k a constant         $s a few statements  $b a loop's body
 *   $i the loop's counter $T a type for it     $f a function defined earlier
 *   $N the most passes of the loop             $M the next lower 2^n - 1
 *   $n an expression from 0 to $N              $d a number from 1 to 4
 *   $l the last function  $A some assembly     $a an instruction, and $r a register for it
 *   $g a test that ends a loop in time         $[a$|b$] one of a and b, which do not nest */
#pragma once
#include <glib.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *const *choices;
    size_t count;
} Rule;

#define RULE(name, ...)                                                                            \
    static const char *const name##_choices[] = { __VA_ARGS__ };                                   \
    const Rule grammar_##name = { name##_choices, G_N_ELEMENTS(name##_choices) }

typedef struct {
    const char *text;
    uint32_t passes; /* the most it can make; 0 if that is about $N */
} LoopRule;

extern const char grammar_prologue[], grammar_function[], grammar_recursion[], grammar_epilogue[];
extern const Rule grammar_leaves, grammar_operations, grammar_rare_operations, grammar_tests,
    grammar_variables, grammar_constants, grammar_counter_types, grammar_limits, grammar_statements,
    grammar_branches, grammar_calls, grammar_exits, grammar_tasks, grammar_assembly,
    grammar_instructions, grammar_registers, grammar_guards, grammar_near_misses;
extern const LoopRule grammar_loops[];
extern const size_t grammar_loop_count;
