#include "filter/selector.h"

#include "base/scopes.h"
#include "base/suggest.h"
#include "base/text.h"
#include "filter/pattern.h"
#include "trace/names.h"

#define FIELD(name) offsetof(struct filter_options, name)

// The options that take patterns. The one without an action is for source locations.
static const struct pattern_option {
    const char *setting;
    unsigned action;
    size_t offset;
} pattern_options[] = {
    {"{include}", ACTION_INCLUDE, FIELD(include)}, {"{exclude}", ACTION_EXCLUDE, FIELD(exclude)},
    {"{hide}", ACTION_HIDE, FIELD(hide)},          {"{goals}", ACTION_GOAL, FIELD(goals)},
    {"{locations}", 0, FIELD(locations)},
};

static const string_vec *texts_of(const struct filter_options *options, size_t index)
{
    return (const string_vec *)((const char *)options + pattern_options[index].offset);
}

void setting_describe(const char *setting, const char *text, string_vec *parts)
{
    VEC_PUSH(parts, message_words(setting));
    VEC_PUSH(parts, text_shell_word(text));
}

void filter_options_describe_patterns(const struct filter_options *options, string_vec *parts)
{
    for (size_t i = 0; i < COUNT_OF(pattern_options); i++)
        VEC_EACH(text, texts_of(options, i))
            setting_describe(pattern_options[i].setting, *text, parts);
}

struct rule {
    const char *typed;
    const char *setting; // NULL for a bare pattern.
    bool by_location;
    unsigned action; // For a location, ACTION_HIDE or 0.
    struct pattern subject;
    struct pattern module; // Its text is NULL for any module.
    struct suggester near;
    bool matched;
    enum {
        WHOLE_UNKNOWN,
        WHOLE_EXISTS,
        WHOLE_LACKS
    } whole,
        whole_module; // Whether any function has just that name, and any module.
};

struct selector {
    uint64_t min_size_bytes;
    enum demangle_mode demangle;
    VEC(struct rule) rules;
    struct catalog catalog;
    bool hides_imports;
    bool hides_standard;
    bool hides_events;
    bool matches_clones;
    bool keeps_by_location;
    bool saw_source;
};

static struct error *rule_compile(struct rule *rule, enum match_mode mode)
{
    const char *at = strrchr(rule->typed, '@');
    if (rule->by_location) {
        at = at && strcmp(at, "@hide") == 0 ? at : NULL;
        rule->action = at ? ACTION_HIDE : 0;
    } else if (at) {
        TRY(error_within(pattern_init(&rule->module, at + 1, mode, ".+"), "after '@'"));
    }
    AUTO_FREE char *text = string_slice(rule->typed, at ? (size_t)(at - rule->typed) : SIZE_MAX);
    TRY(pattern_init(&rule->subject, text, mode, rule->by_location ? ".+" : ""));
    suggester_init(&rule->near, rule->subject.text);
    return NULL;
}

struct error *selector_new(const struct filter_options *options, struct selector **out)
{
    AUTO(selector_drop) struct selector *selector = NEW(struct selector);
    selector->min_size_bytes = options->min_size_bytes;
    selector->hides_imports = options->no_libcall;
    selector->hides_standard = options->no_std;
    selector->hides_events = options->no_events;
    selector->demangle = options->demangle;
    selector->catalog = options->catalog;
    for (size_t i = 0; i < COUNT_OF(pattern_options); i++) {
        VEC_EACH(text, texts_of(options, i)) {
            VEC_PUSH(&selector->rules, {.typed = *text,
                                        .setting = pattern_options[i].setting,
                                        .by_location = !pattern_options[i].action,
                                        .action = pattern_options[i].action});
            struct rule *rule = &VEC_LAST(&selector->rules);
            AUTO_FREE char *setting = message_words(rule->setting);
            TRY(error_within(rule_compile(rule, options->match), "%s '%.80s'", setting, *text));
            selector->keeps_by_location |= !rule->action;
        }
    }
    *out = TAKE(selector);
    return NULL;
}

struct error *selector_new_for(const struct filter_options *options, char *const *patterns,
                               size_t count, struct selector **out)
{
    AUTO(selector_drop) struct selector *selector = NEW(struct selector);
    selector->demangle = options->demangle;
    selector->catalog = options->catalog;
    for (size_t i = 0; i < count; i++) {
        VEC_PUSH(&selector->rules, {.typed = patterns[i], .action = ACTION_INCLUDE});
        TRY(error_within(rule_compile(&VEC_LAST(&selector->rules), options->match), "'%.80s'",
                         patterns[i]));
    }
    *out = TAKE(selector);
    return NULL;
}

void selector_match_clones(struct selector *selector)
{
    selector->matches_clones = true;
}

void selector_free(struct selector *selector)
{
    VEC_EACH(rule, &selector->rules) {
        pattern_fini(&rule->subject);
        pattern_fini(&rule->module);
        suggester_fini(&rule->near);
    }
    vec_fini(&selector->rules);
    free(selector);
}

