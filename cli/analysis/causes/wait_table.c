#include "analysis/causes/wait_table.h"

#include "base/intern.h"

struct job {
    const struct query *query;
    struct wait_table *table;
    struct wait_sums sums;
    id_vec same_objects; // Merged traces have each name several times. This is the first.
    count_vec uncontended;
};

static void job_fini(struct job *job)
{
    wait_sums_fini(&job->sums);
    vec_fini(&job->same_objects);
    vec_fini(&job->uncontended);
}

static void join_objects(struct job *job)
{
    AUTO(intern_fini) struct intern names = {0};
    AUTO_FREE uint32_t *firsts = NEW_ARRAY(uint32_t, job->query->trace->objects.count);
    uint32_t count = 0;
    VEC_RESIZE(&job->uncontended, job->query->trace->objects.count);
    VEC_EACH(object, &job->query->trace->objects) {
        AUTO_FREE char *key = string_format("%c%s", 'a' + (int)object->kind, object->name);
        uint32_t number = intern_add(&names, key);
        if (number == count)
            firsts[count++] = job->same_objects.count;
        VEC_PUSH(&job->same_objects, firsts[number]);
        job->uncontended.items[firsts[number]] += object->uncontended;
        job->table->uncontended += object->uncontended;
    }
}

static void take(void *context, const struct wait_row *row)
{
    struct job *job = context;
    const struct wait_path *paths = job->query->wait_paths;
    unsigned keys = job->table->keys;
    struct wait_row keyed = *row;
    keyed.thread = keyed.flags = keyed.waker = 0;
    keyed.kind = keys & KEY_KIND ? row->kind : 0;
    keyed.object = keys & KEY_OBJECT ? job->same_objects.items[row->object] : 0;
    keyed.path = keys & KEY_WAITER ? paths[row->path].shown.id : 0;
    keyed.waker_path = keys & KEY_WAKER ? paths[row->waker_path].unhidden.id : 0;
    const struct wait_row *sum = wait_sums_add(&job->sums, &keyed);
    struct wait_group *group = VEC_AT(&job->table->groups, (size_t)(sum - job->sums.rows.items));
    group->idle_ns += row->flags & WAIT_MAY_BE_IDLE ? row->wait_ns : 0;
    group->unfinished += row->flags & WAIT_IS_UNFINISHED ? row->count : 0;
}

COMPARATOR(compare_groups, struct wait_group)
{
    int order = COMPARE(wait_group_may_be_idle(a), wait_group_may_be_idle(b));
    order = order ? order : COMPARE(b->sum.wait_ns, a->sum.wait_ns);
    order = order ? order : COMPARE(b->uncontended, a->uncontended);
    return order ? order : COMPARE(a->sum.object, b->sum.object);
}

void wait_table_init(struct wait_table *table, const struct query *query, unsigned keys)
{
    *table = (struct wait_table){.keys = keys & KEY_OBJECT ? keys | KEY_KIND : keys};
    AUTO(job_fini) struct job job = {.query = query, .table = table};
    join_objects(&job);
    waits_each(query, take, &job);

    bool is_whole =
        !query->rules.active && !query_has_range(query) && !query_chooses_threads(query);
    for (size_t id = 0;
         table->keys == (KEY_OBJECT | KEY_KIND) && is_whole && id < job.uncontended.count; id++)
        if (job.uncontended.items[id])
            wait_sums_add(
                &job.sums,
                &(struct wait_row){.kind = query->trace->objects.items[id].kind, .object = id});
    VEC_RESIZE(&table->groups, job.sums.rows.count);
    for (size_t i = 0; i < table->groups.count; i++) {
        table->groups.items[i].sum = job.sums.rows.items[i];
        table->groups.items[i].uncontended = job.uncontended.items[job.sums.rows.items[i].object];
    }
    VEC_SORT(&table->groups, compare_groups, NULL);
}

void wait_table_fini(struct wait_table *table)
{
    vec_fini(&table->groups);
}
