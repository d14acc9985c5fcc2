#include "trace/names.h"

#include <inttypes.h>

#include "base/intern.h"
#include "base/scopes.h"
#include "base/text.h"
#include "trace/abridge.h"

char *function_name(const struct function_record *function, const char *module_path,
                    enum demangle_mode mode)
{
    if (function->kind >= FUNCTION_SPAN)
        return string_copy(*function->symbol ? function->symbol : "<unnamed>");
    if (function->symbol && *function->symbol) {
        const char *version = mode == DEMANGLE_NO ? NULL : strstr(function->symbol + 1, "@@");
        AUTO_FREE char *bare = string_slice(
            function->symbol, version ? (size_t)(version - function->symbol) : SIZE_MAX);
        return demangle(bare, mode);
    }
    if (!*module_path)
        return string_copy("<unknown>");
    if (!function->address) // Sampled code whose function has no known start.
        return string_format("[%s]", path_base(module_path));
    return string_format("%s+0x%" PRIx64, path_base(module_path), function->address);
}

char *function_source_name(const struct function_record *function, const char *module_path)
{
    AUTO_FREE char *simple = function_name(function, module_path, DEMANGLE_SIMPLE);
    if (function->kind >= FUNCTION_SPAN || !function->symbol)
        return TAKE(simple);
    const char *own = function->source_name ? function->source_name : "";
    char *in_module = scopes_of_fortran(simple);
    if (in_module || (*own && !strchr(own, '<')))
        return in_module ? in_module : string_copy(own);
    for (const char *const *mark = (const char *const[]){".llvm.", ".__uniq.", NULL}; *mark; mark++)
        if (strstr(simple, *mark))
            *strstr(simple, *mark) = 0;
    AUTO_FREE char *bare = demangle_drop_tags(simple);
    return string_format("%s%s", bare,
                         *bare && bare[strlen(bare) - 1] == '>' ? "" : strchrnul(own, '<'));
}

enum label_form {
    LABEL_TEXT,
    LABEL_SIGNATURE,
    LABEL_SOURCE,
    LABEL_MODULE,
    LABEL_ADDRESS,
    LABEL_ID,
    LABEL_COUNT
};

static char *label_in_form(const struct trace *trace, const struct name *names, size_t id,
                           enum label_form form)
{
    const struct name *name = &names[id];
    switch (form) {
    case LABEL_TEXT:
        return string_copy(name->text);
    case LABEL_SIGNATURE:
        return string_copy(name->signature);
    case LABEL_SOURCE:
        return string_format("%s [%s]", name->signature,
                             *name->source ? path_base(name->source) : name->module);
    case LABEL_MODULE:
        return string_format("%s [%s]", name->signature, name->module);
    case LABEL_ADDRESS:
        return string_format("%s [%s+0x%" PRIx64 "]", name->signature, name->module,
                             trace->functions.items[id].address);
    default:
        return string_format("%s [#%zu]", name->signature, id);
    }
}

// Gives this form of label to each function that it tells from all the others. Spans may be named
// anything, so one's name may be what another's label would be.
static void label_where_unique(const struct trace *trace, struct name *names, enum label_form form,
                               struct intern *taken)
{
    AUTO(intern_fini) struct intern labels = {0};
    AUTO(vec_fini) id_vec users = {0};
    AUTO_FREE uint32_t *label_of = NEW_ARRAY(uint32_t, trace->functions.count);
    for (size_t id = 0; id < trace->functions.count; id++) {
        if (names[id].label)
            continue;
        AUTO_FREE char *label = label_in_form(trace, names, id, form);
        label_of[id] = intern_add(&labels, label);
        ++*VEC_AT(&users, label_of[id]);
    }
    for (size_t id = 0; id < trace->functions.count; id++) {
        if (names[id].label || *VEC_AT(&users, label_of[id]) != 1)
            continue;
        size_t count = taken->strings.count;
        AUTO_FREE char *label = string_copy(labels.strings.items[label_of[id]]);
        while (intern_add(taken, label) < count && form == LABEL_ID) {
            AUTO_FREE char *shorter = TAKE(label);
            label = string_format("%s'", shorter);
        }
        if (taken->strings.count > count)
            names[id].label = TAKE(label);
    }
}

static char *fit_to_line(const char *name, const char *abridged, enum demangle_mode mode)
{
    return string_copy(mode == DEMANGLE_SIMPLE && strlen(name) > LONG_NAME_BYTES ? abridged : name);
}

