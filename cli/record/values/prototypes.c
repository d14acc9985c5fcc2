#include "record/values/prototypes.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>

#include "symbols/convention.h"

struct constant {
    const char *name;
    int value;
    int mask; // For one of a field's values, among flags.
};

// clang-format off
#define NAMED(name) {#name, name, 0}
#define FIELD(name, mask) {#name, name, mask}
#define CONSTANTS(...) (const struct constant[]){__VA_ARGS__, {0}}

static const struct type {
    const char *name;
    enum value_form form;
    uint8_t size_bits;
    const struct constant *constants;
} types[] = {
    {"int", FORM_SIGNED, .size_bits =  32}, {"uint", FORM_UNSIGNED, .size_bits =  32}, {"long", FORM_SIGNED, .size_bits =  64},
    {"size", FORM_UNSIGNED, .size_bits =  64}, {"mode", FORM_OCTAL, .size_bits =  32}, {"char", FORM_CHAR, .size_bits =  8},
    {"ptr", FORM_ADDRESS, .size_bits =  64}, {"str", FORM_STRING, .size_bits =  64}, {"func", FORM_FUNCTION, .size_bits =  64},
    {"float", FORM_FLOAT, .size_bits =  32}, {"double", FORM_DOUBLE, .size_bits =  64},
    {"bytes", FORM_STRING, .size_bits =  64}, // The next argument is its size.
    {"open", FORM_FLAGS, 32, CONSTANTS(
        FIELD(O_RDONLY, O_ACCMODE), FIELD(O_WRONLY, O_ACCMODE), FIELD(O_RDWR, O_ACCMODE),
        NAMED(O_CREAT), NAMED(O_EXCL), NAMED(O_NOCTTY), NAMED(O_TRUNC), NAMED(O_APPEND),
        NAMED(O_NONBLOCK), NAMED(O_SYNC), NAMED(O_DSYNC), NAMED(O_DIRECT), NAMED(O_TMPFILE),
        NAMED(O_DIRECTORY), NAMED(O_NOFOLLOW), NAMED(O_NOATIME), NAMED(O_CLOEXEC), NAMED(O_PATH))},
    {"fdflags", FORM_FLAGS, 32, CONSTANTS(NAMED(O_NONBLOCK), NAMED(O_DIRECT), NAMED(O_CLOEXEC))},
    {"access", FORM_FLAGS, 32, CONSTANTS(NAMED(F_OK), NAMED(R_OK), NAMED(W_OK), NAMED(X_OK))},
    {"prot", FORM_FLAGS, 32, CONSTANTS(
        NAMED(PROT_NONE), NAMED(PROT_READ), NAMED(PROT_WRITE), NAMED(PROT_EXEC))},
    {"map", FORM_FLAGS, 32, CONSTANTS(
        NAMED(MAP_SHARED), NAMED(MAP_PRIVATE), NAMED(MAP_FIXED), NAMED(MAP_ANONYMOUS),
        NAMED(MAP_GROWSDOWN), NAMED(MAP_LOCKED), NAMED(MAP_NORESERVE), NAMED(MAP_POPULATE),
        NAMED(MAP_STACK), NAMED(MAP_HUGETLB), NAMED(MAP_FIXED_NOREPLACE))},
    {"rtld", FORM_FLAGS, 32, CONSTANTS(
        NAMED(RTLD_LAZY), NAMED(RTLD_NOW), NAMED(RTLD_NOLOAD), NAMED(RTLD_DEEPBIND),
        NAMED(RTLD_GLOBAL), NAMED(RTLD_NODELETE))},
    {"wait", FORM_FLAGS, 32, CONSTANTS(NAMED(WNOHANG), NAMED(WUNTRACED), NAMED(WCONTINUED))},
    {"sock", FORM_FLAGS, 32, CONSTANTS(
        FIELD(SOCK_STREAM, 15), FIELD(SOCK_DGRAM, 15), FIELD(SOCK_RAW, 15),
        FIELD(SOCK_SEQPACKET, 15), NAMED(SOCK_NONBLOCK), NAMED(SOCK_CLOEXEC))},
    {"msg", FORM_FLAGS, 32, CONSTANTS(
        NAMED(MSG_OOB), NAMED(MSG_PEEK), NAMED(MSG_DONTWAIT), NAMED(MSG_WAITALL),
        NAMED(MSG_NOSIGNAL), NAMED(MSG_MORE))},
    {"family", FORM_ENUM, 32, CONSTANTS(
        NAMED(AF_UNSPEC), NAMED(AF_UNIX), NAMED(AF_INET), NAMED(AF_INET6), NAMED(AF_NETLINK),
        NAMED(AF_PACKET))},
    {"dirfd", FORM_ENUM, 32, CONSTANTS(NAMED(AT_FDCWD))},
    {"seek", FORM_ENUM, 32, CONSTANTS(
        NAMED(SEEK_SET), NAMED(SEEK_CUR), NAMED(SEEK_END), NAMED(SEEK_DATA), NAMED(SEEK_HOLE))},
    {"fcntl", FORM_ENUM, 32, CONSTANTS(
        NAMED(F_DUPFD), NAMED(F_GETFD), NAMED(F_SETFD), NAMED(F_GETFL), NAMED(F_SETFL),
        NAMED(F_GETLK), NAMED(F_SETLK), NAMED(F_SETLKW), NAMED(F_DUPFD_CLOEXEC))},
    {"clock", FORM_ENUM, 32, CONSTANTS(
        NAMED(CLOCK_REALTIME), NAMED(CLOCK_MONOTONIC), NAMED(CLOCK_PROCESS_CPUTIME_ID),
        NAMED(CLOCK_THREAD_CPUTIME_ID), NAMED(CLOCK_MONOTONIC_RAW), NAMED(CLOCK_BOOTTIME))},
    {"signal", FORM_ENUM, 32, CONSTANTS(
        NAMED(SIGHUP), NAMED(SIGINT), NAMED(SIGQUIT), NAMED(SIGILL), NAMED(SIGTRAP), NAMED(SIGABRT),
        NAMED(SIGBUS), NAMED(SIGFPE), NAMED(SIGKILL), NAMED(SIGUSR1), NAMED(SIGSEGV), NAMED(SIGUSR2),
        NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM), NAMED(SIGCHLD), NAMED(SIGCONT),
        NAMED(SIGSTOP), NAMED(SIGTSTP), NAMED(SIGPROF), NAMED(SIGWINCH))},
};
// clang-format on

