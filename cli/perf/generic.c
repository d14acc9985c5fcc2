#include "perf/sources.h"

enum trait { PLAIN, TIME, KERNEL_ONLY };

static const struct generic {
    const char *name;
    const char *alias;
    uint32_t type;
    uint32_t config;
    enum trait trait;
    const char *description;
} generics[] = {
// clang-format off
#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id, PLAIN
#define SOFTWARE(id, trait) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id, trait
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "Core clock cycles"},
    {"instructions", NULL, HARDWARE(INSTRUCTIONS), "Instructions retired"},
    {"cache-references", NULL, HARDWARE(CACHE_REFERENCES), "Accesses to the last cache, usually"},
    {"cache-misses", NULL, HARDWARE(CACHE_MISSES), "Misses of the last cache, usually"},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches retired"},
    {"branch-misses", NULL, HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"bus-cycles", NULL, HARDWARE(BUS_CYCLES), "Bus clock cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
     "Cycles in which nothing was issued"},
    {"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
     "Cycles in which nothing was retired"},
    {"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "Cycles at a fixed reference frequency"},
    {"cpu-clock", NULL, SOFTWARE(CPU_CLOCK, TIME), "Time on a CPU, by the CPU's timer"},
    {"task-clock", NULL, SOFTWARE(TASK_CLOCK, TIME), "Time on a CPU, by the thread's clock"},
    {"page-faults", "faults", SOFTWARE(PAGE_FAULTS, PLAIN), "Page faults"},
    {"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN, PLAIN), "Page faults that needed no I/O"},
    {"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ, PLAIN), "Page faults that needed I/O"},
    {"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS, PLAIN), "Unaligned accesses that trapped"},
    {"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS, PLAIN), "Instructions that were emulated"},
    {"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES, KERNEL_ONLY), "Times it left the CPU"},
    {"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS, KERNEL_ONLY), "Moves to another CPU"},
    {"cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES, KERNEL_ONLY), "Switches to another cgroup"},
    {"dummy", NULL, SOFTWARE(DUMMY, PLAIN), "Nothing"},
    // clang-format on
};

// Spellings, by the kernel's numbers. The first is the usual one.
static const char *const caches[] = {
    "L1-dcache l1-d l1d L1-data",
    "L1-icache l1-i l1i L1-instruction",
    "LLC L2",
    "dTLB d-tlb Data-TLB",
    "iTLB i-tlb Instruction-TLB",
    "branch bpu btb bpc",
    "node",
};
static const char *const operations[] = {"load loads read", "store stores write",
                                         "prefetch prefetches speculative-read speculative-load"};
static const char *const results[] = {"refs Reference ops access", "misses miss"};

// Moves past a spelling that is followed by '-' or the end. Returns its index, or -1.
static int take_word(const char **text, const char *const *spellings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO(strings_fini) string_vec words = strings_split(spellings[i], " ");
        VEC_EACH(word, &words) {
            size_t size = strlen(*word);
            if (strncasecmp(*text, *word, size) == 0 && (!(*text)[size] || (*text)[size] == '-')) {
                *text += size + ((*text)[size] == '-');
                return (int)i;
            }
        }
    }
    return -1;
}

static char *cache_name(size_t cache, size_t operation, bool misses)
{
    const char *plural = operation == PERF_COUNT_HW_CACHE_OP_PREFETCH ? "es" : "s";
    return string_format("%.*s-%.*s%s", (int)strcspn(caches[cache], " "), caches[cache],
                         (int)strcspn(operations[operation], " "), operations[operation],
                         misses ? "-misses" : plural);
}

// On a hybrid CPU, the upper half of the config says which cores' PMU is meant.
static void add_hardware(struct event_spec *event, uint32_t type, uint64_t config)
{
    AUTO(vec_fini) id_vec cores = pmu_hybrid_types();
    if (!cores.count)
        VEC_PUSH(&event->attrs, {.type = type, .config = config});
    VEC_EACH(core, &cores)
        VEC_PUSH(&event->attrs, {.type = type == PERF_TYPE_RAW ? *core : type,
                                 .config = type == PERF_TYPE_RAW
                                               ? config
                                               : config | (uint64_t)*core << PERF_PMU_TYPE_SHIFT});
    event->uses_pmc = true;
}

static void find_cache(const char *name, struct event_spec *event)
{
    int cache = take_word(&name, caches, COUNT_OF(caches));
    int operation = take_word(&name, operations, COUNT_OF(operations));
    int result = take_word(&name, results, COUNT_OF(results));
    if (cache < 0 || *name)
        return;
    operation = MAX(operation, 0);
    result = MAX(result, 0);
    event->role = cache_name(cache, operation, result);
    add_hardware(event, PERF_TYPE_HW_CACHE, cache | operation << 8 | result << 16);
}

struct error *generic_find(const char *name, struct event_spec *event)
{
    for (const struct generic *it = generics; it < generics + COUNT_OF(generics); it++) {
        if (strcmp(name, it->name) != 0 && (!it->alias || strcmp(name, it->alias) != 0))
            continue;
        event->role = string_copy(it->name);
        event->is_time = it->trait == TIME;
        event->in_kernel_only = it->trait == KERNEL_ONLY;
        event->adds_one = it->type == PERF_TYPE_SOFTWARE && !event->is_time;
        if (it->type == PERF_TYPE_SOFTWARE)
            VEC_PUSH(&event->attrs, {.type = it->type, .config = it->config});
        else
            add_hardware(event, it->type, it->config);
        return NULL;
    }
    const char *digits = name + (strncmp(name, "r0x", 3) == 0 ? 3 : *name == 'r');
    size_t size = strspn(digits, "0123456789abcdefABCDEF");
    if (digits > name && size && size <= 16 && !digits[size])
        add_hardware(event, PERF_TYPE_RAW, strtoull(digits, NULL, 16));
    else
        find_cache(name, event);
    return NULL;
}

static bool cache_has(size_t cache, size_t operation)
{
    if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
        return operation == PERF_COUNT_HW_CACHE_OP_READ;
    return cache != PERF_COUNT_HW_CACHE_L1I || operation != PERF_COUNT_HW_CACHE_OP_WRITE;
}

void generic_list(struct event_lister lister)
{
    static const char *const cache_titles[] = {
        "level 1 data cache", "level 1 instruction cache", "last cache",       "data TLB",
        "instruction TLB",    "branch predictor",          "local memory node"};
    static const char *const operation_titles[] = {"Loads", "Stores", "Prefetches"};
    for (const struct generic *it = generics; it < generics + COUNT_OF(generics); it++) {
        AUTO_FREE char *text = string_format("%s%s%s", it->description, it->alias ? "; also " : "",
                                             it->alias ? it->alias : "");
        lister.offer(lister.context, it->name,
                     it->type == PERF_TYPE_SOFTWARE ? "software" : "hardware", text);
    }
    for (size_t cache = 0; cache < COUNT_OF(caches); cache++) {
        for (size_t i = 0; i < 2 * COUNT_OF(operations); i++) {
            AUTO_FREE char *name = cache_name(cache, i / 2, i % 2);
            AUTO_FREE char *text = string_format("%s that %s the %s", operation_titles[i / 2],
                                                 i % 2 ? "miss" : "reach", cache_titles[cache]);
            if (cache_has(cache, i / 2))
                lister.offer(lister.context, name, "cache", text);
        }
    }
}
