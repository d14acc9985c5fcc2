#include "views/web/excerpts.h"

#include "base/text.h"
#include "views/common/source.h"

enum { LIMIT_LINES = 2000 };

struct tally {
    uint64_t counts[LACK_COUNT];
    uint32_t hottest[LACK_COUNT];
};

static int compare_self_times(const void *a, const void *b, void *profile)
{
    const struct totals *rows = ((const struct profile *)profile)->rows;
    return COMPARE(rows[*(const uint32_t *)b].self_ns, rows[*(const uint32_t *)a].self_ns);
}

static enum source_lack read_lines(struct excerpt *excerpt, const struct source_file *file,
                                   uint64_t first, uint64_t *room_bytes)
{
    size_t size_bytes = 0;
    uint64_t last = first ? source_block_end(file, first, LIMIT_LINES) : 0;
    for (uint64_t line = MAX(first, 1); line <= last; line++) {
        VEC_PUSH(&excerpt->lines, source_line(file, line));
        size_bytes += strlen(VEC_LAST(&excerpt->lines)) + sizeof "\"\",";
    }
    excerpt->is_stale = file->is_newer;
    if (size_bytes > *room_bytes) {
        strings_fini(&excerpt->lines);
        return LACKS_ROOM;
    }
    *room_bytes -= size_bytes;
    return size_bytes ? LACKS_NOTHING : LACKS_FILE;
}

// It is a warning if the user can do something about it.
static void sum_up(struct excerpts *excerpts, struct query *query, const struct tally *tally)
{
    uint64_t lacking = 0;
    bool has_fix = false;
    AUTO(strings_fini) string_vec parts = {0};
    for (enum source_lack lack = LACKS_IN_KERNEL; lack < LACK_COUNT; lack++) {
        uint32_t id = tally->hottest[lack];
        if (!tally->counts[lack])
            continue;
        lacking += tally->counts[lack];
        has_fix |= lack >= LACKS_DEBUG_INFO;
        strings_add(&parts, "%s like %s (%s)", text_count(tally->counts[lack]).text,
                    query->names[id].brief, excerpts->all.items[id].lack);
    }
    AUTO_FREE char *list = strings_join(&parts, ", and ");
    AUTO_FREE char *text =
        string_format("%s of %s functions have no source in the page: %s", text_count(lacking).text,
                      text_count(lacking + tally->counts[LACKS_NOTHING]).text, list);
    if (has_fix)
        query_warn(query, "%s", text);
    else if (lacking)
        excerpts->remark = string_format("%s.", text);
}

void excerpts_read(struct excerpts *excerpts, struct query *query, const struct profile *profile,
                   uint64_t room_bytes)
{
    VEC_RESIZE(&excerpts->all, query->functions.count);
    AUTO(vec_fini) id_vec functions = {0};
    for (size_t id = 0; id < query->functions.count; id++)
        if (profile->rows[id].seen)
            VEC_PUSH(&functions, id);
    VEC_SORT(&functions, compare_self_times, (void *)profile);

    AUTO(source_files_fini) struct source_files files = {0};
    struct tally tally = {0};
    VEC_EACH(id, &functions) {
        const struct function_record *function = &query->functions.items[*id];
        struct excerpt *excerpt = &excerpts->all.items[*id];
        enum source_lack lack = source_find_lack(query, *id);
        if (!lack)
            lack = read_lines(excerpt, source_files_get(&files, query->trace, function->file),
                              function->line, &room_bytes);
        excerpt->lack = lack ? source_describe_lack(query, *id, lack) : NULL;
        if (!tally.counts[lack]++)
            tally.hottest[lack] = *id;
    }
    sum_up(excerpts, query, &tally);
}

void excerpts_fini(struct excerpts *excerpts)
{
    VEC_EACH(excerpt, &excerpts->all) {
        strings_fini(&excerpt->lines);
        free(excerpt->lack);
    }
    vec_fini(&excerpts->all);
    free(excerpts->remark);
}
