#include "commands/options/uftrace_triggers.h"

#include <fnmatch.h>

#include "console/options.h"

static const char *const value_forms[] = {"arg[0-9]*", "fparg[0-9]*", "retval", "retval/*", NULL};
static const char *const action_forms[] = {"*=*",     "if:*",     "trace[-_]on", "trace[-_]off",
                                           "traceon", "traceoff", "trace",       "backtrace",
                                           "recover", "callsite", NULL};
// Alone after -F, these are modules.
static const char *const plain_actions[] = {"filter",    "notrace",    "hide", "finish",
                                            "snapshot*", "entry_only", NULL};

static bool has_form(const char *text, const char *const *forms)
{
    while (*forms && fnmatch(*forms, text, 0) != 0)
        forms++;
    return *forms;
}

static bool is_action(const char *text)
{
    return has_form(text, value_forms) || has_form(text, action_forms);
}

static struct error *add_counters(const char *what, const char *pattern, string_vec *words)
{
    static const char *const names[] = {"page-fault", "pmu-cycle", "pmu-cache", "pmu-branch", NULL};
    static const char *const events[] = {"page-faults", "cycles,instructions",
                                         "cache-references,cache-misses", "branches,branch-misses"};
    if (strcmp(what, "proc/statm") == 0)
        return error_new("read=proc/statm: --heap counts the bytes that each call allocates, and "
                         "read=page-fault the pages that it touches");
    int index = 0;
    TRY(error_within(parse_choice(what, names, &index), "read="));
    VEC_PUSH(words, option_word("event", events[index]));
    VEC_PUSH(words, option_word("count-in", pattern));
    return NULL;
}

// "arg1/i32>5" stores the argument in that format, and tests it.
static void add_condition(const char *test, const char *pattern, string_vec *words)
{
    int name_size = (int)strcspn(test, "/%=!<>~ ");
    int spec_size = (int)strcspn(test, "=!<>~ ");
    if (spec_size > name_size)
        strings_add(words, "--argument=%s@%.*s", pattern, spec_size, test);
    strings_add(words, "--where=%s@%.*s%s", pattern, name_size, test, test + spec_size);
}

// Appends words for an action that is no trigger here, and else the action to `actions`.
static struct error *add_action(const char *text, const char *pattern, string_vec *actions,
                                string_vec *words)
{
    if (has_form(text, value_forms))
        strings_add(words, "--%s=%s@%s", *text == 'r' ? "retval" : "argument", pattern, text);
    else if (strncmp(text, "read=", strlen("read=")) == 0)
        return add_counters(text + strlen("read="), pattern, words);
    else if (strncmp(text, "if:", strlen("if:")) == 0)
        add_condition(text + strlen("if:"), pattern, words);
    else if (strcmp(text, "callsite") == 0)
        strings_add(words, "--callsite");
    else if (fnmatch("trace-o[nf]*", text, 0) == 0)
        strings_add(actions, "trace_%s", text + strlen("trace-"));
    else if (strcmp(text, "recover") !=
             0) // A return address that the program reads is found anyway.
        VEC_PUSH(actions, string_copy(text));
    return NULL;
}

// A condition may have blanks in it. Elsewhere they separate actions, as commas do.
static string_vec split_actions(const char *text)
{
    return strings_split(text, strstr(text, "if:") ? "," : ", ");
}

// For "FUNC@[MODULE,]ACTION,...". `own` is "filter" for -F, "notrace" for -N, or NULL for -T.
static struct error *add_trigger(const char *text, const char *own, string_vec *words)
{
    const char *at = strrchr(text, '@');
    AUTO(strings_fini) string_vec items = split_actions(at + 1);
    bool has_module =
        items.count > 1 && !is_action(*items.items) && !has_form(*items.items, plain_actions);
    AUTO_FREE char *pattern = string_format("%.*s%s%s", (int)(at - text), text,
                                            has_module ? "@" : "", has_module ? *items.items : "");
    if (has_module && strcmp(*items.items, "plt") == 0)
        strings_add(words, "--libcall");

    AUTO(strings_fini) string_vec actions = {0};
    if (own)
        VEC_PUSH(&actions, string_copy(own));
    for (size_t i = has_module; i < items.count; i++)
        TRY(add_action(items.items[i], pattern, &actions, words));
    AUTO_FREE char *list = strings_join(&actions, ",");
    if (strstr(at, "if:") && strcmp(list, "filter") != 0)
        return error_new(
            "'%s': if: goes with filter alone; choose calls with --where 'FUNC@arg1>5', "
            "and give the other actions apart",
            text);
    if (*list && !strstr(at, "if:"))
        strings_add(words, "--trigger=%s@%s", pattern, list);
    return NULL;
}

static bool has_actions(const char *text, bool is_trigger)
{
    const char *at = strrchr(text, '@');
    if (!at || at == text || !at[1 + strspn(at + 1, ", ")])
        return false;
    return is_trigger || is_action(at + 1) || (strchr(at, ',') && !strchr(at, '{'));
}

struct error *uftrace_translate_triggers(const char *name, const char *value, string_vec *words)
{
    bool is_trigger = strcmp(name, "trigger") == 0;
    bool is_filter = strcmp(name, "filter") == 0;
    if (value && fnmatch("*@plt", value, 0) == 0 &&
        (is_filter || strcmp(name, "caller-filter") == 0))
        strings_add(words, "--libcall");
    if (!value || !(is_trigger || is_filter || strcmp(name, "notrace") == 0) ||
        !has_actions(value, is_trigger)) {
        VEC_PUSH(words, option_word(name, value));
        return NULL;
    }

    AUTO(strings_fini) string_vec texts = strings_split(value, ";");
    VEC_EACH(text, &texts) {
        if (has_actions(*text, is_trigger))
            TRY(add_trigger(*text, is_trigger ? NULL : name, words));
        else
            VEC_PUSH(words, option_word(name, *text));
    }
    return NULL;
}
