#include "base/runtime.h"

void arch_return_entry(void);

// call arch_return_entry; notrack jmp *entry(%rip). Each stub has a jump of its own, which always
// goes to the same place and so is always predicted.
void arch_write_stub(uint8_t code[STUB_BYTES], uintptr_t address)
{
    enum { CALL_END = 5, JUMP_END = 12, TRAP = 0xcc };
    int32_t to_hook = (int32_t)((uintptr_t)arch_return_entry - (address + CALL_END));
    int32_t to_entry = STUB_POOL_BYTES - JUMP_END;

    code[0] = 0xe8;
    copy_bytes(code + 1, &to_hook, sizeof to_hook);
    copy_bytes(code + CALL_END, "\x3e\xff\x25", 3);
    copy_bytes(code + CALL_END + 3, &to_entry, sizeof to_entry);
    for (int i = JUMP_END; i < STUB_BYTES; i++)
        code[i] = TRAP;
}
