/* flow/bind/retry.h - Recognises the loop around an exclusive store. */
#pragma once
#include "cfg/cfg.h"

/* Whether the loop goes round again only after its exclusive store has failed. A spin lock is no
 * such loop, since it also waits for the lock. */
bool bind_is_retry_loop(const CfgFunction *function, const CfgLoop *loop);
