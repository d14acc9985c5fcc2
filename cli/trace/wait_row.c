#include "trace/wait_row.h"

#include "base/text.h"
#include <xxhash.h>

const char *const wait_kind_names[] = {"mutex", "rwlock", "condition", "semaphore", "barrier",
                                       "join",  "futex",  "file",      "pipe",      "socket",
                                       "poll",  "sleep",  "child",     "other",     NULL};

enum { ROW_WORDS = sizeof(struct wait_row) / sizeof(uint64_t) };

union row_words {
    struct wait_row row;
    uint64_t words[ROW_WORDS];
};

// It is not known when its pauses were, so each part gets a share.
bool wait_row_clip(struct wait_row *row, uint64_t from_ns, uint64_t to_ns)
{
    uint64_t start_ns = wait_start_ns(row);
    if (start_ns >= from_ns && row->end_ns <= to_ns)
        return true;
    uint64_t end_ns = MIN(row->end_ns, to_ns);
    if (end_ns <= MAX(start_ns, from_ns))
        return false;
    uint64_t part_ns = end_ns - MAX(start_ns, from_ns);
    row->paused_ns =
        MIN((unsigned __int128)row->paused_ns * part_ns / (row->end_ns - start_ns), part_ns);
    row->wait_ns = row->max_ns = part_ns - row->paused_ns;
    row->blocked_ns = MIN(row->blocked_ns, row->wait_ns);
    row->lead_ns -= MIN(row->lead_ns, row->end_ns - end_ns);
    row->end_ns = end_ns;
    return true;
}

void wait_row_add(struct wait_row *sum, const struct wait_row *row)
{
    sum->wait_ns += row->wait_ns;
    sum->lead_ns += row->lead_ns;
    sum->hold_ns += row->hold_ns;
    sum->bytes += row->bytes;
    sum->blocked_ns += row->blocked_ns;
    sum->errors += row->errors;
    sum->inferred += row->inferred;
    sum->count += row->count;
    sum->max_ns = MAX(sum->max_ns, row->max_ns);
}

struct wait_row *wait_sums_find(const struct wait_sums *sums, const struct wait_row *row)
{
    uint32_t number = map_get(&sums->by_hash, XXH3_64bits(row, WAIT_KEY_BYTES));
    return number ? &sums->rows.items[number - 1] : NULL;
}

struct wait_row *wait_sums_add(struct wait_sums *sums, const struct wait_row *row)
{
    struct wait_row *sum = wait_sums_find(sums, row);
    if (!sum) {
        sum = memcpy(VEC_ADD(&sums->rows), row, WAIT_KEY_BYTES);
        map_put(&sums->by_hash, XXH3_64bits(row, WAIT_KEY_BYTES), sums->rows.count);
    }
    wait_row_add(sum, row);
    return sum;
}

void wait_sums_fini(struct wait_sums *sums)
{
    vec_fini(&sums->rows);
    map_fini(&sums->by_hash);
}

// A block of varints, without the zeros at its end. None is as long as 2^14 bytes.
static void put_words(byte_vec *bytes, const uint64_t *words, size_t count)
{
    uint8_t fields[ROW_WORDS * VARINT_MOST_BYTES];
    uint8_t *end = fields;
    while (count && !words[count - 1])
        count--;
    for (size_t i = 0; i < count; i++)
        end = varint_write(end, words[i]);
    put_block(bytes, fields, end - fields);
}

// This is most of the time that reading takes, so it makes no call for each word.
static void get_words(struct cursor fields, uint64_t *words, size_t count)
{
    enum { MORE = 0x80, BITS = 7 };
    memset(words, 0, count * sizeof *words);
    uint64_t word = 0;
    unsigned shift = 0;
    for (const uint64_t *end = words + count; fields.at < fields.end && words < end; fields.at++) {
        uint64_t goes_on = *fields.at / MORE;
        *words = word |= (uint64_t)(*fields.at % MORE) << shift % 64;
        words += !goes_on;
        word &= -goes_on;
        shift = (shift + BITS) & -goes_on;
    }
}

// A single wait's last fields become zero.
void wait_row_put(byte_vec *bytes, const struct wait_row *row, uint64_t *previous_ns)
{
    union row_words it = {*row};
    it.row.end_ns = zigzag(row->end_ns - *previous_ns);
    it.row.count ^= 1;
    it.row.max_ns = row->wait_ns - row->max_ns;
    *previous_ns = row->end_ns;
    put_words(bytes, it.words, ROW_WORDS);
}

void wait_row_get(struct cursor *cursor, struct wait_row *row, uint64_t *previous_ns)
{
    get_words(cursor_block(cursor), (uint64_t *)row, ROW_WORDS);
    row->end_ns = *previous_ns += unzigzag(row->end_ns);
    row->count ^= 1;
    row->max_ns = row->wait_ns - row->max_ns;
}

void wait_result_put(byte_vec *bytes, const struct wait_result *it)
{
    const uint64_t words[] = {zigzag(it->value), it->waker,   it->waker_path,
                              it->wake_ns,       it->hold_ns, it->is_inferred};
    for (size_t i = 0; i < (it->waker ? COUNT_OF(words) : 1); i++)
        put_varint(bytes, words[i]);
}

struct wait_result wait_result_get(const byte_vec *bytes)
{
    uint64_t words[sizeof(struct wait_result) / sizeof(uint64_t)];
    struct wait_result result;
    get_words(cursor_over(bytes), words, COUNT_OF(words));
    words[0] = unzigzag(words[0]);
    memcpy(&result, words, sizeof result);
    return result;
}

// clang-format off
enum ownership ownership_of(const char *name, const char *module_path)
{
    static const char *const language_files[] = {
        "libc.so", "ld-linux", "libstdc++.so", "libc++", "libgcc_s.so", "libstd-", "libgomp.so",
        "libomp.so", "libasan.so", "libtsan.so", KERNEL_MODULE, WAITS_MODULE, NULL};
    static const char *const language_names[] = {
        "std::", "__gthread_", "__gnu_cxx::", "__glibcxx_", "core::", "alloc::", "<std::",
        "<core::", "<alloc::", "<&std::", "__rust_", "execute_native_thread_routine", NULL};
    static const char *const library_folders[] = {"/usr/lib", "/lib", NULL};
    // clang-format on
    if (text_prefix_size(path_base(module_path), language_files) ||
        (name && text_prefix_size(name, language_names)))
        return OF_LANGUAGE;
    return text_prefix_size(module_path, library_folders) && strstr(module_path, ".so")
               ? OF_SYSTEM
               : OF_PROGRAM;
}
