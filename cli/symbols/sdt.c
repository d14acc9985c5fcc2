// The layout of a note is in SystemTap's wiki, under UserSpaceProbeImplementation.
#include "symbols/sdt.h"

#include <ctype.h>
#include <gelf.h>

enum { NOTE_TYPE = 3, MOST_ARGUMENTS = 12 };

// A note is three addresses, and then three strings.
struct note_head {
    uint64_t address;
    uint64_t base; // Of the section .stapsdt.base, which shows whether the file has been moved.
    uint64_t semaphore;
};

static bool is_writable(const struct binary *binary, uint64_t address)
{
    bool is = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
        if (address - segment.p_vaddr >= segment.p_memsz)
            continue;
        if (segment.p_type == PT_GNU_RELRO)
            return false;
        is |= segment.p_type == PT_LOAD && segment.p_flags & PF_W;
    }
    return is && address % sizeof(uint16_t) == 0;
}

static void add_site(const struct binary *binary, const char *note, size_t size,
                     sdt_site_vec *sites)
{
    struct note_head head;
    const char *texts[3];
    const char *at = note + sizeof head;
    for (size_t i = 0; i < COUNT_OF(texts); i++, at += strlen(at) + 1) {
        if (at >= note + size || !memchr(at, 0, note + size - at))
            return;
        texts[i] = at;
    }
    memcpy(&head, note, sizeof head);
    struct symbol base = binary_section(binary, ".stapsdt.base");
    uint64_t shift = base.size_bytes ? base.address - head.base : 0;
    if (head.address && binary_has_code_at(binary, head.address + shift))
        VEC_PUSH(sites, {.name = string_format("%s:%s", texts[0], texts[1]),
                         .arguments = string_copy(texts[2]),
                         .address = head.address + shift,
                         .semaphore = head.semaphore && is_writable(binary, head.semaphore + shift)
                                          ? head.semaphore + shift
                                          : 0});
}

COMPARATOR(by_address, struct sdt_site)
{
    return COMPARE(a->address, b->address);
}

sdt_site_vec sdt_read(const struct binary *binary)
{
    static const char owner[] = "stapsdt";
    sdt_site_vec sites = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE
                             ? elf_getdata(section, NULL)
                             : NULL;
        GElf_Nhdr note;
        size_t name_at = 0;
        size_t body_at = 0;
        for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name_at, &body_at));)
            if (note.n_type == NOTE_TYPE && note.n_namesz == sizeof owner &&
                memcmp((const char *)data->d_buf + name_at, owner, sizeof owner) == 0)
                add_site(binary, (const char *)data->d_buf + body_at, note.n_descsz, &sites);
    }
    VEC_SORT(&sites, by_address, NULL);
    return sites;
}

void sdt_site_fini(struct sdt_site *site)
{
    free(site->name);
    free(site->arguments);
}

void sdt_sites_fini(sdt_site_vec *sites)
{
    VEC_EACH(site, sites)
        sdt_site_fini(site);
    vec_fini(sites);
}

bool sdt_parse_sum(const struct binary *binary, const char *text, struct sdt_argument *it)
{
    for (const char *at = text + (*text == '+'); *at; at += *at == '+') {
        char *end = NULL;
        it->number =
            (int64_t)(it->number + (isdigit((uint8_t)at[*at == '-']) ? strtoull(at, &end, 0) : 0));
        if (end) {
            at = end;
            continue;
        }
        AUTO_FREE char *name = string_slice(at, strcspn(at, "+-"));
        AUTO(suggester_fini) struct suggester near;
        suggester_init(&near, name);
        struct symbol symbol = {0};
        AUTO(error_drop) struct error *error = binary_find_symbol(binary, &near, &symbol);
        if (error || !*name || !symbol.name || it->symbol)
            return false;
        it->symbol = symbol.address;
        at += strlen(name);
    }
    return true;
}

// "SIZE@OPERAND". A negative size is that of a signed number, and "8f" is that of a double.
static struct sdt_argument parse_argument(const struct binary *binary, const char *text)
{
    char *end = NULL;
    long size = strchr(text, '@') ? strtol(text, &end, 10) : 0;
    struct sdt_argument it = {.size_bytes = sizeof(uint64_t),
                              .is_signed = size < 0,
                              .is_float = end && *end == 'f',
                              .base = SDT_NO_REGISTER,
                              .index = SDT_NO_REGISTER};
    if (size < -it.size_bytes || size > it.size_bytes || (it.is_float && labs(size) < 4))
        return it;
    it.size_bytes = size ? labs(size) : it.size_bytes;
    it.is_known = sdt_parse_operand(binary, size ? strchr(text, '@') + 1 : text, &it);
    return it;
}

// A blank inside brackets, as in "[sp, 16]", separates nothing.
sdt_argument_vec sdt_arguments(const struct binary *binary, const struct sdt_site *site)
{
    sdt_argument_vec arguments = {0};
    for (const char *at = site->arguments;
         *(at += strspn(at, " ")) && arguments.count < MOST_ARGUMENTS;) {
        AUTO(vec_fini) byte_vec bytes = {0};
        for (int depth = 0; *at && (*at != ' ' || depth); at++) {
            depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
            if (*at != ' ')
                VEC_PUSH(&bytes, *at);
        }
        AUTO_FREE char *text = bytes_take_string(&bytes);
        VEC_PUSH(&arguments, parse_argument(binary, text));
    }
    return arguments;
}
