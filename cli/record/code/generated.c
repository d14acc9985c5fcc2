#include "record/code/generated.h"

#include "base/text.h"
#include "symbols/return_slots.h"

// V8 generates its built-in functions when it is built. They have no frame information, and in a
// stripped file no names.
static bool is_built_in(const struct code_module *module, uint64_t file_offset)
{
    uint64_t address = 0;
    if (!binary_code_address(module->binary, file_offset, &address))
        return true;
    if (return_slots_frame_rule(module->binary, address).end)
        return false;
    const struct symbol *symbol = symbols_find(&module->symbols, address);
    if (symbol && symbol->name)
        return text_prefix_size(symbol->name, (const char *const[]){"Builtins_", NULL});
    // A coroutine's first function may return to the start of another.
    return binary_is_stripped(module->binary) && !symbols_find(&module->symbols, address + 1);
}

bool generated_has(struct code_map *code_map, pid_t pid, const struct mapping *mapping,
                   uint64_t address)
{
    // libc calls every main and has no such code, and its debug file is slow to read.
    if (strcmp(path_base(mapping->path), "libc.so.6") == 0)
        return false;
    const struct code_module *module =
        mapping->inode ? code_map_module(code_map, pid, mapping) : NULL;
    if (module && module->binary &&
        !is_built_in(module, address - mapping->start + mapping->file_offset))
        return false;
    notes_add(code_map->notes, 0,
              "calls from generated code keep their return addresses, as a garbage collector may "
              "read them, so their ends are not seen");
    return true;
}
