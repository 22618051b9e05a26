#pragma once

#define CYCLEBOUND_VERSION "0.1.0"
