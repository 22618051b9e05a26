#include "ilp/threads.h"

#include <glpk.h>

bool ilp_allows_threads(void)
{
    return glp_config("TLS") != NULL;
}
