/* flow/explore/refute.h - Asks the SMT solver whether a branch can follow the ones before it. */
#pragma once
#include "flow/domain/knowledge.h"
#include "smt/smt.h"

/* True only if `condition` cannot hold together with all of `earlier`. */
bool refute_condition(SmtSolver *solver, const Condition *earlier, size_t count,
                      Condition condition);