// Names; a result; and arguments, each a type with perhaps a name after ':'.
static const char *const prototypes[][3] = {
    {"malloc valloc _Znwm _Znam", "ptr", "size:size"},
    {"calloc", "ptr", "size:count size:size"},
    {"realloc", "ptr", "ptr:block size:size"},
    {"aligned_alloc memalign", "ptr", "size:alignment size:size"},
    {"posix_memalign", "int", "ptr size:alignment size:size"},
    {"free _ZdlPv _ZdaPv", "", "ptr:block"},
    {"_ZdlPvm _ZdaPvm", "", "ptr:block size:size"},
    {"mmap mmap64", "ptr", "ptr size:length prot:prot map:flags int:fd long:offset"},
    {"munmap", "int", "ptr size:length"},
    {"mprotect", "int", "ptr size:length prot:prot"},
    {"memcpy memmove mempcpy __memcpy_chk __memmove_chk", "ptr", "ptr ptr size:size"},
    {"memset __memset_chk memchr memrchr", "ptr", "ptr int size:size"},
    {"memcmp bcmp", "int", "ptr ptr size:size"},
    {"strlen", "size", "str"},
    {"strnlen", "size", "str size:size"},
    {"strcmp strcasecmp strcoll rename link symlink", "int", "str str"},
    {"strncmp strncasecmp", "int", "str str size:size"},
    {"strcpy strcat __strcpy_chk __strcat_chk", "str", "ptr str"},
    {"stpcpy", "ptr", "ptr str"},
    {"strncpy strncat", "ptr", "ptr str size:size"},
    {"strdup getenv secure_getenv basename dirname", "str", "str"},
    {"strndup", "str", "str size:size"},
    {"strchr strrchr strchrnul", "str", "str char"},
    {"strstr strcasestr strpbrk strtok", "str", "str str"},
    {"strspn strcspn", "size", "str str"},
    {"strerror strsignal", "str", "int"},
    {"atoi puts system unsetenv putenv", "int", "str"},
    {"atol atoll", "long", "str"},
    {"atof", "double", "str"},
    {"strtol strtoll __isoc23_strtol __isoc23_strtoll", "long", "str ptr int:base"},
    {"strtoul strtoull __isoc23_strtoul __isoc23_strtoull", "size", "str ptr int:base"},
    {"strtod", "double", "str ptr"},
    {"setenv", "int", "str str int"},
    {"qsort", "", "ptr size:count size:size func"},
    {"bsearch", "ptr", "ptr ptr size:count size:size func"},
    {"printf scanf __isoc99_scanf", "int", "str:format ..."},
    {"__printf_chk", "int", "int str:format ..."},
    {"fprintf sprintf asprintf fscanf __isoc99_fscanf", "int", "ptr str:format ..."},
    {"__fprintf_chk", "int", "ptr int str:format ..."},
    {"snprintf", "int", "ptr size:size str:format ..."},
    {"sscanf __isoc99_sscanf __isoc23_sscanf", "int", "str str:format ..."},
    {"perror", "", "str"},
    {"fputs", "int", "str ptr"},
    {"putchar", "int", "char"},
    {"fputc putc ungetc", "int", "char ptr"},
    {"fopen fopen64 popen", "ptr", "str:path str:mode"},
    {"fdopen", "ptr", "int:fd str:mode"},
    {"fclose pclose fflush fgetc getc feof ferror fileno closedir pipe wait", "int", "ptr"},
    {"fgets", "str", "ptr int:size ptr"},
    {"fread fwrite", "size", "ptr size:size size:count ptr"},
    {"fseek fseeko", "int", "ptr long:offset seek:whence"},
    {"ftell ftello time", "long", "ptr"},
    {"getline", "long", "ptr ptr ptr"},
    {"open open64", "int", "str:path open:flags ..."},
    {"__open_2 __open64_2", "int", "str:path open:flags"},
    {"openat openat64", "int", "dirfd str:path open:flags ..."},
    {"creat mkdir chmod mkfifo", "int", "str:path mode:mode"},
    {"close dup fsync fdatasync isatty", "int", "int:fd"},
    {"dup2 listen shutdown", "int", "int:fd int"},
    {"pipe2", "int", "ptr fdflags:flags"},
    {"read __read_chk", "long", "int:fd ptr size:count"},
    {"write", "long", "int:fd bytes size:count"},
    {"pread pread64", "long", "int:fd ptr size:count long:offset"},
    {"pwrite pwrite64", "long", "int:fd bytes size:count long:offset"},
    {"readv writev", "long", "int:fd ptr int:count"},
    {"lseek lseek64", "long", "int:fd long:offset seek:whence"},
    {"ftruncate ftruncate64", "int", "int:fd long:length"},
    {"fcntl fcntl64", "int", "int:fd fcntl:command ..."},
    {"stat stat64 lstat lstat64 execv execvp", "int", "str:path ptr"},
    {"fstat fstat64", "int", "int:fd ptr"},
    {"access", "int", "str:path access:mode"},
    {"unlink rmdir chdir remove", "int", "str:path"},
    {"opendir", "ptr", "str:path"},
    {"readdir readdir64", "ptr", "ptr"},
    {"realpath", "str", "str:path ptr"},
    {"execve", "int", "str:path ptr ptr"},
    {"socket", "int", "family:domain sock:type int:protocol"},
    {"bind connect", "int", "int:fd ptr uint"},
    {"accept", "int", "int:fd ptr ptr"},
    {"send", "long", "int:fd bytes size:count msg:flags"},
    {"recv", "long", "int:fd ptr size:count msg:flags"},
    {"poll", "int", "ptr size:count int:timeout"},
    {"epoll_wait", "int", "int:fd ptr int:count int:timeout"},
    {"fork vfork getpid getppid gettid getuid geteuid rand getchar sched_yield", "int", ""},
    {"waitpid", "int", "int:pid ptr wait:options"},
    {"kill", "int", "int:pid signal:signal"},
    {"raise", "int", "signal:signal"},
    {"signal", "func", "signal:signal func"},
    {"sigaction", "int", "signal:signal ptr ptr"},
    {"exit _exit srand", "", "int"},
    {"abs toupper tolower", "int", "int"},
    {"sleep usleep alarm", "int", "uint"},
    {"nanosleep gettimeofday pthread_cond_wait pthread_join pthread_mutex_init", "int", "ptr ptr"},
    {"clock_gettime", "int", "clock:clock ptr"},
    {"pthread_create", "int", "ptr ptr func ptr"},
    {"pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock pthread_cond_signal "
     "pthread_cond_broadcast sem_wait sem_post dlclose",
     "int", "ptr"},
    {"dlopen", "ptr", "str:path rtld:flags"},
    {"dlsym", "ptr", "ptr str:name"},
    {"sin cos tan asin acos atan exp log log2 log10 sqrt cbrt floor ceil round", "double",
     "double"},
    {"sinf cosf tanf expf logf sqrtf floorf ceilf roundf", "float", "float"},
    {"pow fmod atan2 hypot", "double", "double double"},
    {"powf fmodf atan2f", "float", "float float"},
};

