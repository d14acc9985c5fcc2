#include "query/wait_paths.h"

#include <string.h>

#include "trace/wait_row.h"

// The stand-ins for followed calls and the kernel's functions name no caller, and have rank 0.
static uint8_t rank_of(const struct trace *trace, const struct function_record *function)
{
    const char *module = trace->modules.items[function->module].path;
    AUTO_FREE char *name = demangle(function->symbol, DEMANGLE_SIMPLE);
    return function->is_followed || strcmp(module, KERNEL_MODULE) == 0
               ? 0
               : 1 + ownership_of(name, module);
}

struct wait_path *wait_paths_new(const struct trace *trace, const struct filter_rules *rules)
{
    AUTO_FREE uint8_t *ranks = NEW_ARRAY(uint8_t, trace->functions.count); // Plus one.
    AUTO_FREE struct wait_path *paths = NEW_ARRAY(struct wait_path, trace->paths.count);
    paths->verdict = path_verdict_of_root(rules);
    for (size_t id = 1; id < trace->paths.count; id++) {
        uint32_t function = trace->paths.items[id].function;
        struct wait_path *it = &paths[id];
        if (!ranks[function])
            ranks[function] = 1 + rank_of(trace, &trace->functions.items[function]);
        struct own_function own = {function, ranks[function] - 1};
        *it = paths[trace->paths.items[id].parent];
        it->verdict = path_verdict_step(rules, it->verdict, function);
        it->call = trace->functions.items[function].is_followed ? function : it->call;
        if (own.rank && own.rank >= it->shown.rank && it->verdict.is_shown)
            it->shown = own;
        if (own.rank && own.rank >= it->unhidden.rank &&
            !(rules->actions.items[function] & ACTION_HIDE))
            it->unhidden = own;
    }
    return TAKE(paths);
}
