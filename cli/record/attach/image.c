#include "record/attach/image.h"

#include <fcntl.h>

#include <gelf.h>

#include "base/text.h"
#include "symbols/imports.h"

struct error *image_open(struct image *image, pid_t pid, struct code_map *code_map)
{
    AUTO_FREE char *path = string_format("/proc/%d/mem", proc_live_thread(pid));
    *image =
        (struct image){pid, open(path, O_RDWR | O_CLOEXEC), code_map, .unwinder = unwinder_new()};
    if (image->memory_fd < 0)
        return error_errno("cannot open its memory");
    image_refresh(image);
    return NULL;
}

void image_close(struct image *image)
{
    if (!image->unwinder)
        return;
    fd_close(&image->memory_fd);
    maps_fini(&image->code);
    vec_fini(&image->mappings);
    unwinder_free(image->unwinder);
}

static bool add_mapping(const struct mapping *mapping, void *opaque)
{
    struct image *image = opaque;
    if (mapping->is_code && (mapping->inode || strcmp(mapping->path, "[vdso]") == 0))
        maps_map(&image->code, *mapping);
    VEC_PUSH(&image->mappings,
             {mapping->start, mapping->end, .inode = strcmp(mapping->path, "[stack]") == 0});
    return false;
}

void image_refresh(struct image *image)
{
    pid_t tid = proc_live_thread(image->pid);
    AUTO(fd_close) int maps_fd = proc_open_maps(tid);
    maps_fini(&image->code);
    image->code = (struct maps){.pid = tid};
    image->mappings.count = 0;
    proc_search_maps(maps_fd, add_mapping, image, &(struct mapping){0});
    VEC_EACH(region, &image->code.regions)
        region->module = code_map_module(image->code_map, tid, &region->mapping);
}

bool image_read(const struct image *image, uint64_t address, void *bytes, size_t size)
{
    return pread(image->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

bool image_write(const struct image *image, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(image->memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

const struct region *image_find_module(const struct image *image, const char *name)
{
    VEC_EACH(region, &image->code.regions)
        if (strncmp(path_base(region->mapping.path), name, strlen(name)) == 0)
            return region;
    return NULL;
}

uint64_t region_bias(const struct region *region)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(region->module->binary->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
            region->mapping.file_offset < segment.p_offset + segment.p_filesz)
            return region->mapping.start - region->mapping.file_offset + segment.p_offset -
                   segment.p_vaddr;
    return 0;
}

uint64_t region_export(const struct region *region, const char *name)
{
    GElf_Sym symbol;
    if (!region->module->binary || !exports_find(region->module->binary, name, &symbol))
        return 0;
    return symbol.st_value + (GELF_ST_TYPE(symbol.st_info) == STT_TLS ? 0 : region_bias(region));
}

struct code_module *image_module_at(struct image *image, uint64_t address)
{
    return maps_find(&image->code, image->code_map, address, &address);
}

static const struct binary *find_binary(void *opaque, uint64_t address, uint64_t *bias)
{
    struct image *image = opaque;
    uint64_t in_file = 0;
    const struct code_module *module = maps_find(&image->code, image->code_map, address, &in_file);
    *bias = address - in_file;
    return module ? module->binary : NULL;
}

void image_unwind(struct image *image, const struct tracee *thread, unwound_vec *frames)
{
    enum { WORDS = 8192 };
    uint64_t words[WORDS];
    struct stack_sample sample = {.stack = (const uint8_t *)words};
    memcpy(sample.registers, thread->registers.by_dwarf, sizeof sample.registers);
    ssize_t size =
        pread(image->memory_fd, words, sizeof words, (off_t)sample.registers[CPU_DWARF_SP]);
    sample.stack_bytes = MAX(size, 0);
    // The table that leads through stubs is not in the copy.
    for (size_t i = 0; image->stub_pool && i < sample.stack_bytes / sizeof *words; i++)
        if (cpu_unsigned_address(words[i]) - image->stub_pool < image->stub_pool_bytes)
            image_read(image, cpu_unsigned_address(words[i]) + image->stub_pool_bytes, &words[i],
                       sizeof *words);
    unwind(image->unwinder, (struct code_finder){find_binary, image}, &sample, frames);

    size_t kept = 0; // A wrapper that waits in libc is no more in the way than libc is.
    VEC_EACH(frame, frames)
        if (!frame->is_return || !symbol_holds(&image->wrappers, frame->address - 1))
            frames->items[kept++] = *frame;
    frames->count = kept;
}

// glibc keeps a thread's descriptor at the top of its stack.
bool image_has_stack_room(const struct image *image, const struct tracee *thread)
{
    enum { NEEDED_BYTES = 40 << 10 };
    uint64_t sp = thread->registers.by_dwarf[CPU_DWARF_SP];
    uint64_t descriptor = thread->registers.thread_pointer;
    VEC_EACH(it, &image->mappings)
        if (sp >= it->start && sp < it->end)
            return it->inode || (thread->tid != thread->pid && descriptor > sp &&
                                 descriptor < it->end && sp - it->start >= NEEDED_BYTES);
    return false;
}