static const struct type *type_named(const char *word)
{
    static const struct type omitted = {"...", .form = FORM_OMITTED};
    size_t size = strcspn(word, ":");
    for (const struct type *it = types; it < types + COUNT_OF(types); it++)
        if (strncmp(it->name, word, size) == 0 && !it->name[size])
            return it;
    return &omitted;
}

static bool is_float(const struct type *type)
{
    return type->form == FORM_FLOAT || type->form == FORM_DOUBLE;
}

static void add(struct signature *signature, const struct type *type, struct recipe recipe,
                struct parameter_record parameter)
{
    AUTO(strings_fini) string_vec words = {0};
    for (const struct constant *it = type->constants; it && it->name; it++)
        VEC_PUSH(&words,
                 string_format("%s=%d/%d", it->name, it->value, it->mask ? it->mask : it->value));
    AUTO_FREE char *list = strings_join(&words, " ");
    parameter.words = list;
    parameter.form = type->form;
    parameter.before = (char *)signature_separator(signature, parameter.is_result);
    recipe.size_bits = type->size_bits;
    if (type->form == FORM_STRING)
        recipe_add_text(&recipe, recipe.fetch_count == 1 ? TEXT_C_STRING : TEXT_VIEW);
    signature_add(signature, parameter, recipe);
}