// A plain name may leave off the file's extensions: "libfoo" is libfoo.so.1.
static bool module_matches(const struct pattern *pattern, const char *path)
{
    if (!pattern->text)
        return true;
    const char *base = path_base(path);
    size_t size = strlen(pattern->text);
    return pattern_matches(pattern, strchr(pattern->text, '/') ? path : base) ||
           (strncmp(base, pattern->text, size) == 0 && base[size] == '.');
}

// It may also be only the start of the name, unless some module has just that name.
static bool is_for_module(const struct selector *selector, struct rule *rule, const char *path)
{
    const char *text = rule->module.text;
    if (module_matches(&rule->module, path) ||
        (strcmp(text, "kernel") == 0 && strcmp(path, KERNEL_MODULE) == 0))
        return true;
    if (!selector->catalog.modules || strncmp(path_base(path), text, strlen(text)) != 0)
        return false;
    if (!rule->whole_module) {
        AUTO(strings_fini) string_vec paths = selector->catalog.modules(selector->catalog.context);
        rule->whole_module = WHOLE_LACKS;
        VEC_EACH(other, &paths)
            if (module_matches(&rule->module, *other))
                rule->whole_module = WHOLE_EXISTS;
    }
    return rule->whole_module == WHOLE_LACKS;
}

// The module "plt" has the calls into libraries.
static bool is_for_imports(const struct rule *rule)
{
    return rule->module.text && strcmp(rule->module.text, "plt") == 0;
}

bool selector_may_match(const struct selector *selector, const char *module_path)
{
    VEC_EACH(rule, &selector->rules)
        if (is_for_module(selector, rule, module_path))
            return true;
    return false;
}

// A plain path or a glob matches any run of whole components.
static bool location_matches(const struct pattern *pattern, const char *file)
{
    if (pattern->regex)
        return *file &&
               (pattern_matches(pattern, file) || pattern_matches(pattern, path_base(file)));
    const char *wanted = pattern->text + (strncmp(pattern->text, "./", 2) == 0 ? 2 : 0);
    size_t size = strlen(wanted);
    for (const char *at = file; *at; at++) {
        if (at != file && at[-1] != '/')
            continue;
        if (pattern_matches(pattern, at) || (size && strncmp(at, wanted, size) == 0 &&
                                             (!at[size] || at[size] == '/' || at[size - 1] == '/')))
            return true;
    }
    return false;
}

// The forms of one name: one for each enum demangle_mode, then the source's, and that without
// templates or version.
enum { FORM_OF_SOURCE = DEMANGLE_NO + 1, FORM_BARE, NAME_FORMS };

static void add_forms(const struct selector *selector, const struct function_record *function,
                      const char *module_path, string_vec *forms)
{
    size_t first = forms->count;
    for (enum demangle_mode mode = DEMANGLE_SIMPLE; mode <= DEMANGLE_NO; mode++)
        VEC_PUSH(forms, function_name(function, module_path, mode));
    VEC_PUSH(forms, function_source_name(function, module_path));
    VEC_PUSH(forms, demangle_strip_templates(forms->items[first + FORM_OF_SOURCE]));
    if (function->kind < FUNCTION_SPAN)
        *strchrnul(VEC_LAST(forms), '@') = 0;
    if (selector->matches_clones && function->symbol && !strstr(function->symbol, ".cold"))
        *strchrnul(VEC_LAST(forms), '.') = 0;
}

static void add_all_forms(const struct selector *selector, const struct function_record *function,
                          const char *module_path, string_vec *forms)
{
    add_forms(selector, function, module_path, forms);
    if (!function->aliases || !function->symbol)
        return;
    AUTO(strings_fini) string_vec aliases = strings_split(function->aliases, "\n");
    VEC_EACH(alias, &aliases)
        if (strcmp(*alias, function->symbol) != 0)
            add_forms(selector, &(struct function_record){.symbol = *alias}, module_path, forms);
}

// Patterns apply to the form that is shown; any may be typed exactly. So must an alias that begins
// with an underscore, or '^_' would take `malloc` for being `__libc_malloc` too.
static bool name_matches(const struct pattern *pattern, const string_vec *forms,
                         enum demangle_mode shown)
{
    for (size_t i = 0; i < forms->count; i++) {
        size_t form = i % NAME_FORMS;
        bool is_shown = (form == shown || (form == FORM_OF_SOURCE && shown == DEMANGLE_SIMPLE)) &&
                        (i < NAME_FORMS || *forms->items[i - form + DEMANGLE_SIMPLE] != '_');
        if (is_shown ? pattern_matches(pattern, forms->items[i])
                     : strcmp(pattern->text, forms->items[i]) == 0)
            return true;
    }
    return false;
}

static bool exists_whole(const struct selector *selector, const struct pattern *pattern)
{
    const char *last =
        strrchr(pattern->text, ':') ? strrchr(pattern->text, ':') + 1 : pattern->text;
    AUTO_FREE char *word = string_slice(last, strcspn(last, "<(")); // Even a mangled name has it.
    AUTO(vec_fini) string_vec symbols = selector->catalog.symbols(selector->catalog.context);
    VEC_EACH(symbol, &symbols) {
        AUTO(strings_fini) string_vec forms = {0};
        if (*symbol && (strstr(*symbol, word) || *word == '~' || strstr(word, "operator")))
            add_forms(selector, &(struct function_record){.symbol = *symbol}, "", &forms);
        if (name_matches(pattern, &forms, selector->demangle))
            return true;
    }
    return false;
}

