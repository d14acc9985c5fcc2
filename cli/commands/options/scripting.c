#include "commands/options/scripting.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/text.h"
#include "commands/options/filters.h"
#include "console/words.h"
#include "record/target/preload.h"

const struct option_group script_option_group = OPTION_GROUP(
    "Script",
    {"script", 'S', parse_string, 0, "FILE.py",
     "Call this file's uftrace_begin, uftrace_entry, uftrace_exit, uftrace_event and uftrace_end"});
const struct option_group hidden_script_option_group =
    OPTION_GROUP("", {"script", 'S', parse_string, 0, "FILE.py", NULL});

static struct error *find_python(char **path)
{
    *path = path_search("python3");
    return *path ? NULL : error_new("a script needs python3, which is not in PATH; install it");
}

static struct error *add_options_of(const char *line, string_vec *words)
{
    static const char lead[] = "uftrace-option:";
    const char *start = line + strspn(line, " \t");
    const char *rest = start + strspn(start, "# \t");
    if (*start != '#' || strncmp(rest, lead, strlen(lead)) != 0)
        return NULL;
    AUTO(words_fini) struct words found = {0};
    TRY(words_split(rest + strlen(lead), &found));
    VEC_EACH(word, &found.texts)
        VEC_PUSH(words, string_copy(*word));
    return NULL;
}

struct error *scripting_prepare(const char *script, string_vec *words)
{
    enum { LIMIT_BYTES = 100000000 };
    if (!script)
        return NULL;
    const char *extension = strrchr(script, '.');
    if (extension && strcmp(extension, ".lua") == 0)
        return error_new("'%s' is Lua, and only Python scripts are run; the callbacks are the same "
                         "there, or feed it with 'dump --format=jsonl'",
                         script);
    AUTO_FREE char *python = NULL;
    TRY(find_python(&python));
    AUTO(vec_fini) byte_vec bytes = {0};
    TRY(file_read(script, LIMIT_BYTES, &bytes));
    AUTO_FREE char *text = bytes_take_string(&bytes);
    size_t mark_size = strncmp(text, "\ufeff", strlen("\ufeff")) == 0 ? strlen("\ufeff") : 0;
    AUTO(strings_fini) string_vec lines = strings_split(text + mark_size, "\r\n");
    VEC_EACH(line, &lines)
        TRY(error_within(add_options_of(*line, words), "%s", script));
    return NULL;
}

static bool is_for_reader(const char *word, bool was_recorded)
{
    static const char *const shared[] = {"--match=", "--demangle=", "--callsite", NULL};
    const struct option_use reading_only[] = {{&query_option_group, 0}, {0}};
    return options_find_word(was_recorded ? reading_only : query_option_uses, word).spec ||
           text_prefix_size(word, shared);
}

// The words are as ftrace_c.script.main() takes them.
static string_vec command_line(struct script_run run, const char *python, const char *packages)
{
    static const char start[] = "import sys; sys.path[0] = sys.argv.pop(1); "
                                "from ftrace_c.script import main; sys.exit(main(sys.argv[1:]))";
    string_vec words = {0};
    const char *const first[] = {python, "-B", "-c", start, packages, run.script};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        VEC_PUSH(&words, string_copy(first[i]));
    strings_add(&words, "/dev/fd/%d", run.trace_fd);
    strings_add(&words, "%d", run.is_recording);
    VEC_EACH(word, run.invocation->taken)
        if (is_for_reader(*word, run.was_recorded))
            VEC_PUSH(&words, string_copy(*word));
    strings_add(&words, "--");
    for (char *const *operand = run.invocation->operands; *operand; operand++)
        VEC_PUSH(&words, string_copy(*operand));
    VEC_PUSH(&words, NULL);
    return words;
}

struct error *scripting_run(struct script_run run, int *status)
{
    AUTO_FREE char *python = NULL;
    TRY(find_python(&python));
    AUTO_FREE char *packages = NULL;
    TRY(preload_locate("python3/dist-packages", &packages));
    AUTO(fd_close) int inherited = dup(run.trace_fd);
    run.trace_fd = inherited;
    AUTO(strings_fini) string_vec words = command_line(run, python, packages);

    pid_t pid = 0;
    int wait_status = 0;
    errno = posix_spawn(&pid, python, NULL, NULL, words.items, environ);
    if (errno || TEMP_FAILURE_RETRY(waitpid(pid, &wait_status, 0)) < 0)
        return error_errno("cannot run '%s'", python);
    if (wait_status)
        *status = WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
    return NULL;
}
