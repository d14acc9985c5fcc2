// What the CPU and the loader offer beyond Armv8.0.
#include "base/runtime.h"

// From the kernel's Documentation/arch/arm64/elf_hwcaps.rst; older headers lack some.
enum { HAS_SVE = 1 << 22, HAS2_BTI = 1 << 17, HAS2_SME = 1 << 23, HAS2_SME_FA64 = 1 << 30 };
enum { PROTECTION_BTI = 0x10 };

uint32_t arch_features;

void arch_take_capabilities(uint64_t first, uint64_t second)
{
    arch_features = !!(first & HAS_SVE) << FEATURE_SVE_BIT |
                    !!(second & HAS2_SME) << FEATURE_SME_BIT |
                    !!(second & HAS2_SME_FA64) << FEATURE_STREAMING_FFR_BIT |
                    !!(second & HAS2_BTI) << FEATURE_BTI_BIT;
}

// The segment is one note, whose properties are each a type, a size and that many bytes.
static bool asks_for_bti(const uint32_t *note, size_t size)
{
    enum { HEADER_WORDS = 4 };
    size_t count = size / sizeof *note;
    for (size_t at = HEADER_WORDS; at + 2 < count; at += 2 + (note[at + 1] + 7UL) / 8 * 2)
        if (note[at] == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
            return note[at + 2] & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
    return false;
}

int arch_code_protection(const struct dl_phdr_info *module)
{
    for (size_t i = 0; arch_features >> FEATURE_BTI_BIT & 1 && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type == PT_GNU_PROPERTY &&
            asks_for_bti((const uint32_t *)(module->dlpi_addr + header->p_vaddr), header->p_memsz))
            return PROTECTION_BTI;
    }
    return 0;
}
