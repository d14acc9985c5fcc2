// libdwfl's own search by name ends by asking the debuginfod servers in the environment, which is
// the program's too and so cannot be changed. The search here looks in the same places, and goes on
// to that one only if it is told to.
//
// libelf reads sections that zstd has compressed only from 0.189 on, and only if it was built to.
// Where it cannot, their data is replaced in memory before libdw looks at it.
#include "symbols/debug_info.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/text.h"
#include "base/vec.h"
#include "symbols/dies.h"

enum { COMPRESSED_WITH_ZSTD = 2 }; // ELFCOMPRESS_ZSTD, which older headers lack.

struct debug_info {
    Dwfl_Module *module;
    bool is_read;
    bool is_damaged; // A section could not be decompressed.
    Dwarf *dwarf;
    Elf *own_elf; // The separate file, if `dwarf` is not libdwfl's.
    VEC(void *) sections;
};

static char *debug_path = "/usr/lib/debug";

void debug_info_add_directory(const char *directory)
{
    AUTO_FREE char *absolute = realpath(directory, NULL);
    debug_path = string_format("%s:%s", debug_path, absolute ? absolute : directory);
}

static bool may_download;

// libdwfl would pass over each of these in silence.
struct error *debug_info_allow_downloads(void)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!servers || !*servers)
        return error_new("DEBUGINFOD_URLS names no server; set it to your distribution's");
    if (!dlopen("libdebuginfod.so.1", RTLD_LAZY))
        return error_new("elfutils cannot download without libdebuginfod; install libdebuginfod1");
    may_download = true;
    return NULL;
}

// By build id if the module has one, or else by the sum in its link.
static bool belongs_to(Dwfl_Module *module, int fd, GElf_Word link_sum)
{
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    const unsigned char *wanted = NULL;
    const void *found = NULL;
    int size = dwfl_module_build_id(module, &wanted, &(GElf_Addr){0});
    bool belongs = elf_kind(elf) == ELF_K_ELF;
    if (belongs && size > 0) {
        belongs = dwelf_elf_gnu_build_id(elf, &found) == size && memcmp(wanted, found, size) == 0;
    } else if (belongs && link_sum) {
        size_t file_size = 0;
        const char *file = elf_rawfile(elf, &file_size);
        belongs = file && crc32_z(0, (const Bytef *)file, file_size) == link_sum;
    }
    elf_end(elf);
    return belongs;
}

// Beside the file, and in each debug directory under every tail of the file's own directory.
static void add_places(const char *path, const char *name, string_vec *places)
{
    AUTO_FREE char *directory = string_slice(path, path_base(path) - path);
    strings_add(places, "%s%s", directory, name);
    strings_add(places, "%s.debug/%s", directory, name);
    AUTO(strings_fini) string_vec roots = strings_split(debug_path, ":");
    VEC_EACH(root, &roots)
        for (const char *tail = directory; (tail = strchr(tail, '/')); tail++)
            strings_add(places, "%s%s%s", *root, tail, name);
}

// It is asked for dwz's shared file too. If that is not found by build id, libdw finds it by name.
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word link_sum, char **found)
{
    int fd = dwfl_build_id_find_debuginfo(module, data, name, base, path, link, link_sum, found);
    if (fd >= 0 || !path)
        return fd;
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real) // It is gone, or in another root.
        real = string_copy(path);
    AUTO_FREE char *wanted = link ? string_copy(link) : string_format("%s.debug", path_base(path));
    AUTO(strings_fini) string_vec places = {0};
    add_places(real, wanted, &places);
    if (strcmp(real, path) != 0)
        add_places(path, wanted, &places);
    add_places(real, path_base(real), &places); // A copy that is not stripped.
    VEC_EACH(place, &places) {
        AUTO_FREE char *resolved = realpath(*place, NULL);
        if (!resolved || strcmp(resolved, real) == 0)
            continue;
        fd = open(resolved, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd >= 0 && belongs_to(module, fd, link_sum)) {
            *found = TAKE(resolved);
            return fd;
        }
        fd_close(&fd);
    }
    errno = 0; // Or libdwfl takes it for the cause.
    return may_download
               ? dwfl_standard_find_debuginfo(module, data, name, base, path, link, link_sum, found)
               : -1;
}

Dwfl *debug_info_begin_session(void)
{
    static const Dwfl_Callbacks callbacks = {
        .find_debuginfo = find_debug_file,
        .section_address = dwfl_offline_section_address,
        .debuginfo_path = &debug_path,
    };
    return dwfl_begin(&callbacks);
}

