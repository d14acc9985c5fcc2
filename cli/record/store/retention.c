#include "record/store/retention.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/monotonic.h"
#include "base/text.h"
#include "console/options.h"

enum {
    SECOND_NS = 1000000000,
    SAVING_TIME_SHARE = 20, // Saving takes at most this part of the recorder's time.
    SUMS_AGE_SHARE = 4,
    MOST_AUTOMATIC_SNAPSHOTS = 100,
};

#define FIELD(name) offsetof(struct keep_options, name)

const struct option_group keep_option_group = {
    "Long runs",
    (const struct option_spec[]){
        {"summary", 0, parse_flag, FIELD(summary), NULL,
         "Keep the call tree, counters and histograms, and no timeline"},
        {"ring", 0, parse_size, FIELD(ring_bytes), "SIZE",
         "Keep only the newest calls that fit in SIZE, in memory, and save them at the end"},
        {"limit", 0, parse_size, FIELD(limit_bytes), "SIZE",
         "Go on as a summary when the trace nears SIZE; the default leaves the disk some room"},
        {0},
    },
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

struct error *retention_init(struct retention *retention, const struct keep_options *options,
                             struct pipeline *pipeline, struct output *output, unsigned *mode)
{
    int given = options->summary + (options->ring_bytes > 0) + (options->limit_bytes > 0);
    if (given > 1)
        return error_new("--summary, --ring and --limit each bound the trace; choose one");
    if (given && (*mode & MODE_COUNTED || (*mode && !options->limit_bytes)))
        return error_new("this mode keeps little anyway, and counts over the whole run; leave out "
                         "--summary, --ring and --limit");
    bool is_kept = options->summary || options->ring_bytes;
    if (is_kept && pipeline->counts_heap)
        return error_of_kind(
            ERROR_NOT_IN_SUMMARY,
            error_new(
                "--heap needs the whole timeline, to place leaks; leave out --summary and --ring"));
    if (options->summary && argspecs_exist(&pipeline->code_map.argspecs) &&
        !pipeline->code_map.rules.triggers.any.conditions)
        return error_of_kind(
            ERROR_NOT_IN_SUMMARY,
            error_new(
                "--summary keeps no single calls, and so no values; leave out -a, -A and -R"));
    if (!is_kept && pipeline->code_map.rules.triggers.any.has_snapshot)
        return error_new("a snapshot is of --ring or --summary; add one of them");
    *retention = (struct retention){
        pipeline, output, {.limit_bytes = options->ring_bytes}, .is_summary = options->summary};
    retention->limit_bytes = options->limit_bytes ? options->limit_bytes
                             : output->is_stream  ? UINT64_MAX
                                                  : default_limit_bytes(output->fd);
    pipeline->sums_from_bytes = options->summary ? 0
                                : is_kept        ? UINT64_MAX
                                          : retention->limit_bytes - retention->limit_bytes / 10;
    *mode |= options->summary ? MODE_SUMMARY : is_kept ? MODE_RING : 0;
    writer_init(&pipeline->writer, output->fd, is_kept ? &retention->chunk_buffer : NULL);
    return NULL;
}

void retention_fini(struct retention *retention)
{
    chunk_buffer_fini(&retention->chunk_buffer);
}

// Gives an errno, or 0.
static int write_all_kept(struct retention *retention, int fd, enum record_type type,
                          struct end_record end)
{
    struct pipeline *pipeline = retention->pipeline;
    summary_prepare(&pipeline->summary, &pipeline->code_map);
    writer_flush_records(&pipeline->writer);
    struct writer writer;
    writer_init(&writer, fd, NULL);
    writer_copy_chunk_buffer(&writer, &retention->chunk_buffer);
    end.time_ns = summary_end_ns(&pipeline->summary, end.time_ns);
    summary_write(&pipeline->summary, &writer, end.time_ns, false);
    end.whole_from_ns = retention->chunk_buffer.whole_from_ns;
    end.dropped_calls = retention->chunk_buffer.dropped_calls;
    writer_record(&writer, type, 0, &end);
    writer_flush_records(&writer);
    retention->saved = (struct writer){.failure = writer.failure,
                                       .size_bytes = writer.size_bytes,
                                       .call_count = writer.call_count};
    writer_fini(&writer);
    return retention->saved.failure;
}

// If it fails, the earlier saving stays.
static void save(struct retention *retention, enum record_type type, struct end_record end)
{
    struct output fresh;
    AUTO(error_drop) struct error *error = output_open_successor(retention->output, &fresh);
    retention->saved.failure = error ? errno : write_all_kept(retention, fresh.fd, type, end);
    if (!retention->saved.failure && !output_replace(retention->output, &fresh))
        retention->saved.failure = errno;
    output_close(&fresh);
}

static void append_sums(struct retention *retention, uint64_t now_ns)
{
    struct pipeline *pipeline = retention->pipeline;
    if (!retention->limit_reached_ns) {
        retention->limit_reached_ns = now_ns;
        notes_add(pipeline->code_map.notes, 0,
                  "the trace neared its limit of %s, and went on as a summary: counts and times "
                  "are whole, but the timeline ends early%s; raise --limit, or record less",
                  text_size(retention->limit_bytes).text,
                  pipeline->counts_heap ? ", and later leaks are missing" : "");
    }
    summary_prepare(&pipeline->summary, &pipeline->code_map);
    summary_write(&pipeline->summary, &pipeline->writer, now_ns, true);
    // They add up. Past the limit they come ever more seldom, or they would fill the disk after
    // all.
    if (pipeline->writer.size_bytes >= retention->limit_bytes)
        retention->save_due_ns = now_ns + (now_ns - retention->limit_reached_ns) / SUMS_AGE_SHARE;
}

void retention_serve(struct retention *retention, uint64_t now_ns)
{
    struct pipeline *pipeline = retention->pipeline;
    if (now_ns < retention->save_due_ns)
        return;
    if (!pipeline->writer.chunk_buffer) {
        if (pipeline->summary.threads.count)
            append_sums(retention, now_ns);
        writer_record(&pipeline->writer, RECORD_CHECKPOINT, 0,
                      &(struct end_record){.time_ns = now_ns});
        writer_flush_records(&pipeline->writer);
        return;
    }
    uint64_t start_ns = monotonic_ns();
    if (!retention->output->is_stream)
        save(retention, RECORD_CHECKPOINT, (struct end_record){.time_ns = now_ns});
    retention->save_due_ns = retention->is_summary
                                 ? now_ns + SAVING_TIME_SHARE * (monotonic_ns() - start_ns)
                                 : UINT64_MAX;
}

bool retention_admits_snapshot(struct retention *retention, uint64_t now_ns)
{
    if (now_ns < retention->snapshot_due_ns)
        return false;
    if (retention->automatic_count == MOST_AUTOMATIC_SNAPSHOTS) {
        notes_add(retention->pipeline->code_map.notes, 0,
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
    if (!retention->pipeline->writer.chunk_buffer || !retention->output->path)
        return error_new("a snapshot needs --ring or --summary, and a trace with a name");
    AUTO(free_pointer) char *name = NULL;
    do {
        free(name);
        name = string_format("%s.%u", retention->output->path, ++retention->snapshot_number);
    } while (access(name, F_OK) == 0);
    AUTO(output_close) struct output file;
    TRY(output_open(&file, name));
    end.is_snapshot = true;
    if ((errno = write_all_kept(retention, file.fd, RECORD_END, end)))
        return error_errno("cannot write '%s'", name);
    TRY(output_commit(&file));
    *path = TAKE(name);
    return NULL;
}

void retention_finish(struct retention *retention, struct end_record end)
{
    struct writer *writer = &retention->pipeline->writer;
    if (writer->chunk_buffer) {
        save(retention, RECORD_END, end);
        return;
    }
    if (retention->pipeline->summary.threads.count)
        append_sums(retention, end.time_ns);
    writer_record(writer, RECORD_END, 0, &end);
    writer_flush_records(writer);
    retention->saved = (struct writer){.failure = writer->failure,
                                       .size_bytes = writer->size_bytes,
                                       .call_count = writer->call_count};
}
