#include "record/code/static_probes.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "console/say.h"

// Other tools take globs here, so a text is tried as one too, and need not be a regular expression.
void probe_choice_init(struct probe_choice *choice, const string_vec *texts, enum match_mode mode)
{
    VEC_EACH(text, texts) {
        struct probe_pattern *it = VEC_ADD(&choice->patterns);
        it->typed = *text;
        error_free(pattern_init(&it->pattern, *text, mode, ""));
    }
}

void probe_choice_fini(struct probe_choice *choice)
{
    VEC_EACH(it, &choice->patterns)
        pattern_fini(&it->pattern);
    vec_fini(&choice->patterns);
    intern_fini(&choice->seen);
}

// DTrace spells "gc__start" as "gc-start".
static char *with_dashes(const char *name)
{
    byte_vec text = {0};
    for (const char *at = name; *at; at++) {
        bool is_double = at[0] == '_' && at[1] == '_';
        VEC_PUSH(&text, is_double ? '-' : *at);
        at += is_double;
    }
    return bytes_take_string(&text);
}

static bool is_chosen(struct probe_choice *choice, const char *name)
{
    AUTO_FREE char *dashed = with_dashes(name);
    bool any = false;
    VEC_EACH(it, &choice->patterns) {
        bool matches = pattern_matches(&it->pattern, name) || fnmatch(it->typed, name, 0) == 0 ||
                       fnmatch(it->typed, dashed, 0) == 0;
        it->matched |= matches;
        any |= matches;
    }
    intern_add(&choice->seen, name);
    return any;
}

sdt_site_vec probe_choice_sites(struct probe_choice *choice, const struct binary *binary)
{
    sdt_site_vec sites = choice->patterns.count ? sdt_read(binary) : (sdt_site_vec){0};
    size_t kept = 0;
    VEC_EACH(site, &sites) {
        if (is_chosen(choice, site->name) &&
            !(kept && sites.items[kept - 1].address == site->address))
            sites.items[kept++] = *site;
        else
            sdt_site_fini(site);
    }
    sites.count = kept;
    return sites;
}

void probe_choice_warnings(const struct probe_choice *choice, string_vec *sentences)
{
    VEC_EACH(it, &choice->patterns) {
        if (it->matched)
            continue;
        AUTO(suggester_fini) struct suggester near;
        suggester_init(&near, it->typed);
        VEC_EACH(name, &choice->seen.strings)
            suggester_offer(&near, *name);
        AUTO_FREE char *suggestion = suggester_text(&near, "");
        strings_add(sentences, "-E '%s' matches no static probe%s", it->typed,
                    *suggestion ? suggestion
                                : "; 'ftrace-c list FILE' shows a file's, and -e counts the "
                                  "kernel's tracepoints");
    }
}

COMPARATOR(ascending, uint64_t)
{
    return COMPARE(*a, *b);
}

// Keeps other patches off its bytes, and tells the probes among them where they have gone.
static void claim(const struct planned_patch *planned, sdt_site_vec *probes, count_vec *pinned)
{
    uint64_t start = planned->patch.address;
    uint64_t end = start + planned->layout.moved_bytes;
    for (uint64_t at = start; at < MAX(end, start + (planned->patch.hop ? 0 : CPU_PATCH_BYTES));
         at++)
        VEC_PUSH(pinned, at);
    for (size_t i = 0; planned->patch.hop && i < CPU_PATCH_BYTES; i++)
        VEC_PUSH(pinned, start + planned->patch.hop + i);
    for (size_t i = PARTITION_POINT(at, 0, probes->count, probes->items[at].address < start);
         i < probes->count && probes->items[i].address < end; i++)
        probes->items[i].origin = start;
}

// Those of `pinned` that a probe's patch could reach. The first `sorted_count` are sorted, and the
// rest nearly so, as probes are taken in order.
static count_vec pinned_near(const count_vec *pinned, size_t sorted_count, uint64_t address)
{
    enum { REACH_BYTES = 256, LATEST_COUNT = 4 * REACH_BYTES };
    count_vec near = {0};
    for (size_t i = PARTITION_POINT(at, 0, sorted_count, pinned->items[at] + REACH_BYTES < address);
         i < sorted_count && pinned->items[i] < address + REACH_BYTES; i++)
        VEC_PUSH(&near, pinned->items[i]);
    for (size_t i = pinned->count - MIN(pinned->count - sorted_count, LATEST_COUNT);
         i < pinned->count; i++)
        VEC_PUSH(&near, pinned->items[i]);
    VEC_SORT(&near, ascending, NULL);
    return near;
}

void static_probes_note_loss(const struct sdt_site *probe, const char *path, const char *reason,
                             struct notes *notes)
{
    notes_add_gap(notes,
                  "the hits of %s at %s+%#" PRIx64 " are missing: %s; put "
                  "asm(\"nop; nop; nop; nop\") after the probe",
                  probe->name, path_base(path), probe->address, reason);
}

void static_probes_plan(struct prologues *prologues, sdt_site_vec *probes, count_vec *pinned,
                        planned_patch_vec *patches, const char *path, struct notes *notes)
{
    VEC_EACH(planned, patches)
        claim(planned, probes, pinned);
    VEC_SORT(pinned, ascending, NULL);
    size_t sorted_count = pinned->count;

    VEC_EACH(probe, probes) {
        if (probe->origin)
            continue;
        AUTO(vec_fini) count_vec near = pinned_near(pinned, sorted_count, probe->address);
        struct planned_patch planned;
        const char *reason = prologue_plan_probe(prologues, probe, &near, &planned);
        log_at(2, "probe %s at %#" PRIx64 ": %s", probe->name, probe->address,
               reason ? reason : "through a trampoline");
        if (reason) {
            static_probes_note_loss(probe, path, reason, notes);
            continue;
        }
        claim(&planned, probes, pinned);
        VEC_PUSH(patches, planned);
    }
}