static void add_arguments(struct signature *signature, const char *text)
{
    AUTO(strings_fini) string_vec words = strings_split(text, " ");
    unsigned counts[2] = {0};
    VEC_EACH(word, &words) {
        const struct type *type = type_named(*word);
        unsigned index = counts[is_float(type)]++;
        struct recipe recipe = {0};
        for (unsigned i = 0; i <= (strcmp(type->name, "bytes") == 0); i++) {
            struct place place = convention_plain(index + i, is_float(type), type->size_bits);
            recipe_add_word(&recipe, &place, 0);
        }
        AUTO_FREE char *alias = string_format("%sarg%u", is_float(type) ? "fp" : "", index + 1);
        char *colon = strchr(*word, ':');
        add(signature, type, recipe,
            (struct parameter_record){.name = colon ? colon + 1 : NULL,
                                      .alias = type->size_bits ? alias : NULL});
    }
}

static bool has_word(const char *list, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = list; size && (at = strstr(at, word)); at += size)
        if ((at == list || at[-1] == ' ') && (!at[size] || at[size] == ' '))
            return true;
    return false;
}

bool prototype_find(const char *symbol, struct signature *signature)
{
    for (size_t i = 0; i < COUNT_OF(prototypes); i++) {
        if (!has_word(prototypes[i][0], symbol))
            continue;
        add_arguments(signature, prototypes[i][2]);
        const struct type *type = type_named(prototypes[i][1]);
        struct place place = convention_plain_result(is_float(type), type->size_bits);
        struct recipe recipe = {0};
        recipe_add_word(&recipe, &place, 0);
        if (type->size_bits)
            add(signature, type, recipe,
                (struct parameter_record){.is_result = true, .name = "retval"});
        return true;
    }
    return false;
}

