#include "views/source.h"

#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

enum { FILE_LIMIT_BYTES = 64000000, LINE_LIMIT_BYTES = 400, TAB_COLUMNS = 4 };

void source_file_fini(struct source_file *file)
{
    free(file->path);
    free(file->text);
    vec_fini(&file->starts);
}

bool source_file_load(struct source_file *file, const struct trace *trace, const char *path)
{
    if (file->path && strcmp(file->path, path) == 0)
        return file->text;
    source_file_fini(file);
    *file = (struct source_file){.path = string_copy(path)};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return false;
    error_free(file_read_typed(path, FILE_LIMIT_BYTES, &file->text));
    file->is_newer = trace->run.start_unix_s && (uint64_t)status.st_mtime > trace->run.start_unix_s;
    for (const char *at = file->text; at && *at;) {
        VEC_PUSH(&file->starts, at - file->text);
        at += strcspn(at, "\r\n");
        at += (*at != '\0') + (*at == '\r' && at[1] == '\n');
    }
    return file->text;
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
    AUTO(free_pointer) char *text = bytes_take_string(&bytes);
    return text_printable(text);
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
        depth += (sign == '{') - (sign == '}');
        if (sign == '}' && depth <= 0)
            break;
    }
    return line;
}
