#include "fake/fake.h"

#include <sys/mman.h>

#include "base/intern.h"
#include "trace/encoder.h"
#include "trace/wait_log.h"

struct fake_thread {
    struct encoder encoder;
    uint64_t time_ns;
    uint64_t paused_ns;
    bool is_forked;
    uint32_t path;
};

struct fake {
    struct writer writer;
    struct run_record run;
    struct intern functions;
    struct intern modules;
    VEC(struct fake_thread) threads;
    uint32_t current;
    uint32_t counter_count;
    struct intern counted;
    struct payloads payloads;
    struct map has_argument; // By function.
    char *const *next_word;  // Or NULL.
    size_t counted_count;
    uint32_t note_count;
    struct wait_log waits;
    VEC(struct path_record) paths; // From id 1.
    size_t written_paths;
    uint32_t object_count;
};

static uint32_t module_id(struct fake *fake, const char *name)
{
    size_t known = fake->modules.strings.count;
    uint32_t id = intern_add(&fake->modules, name) + 1;
    AUTO_FREE char *path = string_format("/fake/%s", name);
    if (id > known)
        writer_record(&fake->writer, RECORD_MODULE, id, &(struct module_record){path, "fade"});
    return id;
}

static uint32_t function_id(struct fake *fake, const char *word)
{
    size_t known = fake->functions.strings.count;
    uint32_t id = intern_add(&fake->functions, word) + 1;
    if (id <= known)
        return id;
    const char *at = strrchr(word + 1, '@');
    AUTO_FREE char *name = string_slice(word, 1 + strcspn(word + 1, "@#"));
    AUTO_FREE char *file = string_format("/fake/src/%c.c", *name);
    struct function_record record = {
        .module = module_id(fake, at ? at + 1 : "app"),
        .address = 0x1000ULL * id,
        .size_bytes = 10 * strlen(name),
        .line = id,
        .counted = intern_add(&fake->counted, name) < fake->counted_count,
        .symbol = name,
        .file = file,
        .untimed = strstr(word, "#untimed") != NULL,
    };
    writer_record(&fake->writer, RECORD_FUNCTION, id, &record);
    return id;
}

static struct fake_thread *register_thread(struct fake *fake)
{
    struct fake_thread *thread = VEC_AT(&fake->threads, fake->current);
    if (!thread->encoder.writer) {
        AUTO_FREE char *task = string_format("thread%u", fake->current);
        encoder_init(&thread->encoder, &fake->writer, fake->current, &fake->payloads);
        uint32_t process = thread->is_forked ? fake->current : 1;
        if (thread->is_forked)
            writer_record(
                &fake->writer, RECORD_PROCESS, process,
                &(struct process_record){
                    .pid = 100 + process, .parent = 1, .command = "./app", .parent_pid = 101});
        writer_record(
            &fake->writer, RECORD_THREAD, fake->current,
            &(struct thread_record){.process = process, .tid = 100 + fake->current, .name = task});
    }
    return thread;
}

static void add_counted_arc(struct fake *fake, char *text)
{
    char *caller = strsep(&text, ">");
    char *callee = text ? strsep(&text, ":") : "";
    struct calls_record record = {.thread = fake->current,
                                  .calls = text ? strtoull(text, NULL, 10) : 1};
    record.caller = *caller ? function_id(fake, caller) : 0;
    record.callee = function_id(fake, callee);
    register_thread(fake);
    writer_record(&fake->writer, RECORD_CALLS, 0, &record);
}

static uint32_t add_argument(struct fake *fake, uint32_t function, uint64_t value)
{
    if (!map_get(&fake->has_argument, function))
        writer_record(
            &fake->writer, RECORD_PARAMETER, 0,
            &(struct parameter_record){.function = function, .form = FORM_SIGNED, .name = "n"});
    map_put(&fake->has_argument, function, 1);
    uint32_t handle = payloads_add(&fake->payloads);
    datum_put(&payloads_at(&fake->payloads, handle)->bytes, FORM_SIGNED,
              (struct datum){.form = FORM_SIGNED, .number = value});
    return handle;
}

