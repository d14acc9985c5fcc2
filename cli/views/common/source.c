#include "views/common/source.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

enum { FILE_LIMIT_BYTES = 64000000, LINE_LIMIT_BYTES = 400, TAB_COLUMNS = 4 };

static void load(struct source_file *file, const struct trace *trace, const char *path)
{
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
