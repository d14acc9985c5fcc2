// What views call the functions of a trace. Every string here is printable.
#pragma once

#include "base/demangle.h"
#include "trace/trace.h"

struct name {
    char *text;     // As the source has it. Overloads share it.
    char *function; // The same, but only demangled: for the field of that name in CSV and JSON.
    bool has_parameters; // `text` has its list.
    char *signature;     // Fully demangled.
    char *symbol;        // Not demangled.
    char *label;         // The shortest form that no other function in the trace has.
    char *brief;         // The label, abridged. No other function has that either.
    char *line_text;     // For lines of text: `text` and the label, abridged if they are very long.
    char *line_label;
    char *module; // The file's name, without its directory.
    char *file;   // The source file, or "".
    char *source; // "file:line", or "".
};

// Fills a zeroed array with one for each function id.
void names_init(struct name *names, const struct trace *trace, enum demangle_mode mode);
// Fills a zeroed one, for those calls of a function that `suffix` describes.
void name_init_variant(struct name *variant, const struct name *name, const char *suffix);
void names_free(struct name *names, size_t count);

// The name as patterns see it, not yet made printable. "module+0x1234" if there is no symbol.
char *function_name(const struct function_record *function, const char *module_path,
                    enum demangle_mode mode);
// The same in DEMANGLE_SIMPLE, but as the source has it: without ABI tags and hashes, and with
// Fortran's modules and the arguments of Rust's generics.
char *function_source_name(const struct function_record *function, const char *module_path);

// For a field `function` that tells namesakes apart.
static inline const char *name_field(const struct name *name)
{
    return strcmp(name->label, name->text) == 0 ? name->function : name->label;
}
