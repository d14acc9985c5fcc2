#include "symbols/libraries.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

static struct cpu_time listings_time;

static uint64_t nanoseconds(struct timeval time)
{
    return time.tv_sec * 1000000000ULL + time.tv_usec * 1000ULL;
}

static void parse_listing(FILE *listing, string_vec *found, string_vec *missing)
{
    static const char arrow[] = " => ";
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, listing) > 0) {
        const char *name = line + strspn(line, "\t");
        const char *target = strstr(name, arrow);
        const char *path = target ? target + strlen(arrow) : name;
        const char *address = strrchr(path, '(');
        if (address && address > path && strchr(path, '/'))
            VEC_PUSH(found, string_slice(path, address - 1 - path));
        else if (target && !address)
            VEC_PUSH(missing, string_slice(name, target - name));
    }
}

// The file may be another user's, and a library may be a FIFO that never opens.
static void become_loader(char *const *argv, char *const *environment,
                          const struct library_search *search, int output)
{
    enum { PATIENCE_S = 5 };
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(PATIENCE_S);
    if (search->directory && chdir(search->directory) != 0)
        errno = 0; // Only relative paths are then missed.
    bool has_rights =
        geteuid() != 0 || !search->user ||
        (setgroups(0, NULL) == 0 && setgid(search->group) == 0 && setuid(search->user) == 0);
    if (has_rights && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0)
        syscall(SYS_execve, argv[0], argv,
                environment); // Past any runtime that is in this process.
    _exit(EXIT_FAILURE);
}

// Asks the system's own loader, never the one that the file names. In this mode it maps the
// libraries and exits before it runs any of their code.
void libraries_list(const char *path, const struct library_search *search, string_vec *found,
                    string_vec *missing)
{
    Dl_info loader;
    int ends[2];
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (!absolute || !dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC) != 0)
        return;
    AUTO(vec_fini) string_vec environment = {0};
    VEC_PUSH(&environment, (char *)"LD_TRACE_LOADED_OBJECTS=1");
    for (char *const *entry = search->environment ? search->environment : environ; *entry; entry++)
        if (text_prefix_size(*entry,
                             (const char *const[]){"LD_PRELOAD=", "LD_LIBRARY_PATH=", NULL}))
            VEC_PUSH(&environment, *entry);
    VEC_PUSH(&environment, NULL);

    pid_t pid = fork();
    if (pid == 0)
        become_loader((char *[]){(char *)loader.dli_fname, absolute, NULL}, environment.items,
                      search, ends[1]);
    close(ends[1]);
    FILE *listing = fdopen(ends[0], "r");
    if (listing) {
        parse_listing(listing, found, missing);
        fclose(listing);
    }
    struct rusage usage = {0};
    if (pid > 0)
        wait4(pid, NULL, 0, &usage);
    listings_time.user_ns += nanoseconds(usage.ru_utime);
    listings_time.system_ns += nanoseconds(usage.ru_stime);
}

struct cpu_time children_cpu_time(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    uint64_t user_ns = nanoseconds(usage.ru_utime);
    uint64_t system_ns = nanoseconds(usage.ru_stime);
    return (struct cpu_time){user_ns - MIN(user_ns, listings_time.user_ns),
                             system_ns - MIN(system_ns, listings_time.system_ns)};
}
