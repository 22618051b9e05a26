/* bound/refusal.h - Tells the user why the path analysis gave no bound. */
#pragma once
#include "bound/bound.h"
#include "ilp/ipet.h"

void refusal_report(const BoundRequest *request, const Ipet *ipet, const IpetAnswer *answer,
                    Diag *diag);