static uint32_t add_path(struct fake *fake, uint32_t parent, uint32_t function)
{
    VEC_PUSH(&fake->paths, {parent, function});
    return fake->paths.count;
}

static char *next_field(char **text)
{
    return *text ? strsep(text, ":") : "";
}

static void add_wait(struct fake *fake, char *text)
{
    struct fake_thread *thread = register_thread(fake);
    struct wait_row row = {.thread = fake->current,
                           .flags = *text == '!' ? WAIT_IS_UNFINISHED : 0,
                           .object = ++fake->object_count,
                           .path = thread->path,
                           .end_ns = FAKE_START_NS + thread->time_ns,
                           .count = 1};
    text += *text == '!';
    row.kind = strtoull(next_field(&text), NULL, 10);
    writer_record(&fake->writer, RECORD_OBJECT, row.object,
                  &(struct object_record){next_field(&text), .kind = row.kind});
    row.wait_ns = row.max_ns = strtoull(next_field(&text), NULL, 10);
    row.waker = strtoull(next_field(&text), NULL, 10);
    if (text)
        row.waker_path = add_path(fake, 0, function_id(fake, next_field(&text)));
    row.lead_ns = strtoull(next_field(&text), NULL, 10);
    for (; fake->written_paths < fake->paths.count; fake->written_paths++)
        writer_record(&fake->writer, RECORD_PATH, fake->written_paths + 1,
                      &fake->paths.items[fake->written_paths]);
    wait_log_add(&fake->waits, &row);
    fake->run.follows_waits = true;
}

static void add_event(struct fake *fake, unsigned kind, char *name, uint64_t amount)
{
    struct fake_thread *thread = register_thread(fake);
    uint64_t time_ns = FAKE_START_NS + thread->time_ns;
    struct event event = event_mark(time_ns, time_ns - thread->paused_ns, kind, amount);
    if (!event_is_mark(kind) && event_opens(kind))
        event.function = function_id(fake, name);
    if (kind == EVENT_ENTER && fake->next_word && **fake->next_word == '(')
        event.payload =
            add_argument(fake, event.function, strtoull(*fake->next_word + 1, NULL, 10));
    if (!event_is_mark(kind))
        thread->path = event_opens(kind) ? add_path(fake, thread->path, event.function)
                       : thread->path    ? fake->paths.items[thread->path - 1].parent
                                         : 0;
    encoder_add(&thread->encoder, &event, 1);
}

static void add_counters(struct fake *fake, char *name)
{
    static char *const states[] = {"cpu", "blocked", "preempted"};
    for (size_t i = 0; i < (*name ? 1 : COUNT_OF(states)); i++)
        writer_record(
            &fake->writer, RECORD_COUNTER, ++fake->counter_count,
            &(struct counter_record){*name ? name : states[i], name, NULL,
                                     .kind = *name ? COUNTER_EVENTS : COUNTER_RUNNING + i});
}

static void add_note(struct fake *fake, char *text)
{
    for (char *at = text; (at = strchr(at, '_'));)
        *at = ' ';
    uint32_t id = ++fake->note_count;
    if (*text != '?') {
        bool is_gap = *text == '!';
        writer_record(&fake->writer, RECORD_NOTE, id,
                      &(struct note_record){.text = text + is_gap, .is_gap = is_gap});
        return;
    }
    AUTO(vec_fini) byte_vec fields = {0};
    put_varint(&fields, id);
    put_string(&fields, text + 1);
    put_varint(&fields, 0);
    put_varint(&fake->writer.records, RECORD_NOTE);
    put_block(&fake->writer.records, fields.items, fields.count);
}

