#include "analysis/calling_lines.h"

#include <inttypes.h>

#include "analysis/open.h"
#include "analysis/profile.h"

static void add_lines(const struct query *query, calling_line_vec *lines)
{
    AUTO(rows_fini) struct rows rows = {.of_function = NEW_ARRAY(uint32_t, query->functions.count)};
    VEC_EACH(function, &query->functions) {
        AUTO_FREE char *key =
            string_format("%" PRIu64 " %s", function->site_line, function->site_file);
        uint32_t row = rows.of_function[function - query->functions.items] =
            intern_add(&rows.keys, key);
        if (row == rows.examples.count)
            VEC_PUSH(&rows.examples, function - query->functions.items);
    }
    AUTO(profile_fini) struct profile profile;
    profile_init(&profile, query, &rows, false);
    VEC_EACH(example, &rows.examples) {
        const struct function_record *it = &query->functions.items[*example];
        const struct totals *totals = &profile.rows[rows.of_function[*example]];
        if (it->site_line && totals->seen)
            VEC_PUSH(lines, {it->site_file, it->site_line, totals->calls, totals->total_ns});
    }
}

struct error *calling_lines_collect(const struct query *query, calling_line_vec *lines)
{
    if (!trace_has(query->trace, HAS_CALLING_LINES))
        return NULL;
    struct query_options options = *query->options;
    options.filter.callsites = true;
    options.add_names = NULL;
    AUTO(query_drop) struct query *by_site = NULL;
    struct error *error = query_open(query->trace, &options, &by_site);
    if (!error)
        add_lines(by_site, lines);
    trace_show_callsites(query->trace, query->filter.callsites);
    return error;
}