static void abridge_names(struct name *names, size_t count, enum demangle_mode mode)
{
    AUTO(vec_fini) string_vec labels = {0};
    AUTO(vec_fini) string_vec texts = {0};
    for (size_t id = 0; id < count; id++) {
        VEC_PUSH(&labels, names[id].label);
        VEC_PUSH(&texts, names[id].text);
    }
    AUTO(strings_fini) string_vec brief_labels = abridge_apart(&labels);
    AUTO(strings_fini) string_vec brief_texts = abridge_apart(&texts);
    for (size_t id = 0; id < count; id++) {
        names[id].line_text = fit_to_line(names[id].text, brief_texts.items[id], mode);
        names[id].line_label = fit_to_line(names[id].label, brief_labels.items[id], mode);
        names[id].brief = TAKE(brief_labels.items[id]);
    }
}

// The kernel's functions have the suffix that flame graphs give them.
static char *shown_name(char *new_name, const char *path)
{
    AUTO_FREE char *name = new_name;
    bool is_kernels = strcmp(path, KERNEL_MODULE) == 0 && strcmp(name, KERNEL_MODULE) != 0;
    return text_into_printable(string_format("%s%s", name, is_kernels ? "_[k]" : ""));
}

// All that Rust's has more is a hash.
static char *signature_of(const struct function_record *function, const char *path,
                          enum demangle_mode mode)
{
    AUTO_FREE char *full =
        function_name(function, path, mode == DEMANGLE_NO ? mode : DEMANGLE_FULL);
    if (mode != DEMANGLE_SIMPLE || function->kind >= FUNCTION_SPAN)
        return TAKE(full);
    return strncmp(function->symbol, "_Z", 2) == 0 && !demangle_is_rust(function->symbol)
               ? demangle_drop_tags(full)
               : function_source_name(function, path);
}

static void name_fini(struct name *name)
{
    free(name->text);
    free(name->function);
    free(name->signature);
    free(name->symbol);
    free(name->label);
    free(name->brief);
    free(name->line_text);
    free(name->line_label);
    free(name->module);
    free(name->file);
    free(name->source);
    *name = (struct name){0};
}

void names_init(struct name *names, const struct trace *trace, enum demangle_mode mode)
{
    for (size_t id = 0; id < trace->functions.count; id++) {
        const struct function_record *function = &trace->functions.items[id];
        const char *path = trace->modules.items[function->module].path;
        struct name *name = &names[id];
        if (function->original) { // It takes no part in the choice of labels.
            *name = (struct name){.text = string_copy(""), .label = string_copy("")};
            continue;
        }
        name->function = shown_name(function_name(function, path, mode), path);
        name->text = mode == DEMANGLE_SIMPLE
                         ? shown_name(function_source_name(function, path), path)
                         : string_copy(name->function);
        name->signature = shown_name(signature_of(function, path, mode), path);
        name->symbol = text_into_printable(function_name(function, path, DEMANGLE_NO));
        name->has_parameters =
            mode == DEMANGLE_FULL && *function->symbol == '_' && strchr(name->text, ')');
        name->module = text_printable(path_base(path));
        name->file = text_printable(function->file);
        name->source = *name->file ? string_format("%s:%" PRIu64, name->file, function->line)
                                   : string_copy("");
    }
    AUTO(intern_fini) struct intern taken = {0};
    for (enum label_form form = 0; form < LABEL_COUNT; form++)
        label_where_unique(trace, names, form, &taken);
    abridge_names(names, trace->functions.count, mode);
    for (size_t id = 0; id < trace->functions.count; id++) {
        const struct function_record *function = &trace->functions.items[id];
        if (!function->original)
            continue;
        AUTO_FREE char *place = text_printable(function->site_text);
        name_fini(&names[id]);
        name_init_variant(&names[id], &names[function->original], place);
    }
}

void name_init_variant(struct name *variant, const struct name *name, const char *suffix)
{
    variant->has_parameters = name->has_parameters;
    variant->function = string_format("%s{%s}", name->function, suffix);
    variant->text = string_format("%s{%s}", name->text, suffix);
    variant->signature = string_format("%s{%s}", name->signature, suffix);
    variant->symbol = string_format("%s{%s}", name->symbol, suffix);
    variant->label = string_format("%s{%s}", name->label, suffix);
    variant->brief = string_format("%s{%s}", name->brief, suffix);
    variant->line_text = string_format("%s{%s}", name->line_text, suffix);
    variant->line_label = string_format("%s{%s}", name->line_label, suffix);
    variant->module = string_copy(name->module);
    variant->file = string_copy(name->file);
    variant->source = string_copy(name->source);
}

void names_free(struct name *names, size_t count)
{
    for (size_t id = 0; names && id < count; id++)
        name_fini(&names[id]);
    free(names);
}
