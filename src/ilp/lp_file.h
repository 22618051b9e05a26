/* ilp/lp_file.h - A problem as text, in the CPLEX LP format that `glpsol --lp` reads. */
#pragma once
#include <glib.h>

typedef struct IlpProblem IlpProblem; /* cert/problem.h */

/* Appends the relaxation that was solved; its optimum, rounded down, is the bound. */
void ilp_write_lp(const IlpProblem *problem, GString *text);
