#include "record/target/advice.h"

#include <cpu.h>
#include <fcntl.h>

#include "base/text.h"
#include "symbols/inspect.h"

struct traits {
    bool is_stripped;
    bool is_rust;
    bool has_frame_table; // Then -P finds its functions even without names.
};

// An interpreter may export enough for -P although it is stripped.
static bool has_few_names(const struct binary *binary)
{
    enum { ONE_IN = 10 };
    AUTO(vec_fini) symbol_vec functions = binary_functions(binary);
    size_t count = 0;
    VEC_EACH(function, &functions)
        count += function->name && !function->imported;
    return count * ONE_IN <= functions.count;
}

// A script has neither, as nothing is known of what it runs.
static struct traits traits_of(const char *path)
{

    AUTO(binary_drop) struct binary *binary = NULL;
    error_free(binary_open(open(path, O_RDONLY | O_CLOEXEC), path, &binary));
    return (struct traits){binary && binary_is_stripped(binary) && has_few_names(binary),
                           binary && binary_is_rust(binary),
                           binary && binary_frame_index(binary).count > CPU_START_UP_FRAMES};
}

char *advice_ways(const char *path, unsigned tried)
{
    static const char *const options[] = {"-P .", "--libcall", "--sample"};
    struct inspection inspection = inspect_file(path);
    if (inspection.is_foreign || inspection.is_privileged)
        return string_copy("");
    if (inspection.is_static) // Only sampling needs nothing loaded into it.
        tried |= WAY_PATCH | WAY_LIBCALL;
    struct traits traits = traits_of(path);
    if (traits.is_stripped && !traits.has_frame_table)
        tried |= WAY_PATCH;
    AUTO(vec_fini) string_vec left = {0};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (!(tried >> i & 1))
            VEC_PUSH(&left, (char *)options[i]);
    if (left.count < 2)
        return strings_join(&left, "");
    const char *last = left.items[--left.count];
    AUTO_FREE char *others = strings_join(&left, ", ");
    return string_format("%s or %s", others, last);
}

char *advice_to_trace(const char *path, unsigned tried)
{
    AUTO_FREE char *ways = advice_ways(path, tried);
    if (traits_of(path).is_rust)
        return *ways ? string_format("stable Rust has no hooks, so trace it with %s", ways)
                     : string_copy("stable Rust has no hooks");
    return string_format("build it with -pg or -finstrument-functions%s%s",
                         *ways ? ", or trace it as it is with " : "", ways);
}

char *advice_on_idle_patches(const char *path, unsigned tried)
{
    if (!traits_of(path).is_stripped)
        return string_copy("choose others");
    AUTO_FREE char *ways = advice_ways(path, tried);
    return string_format("'%s' is stripped, so install its debug file%s%s", path,
                         *ways ? ", or use " : "", ways);
}

char *advice_to_patch(const char *path, const char *pattern, unsigned tried)
{
    AUTO_FREE char *placed = string_format("%s@%s", pattern, path_base(path));
    AUTO_FREE char *word = text_shell_word(placed);
    struct traits traits = traits_of(path);
    if (!traits.is_stripped || (traits.has_frame_table && strcmp(pattern, ".") == 0))
        return string_format("name it, as in -P %s", word);
    AUTO_FREE char *ways = advice_ways(path, tried);
    return string_format("it is stripped, so install its debug file and name it, as in -P %s%s%s",
                         word, *ways ? ", or use " : "", ways);
}
