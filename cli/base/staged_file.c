#include "base/staged_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/files.h"
#include "base/text.h"

struct error *staged_file_create(struct staged_file *file, const char *path)
{
    *file = (struct staged_file){.fd = -1, .path = path ? string_copy(path) : NULL};
    AUTO_FREE char *name =
        path ? string_format("%.*s.ftrace-c-XXXXXX", (int)(path_base(path) - path), path)
             : string_format("%s/ftrace-c-XXXXXX", temporary_directory());
    if ((file->fd = mkostemp(name, O_CLOEXEC)) < 0)
        return error_errno("cannot create '%s'", path ? path : name);
    if (path)
        file->temporary = TAKE(name);
    else
        unlink(name);
    return NULL;
}

bool staged_file_commit(struct staged_file *file)
{
    if (file->temporary && rename(file->temporary, file->path) != 0)
        return false;
    free(TAKE(file->temporary));
    return true;
}

void staged_file_close(struct staged_file *file)
{
    if (file->temporary)
        unlink(file->temporary);
    free(file->temporary);
    free(file->path);
    fd_close(&file->fd);
}