// Those that always set errno when they give that result. `getline` and `readdir` do not.
static const struct {
    uint64_t result;
    uint8_t size_bits;
    const char *names;
} failures[] = {
    {UINT32_MAX, 32,
     "accept accept4 access bind brk chdir chmod chown chroot clock_gettime close closedir connect "
     "creat creat64 "
     "dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd execl "
     "execlp execv "
     "execve execvp faccessat fallocate fallocate64 fchdir fchmod fchown fclose fcntl fcntl64 "
     "fdatasync fflush flock "
     "fork fseek fseeko fseeko64 fstat fstat64 fstatat fstatat64 fstatfs fsync ftruncate "
     "ftruncate64 getpeername "
     "getrlimit getrlimit64 getsockname getsockopt ioctl kill link linkat listen lstat lstat64 "
     "madvise "
     "memfd_create mkdir mkdirat mkfifo mkostemp mkstemp mkstemp64 mlock mount mprotect msync "
     "munmap nanosleep "
     "open open64 __open_2 __open64_2 openat openat64 pclose pipe pipe2 poll __poll_chk ppoll "
     "pselect remove rename "
     "renameat rmdir sched_setaffinity select sem_post sem_timedwait sem_trywait sem_wait setenv "
     "setgid "
     "setrlimit setrlimit64 setsid setsockopt setuid shm_open shutdown sigaction socket socketpair "
     "stat stat64 "
     "statfs statvfs statx symlink tcgetattr tcsetattr truncate unlink unlinkat unsetenv usleep "
     "utimensat "
     "vfork wait wait4 waitid waitpid"},
    {UINT64_MAX, 64,
     "copy_file_range ftell ftello getrandom getxattr lseek lseek64 mmap mmap64 mremap pread "
     "pread64 preadv "
     "pwrite pwrite64 pwritev read __read_chk readlink readlinkat readv recv __recv_chk recvfrom "
     "recvmsg sbrk send "
     "sendfile sendfile64 sendmsg sendto splice syscall write writev"},
    {0, 64,
     "aligned_alloc calloc fdopen fdopendir fopen fopen64 freopen getcwd malloc memalign mkdtemp "
     "opendir popen "
     "realpath __realpath_chk strdup strndup tmpfile"},
};

void prototype_add_errno(const char *symbol, struct signature *signature)
{
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        if (!has_word(failures[i].names, symbol))
            continue;
        struct place result = convention_plain_result(false, failures[i].size_bits);
        signature_add(signature,
                      (struct parameter_record){
                          .is_result = true, .form = FORM_ERRNO, .name = "errno", .before = " "},
                      (struct recipe){.fetches = {result.words[0], {.kind = FETCH_ERRNO}},
                                      .fetch_count = 2,
                                      .size_bits = failures[i].size_bits,
                                      .constant = failures[i].result});
    }
}
