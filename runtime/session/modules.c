#include <link.h>
#include <sys/mman.h>

#include "session/modules.h"

#include "base/memory.h"
#include "session/connection.h"
#include "session/own_calls.h"
#include "session/parts.h"

struct module {
    struct module *next;
    uintptr_t start;
    size_t size;
    const struct function_table *table; // NULL for code that the recorder cannot read.
    uint64_t table_offset;
    _Atomic bool loaded;
};

// Entries are never removed. A module that is loaded again at the same place reuses its own.
static struct module *_Atomic modules;

_Atomic uint32_t modules_epoch;

static const struct module *find_module(uintptr_t address)
{
    for (const struct module *module = modules; module; module = module->next)
        if (module->loaded && address - module->start < module->size)
            return module;
    return NULL;
}

static const struct module *modules_add(uintptr_t start, size_t size,
                                        const struct function_table *table, uint64_t table_offset)
{
    struct module *module = memory_take(sizeof *module);
    if (!module)
        return NULL;
    *module = (struct module){.next = modules,
                              .start = start,
                              .size = size,
                              .table = table,
                              .table_offset = table_offset,
                              .loaded = true};
    while (!atomic_compare_exchange_weak(&modules, &module->next, module)) {
    }
    return module;
}

// The table that a recorder would give.
bool modules_add_own(uintptr_t start, uint32_t size, unsigned action)
{
    struct function_table *table = memory_take(sizeof *table + 2 * sizeof *table->rows);
    if (!table)
        return false;
    table->function_count = table->slot_rule_count = 1;
    table->rows[0] = (struct table_row){.size = size, .function = {.id = 1, .action = action}};
    table->rows[1] = (struct table_row){.size = size, .slot = SLOT_BY_FRAME_RECORD};
    return modules_add(start, size, table, UINT64_MAX);
}

static const struct module *ask_for_module(uintptr_t address)
{
    struct reply reply = connection_ask((struct request){REQUEST_MODULE, .address = address});
    if (address - reply.start >= reply.end - reply.start)
        return NULL;

    const struct function_table *table = NULL;
    for (struct module *known = modules; known; known = known->next) {
        if (known->table_offset != reply.offset)
            continue;
        if (known->start == reply.start && known->size == reply.end - reply.start) {
            known->loaded = true;
            return known;
        }
        table = known->table;
    }
    return modules_add(reply.start, reply.end - reply.start,
                       table ? table : part_map(&reply, PROT_READ), reply.offset);
}

static const struct table_row *find_row(const struct table_row *rows, size_t count, uint64_t offset)
{
    while (count > 1) {
        size_t half = count / 2;
        if (rows[half].start <= offset)
            rows += half;
        count -= half;
    }
    return count && offset - rows->start < rows->size ? rows : NULL;
}

static const struct table_row *find_function(const struct module *module, uintptr_t address)
{
    if (!module || !module->table)
        return NULL;
    return find_row(module->table->rows, module->table->function_count, address - module->start);
}

struct function modules_function_if(uintptr_t address, bool may_ask)
{
    const struct module *module = find_module(address);
    if (!module && may_ask)
        module = ask_for_module(address);
    if (!module)
        return (struct function){0};
    const struct table_row *row = find_function(module, address);
    if (row)
        return (struct function){.id = row->function.id,
                                 .action = row->function.action,
                                 .imported = row->function.imported,
                                 .is_unhooked = row->function.is_unhooked,
                                 .offset = address - module->start - row->start,
                                 .has_exit_hook = module->table->has_exit_hooks,
                                 .omits_record = row->function.omits_record,
                                 .row = row};
    if (!may_ask)
        return (struct function){0};
    struct reply reply = connection_ask((struct request){REQUEST_FUNCTION, .address = address});
    return (struct function){.id = reply.id, .action = reply.action};
}

struct slot_rule modules_slot_rule(uintptr_t address)
{
    const struct module *module = find_module(address);
    if (!module || !module->table)
        return (struct slot_rule){0};
    const struct function_table *table = module->table;
    const struct table_row *row = find_row(table->rows + table->function_count,
                                           table->slot_rule_count, address - module->start);
    return row ? row->slot : (struct slot_rule){0};
}

void modules_sweep(bool (*is_gone)(uintptr_t start), void (*forget)(uintptr_t start, size_t size))
{
    modules_epoch++;
    for (struct module *module = modules; module; module = module->next) {
        if (module->loaded && is_gone(module->start)) {
            module->loaded = false;
            forget(module->start, module->size);
        }
    }
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = info->dlpi_adds;
    return 1;
}

unsigned long long modules_load_count(void)
{
    unsigned long long count = 0;
    own_iterate_modules(read_load_count, &count);
    return count;
}
