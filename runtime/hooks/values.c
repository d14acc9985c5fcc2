#include "hooks/values.h"

#include <errno.h>
#include <sys/uio.h>

#include "counters/counters.h"
#include "hooks/emit.h"
#include "session/connection.h"

// The kernel does the reading, so a bad address cannot fault. Gives how many bytes there were.
static size_t read_safely(void *to, uintptr_t from, size_t size)
{
    size_t first =
        LEAST_PAGE_BYTES - from % LEAST_PAGE_BYTES; // A part is read whole or not at all.
    first = first < size ? first : size;
    struct iovec parts[] = {{(void *)from, first}, {(void *)(from + first), size - first}};
    long result =
        from ? SYS(process_vm_readv, this_thread.tid, (&(struct iovec){to, size}), 1, parts, 2) : 0;
    if (result == -EPERM || result == -ENOSYS)
        connection_count_loss(RUNTIME_LOST_VALUES, 1);
    return result < 0 ? 0 : result;
}

// `length` is SIZE_MAX for a string that ends with a NUL.
static void emit_text(uint64_t label, uintptr_t address, size_t length)
{
    uint64_t words[TEXT_LIMIT_BYTES / sizeof(uint64_t) + 1] = {0};
    size_t wanted = length <= TEXT_LIMIT_BYTES ? length : TEXT_LIMIT_BYTES + 1;
    size_t found = wanted ? read_safely(words, address, wanted) : 0;
    size_t size = length == SIZE_MAX ? 0 : found;
    while (size < found && ((const char *)words)[size])
        size++;
    bool is_cut = size > TEXT_LIMIT_BYTES || (length == SIZE_MAX ? size == found : size < length);
    size -= size > TEXT_LIMIT_BYTES;
    emit_value(label, wanted && !found ? TEXT_UNREADABLE : size << 1 | is_cut);
    for (size_t i = 0; i * sizeof *words < size; i++)
        emit_value(label, words[i]);
}

static void emit_string_object(uint64_t label, uintptr_t address)
{
    struct {
        uintptr_t text;
        size_t length;
    } object = {0};
    if (read_safely(&object, address, sizeof object) == sizeof object && object.length != SIZE_MAX)
        emit_text(label, object.text, object.length);
    else
        emit_value(label, TEXT_UNREADABLE);
}

static uint64_t fetch_word(struct fetch fetch, const uintptr_t *saved, const struct frame *frame)
{
    uintptr_t cfa = frame->slot + sizeof cfa;
    uint64_t word = 0;
    if (fetch.kind == FETCH_REGISTER)
        return arch_saved_register(saved, fetch.number);
    if (fetch.kind == FETCH_FLOAT)
        return arch_float_word(fetch.number);
    if (fetch.kind == FETCH_FRAME) {
        copy_bytes(&word, (const void *)(cfa - fetch.number), sizeof word);
        return word;
    }

    if (fetch.kind == FETCH_RESULT)
        return CPU_RETURNS_ADDRESS ? arch_saved_register(saved, CPU_RESULT_REGISTER)
                                   : *frame->result;

    // What was asked for by hand may lie past the top of a small stack.
    uintptr_t address = cfa + fetch.number;
    if ((address + sizeof word - 1) / LEAST_PAGE_BYTES == frame->slot / LEAST_PAGE_BYTES)
        return *(const uint64_t *)address;
    read_safely(&word, address, sizeof word);
    return word;
}

static uint64_t fetch_through(struct fetch fetch, uint64_t word)
{
    uint64_t found = fetch.through ? 0 : word;
    if (fetch.through)
        read_safely(&found, word + fetch.through - 1, sizeof found);
    return found;
}

uintptr_t values_result_address(const struct frame *frame, const uintptr_t *saved)
{
    return fetch_word(frame->site->fetch_list->result_address, saved, frame);
}

void values_emit(const struct frame *frame, bool of_result, const uintptr_t *saved)
{
    UNCOUNTED;
    const struct site *site = frame->site;
    const struct fetch_list *fetch_list = site->fetch_list;
    const struct fetch *fetches = fetch_list->fetches + (of_result ? fetch_list->counts[0] : 0);
    uint64_t latest[2] = {0};
    uint64_t start = 0; // Reading memory takes a system call, which is a pause.
    for (size_t i = 0; i < fetch_list->counts[of_result]; i++) {
        uint64_t label = value_label(site->function, of_result, i == 0);
        if (!start && (fetches[i].kind >= FETCH_STRING || fetches[i].through))
            start = connection_ticks();
        if (fetches[i].kind == FETCH_STRING) {
            emit_text(label, latest[0], SIZE_MAX);
        } else if (fetches[i].kind == FETCH_STRING_VIEW) {
            emit_text(label, latest[1], latest[0] - (latest[0] == SIZE_MAX));
        } else if (fetches[i].kind == FETCH_STRING_OBJECT) {
            emit_string_object(label, latest[0]);
        } else {
            latest[1] = latest[0];
            latest[0] = fetch_through(fetches[i], fetch_word(fetches[i], saved, frame));
            emit_value(label, latest[0]);
        }
    }
    if (start)
        emit_pause(start);
}
