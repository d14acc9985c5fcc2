// Any text, as the words of each command and as an option file. No command is run.
#include "commands/options/command.h"
#include "fuzz.h"

static void parse(const struct command *command, char *const *words)
{
    AUTO_FREE void *options = zeroed(1, command->options_size);
    AUTO(arguments_fini) struct arguments arguments = {.dialect = &commands_dialect};
    error_free(options_parse(command->options, words, false, options, &arguments));
    options_fini(command->options, options);
}

// Whether the input could name an option file of its own, in any encoding: that might be any file.
static bool may_name_a_file(const uint8_t *data, size_t size)
{
    return memchr(data, '/', size) != NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (may_name_a_file(data, size))
        return 0;
    struct short_text path = fuzz_file(data, size);
    AUTO_FREE char *text = string_slice((const char *)data, size);
    AUTO(strings_fini) string_vec words = strings_split(text, " \n");
    VEC_PUSH(&words, NULL);
    for (const struct command *const *command = commands; *command; command++) {
        parse(*command, words.items);
        parse(*command, (char *[]){"--opt-file", path.text, NULL});
    }
    return 0;
}
