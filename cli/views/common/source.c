#include "views/common/source.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

enum { FILE_LIMIT_BYTES = 64000000, LINE_LIMIT_BYTES = 400, TAB_COLUMNS = 4 };

static string_vec mappings; // Each is OLD=NEW.

static struct error *parse_mapping(const char *text, UNUSED void *field)
{
    if (!strchr(text, '='))
        return error_new("'%s' lacks '='; write the directory that the trace names, and then the "
                         "one here, as in /build/app=$HOME/app",
                         text);
    VEC_PUSH(&mappings, string_copy(text));
    return NULL;
}

const struct option_group source_option_group =
    OPTION_GROUP("Source", {"source-map", 0, parse_mapping, 0, "OLD=NEW",
                            "Look in the directory NEW for files that the trace has in OLD"});

// The first mapping that leads to a file counts, or else the last that applies.
char *source_locate(const char *path)
{
    char *found = NULL;
    VEC_EACH(mapping, &mappings) {
        size_t size = strcspn(*mapping, "=");
        const char *directory = *mapping + size + 1;
        size -= size && (*mapping)[size - 1] == '/';
        if (strncmp(path, *mapping, size) != 0 || (size && path[size] && path[size] != '/') ||
            (found && access(found, R_OK) == 0))
            continue;
        free(found);
        found = string_format("%s%s%s", *directory ? directory : ".",
                              path[size] && path[size] != '/' ? "/" : "", path + size);
    }
    return found ? found : string_copy(path);
}

enum source_lack source_find_lack(const struct query *query, uint32_t function)
{
    static const char *const system[] = {"/lib",      "/bin/",      "/sbin/", "/usr/lib",
                                         "/usr/bin/", "/usr/sbin/", NULL};
    const struct function_record *it = &query->functions.items[function];
    const char *module = query->trace->modules.items[it->module].path;
    AUTO_FREE char *path = source_locate(it->file);
    if (*it->file && access(path, R_OK) == 0)
        return LACKS_NOTHING;
    if (strcmp(module, KERNEL_MODULE) == 0)
        return LACKS_IN_KERNEL;
    if (it->kind == FUNCTION_IMPORTED || it->is_followed || text_prefix_size(module, system))
        return LACKS_IN_LIBRARY;
    if (*it->file)
        return LACKS_FILE;
    return it->kind != FUNCTION_CODE || !*module || *module == '[' ? LACKS_CODE : LACKS_DEBUG_INFO;
}

char *source_describe_lack(const struct query *query, uint32_t function, enum source_lack lack)
{
    const char *module = query->names[function].module;
    AUTO_FREE char *path =
        text_into_printable(source_locate(query->functions.items[function].file));
    switch (lack) {
    case LACKS_IN_KERNEL:
        return string_copy("it is in the kernel");
    case LACKS_IN_LIBRARY:
        return string_format("it is in %s, whose source is not here",
                             *module == '[' ? "libc" : module);
    case LACKS_DEBUG_INFO:
        return string_format("%s has no debug information for it; build with -g", module);
    case LACKS_FILE:
        return string_format("%s cannot be read; say where it is with --source-map=OLD=NEW", path);
    case LACKS_ROOM:
        return string_copy("there is no room for it; raise --max-size");
    default:
        return string_copy("it is not a function of the program's");
    }
}

static void load(struct source_file *file, const struct trace *trace, const char *named)
{
    AUTO_FREE char *path = source_locate(named);
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return;
    error_free(file_read_typed(path, FILE_LIMIT_BYTES, &file->text));
    file->is_newer = trace->run.start_unix_s && (uint64_t)status.st_mtime > trace->run.start_unix_s;
    for (const char *at = file->text; at && *at;) {
        VEC_PUSH(&file->starts, at - file->text);
        at += strcspn(at, "\r\n");
        at += (*at != '\0') + (*at == '\r' && at[1] == '\n');
    }
}

const struct source_file *source_files_get(struct source_files *files, const struct trace *trace,
                                           const char *path)
{
    uint32_t index = intern_add(&files->paths, path);
    if (index == files->all.count)
        load(VEC_AT(&files->all, index), trace, path);
    return &files->all.items[index];
}

void source_files_fini(struct source_files *files)
{
    VEC_EACH(file, &files->all) {
        free(file->text);
        vec_fini(&file->starts);
    }
    vec_fini(&files->all);
    intern_fini(&files->paths);
}

char *source_line(const struct source_file *file, uint64_t line)
{
    if (line - 1 >= file->starts.count)
        return NULL;
    byte_vec bytes = {0};
    for (const char *at = file->text + file->starts.items[line - 1]; !strchr("\r\n", *at); at++) {
        if (bytes.count > LINE_LIMIT_BYTES && (*at & 0xc0) != 0x80) {
            bytes_append(&bytes, "...", 3);
            break;
        }
        do
            VEC_PUSH(&bytes, *at == '\t' ? ' ' : *at);
        while (*at == '\t' && bytes.count % TAB_COLUMNS);
    }
    return text_into_printable(bytes_take_string(&bytes));
}

// The last character of the comment or literal that starts here, or else this one.
static const char *skip_quoted(const char *at)
{
    if (at[0] == '/' && at[1] == '/')
        return at + strcspn(at, "\r\n") - 1;
    if (at[0] == '/' && at[1] == '*')
        return strstr(at + 2, "*/") ? strstr(at + 2, "*/") + 1 : at;
    if (*at != '"' && *at != '\'')
        return at;
    for (const char *end = at + 1; *end && *end != '\n'; end += 1 + (*end == '\\' && end[1]))
        if (*end == *at)
            return end;
    return at;
}

uint64_t source_block_end(const struct source_file *file, uint64_t line, uint64_t most_lines)
{
    uint64_t last = MIN(line + most_lines - 1, file->starts.count);
    if (line - 1 >= file->starts.count)
        return last;
    int depth = 0;
    for (const char *at = file->text + file->starts.items[line - 1]; *at && line < last; at++) {
        char sign = *at;
        at = skip_quoted(at);
        while (line < last && at >= file->text + file->starts.items[line])
            line++;
        depth += (sign == '{' || sign == '(') - (sign == '}' || sign == ')');
        // Braces also stand in a default argument, and in a constructor's list of members.
        char next = sign == '}' ? at[1 + strspn(at + 1, " \t\r\n")] : '\0';
        if (sign == '}' && depth <= 0 && next != ',' && next != '{')
            break;
    }
    return line;
}
