#include "base/scopes.h"

#include "base/text.h"

// The first `wanted` that is in no bracket, or the end. An operator's name has the rest.
static const char *find_outside(const char *text, const char *wanted)
{
    size_t depth = 0;
    for (const char *at = text; *at; at++) {
        if (!depth && strncmp(at, wanted, strlen(wanted)) == 0)
            return at;
        if (!depth && at == text && strncmp(at, "operator", strlen("operator")) == 0 &&
            strchr(" <>-(", at[strlen("operator")]))
            return at[strlen("operator")] == '(' && strstr(at, "::{") ? strstr(at, "::{")
                                                                      : at + strlen(at);
        depth += strchr("<([{", *at) != NULL;
        depth -= depth && strchr(">)]}", *at) && (*at != '>' || at[-1] != '-');
    }
    return text + strlen(text);
}

// What is inside the brackets that begin it.
static char *inside(const char *name, const char **rest)
{
    *rest = find_outside(name, "::");
    return string_slice(name + 1, MAX(*rest - name, 2) - 2);
}

static const char *past_references(const char *type)
{
    for (size_t size;
         (size = text_prefix_size(
              type, (const char *const[]){"&mut ", "&", "*mut ", "*const ", "dyn ", NULL}));)
        type += size;
    return type;
}

string_vec scopes_split(const char *name)
{
    AUTO_FREE char *plain = NULL;
    if (*name == '<') {
        AUTO_FREE char *both = inside(name, &name);
        const char *type = past_references(both);
        name = plain =
            string_format("%.*s%s", (int)(find_outside(type, " as ") - type), type, name);
    }
    string_vec parts = {0};
    for (const char *end;; name = end + strlen("::")) {
        end = find_outside(name, "::");
        while (*end && end[strlen("::")] == '<' &&
               strncmp(end, "::<impl ", strlen("::<impl ")) != 0) // Rust's f::<T>.
            end = find_outside(end + strlen("::"), "::");
        VEC_PUSH(&parts, string_slice(name, end - name));
        if (!*end)
            return parts;
    }
}

bool scopes_end_with(const char *name, const char *end)
{
    size_t size = strlen(end);
    size_t whole = strlen(name);
    if (whole == size + 1)
        return name[size] == '_' && strncmp(name, end, size) == 0;
    return whole > size + 1 && strcmp(name + whole - size, end) == 0 &&
           strncmp(name + whole - size - 2, "::", 2) == 0;
}

// A type without a path is built in, or a parameter.
static bool is_rusts_own(const char *path)
{
    path = past_references(path);
    path += strspn(path, "<"); // A type that is declared in a trait's method.
    return text_prefix_size(path, (const char *const[]){"std::", "core::", "alloc::", "hashbrown::",
                                                        "__rust", NULL}) ||
           !*find_outside(path, "::");
}

bool scopes_are_standard(const char *name, bool is_rust)
{
    if (!is_rust)
        return text_prefix_size(
            name, (const char *const[]){
                      "std::", "__gnu_cxx::", "__cxxabiv1::", "__pstl::", "__gthread_", "__cxa_",
                      "_gfortran_", "__rust_", "operator new", "operator delete", NULL});
    if (*name != '<')
        return is_rusts_own(name);
    AUTO_FREE char *type = inside(name, &name);
    char *trait = (char *)find_outside(type, " as ");
    bool has_own_trait = *trait && !is_rusts_own(trait + strlen(" as "));
    *trait = 0;
    return !has_own_trait && is_rusts_own(type);
}

char *scopes_of_fortran(const char *symbol)
{
    const char *mark = strncmp(symbol, "__", 2) == 0 ? strstr(symbol + 2, "_MOD_") : NULL;
    return mark ? string_format("%.*s::%s", (int)(mark - symbol - 2), symbol + 2,
                                mark + strlen("_MOD_"))
                : NULL;
}
