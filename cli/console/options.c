#include "console/options.h"

#include "base/suggest.h"
#include "console/words.h"

enum { OPTION_FILE_LIMIT_BYTES = 1000000, OPTION_FILE_DEPTH = 8, OPTION_FILE_LIMIT = 64 };

struct parser {
    const struct option_use *uses;
    char *values;
    struct arguments *arguments;
    int file_depth;
    int file_count;
};

// The parser itself handles these two.
const struct option_group general_option_group =
    OPTION_GROUP("General", {"opt-file", 0, NULL, 0, "FILE", "Read more options from FILE"},
                 {"help", 'h', NULL, 0, NULL, "Show this help"});

struct found_option options_at(const struct option_use *uses, size_t index)
{
    for (;; uses++) {
        for (const struct option_spec *spec =
                 (uses->group ? uses->group : &general_option_group)->specs;
             spec->name; spec++)
            if (index-- == 0)
                return (struct found_option){spec, uses->offset + spec->offset};
        if (!uses->group)
            return (struct found_option){0};
    }
}

struct found_option options_find(const struct option_use *uses, const char *name, char letter)
{
    struct found_option found;
    for (size_t i = 0; (found = options_at(uses, i)).spec; i++)
        if (name ? strcmp(found.spec->name, name) == 0 : found.spec->letter == letter)
            break;
    return found;
}

void arguments_fini(struct arguments *arguments)
{
    strings_fini(&arguments->operands);
    strings_fini(&arguments->taken);
}

char *option_word(const char *name, const char *value)
{
    return string_format("--%s%s%s", name, value ? "=" : "", value ? value : "");
}

struct found_option options_find_word(const struct option_use *uses, const char *word)
{
    AUTO_FREE char *name = string_slice(word + 2, strcspn(word + 2, "="));
    return options_find(uses, name, 0);
}

// One of the command's own, or else of the dialect.
static const struct option_spec *find_spec(const struct parser *parser, const char *name,
                                           char letter)
{
    const struct option_spec *spec = options_find(parser->uses, name, letter).spec;
    const struct dialect *dialect = parser->arguments->dialect;
    for (size_t i = 0; !spec && dialect && dialect->groups[i]; i++)
        spec = options_find((const struct option_use[]){{dialect->groups[i], 0}, {0}}, name, letter)
                   .spec;
    return spec;
}

// `letter` is the one that is unknown, or 0 for a long option.
static struct error *unknown_option(const struct parser *parser, const char *word, char letter)
{
    const char *start = word + strspn(word, "-");
    AUTO_FREE char *name = string_slice(start, strcspn(start, "="));
    if (parser->arguments->dialect && (!letter || strlen(name) == 1))
        TRY(parser->arguments->dialect->explain(letter ? NULL : name, letter));
    AUTO(suggester_fini) struct suggester near;
    suggester_init(&near, name);
    struct found_option found;
    for (size_t i = 0; (found = options_at(parser->uses, i)).spec; i++) {
        if (strlen(name) == 1 && (found.spec->letter ^ 'a' ^ 'A') == *name)
            return error_new("unknown option '%s'; did you mean '-%c'?", word, found.spec->letter);
        if (found.spec->help)
            suggester_offer(&near, found.spec->name);
    }
    AUTO_FREE char *suggestion = suggester_text(&near, "--");
    return error_new("unknown option '%s'%s", word,
                     *suggestion ? suggestion : "; --help lists the options");
}

static struct error *parse_option(struct parser *parser, char *const *words, size_t *index);

// NOLINTBEGIN(misc-no-recursion): option files nest, up to OPTION_FILE_DEPTH
static struct error *parse_file(struct parser *parser, const char *path)
{
    if (parser->file_depth == OPTION_FILE_DEPTH || parser->file_count++ == OPTION_FILE_LIMIT)
        return error_new("too many option files; does '%s' name itself?", path);
    AUTO_FREE char *text = NULL;
    TRY(file_read_typed(path, OPTION_FILE_LIMIT_BYTES, &text));
    AUTO(words_fini) struct words words = {0};
    TRY(error_within(words_split(text, &words), "%s", path));

    VEC_PUSH(&words.texts, NULL);
    parser->file_depth++;
    for (size_t i = 0; words.texts.items[i]; i++) {
        uint32_t line = words.lines.items[i];
        const char *word = words.texts.items[i];
        struct error *error =
            word[0] == '-' && word[1]
                ? parse_option(parser, words.texts.items, &i)
                : error_new("'%s' is not an option; put quotes round a value with spaces", word);
        TRY(error_within(error, "%s: line %u", path, line));
    }
    parser->file_depth--;
    return NULL;
}

