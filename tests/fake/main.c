// Turns the script on standard input into a trace on standard output.
#include "base/files.h"
#include "console/say.h"
#include "fake/fake.h"

int main(void)
{
    AUTO(vec_fini) byte_vec bytes = {0};
    AUTO(error_drop) struct error *error = file_read("/dev/stdin", SIZE_MAX / 2, &bytes);
    if (error) {
        say("%s", error->message);
        return error->status;
    }
    AUTO_FREE char *script = bytes_take_string(&bytes);
    fake_write(STDOUT_FILENO, script);
    return 0;
}
