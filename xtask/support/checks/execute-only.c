// Code that is never read as data.
// configs: m3 m4f m23 m33
// flags: -mexecute-only
#include "workload.h"