// Stores one word of an option's meaning. An error names the option as it was typed.
static struct error *store(struct parser *parser, const char *typed, const char *word)
{
    struct found_option found = options_find_word(parser->uses, word);
    const char *value = strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
    if (!found.spec)
        return NULL;
    VEC_EACH(taken, &parser->arguments->taken) // Several options may imply the same.
        if (value && strcmp(found.spec->name, typed) != 0 && strcmp(*taken, word) == 0)
            return NULL;
    if (found.spec->parse) {
        VEC_PUSH(&parser->arguments->taken, string_copy(word));
        return error_within(found.spec->parse(value, parser->values + found.offset), "--%s", typed);
    }
    if (value)
        return parse_file(parser, value);
    parser->arguments->wants_help = true;
    return NULL;
}

// `attached` is the value if it was in the option's own word.
static struct error *apply(struct parser *parser, const struct option_spec *spec,
                           const char *attached, char *const *words, size_t *index)
{
    const char *value = attached;
    if (!spec->value_name && value)
        return error_new("--%s takes no value", spec->name);
    if (spec->value_name && spec->value_name[0] != '[' && !value) {
        if (!words[*index + 1])
            return error_new("%s needs a value: %s", words[*index], spec->value_name);
        value = words[++*index];
    }

    AUTO(strings_fini) string_vec meaning = {0};
    if (parser->arguments->dialect)
        TRY(parser->arguments->dialect->translate(spec, value, &meaning));
    else
        VEC_PUSH(&meaning, option_word(spec->name, value));
    VEC_EACH(word, &meaning)
        TRY(store(parser, spec->name, *word));
    return NULL;
}

// Parses the option at `index`, and leaves that at its last word.
static struct error *parse_option(struct parser *parser, char *const *words, size_t *index)
{
    const char *word = words[*index];
    if (word[1] == '-') {
        const char *equals = strchr(word, '=');
        AUTO_FREE char *name = string_slice(word + 2, strcspn(word + 2, "="));
        const struct option_spec *spec = find_spec(parser, name, 0);
        return spec ? apply(parser, spec, equals ? equals + 1 : NULL, words, index)
                    : unknown_option(parser, word, 0);
    }

    for (const char *at = word + 1; *at; at++) {
        const struct option_spec *spec = find_spec(parser, NULL, *at);
        if (!spec)
            return unknown_option(parser, word, *at);
        if (spec->value_name)
            return apply(parser, spec, at[1] ? at + 1 : NULL, words, index);
        TRY(apply(parser, spec, NULL, words, index));
    }
    return NULL;
}
// NOLINTEND(misc-no-recursion)

struct error *options_parse(const struct option_use *uses, char *const *words, bool stop_at_operand,
                            void *values, struct arguments *arguments)
{
    struct parser parser = {.uses = uses, .values = values, .arguments = arguments};
    bool ended = false;
    for (size_t i = 0; words[i]; i++) {
        if (ended || words[i][0] != '-' || !words[i][1]) {
            VEC_PUSH(&arguments->operands, string_copy(words[i]));
            ended |= stop_at_operand;
        } else if (strcmp(words[i], "--") == 0) {
            ended = true;
        } else {
            TRY(parse_option(&parser, words, &i));
        }
    }
    return NULL;
}

void options_fini(const struct option_use *uses, void *values)
{
    struct found_option found;
    for (size_t i = 0; (found = options_at(uses, i)).spec; i++) {
        void *field = (char *)values + found.offset;
        if (found.spec->parse == parse_string)
            free(TAKE(*(char **)field));
        else if (found.spec->parse == parse_strings || found.spec->parse == parse_list)
            strings_fini(field);
        else if (found.spec->parse == parse_pids)
            vec_fini(field);
    }
}

static void write_wrapped(struct out *out, const char *text, size_t column)
{
    enum { HELP_COLUMN = 30, LAST_COLUMN = 80 };
    AUTO(strings_fini) string_vec lines = {0};
    strings_wrap(&lines, text, LAST_COLUMN - HELP_COLUMN);
    if (column >= HELP_COLUMN - 1) {
        out_char(out, '\n');
        column = 0;
    }
    VEC_EACH(line, &lines) {
        out_format(out, "%*s%s\n", (int)(HELP_COLUMN - column), "", *line);
        column = 0;
    }
}

char *option_form(const struct option_spec *spec)
{
    const char *value = spec->value_name ? spec->value_name : "";
    bool optional = *value == '[';
    char letter[] = {'-', spec->letter, ',', ' ', 0};
    const char *joint = optional ? "[=" : "=";
    return string_format("%s--%s%s%s", spec->letter ? letter : "", spec->name, *value ? joint : "",
                         value + optional);
}

static void write_group(struct out *out, const struct option_group *group)
{
    if (group->specs->help)
        out_format(out, "\n%s:\n", group->title);
    for (const struct option_spec *spec = group->specs; spec->help; spec++) {
        AUTO_FREE char *form = option_form(spec);
        const char *indent = spec->letter ? "  " : "      ";
        out_format(out, "%s%s", indent, form);
        write_wrapped(out, spec->help, strlen(indent) + strlen(form));
    }
}

void options_write_help(const struct option_use *uses, struct out *out)
{
    for (; uses->group; uses++)
        write_group(out, uses->group);
    write_group(out, &general_option_group);
}
