#include "record/target/survey.h"

#include <cpu.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/threads.h"
#include "record/target/environment.h"
#include "record/target/proc.h"
#include "symbols/libraries.h"

struct listing {
    const char *path;
    struct library_search search;
    string_vec found;
    string_vec missing;
};

static void list(struct listing *listing)
{
    libraries_list(listing->path, &listing->search, &listing->found, &listing->missing);
}

static void *serve(void *opaque)
{
    struct surveys *surveys = opaque;
    for (semaphore_await(&surveys->asked); surveys->listing; semaphore_await(&surveys->asked)) {
        list(surveys->listing);
        sem_post(&surveys->answered);
    }
    return NULL;
}

void surveys_init(struct surveys *surveys)
{

    *surveys = (struct surveys){0};
    sem_init(&surveys->asked, 0, 0);
    sem_init(&surveys->answered, 0, 0);
    surveys->has_thread = thread_start(&surveys->thread, serve, surveys) == 0;
}

void surveys_fini(struct surveys *surveys)
{
    if (surveys->has_thread) {
        surveys->listing = NULL;
        sem_post(&surveys->asked);
        pthread_join(surveys->thread, NULL);
    }
    VEC_EACH(survey, &surveys->items) {
        free((*survey)->path);
        strings_fini(&(*survey)->libraries);
        free(*survey);
    }
    vec_fini(&surveys->items);
    intern_fini(&surveys->keys);
}

static void add_file(struct survey *survey, struct inspection file)
{
    survey->has_hooks |= file.hooks != 0;
    survey->loads_libraries |= file.loads_libraries;
    survey->starts_programs |= file.starts_programs;
}

static void add_libraries(struct surveys *surveys, struct survey *survey, pid_t pid,
                          char *const *environment)
{
    static const char *const cxx_libraries[] = {"libstdc++.", "libc++.", "libc++abi.", NULL};
    AUTO_FREE char *directory = pid ? string_format("/proc/%d/cwd", pid) : NULL;
    struct listing listing = {.path = survey->path,
                              .search = {.environment = environment, .directory = directory}};
    listing.search.user = pid ? proc_status_number(pid, "Uid") : 0;
    listing.search.group = pid ? proc_status_number(pid, "Gid") : 0;
    if (surveys->has_thread) {
        surveys->listing = &listing;
        sem_post(&surveys->asked);
        semaphore_await(&surveys->answered);
    } else {
        list(&listing);
    }
    survey->libraries = listing.found;
    survey->lacks_libraries = listing.missing.count;
    strings_fini(&listing.missing);
    VEC_EACH(path, &survey->libraries) {
        AUTO(fd_close) int fd = inspect_open(pid, *path);
        struct inspection library = inspect_program(pid, fd);
        add_file(survey, library);
        survey->library_tls_bytes += library.tls_bytes;
        survey->forbids_auditor |=
            library.tls_alignment > MAX(survey->file.tls_alignment, CPU_TLS_ALIGNMENT);
        survey->uses_libunwind |= strcmp(path_base(*path), "libunwind.so.8") == 0;
        survey->has_other_new |=
            library.defines_new && !text_prefix_size(path_base(*path), cxx_libraries);
    }
}

// The file that the kernel would load: through "#!" lines, as many as it follows.
static int open_program(pid_t pid, const char *name)
{
    enum { MOST_INTERPRETERS = 5, LINE_BYTES = 256 };
    int fd = inspect_open(pid, name);
    for (int i = 0; i < MOST_INTERPRETERS; i++) {
        char line[LINE_BYTES + 1] = "";
        if (pread(fd, line, LINE_BYTES, 0) < 2 || strncmp(line, "#!", 2) != 0)
            break;
        char *interpreter = line + 2 + strspn(line + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = 0;
        close(fd);
        fd = inspect_open(pid, interpreter);
    }
    return fd;
}

const struct survey *surveys_get(struct surveys *surveys, pid_t pid, const char *name,
                                 char *const *environment)
{
    AUTO(fd_close) int fd = open_program(pid, name);
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_FREE char *link = string_format("/proc/self/fd/%d", fd);
    AUTO_FREE char *path = realpath(link, NULL);
    AUTO_FREE char *key = string_format("%jx %jx %jx.%lx %s\n%s\n%s", (uintmax_t)status.st_dev,
                                        (uintmax_t)status.st_ino, (uintmax_t)status.st_ctim.tv_sec,
                                        status.st_ctim.tv_nsec, path ? path : name,
                                        environment_value(environment, "LD_PRELOAD"),
                                        environment_value(environment, "LD_LIBRARY_PATH"));
    uint32_t index = intern_add(&surveys->keys, key);
    if (index < surveys->items.count)
        return surveys->items.items[index];

    struct survey *survey = NEW(struct survey);
    survey->path = path ? TAKE(path) : string_copy(name);
    survey->file = inspect_program(pid, fd);
    add_file(survey, survey->file);
    const struct inspection *file = &survey->file;
    if (file->is_elf && !file->is_static && !file->is_foreign && !file->has_other_libc)
        add_libraries(surveys, survey, pid, environment);
    VEC_PUSH(&surveys->items, survey);
    return survey;
}