int debug_info_open_by_id(const char *path, const char *build_id)
{
    AUTO(vec_fini) byte_vec bits = {0};
    for (const char *at = build_id; at[0] && at[1]; at += 2)
        VEC_PUSH(&bits, strtoul((char[]){at[0], at[1], 0}, NULL, 16));
    Dwfl *session = debug_info_begin_session();
    Dwfl_Module *module = dwfl_report_module(session, path, 0, 1);
    AUTO_FREE char *found = NULL;
    int fd = bits.count && dwfl_module_report_build_id(module, bits.items, bits.count, 0) == 0
                 ? find_debug_file(module, &(void *){NULL}, path, 0, path, NULL, 0, &found)
                 : -1;
    dwfl_end(session);
    return fd;
}

struct debug_info *debug_info_new(Dwfl_Module *module)
{
    struct debug_info *info = NEW(struct debug_info);
    info->module = module;
    return info;
}

void debug_info_free(struct debug_info *info)
{
    if (!info)
        return;
    if (info->own_elf)
        dwarf_end(info->dwarf);
    elf_end(info->own_elf);
    VEC_EACH(section, &info->sections)
        free(*section);
    vec_fini(&info->sections);
    free(info);
}

static bool decompress(struct debug_info *info, Elf_Scn *section, const GElf_Chdr *compression)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || data->d_size < sizeof *compression || !gelf_getshdr(section, &header))
        return false;
    AUTO_FREE char *bytes = malloc(compression->ch_size); // A damaged size must not be fatal.
    if (!bytes ||
        ZSTD_decompress(bytes, compression->ch_size, (char *)data->d_buf + sizeof *compression,
                        data->d_size - sizeof *compression) != compression->ch_size)
        return false;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = data->d_size = compression->ch_size;
    data->d_buf = bytes;
    data->d_type = ELF_T_BYTE;
    VEC_PUSH(&info->sections, TAKE(bytes));
    return gelf_update_shdr(section, &header);
}

// Gives whether there was any section that libelf could not have read.
static bool decompress_all(struct debug_info *info, Elf *elf)
{
    size_t count = info->sections.count;
    GElf_Chdr compression;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getchdr(section, &compression) && compression.ch_type == COMPRESSED_WITH_ZSTD &&
            elf_compress(section, 0, 0) < 0)
            info->is_damaged |= !decompress(info, section, &compression);
    return info->sections.count > count;
}

// libdwfl gives no access to a separate file before it has read it, so this opens it again.
static void read_separate_file(struct debug_info *info, const char *path)
{
    AUTO(fd_close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
    if (elf && decompress_all(info, elf)) {
        info->own_elf = elf;
        info->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
        elf_cntl(elf, ELF_C_FDREAD);
    } else {
        elf_end(elf);
    }
}

static const char *separate_path(const struct debug_info *info)
{
    const char *path = NULL;
    dwfl_module_info(info->module, NULL, NULL, NULL, NULL, NULL, NULL, &path);
    return path;
}

Dwarf *debug_info_dwarf(struct debug_info *info)
{
    if (info->is_read)
        return info->dwarf;
    info->is_read = true;
    decompress_all(info, dwfl_module_getelf(info->module, &(GElf_Addr){0}));
    info->dwarf = dwfl_module_getdwarf(info->module, &(Dwarf_Addr){0});
    if (separate_path(info))
        read_separate_file(info, separate_path(info));
    return info->dwarf;
}

char *debug_info_obstacle(struct debug_info *info)
{
    bool has_dwarf = debug_info_dwarf(info);
    if (info->is_damaged)
        return string_copy("its zstd-compressed debug sections are damaged; link it again");
    const char *link =
        dwelf_elf_gnu_debuglink(dwfl_module_getelf(info->module, &(GElf_Addr){0}), &(GElf_Word){0});
    if (has_dwarf || !link || separate_path(info))
        return NULL;
    return string_format("its debug file '%s' is missing, or from another build; install it, or "
                         "put it beside the binary",
                         link);
}

char *debug_info_split_obstacle(const struct debug_info *info, Dwarf_Die *skeleton)
{
    const char *path = dwfl_module_info(info->module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    AUTO_FREE char *package = string_format("%s.dwp", path);
    if (access(package, F_OK) == 0)
        return string_format("'%s' has it, but elfutils %s cannot read that package; keep the .dwo "
                             "files, or build without split DWARF",
                             path_base(package), dwfl_version(NULL));
    const char *name = die_text(skeleton, DW_AT_dwo_name);
    return string_format("'%s' is missing, unreadable or from another build; keep the .dwo files, "
                         "or build without split DWARF",
                         *name ? name : die_text(skeleton, DW_AT_GNU_dwo_name));
}
