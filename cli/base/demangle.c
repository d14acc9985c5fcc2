#include "base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/vec.h"

// Back-references let a short symbol stand for an exponentially long name.
enum { LONGEST_NAME_BYTES = 1 << 15 };

struct collector {
    byte_vec text;
    jmp_buf too_long;
};

static void collect(const char *part, size_t size, void *opaque)
{
    struct collector *collector = opaque;
    if (collector->text.count + size > LONGEST_NAME_BYTES)
        longjmp(collector->too_long, 1); // The callback demanglers allocate on the stack only.
    bytes_append(&collector->text, part, size);
}

static bool run_demanglers(const char *symbol, bool full, struct collector *collector)
{
    if (setjmp(collector->too_long))
        return false;
    // Rust goes first: its older names are valid C++ names too.
    if (rust_demangle_callback(symbol, full ? DMGL_VERBOSE : 0, collect, collector))
        return true;
    collector->text.count = 0;
    if (!cplus_demangle_v3_callback(symbol, full ? DMGL_PARAMS | DMGL_ANSI : 0, collect, collector))
        return false;
    const char *clone = strchr(symbol, '.');
    if (!full && clone)
        bytes_append(&collector->text, clone, strlen(clone));
    return true;
}

char *demangle(const char *symbol, enum demangle_mode mode)
{
    if (mode == DEMANGLE_NO || symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return string_copy(symbol);
    struct collector collector = {0};
    if (run_demanglers(symbol, mode == DEMANGLE_FULL, &collector))
        return bytes_take_string(&collector.text);
    vec_fini(&collector.text);
    return string_copy(symbol);
}

static char *replace_templates(const char *name, const char *replacement)
{
    static const char keyword[] = "operator";
    byte_vec result = {0};
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (strncmp(at, keyword, strlen(keyword)) == 0) { // Its brackets are not brackets.
            size_t size = strlen(keyword) + strspn(at + strlen(keyword), "<>=-");
            bytes_append(&result, at, depth ? 0 : size);
            at += size - 1 + (at[size] == ' ' && at[size + 1] == '<');
        } else if (strncmp(at, "[abi:", strlen("[abi:")) == 0 && strchr(at, ']')) {
            at = strchr(at, ']');
        } else if (*at == '<') {
            bytes_append(&result, replacement, depth++ ? 0 : strlen(replacement));
        } else if (*at == '>' && depth) {
            depth--;
        } else if (!depth) {
            VEC_PUSH(&result, *at);
        }
    }
    return bytes_take_string(&result);
}

char *demangle_strip_templates(const char *name)
{
    return replace_templates(name, "");
}

// Rust's "<T as Trait>::f" would have nothing left.
char *demangle_abridge(const char *name)
{
    const char *last = strrchr(name, '<');
    bool is_whole = *name != '<' && (!last || strchr(last, '>'));
    return is_whole ? replace_templates(name, "<\u2026>") : string_copy(name);
}

char *demangle_strip_clone(const char *symbol)
{
    static const char *const kinds[] = {".isra.",     ".constprop.", ".part.",   ".cold",
                                        ".lto_priv.", ".llvm.",      ".__uniq.", ".specialized."};
    size_t size = strlen(symbol);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *found = strstr(symbol, kinds[i]);
        if (found)
            size = MIN(size, (size_t)(found - symbol));
    }
    return string_format("%.*s%s%s", (int)size, symbol, strstr(symbol, ".part.") ? ".part" : "",
                         strstr(symbol, ".cold") ? ".cold" : "");
}

static void discard(UNUSED const char *part, UNUSED size_t size, UNUSED void *opaque)
{
}

bool demangle_is_rust(const char *symbol)
{
    return strncmp(symbol, "_R", 2) == 0 || rust_demangle_callback(symbol, 0, discard, NULL);
}
