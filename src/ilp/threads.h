/* ilp/threads.h - Whether the solver may run on several threads at once. */
#pragma once
#include <stdbool.h>

/* False if GLPK was built with one environment for the whole process. */
bool ilp_allows_threads(void);
