#include "symbols/inspect.h"

#include <cpu.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/text.h"

static unsigned hook_named(const char *name)
{
    if (strcmp(name, "mcount") == 0 || strcmp(name, "_mcount") == 0)
        return HOOKS_MCOUNT;
    if (strcmp(name, "__fentry__") == 0)
        return HOOKS_FENTRY;
    return strcmp(name, "__cyg_profile_func_enter") == 0 ? HOOKS_FUNCTIONS : 0;
}

static bool starts_a_program(const char *name)
{
    static const char *const prefixes[] = {"exec",   "fexecve", "posix_spawn",
                                           "system", "popen",   NULL};
    return text_prefix_size(name, prefixes) > 0;
}

static void scan_symbols(Elf *elf, Elf_Data *data, size_t strings, struct inspection *result)
{
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(elf, strings, symbol.st_name);
        if (!name)
            continue;
        *(symbol.st_shndx == SHN_UNDEF ? &result->hooks : &result->own_hooks) |= hook_named(name);
        result->starts_programs |= symbol.st_shndx == SHN_UNDEF && starts_a_program(name);
        result->loads_libraries |= symbol.st_shndx == SHN_UNDEF && strcmp(name, "dlopen") == 0;
    }
}

static void scan_dynamic(Elf *elf, Elf_Data *data, size_t strings, struct inspection *result)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : NULL;
        result->is_static &= !name;
        result->needs_libunwind |= name && strcmp(name, "libunwind.so.8") == 0;
    }
}

static void scan_sections(Elf *elf, uint32_t type, struct inspection *result)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            (type == SHT_DYNAMIC ? scan_dynamic : scan_symbols)(elf, elf_getdata(section, NULL),
                                                                header.sh_link, result);
    }
}

struct inspection inspect_elf(Elf *elf)
{
    GElf_Ehdr header;
    if (elf_kind(elf) != ELF_K_ELF || !gelf_getehdr(elf, &header))
        return (struct inspection){0};
    struct inspection result = {.is_elf = true, .is_static = true};
    result.is_32_bit = header.e_ident[EI_CLASS] == ELFCLASS32;
    result.is_foreign = result.is_32_bit || header.e_machine != CPU_ELF_MACHINE;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        result.is_static &= segment.p_type != PT_INTERP;
    scan_sections(elf, SHT_DYNAMIC, &result);
    scan_sections(elf, SHT_DYNSYM, &result);
    if (result.is_static)
        scan_sections(elf, SHT_SYMTAB, &result);
    return result;
}

// The loader ignores LD_PRELOAD when exec changes the ids or adds capabilities.
static bool is_privileged(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}

struct inspection inspect_file(const char *path)
{
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    elf_version(EV_CURRENT);
    Elf *elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
    struct inspection result = inspect_elf(elf);
    elf_end(elf);
    result.is_privileged = is_privileged(path);
    return result;
}

char *inspect_describe_hooks(unsigned hooks)
{
    static const char *const flags[] = {"-pg", "-pg -mfentry", "-finstrument-functions"};
    AUTO(vec_fini) string_vec used = {0};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (hooks & 1U << i)
            VEC_PUSH(&used, (char *)flags[i]);
    return strings_join(&used, " and ");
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

// Asks the system's own loader, never the one that the file names. In this mode it maps the
// libraries and exits before it runs any of their code.
void inspect_libraries(const char *path, string_vec *found, string_vec *missing)
{
    Dl_info loader;
    int ends[2];
    AUTO_FREE char *absolute = realpath(path, NULL);
    if (!absolute || !dladdr((void *)getauxval(AT_BASE), &loader) || pipe2(ends, O_CLOEXEC) != 0)
        return;
    const char *search = getenv("LD_LIBRARY_PATH");
    AUTO_FREE char *search_entry = string_format("LD_LIBRARY_PATH=%s", search ? search : "");
    char *environment[] = {"LD_TRACE_LOADED_OBJECTS=1", search_entry, NULL};
    char *argv[] = {(char *)loader.dli_fname, absolute, NULL};

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    pid_t pid = 0;
    int failure = posix_spawn(&pid, argv[0], &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    FILE *listing = fdopen(ends[0], "r");
    if (listing) {
        parse_listing(listing, found, missing);
        fclose(listing);
    }
    if (!failure)
        waitpid(pid, NULL, 0);
}
