#include "views/listing.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/text.h"
#include "symbols/imports.h"
#include "symbols/inspect.h"
#include "symbols/sources.h"

static struct error *open_binary(const char *path, struct binary **out)
{
    if (strcmp(path, "[vdso]") == 0)
        return binary_open_vdso(out);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_errno("cannot open '%s' (name a copy with --binary)", path);
    return binary_open(fd, path, out);
}

struct error *listing_open_binary(struct query *query, uint32_t function, const char *other_path,
                                  struct binary **out)
{
    const struct function_record *record = &query->functions.items[function];
    const struct module_record *module = &query->trace->modules.items[record->module];
    const char *path = other_path ? other_path : module->path;
    if (!record->size_bytes)
        return error_new("%s has no code of its own to show", query->names[function].label);
    AUTO(binary_drop) struct binary *binary = NULL;
    TRY(open_binary(path, &binary));
    if (binary && inspect_elf(binary->elf).is_foreign)
        return error_new("'%s' is not built for " CPU_NAME
                         ", so its instructions cannot be shown here; annotate it on the kind of "
                         "machine that recorded it",
                         path);
    AUTO_FREE char *build_id = binary_build_id(binary);
    if (strcmp(build_id, module->build_id) != 0)
        return error_new(
            "'%s' is not the build that was recorded: its build id is %s, not %s; record again, or "
            "name the old build with --binary",
            path, *build_id ? build_id : "missing",
            *module->build_id ? module->build_id : "missing");
    if (!*build_id)
        query_warn(query,
                   "'%s' has no build id, so it is taken on trust to be the one that was recorded",
                   path);
    *out = TAKE(binary);
    return NULL;
}

struct code {
    const struct binary *binary;
    symbol_vec functions;
    symbol_vec imports;
    struct sources *sources;
    enum demangle_mode mode;
};

static char *name_target(const struct code *code, const struct instruction *it, uint64_t own_start)
{
    const struct symbol *function = it->target ? symbols_find(&code->functions, it->target) : NULL;
    const struct symbol *import =
        it->target ? NULL : symbols_find(&code->imports, it->operand_address);
    if (it->target && (!function || !function->name || function->imported))
        import = imports_through_plt(code->binary, &code->imports, it->target);
    const struct symbol *symbol = import ? import : function;
    if (!symbol || !symbol->name)
        return string_copy("");
    uint64_t offset = import ? 0 : it->target - symbol->address;
    AUTO_FREE char *defined = sources_choose_alias(
        code->sources, &(struct function_record){.address = symbol->address,
                                                 .symbol = (char *)symbol->name,
                                                 .aliases = (char *)symbol->aliases});
    const char *shown = defined ? defined : symbol->name;
    AUTO_FREE char *name =
        demangle(symbol->address == own_start && offset ? "" : shown, code->mode);
    AUTO_FREE char *printable = text_printable(name);
    return string_format(offset ? "%s+0x%" PRIx64 : "%s", printable, offset);
}

static struct listed_instruction list_one(const struct code *code, uint64_t start, uint64_t address)
{
    struct instruction it;
    if (!instruction_decode(code->binary, address, true, &it))
        it = (struct instruction){.size_bytes = CPU_INSTRUCTION_ALIGNMENT, .text = "(bad)"};
    struct listed_instruction listed = {.address = address,
                                        .size_bytes = it.size_bytes,
                                        .text = string_copy(it.text),
                                        .target = name_target(code, &it, start)};
    AUTO(strings_fini) string_vec inlined = {0};
    listed.file = sources_locate(code->sources, start, address, &listed.line, &inlined);
    listed.file = listed.file ? listed.file : string_copy("");
    listed.inlined = text_into_printable(strings_join(&inlined, " > "));
    return listed;
}

// The instruction that holds an address, or NULL.
static struct listed_instruction *find_instruction(const struct listing *listing, uint64_t address)
{
    struct listed_instruction *it = listing->instructions.items;
    size_t after = PARTITION_POINT(i, 0, listing->instructions.count, it[i].address <= address);
    return after && address - it[after - 1].address < it[after - 1].size_bytes ? &it[after - 1]
                                                                               : NULL;
}

COMPARATOR(compare_calls, struct listed_call)
{
    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : COMPARE(a->callee, b->callee);
}

// What the callee went on to by tail calls is not this instruction's doing.
static void add_calls(struct listed_instruction *it, const struct calls_record *record,
                      bool is_part)
{
    if (!it || (record->caller != record->holder && !is_part))
        return;
    size_t i = 0;
    while (i < it->calls.count && it->calls.items[i].callee != record->callee)
        i++;
    VEC_AT(&it->calls, i)->callee = record->callee;
    it->calls.items[i].calls += record->calls;
}

void listing_init(struct listing *listing, const struct query *query, uint32_t function,
                  const struct binary *binary)
{
    const struct trace *trace = query->trace;
    uint64_t start = query->functions.items[function].address;
    uint64_t size_bytes =
        start < binary->code_end
            ? MIN(query->functions.items[function].size_bytes, binary->code_end - start)
            : 0;
    struct code code = {.binary = binary,
                        .functions = binary_functions(binary),
                        .imports = imports_collect(binary),
                        .sources = sources_new(binary),
                        .mode = query->options->filter.demangle};
    *listing = (struct listing){.function = function};
    for (uint64_t offset = 0; offset < size_bytes;
         offset += VEC_LAST(&listing->instructions).size_bytes)
        VEC_PUSH(&listing->instructions, list_one(&code, start, start + offset));
    VEC_EACH(hit, &trace->hits) {
        struct listed_instruction *it =
            hit->function == function ? find_instruction(listing, start + hit->offset) : NULL;
        if (it) {
            it->samples += hit->samples;
            listing->samples += hit->samples;
        }
    }
    VEC_EACH(record, &trace->counted_arcs)
        if (record->holder == function)
            add_calls(find_instruction(listing, start + record->offset - 1), record,
                      strstr(query->functions.items[function].symbol, ".cold"));
    VEC_EACH(it, &listing->instructions)
        VEC_SORT(&it->calls, compare_calls, NULL);
    vec_fini(&code.functions);
    vec_fini(&code.imports);
    sources_free(code.sources);
}

void listing_fini(struct listing *listing)
{
    VEC_EACH(it, &listing->instructions) {
        free(it->text);
        free(it->target);
        free(it->file);
        free(it->inlined);
        vec_fini(&it->calls);
    }
    vec_fini(&listing->instructions);
}
