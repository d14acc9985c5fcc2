#include "symbols/inspect.h"

#include <cpu.h>
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

#include "base/text.h"

unsigned inspect_hook_named(const char *name)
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
        *(symbol.st_shndx == SHN_UNDEF ? &result->hooks : &result->own_hooks) |=
            inspect_hook_named(name);
        result->starts_programs |= symbol.st_shndx == SHN_UNDEF && starts_a_program(name);
        result->loads_libraries |= symbol.st_shndx == SHN_UNDEF && strcmp(name, "dlopen") == 0;
        if (symbol.st_shndx == SHN_UNDEF)
            continue;
        result->is_recent_loader |= strcmp(name, "__rseq_offset") == 0; // Since glibc 2.35.
        result->defines_malloc |= strcmp(name, "malloc") == 0;
        result->defines_new |= strcmp(name, "_Znwm") == 0;
    }
}

static void scan_dynamic(Elf *elf, Elf_Data *data, size_t strings, struct inspection *result)
{
    GElf_Dyn entry;
    for (int i = 0; gelf_getdyn(data, i, &entry); i++) {
        const char *name =
            entry.d_tag == DT_NEEDED ? elf_strptr(elf, strings, entry.d_un.d_val) : NULL;
        result->is_static &= !name;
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
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        result.is_static &= segment.p_type != PT_INTERP;
        if (segment.p_type == PT_TLS) {
            result.tls_bytes = segment.p_memsz + segment.p_align;
            result.tls_alignment = segment.p_align;
        }
    }
    scan_sections(elf, SHT_DYNAMIC, &result);
    scan_sections(elf, SHT_DYNSYM, &result);
    if (result.is_static)
        scan_sections(elf, SHT_SYMTAB, &result);
    return result;
}

// The loader ignores LD_PRELOAD when exec changes the ids or adds capabilities.
static bool is_privileged(int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    return ((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
           ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
           (getuid() != 0 && fgetxattr(fd, "security.capability", NULL, 0) > 0);
}

int inspect_open(pid_t pid, const char *path)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    size_t own = text_prefix_size(path, (const char *const[]){"/proc/self/", NULL});
    AUTO_FREE char *start_path = string_format("/proc/%d/%s", pid,
                                               own            ? ""
                                               : *path == '/' ? "root"
                                                              : "cwd");
    AUTO(fd_close) int start = pid ? open(start_path, O_PATH | O_CLOEXEC) : -1;
    if (start < 0)
        return open(path, flags);
    if (*path == '/' && !own) { // A link's target is from that root too.
        struct open_how how = {.flags = flags, .resolve = RESOLVE_IN_ROOT};
        int fd = (int)syscall(SYS_openat2, start, path, &how, sizeof how);
        if (fd >= 0 || errno == ENOENT)
            return fd;
    }
    return openat(start, path + own + strspn(path + own, "/"), flags);
}

static void elf_drop(Elf **elf)
{
    elf_end(*elf);
}

static Elf *elf_of(int fd)
{
    elf_version(EV_CURRENT);
    return fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, NULL) : NULL;
}

static bool names_other_loader(pid_t pid, Elf *elf)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *name =
            segment.p_type == PT_INTERP
                ? elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_BYTE)
                : NULL;
        if (!name)
            continue;
        AUTO_FREE char *path = string_slice(name->d_buf, name->d_size);
        AUTO(fd_close) int fd = inspect_open(pid, path);
        AUTO(elf_drop) Elf *loader = elf_of(fd);
        return loader && !inspect_elf(loader).is_recent_loader;
    }
    return false;
}

struct inspection inspect_program(pid_t pid, int fd)
{
    AUTO(elf_drop) Elf *elf = elf_of(fd);
    struct inspection result = inspect_elf(elf);
    result.has_other_libc = result.is_elf && names_other_loader(pid, elf);
    result.is_privileged = is_privileged(fd);
    return result;
}

// A program may be run but not read.
struct inspection inspect_file(const char *path)
{
    AUTO(fd_close) int fd = inspect_open(0, path);
    if (fd < 0)
        fd = open(path, O_PATH | O_CLOEXEC);
    return inspect_program(0, fd);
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
