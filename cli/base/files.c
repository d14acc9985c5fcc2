#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/text.h"

struct error *file_read(const char *path, size_t limit, byte_vec *contents)
{
    enum { STEP_BYTES = 1 << 14 };
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open '%s'", path);
    while (contents->count <= limit) {
        VEC_RESERVE(contents, STEP_BYTES);
        ssize_t size = read(fd, contents->items + contents->count, STEP_BYTES);
        if (size == 0)
            return NULL;
        if (size < 0 && errno != EINTR)
            return error_errno("cannot read '%s'", path);
        contents->count += MAX(size, 0);
    }
    return error_new("'%s' is larger than the limit of %s", path, text_size(limit).text);
}

char *file_text(const char *path)
{
    AUTO(vec_fini) byte_vec contents = {0};
    AUTO(error_drop) struct error *error = file_read(path, 1 << 20, &contents);
    if (error)
        return NULL;
    if (contents.count && VEC_LAST(&contents) == '\n')
        contents.count--;
    return bytes_take_string(&contents);
}

// The encoding, if the file is UTF-16: it has the mark, or begins with an ASCII character.
static const char *wide_encoding(const byte_vec *bytes)
{
    if (bytes->count < 2)
        return NULL;
    uint8_t first = bytes->items[0];
    uint8_t second = bytes->items[1];
    if ((first == 0xff && second == 0xfe) || (first && !second))
        return "UTF-16LE";
    return (first == 0xfe && second == 0xff) || (!first && second) ? "UTF-16BE" : NULL;
}

static bool convert_to_utf8(byte_vec *bytes, const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1 && errno == ENOMEM)
        memory_fail();
    if ((intptr_t)converter == -1)
        return false;
    AUTO(vec_fini) byte_vec wide = *bytes;
    *bytes = (byte_vec){0};
    size_t room = 2 * wide.count;
    char *from = (char *)wide.items;
    char *to = (char *)VEC_RESERVE(bytes, room);
    bool converted = iconv(converter, &from, &wide.count, &to, &room) != (size_t)-1;
    iconv_close(converter);
    bytes->count = to - (char *)bytes->items;
    return converted;
}

struct error *file_read_typed(const char *path, size_t limit, char **text)
{
    static const char mark[] = "\xef\xbb\xbf";
    AUTO(vec_fini) byte_vec bytes = {0};
    TRY(file_read(path, limit, &bytes));
    const char *encoding = wide_encoding(&bytes);
    if ((encoding && !convert_to_utf8(&bytes, encoding)) ||
        (bytes.count && memchr(bytes.items, 0, bytes.count)))
        return error_new("'%s' is not a text file; save it as UTF-8", path);
    AUTO_FREE char *whole = bytes_take_string(&bytes);
    size_t skip = 0;
    while (strncmp(whole + skip, mark, strlen(mark)) == 0)
        skip += strlen(mark);
    *text = string_copy(whole + skip);
    return NULL;
}

char *path_search(const char *name)
{
    if (strchr(name, '/'))
        return access(name, F_OK) == 0 || errno == EACCES ? string_copy(name) : NULL;
    const char *list = getenv("PATH");
    char *refused = NULL;
    for (const char *at = list ? list : "/bin:/usr/bin";; at++) {
        int size = (int)strcspn(at, ":");
        char *path = string_format("%.*s/%s", size ? size : 1, size ? at : ".", name);
        struct stat status;
        bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
        if (is_file && access(path, X_OK) == 0) {
            free(refused);
            return path;
        }
        if (is_file && !refused)
            refused = TAKE(path);
        free(path);
        at += size;
        if (!*at)
            return refused;
    }
}

string_vec directory_entries(int from_fd, const char *path)
{
    struct dirent **entries = NULL;
    string_vec names = {0};
    for (int i = 0, count = scandirat(from_fd, path, &entries, NULL, alphasort); i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            VEC_PUSH(&names, string_copy(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return names;
}

const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : "/tmp";
}

bool write_all(int fd, const void *data, size_t size)
{
    while (size) {
        ssize_t written = write(fd, data, size);
        if (written >= 0) {
            data = (const char *)data + written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool path_is_systems(const char *path)
{
    return text_prefix_size(path,
                            (const char *const[]){"/usr/lib", "/lib/", "/lib64/", "/usr/bin/",
                                                  "/usr/sbin/", "/bin/", "/sbin/", "[", NULL});
}
