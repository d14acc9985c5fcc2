// A function reads its return address if it strips the signature from x30, as compilers do for
// __builtin_return_address(), if it uses x30 before anything has written to it, or if it loads the
// link of its frame record into another register. To save it on the stack is no use.
#include "symbols/return_uses.h"

#include "symbols/arch/aarch64/decoded.h"

static bool saves(uint32_t word)
{
    struct transfer it = transfer_of(word);
    return it.count && !it.is_load && (RN(word) == A64_SP || RN(word) == A64_FP || RN(word) == 18);
}

static bool takes_link(uint32_t word, bool has_record)
{
    return word == 0xd50320ff || (word & ~31U) == 0xdac143e0 || // xpaclri, xpaci
           (has_record && a64_is_load(word) && RN(word) == A64_FP && RD(word) != A64_LR &&
            a64_load_offset(word) == sizeof(uint64_t));
}

void return_use_read(struct return_uses *uses, const struct symbol *function,
                     struct return_use *use)
{
    bool has_link = true;
    bool has_record = false;
    struct sweep sweep;
    for (sweep_init(&sweep, uses->binary, function->address, function->size_bytes);
         sweep_next(&sweep);) {
        const struct decoded *it = &sweep.it;
        struct effects effects = effects_of(it->word);
        if (it->target && it->flow != FLOW_CALL)
            return_uses_note_jump(uses, function, it->target);
        bool returns = it->flow == FLOW_RETURN ||
                       (decoded_is_indirect(it) && RN(it->word) == A64_LR && has_link);
        use->returns |= returns;
        use->reads |= takes_link(it->word, has_record) ||
                      (has_link && effects.reads >> A64_LR & 1 && !returns && !saves(it->word));
        has_link &= !(effects.writes >> A64_LR & 1);
        if (effects.writes >> A64_FP & 1 && !transfer_of(it->word).count)
            has_record = addend_of(it->word, &(int64_t){0}) && RN(it->word) == A64_SP;
    }
}

// It takes a value from a register that belongs to the caller, as the start of a coroutine does.
bool return_use_begins_uncalled(const struct binary *binary, const struct symbol *function)
{
    uint32_t callers = SURVIVING_REGISTERS & ~(1U << A64_FP);
    struct sweep sweep;
    for (sweep_init(&sweep, binary, function->address, function->size_bytes); sweep_next(&sweep);) {
        struct effects effects = effects_of(sweep.it.word);
        struct transfer transfer = transfer_of(sweep.it.word);
        bool stores = transfer.count && !transfer.is_load;
        if (effects.reads & callers & (stores ? 1U << RN(sweep.it.word) : UINT32_MAX))
            return true;
        if (sweep.it.flow != FLOW_ON && sweep.it.flow != FLOW_CONDITIONAL)
            break;
        callers &= ~(effects.reads | effects.writes);
    }
    return false;
}
