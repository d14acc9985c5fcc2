#include "symbols/imports.h"

#include <cpu.h>
#include <gelf.h>

#include "symbols/instructions.h"

static void add_section(Elf *elf, Elf_Scn *section, const GElf_Shdr *header, symbol_vec *imports)
{
    GElf_Shdr table_header;
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    if (!gelf_getshdr(table, &table_header) || table_header.sh_type != SHT_DYNSYM)
        return;
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &entry); i++) {
        if (!cpu_fills_import(GELF_R_TYPE(entry.r_info)) ||
            !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(entry.r_info), &symbol))
            continue;
        const char *name = elf_strptr(elf, table_header.sh_link, symbol.st_name);
        if (name && *name)
            VEC_PUSH(imports, {.address = entry.r_offset,
                               .size_bytes = sizeof(uint64_t),
                               .name = name,
                               .imported = true});
    }
}

static int compare_addresses(const void *a, const void *b, UNUSED void *unused)
{
    return COMPARE(((const struct symbol *)a)->address, ((const struct symbol *)b)->address);
}

symbol_vec imports_collect(const struct binary *binary)
{
    symbol_vec imports = {0};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            add_section(binary->elf, section, &header, &imports);
    VEC_SORT(&imports, compare_addresses, NULL);
    return imports;
}

symbol_vec exports_collect(const struct binary *binary)
{
    symbol_vec exports = {0};
    GElf_Shdr header;
    GElf_Sym it;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_DYNSYM)
            continue;
        for (int i = 0; gelf_getsym(elf_getdata(section, NULL), i, &it); i++) {
            const char *name = elf_strptr(binary->elf, header.sh_link, it.st_name);
            int type = GELF_ST_TYPE(it.st_info);
            if (name && it.st_shndx != SHN_UNDEF &&
                (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE))
                VEC_PUSH(&exports, {.address = it.st_value,
                                    .size_bytes = type == STT_FUNC ? it.st_size : 0,
                                    .name = name});
        }
    }
    return exports;
}

bool exports_find(const struct binary *binary, const char *name, GElf_Sym *symbol)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        Elf_Data *table = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM
                              ? elf_getdata(section, NULL)
                              : NULL;
        for (int i = 0; gelf_getsym(table, i, symbol); i++) {
            const char *found = elf_strptr(binary->elf, header.sh_link, symbol->st_name);
            if (found && symbol->st_shndx != SHN_UNDEF && strcmp(found, name) == 0)
                return true;
        }
    }
    return false;
}

const struct symbol *imports_through_plt(const struct binary *binary, const symbol_vec *imports,
                                         uint64_t address)
{

    struct instruction it;
    for (int i = 0; i < CPU_PLT_INSTRUCTIONS && instruction_decode(binary, address, false, &it);
         i++) {
        if (it.is_jump)
            return symbols_find(imports, it.operand_address);
        address += it.size_bytes;
    }
    return NULL;
}
