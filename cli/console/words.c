#include "console/words.h"

#include "base/text.h"

static size_t line_end_at(const char *text)
{
    return text_prefix_size(text, (const char *const[]){"\r\r\n", "\r\n", "\n", "\r", NULL});
}

// With what editors and web pages slip in: no-break and zero-width spaces, marks, Ctrl-Z.
static size_t blank_at(const char *text)
{
    return text_prefix_size(text, (const char *const[]){" ", "\t", "\f", "\v", "\x1a", "\u00a0",
                                                        "\u200b", "\ufeff", NULL});
}

// Moves past the quote at `text`, if there is one, and returns what closes it.
static const char *open_quote(const char **text)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {"\u201c", "\u201d"}, {"\u2018", "\u2019"}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (strncmp(*text, pairs[i][0], strlen(pairs[i][0])) == 0) {
            *text += strlen(pairs[i][0]);
            return pairs[i][1];
        }
    }
    return NULL;
}

static struct error *read_word(const char **text, uint32_t line, struct words *words)
{
    AUTO(vec_fini) byte_vec word = {0};
    const char *at = *text;
    while (*at && !blank_at(at) && !line_end_at(at)) {
        const char *closer = open_quote(&at);
        if (!closer) {
            VEC_PUSH(&word, *at++);
            continue;
        }
        for (; strncmp(at, closer, strlen(closer)) != 0; at++) {
            if (!*at || line_end_at(at))
                return error_new("line %u: a quote is not closed; add %s", line, closer);
            VEC_PUSH(&word, *at);
        }
        at += strlen(closer);
    }
    bool continuation = at - *text == 1 && **text == '\\' && (!*at || line_end_at(at));
    *text = at;
    if (!continuation) {
        VEC_PUSH(&words->texts, bytes_take_string(&word));
        VEC_PUSH(&words->lines, line);
    }
    return NULL;
}

struct error *words_split(const char *text, struct words *words)
{
    for (uint32_t line = 1; *text;) {
        if (line_end_at(text)) {
            text += line_end_at(text);
            line++;
        } else if (blank_at(text)) {
            text += blank_at(text);
        } else if (*text == '#') {
            text += strcspn(text, "\r\n");
        } else {
            TRY(read_word(&text, line, words));
        }
    }
    return NULL;
}

void words_fini(struct words *words)
{
    strings_fini(&words->texts);
    vec_fini(&words->lines);
}
