// libdw gives each rule as a DWARF expression, and leaves its evaluation to us. Frame tables use
// few of the operations: those of signal frames, realigned stacks, PLTs and written-out assembly.
#include "symbols/frame_step.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { MOST_OPERANDS = 16, WORD_BITS = 64 };

struct machine {
    const struct stack_copy *stack;
    const uint64_t *registers;
    uint64_t frame_address;
    uint64_t operands[MOST_OPERANDS];
    size_t count;
};

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->count == MOST_OPERANDS)
        return false;
    machine->operands[machine->count++] = value;
    return true;
}

static bool push_register(struct machine *machine, uint64_t number, uint64_t offset)
{
    return number < CPU_REGISTER_COUNT && push(machine, machine->registers[number] + offset);
}

static bool combine(unsigned atom, uint64_t *left, uint64_t right)
{
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left = right < WORD_BITS ? *left << right : 0;
        return true;
    case DW_OP_shr:
        *left = right < WORD_BITS ? *left >> right : 0;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_lt:
        *left = (int64_t)*left < (int64_t)right;
        return true;
    default:
        return false;
    }
}

static bool execute(struct machine *machine, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(machine, op->atom - DW_OP_breg0, op->number);
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
        return push_register(machine, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
    if (op->atom == DW_OP_call_frame_cfa)
        return push(machine, machine->frame_address);
    if (!machine->count)
        return false;

    uint64_t *top = &machine->operands[machine->count - 1];
    switch (op->atom) {
    case DW_OP_deref:
        return stack_copy_read(machine->stack, *top, top);
    case DW_OP_plus_uconst:
        *top += op->number;
        return true;
    case DW_OP_dup:
        return push(machine, *top);
    case DW_OP_drop:
        machine->count--;
        return true;
    case DW_OP_stack_value:
        return true;
    default:
        return --machine->count && combine(op->atom, top - 1, *top);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result)
{
    machine->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!execute(machine, &ops[i]))
            return false;
    if (machine->count)
        *result = machine->operands[machine->count - 1];
    return machine->count > 0;
}

// False if the register was not saved, or its place is not in the copy of the stack.
static bool restore(struct machine *machine, Dwarf_Frame *frame, int number, uint64_t *value)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    uint64_t result = 0;
    if (dwarf_frame_register(frame, number, room, &ops, &count) != 0 ||
        !evaluate(machine, ops, count, &result))
        return false;
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        return stack_copy_read(machine->stack, result, value);
    *value = result;
    return true;
}

static bool is_unchanged(Dwarf_Frame *frame, int number)
{
    Dwarf_Op room[3];
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return dwarf_frame_register(frame, number, room, &ops, &count) == 0 && !ops;
}

enum frame_step frame_step(const struct binary *binary, uint64_t address,
                           const struct stack_copy *stack, uint64_t registers[CPU_REGISTER_COUNT])
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (!binary->frame_table || dwarf_cfi_addrframe(binary->frame_table, address, &frame) != 0)
        return STEP_NO_RULE;

    struct machine machine = {.stack = stack, .registers = registers};
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 ||
        !evaluate(&machine, ops, count, &machine.frame_address))
        return STEP_FAILED;

    uint64_t callers[CPU_REGISTER_COUNT];
    memcpy(callers, registers, sizeof callers);
    callers[CPU_DWARF_SP] = machine.frame_address;
    for (int number = 0; number < CPU_DWARF_IP; number++)
        restore(&machine, frame, number, &callers[number]);
    int return_column = dwarf_frame_info(frame, NULL, NULL, NULL);
    callers[CPU_DWARF_IP] = registers[CPU_DWARF_RETURN];
    if ((!restore(&machine, frame, return_column, &callers[CPU_DWARF_IP]) &&
         !is_unchanged(frame, return_column)) ||
        callers[CPU_DWARF_SP] < registers[CPU_DWARF_SP] ||
        (callers[CPU_DWARF_SP] == registers[CPU_DWARF_SP] &&
         callers[CPU_DWARF_IP] == registers[CPU_DWARF_IP]))
        return STEP_FAILED;
    memcpy(registers, callers, sizeof callers);
    return STEP_TAKEN;
}
