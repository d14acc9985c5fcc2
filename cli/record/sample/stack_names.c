#include "record/sample/stack_names.h"

#include "base/text.h"

void namer_init(struct namer *namer, struct code *code)
{
    *namer = (struct namer){.code = code, .unwinder = unwinder_new()};
}

void namer_fini(struct namer *namer)
{
    unwinder_free(namer->unwinder);
    vec_fini(&namer->frames);
}

static struct code_place locate(const struct namer *namer, uint64_t address)
{
    return trampolines_locate(namer->trampolines, namer->maps, &namer->code->map, address);
}

// An instruction that was moved gets a bias of its own, and so the frame rule of its old place.
static const struct binary *find_binary(void *opaque, uint64_t address, uint64_t *bias)
{
    struct code_place place = locate(opaque, address);
    *bias = address - place.in_file;
    return place.module ? place.module->binary : NULL;
}

static bool is_named(const struct code_function *function, const char *name)
{
    return function->symbol && strcmp(function->symbol, name) == 0;
}

// Adds a frame, and before it any that tail calls have left no trace of. False if it is the last.
static bool add_frame(struct namer *namer, struct unwound_frame frame, struct named_stack *stack)
{
    struct code_map *code_map = &namer->code->map;
    struct code_place place = locate(namer, frame.address - frame.is_return);
    struct code_module *module = place.module;
    uint64_t address = place.in_file;
    id_vec *functions = &stack->functions;
    if ((place.is_tracers && !functions->count) ||
        (module && strcmp(path_base(module->path), RUNTIME_NAME) == 0)) {
        stack->is_tracers |= !functions->count;
        return true;
    }
    if (!module && !namer->unknown_code)
        namer->unknown_code = code_map_pseudo_function(code_map, "[unknown]");
    // Code without a symbol or a frame table has no known start, so it goes by its module's.
    uint32_t id = !module
                      ? namer->unknown_code
                      : code_map_function(code_map, module,
                                          symbols_find(&module->symbols, address) ? address : 0);
    const struct code_function *function = &code_map->functions.items[id];
    uint64_t offset = module ? address + frame.is_return - function->address : 0;
    if (is_named(function, "start_thread") && functions->count)
        return false;
    if (!functions->count) {
        stack->leaf = id;
        stack->leaf_offset = offset;
    }
    if (functions->count && frame.is_return) {
        struct tail_chain chain =
            tailcalls_between(&namer->code->tailcalls, code_map, id, offset, VEC_LAST(functions));
        while (chain.count)
            VEC_PUSH(functions, chain.functions[--chain.count]);
    }
    VEC_PUSH(functions, tailcalls_owner(&namer->code->tailcalls, code_map, id));
    return true;
}

void namer_name_stack(struct namer *namer, struct maps *maps, const trampoline_run_vec *trampolines,
                      const struct stack_sample *sample, struct named_stack *stack)
{
    namer->maps = maps;
    namer->trampolines = trampolines;
    stack->functions.count = 0;
    stack->is_tracers = false;
    stack->is_whole =
        unwind(namer->unwinder, (struct code_finder){find_binary, namer}, sample, &namer->frames);
    VEC_EACH(frame, &namer->frames) {
        bool goes_on = add_frame(namer, *frame, stack);
        stack->is_whole |= !goes_on;
        if (!goes_on || stack->is_tracers)
            return;
    }
    for (size_t count = stack->functions.count; count > 0; count--) {
        if (is_named(&namer->code->map.functions.items[stack->functions.items[count - 1]],
                     "main")) {
            stack->functions.count = count;
            stack->is_whole = true;
            return;
        }
    }
}
