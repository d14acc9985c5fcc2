#include "views/common/late_names.h"

#include <fcntl.h>

#include "base/files.h"
#include "symbols/debug_info.h"
#include "symbols/namespaces.h"
#include "symbols/sources.h"

// Takes over `fd`. NULL unless it is that build, and has symbols.
static struct binary *open_if_same(int fd, const struct module_record *module)
{
    AUTO(binary_drop) struct binary *binary = NULL;
    if (fd >= 0)
        error_free(binary_open(fd, module->path, &binary));
    AUTO_FREE char *build_id = binary ? binary_build_id(binary) : NULL;
    return binary && strcmp(build_id, module->build_id) == 0 && !binary_is_stripped(binary)
               ? TAKE(binary)
               : NULL;
}

static void replace(char **text, char *with)
{
    free(*text);
    *text = with;
}

static void forget_note(struct trace *trace, const char *path)
{
    AUTO_FREE char *start = string_format("'%s' is stripped, so functions show", path);
    for (size_t i = trace->notes.count; i--;) {
        struct note_record *note = &trace->notes.items[i];
        if (strncmp(note->text, start, strlen(start)) == 0) {
            record_fini(RECORD_NOTE, note);
            memmove(note, note + 1, (--trace->notes.count - i) * sizeof *note);
        }
    }
}

// The module's own file may name its debug file.
static struct binary *open_module(const struct module_record *module)
{
    struct binary *binary =
        open_if_same(open(module->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), module);
    return binary ? binary
                  : open_if_same(debug_info_open_by_id(module->path, module->build_id), module);
}

static void name_module(struct trace *trace, size_t id)
{
    const struct module_record *module = &trace->modules.items[id];
    AUTO(binary_drop) struct binary *binary = open_module(module);
    if (!binary)
        return;
    AUTO(vec_fini) symbol_vec symbols = binary_functions(binary);
    struct sources *sources = sources_new(binary);
    VEC_EACH(function, &trace->functions) {
        const struct symbol *symbol = function->module == id && function->address
                                          ? symbols_find(&symbols, function->address)
                                          : NULL;
        if (symbol && symbol->name && !*function->symbol)
            replace(&function->symbol, string_copy(symbol->name));
        if (!symbol || *function->file)
            continue;
        struct function_record found = {.address = symbol->address, .symbol = function->symbol};
        sources_describe(sources, &found);
        if (!found.file)
            continue;
        replace(&function->file, found.file);
        replace(&function->source_name, string_copy(found.source_name ? found.source_name : ""));
        function->line = found.line;
        function->namespaces = found.namespaces;
    }
    sources_free(sources);
    forget_note(trace, module->path);
}

void late_names_add(struct trace *trace)
{
    AUTO_FREE bool *lacks = NEW_ARRAY(bool, trace->modules.count);
    VEC_EACH(function, &trace->functions)
        lacks[function->module] |= function->address && (!*function->symbol || !*function->file);
    for (size_t id = 0; id < trace->modules.count; id++)
        if (lacks[id] && *trace->modules.items[id].build_id)
            name_module(trace, id);
}

bool late_names_are_inlined(const void *opaque, const char *name)
{
    const struct trace *trace = opaque;
    VEC_EACH(module, &trace->modules) {
        AUTO(binary_drop)
        struct binary *binary =
            *module->build_id && !path_is_systems(module->path) ? open_module(module) : NULL;
        if (binary && namespaces_only_inline(binary, name))
            return true;
    }
    return false;
}
