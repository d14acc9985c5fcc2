// All that the recorder works out about the traced code. The other parts add to the map.
#pragma once

#include "record/code/bindings.h"
#include "record/code/fetch_lists.h"
#include "record/code/libcalls.h"
#include "record/code/switcher.h"
#include "record/code/tailcall.h"

struct code {
    struct code_map map;
    struct fetch_lists fetch_lists;
    struct libcalls libcalls;
    struct bindings_cache bindings;
    struct tailcalls tailcalls;
    struct switcher switcher;
};
