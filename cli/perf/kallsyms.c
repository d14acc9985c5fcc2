#include "perf/kallsyms.h"

#include "base/files.h"

// Among aliases, the one with the fewest underscores comes last, and so is found.
COMPARATOR(by_address, struct kernel_symbol)
{
    return a->address != b->address ? COMPARE(a->address, b->address)
                                    : COMPARE(strspn(b->name, "_"), strspn(a->name, "_"));
}

// A line is "ADDRESS TYPE NAME", and perhaps a module.
void kallsyms_read(struct kallsyms *kallsyms)
{
    enum { MOST_BYTES = 1 << 28 };
    byte_vec contents = {0};
    error_free(file_read("/proc/kallsyms", MOST_BYTES, &contents));
    kallsyms->text = bytes_take_string(&contents);
    for (char *rest = kallsyms->text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (!address || strnlen(line, 4) < 4 || !strchr("tTwW", line[1]) || line[3] == '$')
            continue;
        line[3 + strcspn(line + 3, " \t")] = 0;
        VEC_PUSH(&kallsyms->symbols, {address, line + 3});
    }
    VEC_SORT(&kallsyms->symbols, by_address, NULL);
}

void kallsyms_fini(struct kallsyms *kallsyms)
{
    free(kallsyms->text);
    vec_fini(&kallsyms->symbols);
}

// No sizes are given, and code that was loaded later has no names.
const struct kernel_symbol *kallsyms_find(const struct kallsyms *kallsyms, uint64_t address)
{
    enum { LARGEST_FUNCTION_BYTES = 1 << 17 };
    const struct kernel_symbol *all = kallsyms->symbols.items;
    size_t after = PARTITION_POINT(i, 0, kallsyms->symbols.count, all[i].address <= address);
    return after && address - all[after - 1].address < LARGEST_FUNCTION_BYTES ? &all[after - 1]
                                                                              : NULL;
}
