#include "base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>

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

static void put_utf8(byte_vec *text, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    VEC_PUSH(text, leads[more] | code >> 6 * more);
    while (more--)
        VEC_PUSH(text, 0x80 | (code >> 6 * more & 0x3f));
}

// The character that a legacy Rust escape such as "$LT$" or "$uf6$" stands for, or 0.
static uint32_t rust_escape(const char *at)
{
    static const char *const named[] = {"$SP$", "$BP$", "$RF$", "$LT$",
                                        "$GT$", "$LP$", "$RP$", "$C$"};
    static const unsigned char meanings[] = "@*&<>(),";
    enum { MOST_DIGITS = 6 };
    for (size_t i = 0; i < COUNT_OF(named); i++)
        if (strncmp(at, named[i], strlen(named[i])) == 0)
            return meanings[i];
    size_t digits = strncmp(at, "$u", 2) == 0 ? strspn(at + 2, "0123456789abcdef") : 0;
    if (!digits || digits > MOST_DIGITS || at[2 + digits] != '$')
        return 0;
    uint32_t code = strtoul(at + 2, NULL, 16);
    bool is_control = code < ' ' || (code >= 0x7f && code < 0xa0);
    bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return is_control || is_surrogate || code > 0x10ffff ? 0 : code;
}

// libiberty leaves an identifier as it is from its first character that is not ASCII.
static void finish_legacy_rust(byte_vec *text)
{
    if (!text->count || !memchr(text->items, '$', text->count))
        return;
    AUTO_FREE char *name = bytes_take_string(text);
    for (const char *at = name; *at; at++) {
        uint32_t code = *at == '$' ? rust_escape(at) : 0;
        if (code) {
            put_utf8(text, code);
            at = strchr(at + 1, '$');
        } else if (at[0] == '.' && at[1] == '.') {
            bytes_append(text, "::", 2);
            at++;
        } else {
            VEC_PUSH(text, *at);
        }
    }
}

static bool run_demanglers(const char *symbol, bool full, struct collector *collector)
{
    if (setjmp(collector->too_long))
        return false;
    // Rust goes first: its older names are valid C++ names too.
    if (rust_demangle_callback(symbol, full ? DMGL_VERBOSE : 0, collect, collector)) {
        if (symbol[1] == 'Z')
            finish_legacy_rust(&collector->text);
        return true;
    }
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

// Keeps the outermost `levels` of them.
static char *replace_templates(const char *name, size_t levels, const char *replacement)
{
    static const char keyword[] = "operator";
    byte_vec result = {0};
    size_t depth = 0;
    for (const char *at = name; *at; at++) {
        if (strncmp(at, keyword, strlen(keyword)) == 0) { // Its brackets are not brackets.
            size_t size = strlen(keyword) + strspn(at + strlen(keyword), "<>=-");
            bytes_append(&result, at, depth > levels ? 0 : size);
            at += size - 1 + (at[size] == ' ' && at[size + 1] == '<');
        } else if (strncmp(at, "[abi:", strlen("[abi:")) == 0 && strchr(at, ']')) {
            at = strchr(at, ']');
        } else if (*at == '<') {
            const char *part = depth < levels ? "<" : depth == levels ? replacement : "";
            bytes_append(&result, part, strlen(part));
            depth++;
        } else if (*at == '>' && depth) {
            bytes_append(&result, at, depth-- <= levels);
        } else if (depth <= levels) {
            VEC_PUSH(&result, *at);
        }
    }
    return bytes_take_string(&result);
}

char *demangle_strip_templates(const char *name)
{
    return replace_templates(name, 0, "");
}

char *demangle_drop_tags(const char *name)
{
    byte_vec result = {0};
    for (const char *tag; (tag = strstr(name, "[abi:")) && strchr(tag, ']');
         name = strchr(tag, ']') + 1)
        bytes_append(&result, name, tag - name);
    bytes_append(&result, name, strlen(name));
    return bytes_take_string(&result);
}

// Rust's "<T as Trait>::f" would have nothing left.
char *demangle_abridge_below(const char *name, size_t levels)
{
    const char *last = strrchr(name, '<');
    bool is_whole = *name != '<' && (!last || strchr(last, '>'));
    return is_whole ? replace_templates(name, levels, "<\u2026>") : string_copy(name);
}

char *demangle_abridge(const char *name)
{
    return demangle_abridge_below(name, 0);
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
