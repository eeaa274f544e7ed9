#include <layered.h>
#define NAME(x) <x.h>
#include NAME(once)
#include "include/second/../first/./once.h"
#define QUOTED "guarded.h"
#include QUOTED
#include <guarded.h>
#undef GUARDED_H
#include <guarded.h>