// A name may leave out its first scopes, unless some function has just that name.
static bool end_matches(const struct selector *selector, struct rule *rule, const string_vec *forms)
{
    const char *text = rule->subject.text;
    if (!selector->catalog.symbols || rule->subject.regex || rule->subject.is_glob ||
        !(scopes_end_with(forms->items[FORM_OF_SOURCE], text) ||
          scopes_end_with(forms->items[FORM_BARE], text)))
        return false;
    if (!rule->whole)
        rule->whole = exists_whole(selector, &rule->subject) ? WHOLE_EXISTS : WHOLE_LACKS;
    return rule->whole == WHOLE_LACKS;
}

static bool is_standard(const struct function_record *function, const char *module_path)
{
    AUTO_FREE char *name = function_name(function, module_path, DEMANGLE_SIMPLE);
    return function->kind < FUNCTION_SPAN && function->symbol &&
           scopes_are_standard(name, demangle_is_rust(function->symbol));
}

unsigned selector_action(struct selector *selector, const struct function_record *function,
                         const char *module_path)
{
    bool is_hidden = function->kind == FUNCTION_CODE
                         ? function->size_bytes < selector->min_size_bytes
                         : function->kind == FUNCTION_IMPORTED && selector->hides_imports;
    is_hidden |= selector->hides_events && function_is_event(function);
    is_hidden |= selector->hides_standard && is_standard(function, module_path);
    unsigned action = is_hidden ? ACTION_HIDE : 0;
    if (!selector->rules.count)
        return action;
    AUTO(strings_fini) string_vec forms = {0};
    add_all_forms(selector, function, module_path, &forms);
    const char *file = function->file ? function->file : "";
    selector->saw_source |= *file != 0;

    bool located = !selector->keeps_by_location;
    VEC_EACH(rule, &selector->rules) {
        if (!is_for_module(selector, rule, module_path) &&
            !(is_for_imports(rule) && function->kind == FUNCTION_IMPORTED))
            continue;
        if (rule->by_location ? location_matches(&rule->subject, file)
                              : name_matches(&rule->subject, &forms, selector->demangle) ||
                                    end_matches(selector, rule, &forms)) {
            rule->matched = true;
            action |= rule->action;
            located |= !rule->action;
        } else if (!rule->matched && rule->by_location) {
            suggester_offer(&rule->near, path_base(file));
        } else if (!rule->matched) {
            for (size_t i = selector->demangle == DEMANGLE_SIMPLE ? FORM_OF_SOURCE
                                                                  : selector->demangle;
                 i < forms.count; i += NAME_FORMS)
                suggester_offer(&rule->near, forms.items[i]);
        }
    }
    return located ? action : action | ACTION_HIDE;
}

static bool has_symbol(const struct selector *selector, const char *name)
{
    const struct catalog *catalog = &selector->catalog;
    AUTO(vec_fini)
    string_vec symbols = catalog->symbols ? catalog->symbols(catalog->context) : (string_vec){0};
    VEC_EACH(symbol, &symbols)
        if (*symbol && strcmp(*symbol, name) == 0)
            return true;
    return false;
}

void selector_warnings(const struct selector *selector, string_vec *sentences)
{
    VEC_EACH(rule, &selector->rules) {
        if (rule->matched)
            continue;
        AUTO_FREE char *suggestion = suggester_text(&rule->near, "");
        const char *advice = suggestion;
        if (rule->by_location && !selector->saw_source)
            advice = "; there are no source locations, so build with -g, or install the debug file";
        else if (!rule->by_location && !rule->subject.regex && selector->catalog.is_inlined &&
                 selector->catalog.is_inlined(selector->catalog.context, rule->subject.text))
            advice = ", as it was inlined wherever it is called; mark it noinline, or build with "
                     "-fno-inline or -finstrument-functions";
        else if (!rule->by_location && !rule->module.text && has_symbol(selector, rule->typed))
            advice = " that is traced; one without hooks needs {patch}, or in a library {libcall}";
        else if (!*suggestion && rule->module.text)
            advice = " in such a module; 'ftrace-c info' lists the modules";
        AUTO_FREE char *setting = message_words(rule->setting ? rule->setting : "");
        AUTO_FREE char *worded = advice == suggestion ? string_copy(advice) : message_words(advice);
        strings_add(sentences, "%s%s'%s' matches no function%s", setting, *setting ? " " : "",
                    rule->typed, worded);
    }
}

struct error *selector_require_match(const struct selector *selector)
{
    AUTO(strings_fini) string_vec sentences = {0};
    selector_warnings(selector, &sentences);
    return sentences.count ? error_new("%s", sentences.items[0]) : NULL;
}
