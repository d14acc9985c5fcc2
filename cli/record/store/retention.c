#include "record/store/retention.h"

#include <sys/statvfs.h>

#include "base/monotonic.h"
#include "base/text.h"

enum {
    SECOND_NS = 1000000000,
    SAVING_TIME_SHARE = 20, // Saving takes at most this part of the recorder's time.
    SUMS_AGE_SHARE = 4,
    MOST_AUTOMATIC_SNAPSHOTS = 100,
};

static uint64_t default_limit_bytes(int fd)
{
    const uint64_t most_room_bytes = 2000000000;
    struct statvfs disk;
    if (fstatvfs(fd, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    return free_bytes - MIN(free_bytes / 10, most_room_bytes);
}

void retention_init(struct retention *retention, const struct record_options *options,
                    struct store *store, struct code_map *code_map, struct staged_file *output)
{
    uint64_t limit_bytes = options->limit_bytes ? options->limit_bytes
                           : output->is_stream  ? UINT64_MAX
                                                : default_limit_bytes(output->fd);
    *retention = (struct retention){.options = options,
                                    .store = store,
                                    .notes = code_map->notes,
                                    .output = output,
                                    .limit_bytes = limit_bytes};
    chunk_buffer_init(&retention->buffer, options->ring_bytes);
    writer_init(&store->writer, output->fd,
                options->summary || options->ring_bytes ? &retention->buffer : NULL);
    store->registry = (struct registry){.writer = &store->writer};
    summary_init(&store->summary, code_map);
    store->summary_from_bytes = options->summary      ? 0
                                : options->ring_bytes ? UINT64_MAX
                                                      : limit_bytes - limit_bytes / 10;
    store->waits = (struct wait_log){&store->writer, .sums_from_bytes = store->summary_from_bytes};
}

void retention_fini(struct retention *retention)
{
    if (!retention->store)
        return;
    chunk_buffer_fini(&retention->buffer);
    summary_fini(&retention->store->summary);
    wait_log_fini(&retention->store->waits);
    vec_fini(&retention->store->open_heap);
    vec_fini(&retention->store->off_cpu);
    writer_fini(&retention->store->writer);
}

static struct saving saving_of(const struct writer *writer)
{
    return (struct saving){
        .tally = writer->written, .size_bytes = writer->size_bytes, .failure = writer->failure};
}

static struct saving write_all_kept(struct retention *retention, int fd, enum record_type type,
                                    struct end_record end)
{
    struct store *store = retention->store;
    summary_prepare(&store->summary);
    writer_flush_records(&store->writer);
    struct writer writer;
    writer_init(&writer, fd, NULL);
    writer_copy_chunk_buffer(&writer, &retention->buffer);
    end.time_ns = summary_end_ns(&store->summary, end.time_ns);
    summary_write(&store->summary, &writer, end.time_ns, false);
    wait_log_save(&store->waits, &writer, false);
    VEC_EACH(record, &store->open_heap)
        writer_record(&writer, RECORD_HEAP, 0, record);
    VEC_EACH(it, &store->off_cpu)
        writer_record(&writer, RECORD_OFF_CPU, it->thread, &it->record);
    end.whole_from_ns = retention->buffer.whole_from_ns;
    end.dropped_calls = retention->buffer.dropped_calls;
    writer_record(&writer, type, 0, &end);
    writer_flush_records(&writer);
    struct saving saving = saving_of(&writer);
    writer_fini(&writer);
    return saving;
}

// If it fails, the earlier saving stays, unless the file is written in place.
static void save(struct retention *retention, enum record_type type, struct end_record end)
{
    struct staged_file fresh;
    AUTO(error_drop) struct error *error = output_open_successor(retention->output, &fresh);
    struct saving saving =
        error ? (struct saving){.failure = errno} : write_all_kept(retention, fresh.fd, type, end);
    if (!saving.failure && !output_replace(retention->output, &fresh))
        saving.failure = errno;
    if (!error && !fresh.temporary)
        retention->saved = saving;
    retention->saved.failure = saving.failure;
    staged_file_close(&fresh);
}

static void append_summary(struct retention *retention, uint64_t now_ns)
{
    struct store *store = retention->store;
    if (!retention->limit_reached_ns) {
        retention->limit_reached_ns = now_ns;
        notes_add(retention->notes, 0,
                  "the trace neared its limit of %s, and went on as a summary: counts and times "
                  "are whole, but the timeline ends early; raise --limit, or record less",
                  text_size(retention->limit_bytes).text);
    }
    summary_prepare(&store->summary);
    summary_write(&store->summary, &store->writer, now_ns, true);
    // They add up. Past the limit they come ever more seldom, or they would fill the disk.
    if (store->writer.size_bytes >= retention->limit_bytes)
        retention->save_due_ns = now_ns + (now_ns - retention->limit_reached_ns) / SUMS_AGE_SHARE;
}

void retention_serve(struct retention *retention, uint64_t now_ns)
{
    struct store *store = retention->store;
    if (now_ns < retention->save_due_ns)
        return;
    if (!store->writer.chunk_buffer) {
        if (store->summary.threads.count)
            append_summary(retention, now_ns);
        wait_log_save(&store->waits, &store->writer, true);
        writer_record(&store->writer, RECORD_CHECKPOINT, 0,
                      &(struct end_record){.time_ns = now_ns});
        writer_flush_records(&store->writer);
        return;
    }
    uint64_t start_ns = monotonic_ns();
    if (!retention->output->is_stream)
        save(retention, RECORD_CHECKPOINT, (struct end_record){.time_ns = now_ns});
    retention->save_due_ns = retention->options->summary
                                 ? now_ns + SAVING_TIME_SHARE * (monotonic_ns() - start_ns)
                                 : UINT64_MAX;
}

bool retention_admits_snapshot(struct retention *retention, uint64_t now_ns)
{
    if (now_ns < retention->snapshot_due_ns)
        return false;
    if (retention->automatic_count == MOST_AUTOMATIC_SNAPSHOTS) {
        notes_add(retention->notes, 0,
                  "the program asked for more than %d snapshots, and the rest were not taken",
                  MOST_AUTOMATIC_SNAPSHOTS);
        retention->snapshot_due_ns = UINT64_MAX;
        return false;
    }
    retention->automatic_count++;
    retention->snapshot_due_ns = now_ns + SECOND_NS;
    return true;
}

// An earlier run's snapshots keep their numbers.
struct error *retention_snapshot(struct retention *retention, struct end_record end, char **path)
{
    if (!retention->store->writer.chunk_buffer || !retention->output->path)
        return error_new("a snapshot needs --ring or --summary, and a trace with a name");
    AUTO_FREE char *name = NULL;
    do {
        free(name);
        name = string_format("%s.%u", retention->output->path, ++retention->snapshot_number);
    } while (access(name, F_OK) == 0);
    AUTO(staged_file_close) struct staged_file file;
    TRY(output_open(&file, name));
    end.is_snapshot = true;
    if ((errno = write_all_kept(retention, file.fd, RECORD_END, end).failure))
        return error_errno("cannot write '%s'", name);
    TRY(output_commit(&file));
    *path = TAKE(name);
    return NULL;
}

void retention_finish(struct retention *retention, struct end_record end)
{
    struct writer *writer = &retention->store->writer;
    if (writer->chunk_buffer) {
        save(retention, RECORD_END, end);
        return;
    }
    if (retention->store->summary.threads.count)
        append_summary(retention, end.time_ns);
    wait_log_save(&retention->store->waits, writer, true);
    writer_record(writer, RECORD_END, 0, &end);
    writer_flush_records(writer);
    retention->saved = saving_of(writer);
}