static void take_word(struct fake *fake, char *word)
{
    static const char signs[] = "<>^+!";
    static const uint8_t kinds[] = {EVENT_RETURN, EVENT_ENTER, EVENT_UNWIND, EVENT_RESUME,
                                    EVENT_UNFINISHED};
    struct fake_thread *thread = VEC_AT(&fake->threads, fake->current);
    uint64_t number = strtoull(word + 1, NULL, 10);
    if (strchr(signs, *word)) {
        add_event(fake, kinds[strchr(signs, *word) - signs], word + 1, 0);
    } else if (*word == '=') {
        const char *colon = strchr(word, ':');
        add_event(fake, EVENT_COUNTER + number, "",
                  colon ? strtoull(colon + 1, NULL, 10) : COUNTER_LOST);
    } else if (*word == '_' || *word == '&') {
        thread->time_ns += number;
        add_event(fake, *word == '_' ? EVENT_BLOCKED : EVENT_PREEMPTED, "", number);
    } else if (*word == 'w') {
        add_wait(fake, word + 1);
    } else if (*word == '%') {
        add_counters(fake, word + 1);
    } else if (*word == '*') {
        fake->counted_count = intern_add(&fake->counted, word + 1) + 1;
        fake->run.count_in = word + 1;
    } else if (*word == '?') {
        add_counted_arc(fake, word + 1);
    } else if (*word == '/') {
        fake->run.mode = number;
        writer_record(&fake->writer, RECORD_SAMPLING, 0,
                      &(struct sampling_record){"cpu-clock", 1000, .is_time = true, .samples = 1});
    } else if (*word == '@') {
        fake->current = number;
        VEC_AT(&fake->threads, number)->is_forked |= strchr(word, 'f') != NULL;
    } else if (*word == '"') {
        add_note(fake, word + 1);
    } else if (*word == '|') {
        encoder_flush(&thread->encoder);
    } else if (*word == '$') {
        fake->run.call_cost_ps = 1000 * number;
    } else if (*word == ':') {
        fake->run.tick_ns = number;
    } else if (*word == '~') {
        thread->time_ns += number;
        thread->paused_ns += number;
    } else if (*word != '(') {
        thread->time_ns = strtoull(word, NULL, 10);
    }
}

void fake_write(int fd, const char *script)
{
    struct fake fake = {.current = 1, .run = {.command = "./app", .start_ns = FAKE_START_NS}};
    writer_init(&fake.writer, fd, NULL);
    fake.waits = (struct wait_log){&fake.writer, .sums_from_bytes = UINT64_MAX};
    writer_record(&fake.writer, RECORD_PROCESS, 1,
                  &(struct process_record){.pid = 101, .command = "./app"});
    AUTO(strings_fini) string_vec words = strings_split(script, " \n");
    VEC_EACH(word, &words) {
        fake.next_word = word < &VEC_LAST(&words) ? word + 1 : NULL;
        take_word(&fake, *word);
    }

    struct end_record end = {0};
    VEC_EACH(thread, &fake.threads) {
        end.time_ns = MAX(end.time_ns, FAKE_START_NS + thread->time_ns);
        encoder_flush(&thread->encoder);
        encoder_fini(&thread->encoder);
    }
    wait_log_flush(&fake.waits);
    wait_log_fini(&fake.waits);
    vec_fini(&fake.paths);
    end.paused_ns = fake.writer.paused_ns;
    writer_record(&fake.writer, RECORD_RUN, 0, &fake.run);
    writer_record(&fake.writer, RECORD_END, 0, &end);
    writer_flush_records(&fake.writer);
    writer_fini(&fake.writer);
    intern_fini(&fake.functions);
    intern_fini(&fake.modules);
    intern_fini(&fake.counted);
    vec_fini(&fake.threads);
    payloads_fini(&fake.payloads);
    map_fini(&fake.has_argument);
}

struct trace *fake_trace(const char *script)
{
    int fd = memfd_create("fake", MFD_CLOEXEC);
    fake_write(fd, script);
    struct trace *trace = NULL;
    error_free(trace_open_fd(fd, "fake", &trace));
    return trace;
}
