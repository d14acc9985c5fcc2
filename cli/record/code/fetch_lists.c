#include "record/code/fetch_lists.h"

#include "base/files.h"
#include "base/text.h"
#include "console/say.h"
#include "record/code/denylist.h"
#include "record/values/declaration.h"
#include "record/values/probe_arguments.h"
#include "record/values/prototypes.h"
#include "symbols/instructions.h"

// Place 1 is a fetch list that fetches nothing.
enum { EMPTY_PLACE = 1 };

struct error *fetch_lists_init(struct fetch_lists *lists, struct code_map *code_map)
{
    *lists = (struct fetch_lists){.used_units = EMPTY_PLACE + 1};
    lists->extent = shm_take(code_map->shm, FETCH_LISTS_BYTES);
    code_map->shm->settings.fetch_lists_offset = lists->extent.offset;
    return lists->extent.size_bytes
               ? NULL
               : error_new("there is no room for values; raise the limit with 'ulimit -f'");
}

void fetch_lists_fini(struct fetch_lists *lists)
{
    VEC_EACH(recipes, &lists->recipes)
        vec_fini(recipes);
    vec_fini(&lists->recipes);
    vec_fini(&lists->lone_integers);
    parameter_table_fini(&lists->parameters);
    map_fini(&lists->places);
    intern_fini(&lists->said);
}

static struct lone_integer lone_integer_in(const struct signature *signature)
{
    struct lone_integer found = {0};
    size_t count = 0;
    for (size_t i = 0; i < signature->parameters.count; i++) {
        const struct parameter_record *it = &signature->parameters.items[i];
        const struct recipe *recipe = &signature->recipes.items[i];
        count += !it->is_result;
        if (!it->is_result && it->form <= FORM_CHAR && recipe->fetch_count == 1 &&
            !recipe->shift_bits)
            found = (struct lone_integer){it->form, recipe->size_bits};
    }
    return count == 1 ? found : (struct lone_integer){0};
}

static void keep(struct fetch_lists *lists, struct code_map *code_map, uint32_t function,
                 struct signature *signature)
{
    // The places of a static probe store their values alike, and any of them may have to read
    // memory.
    uint32_t first_place = code_map->functions.items[function].first_place;
    const parameter_vec *model = parameters_of(&lists->parameters, first_place);
    VEC_EACH(parameter, &signature->parameters) {
        size_t index = parameter - signature->parameters.items;
        parameter->function = code_map_trace_id(code_map, function);
        lists->names_addresses |=
            parameter->form == FORM_FUNCTION || parameter->form == FORM_ADDRESS;
        if (recipe_may_fail(&signature->recipes.items[index]) || first_place)
            parameter->form += FORM_OPTIONAL;
        if (index < model->count)
            parameter->form = model->items[index].form;
        else
            writer_record(code_map->writer, RECORD_PARAMETER, 0, parameter);
    }
    *VEC_AT(&lists->lone_integers, function) = lone_integer_in(signature);
    *VEC_AT(&lists->parameters, function) = signature->parameters;
    *VEC_AT(&lists->recipes, function) = signature->recipes;
    *signature = (struct signature){0};
}

// A side whose values are all unknown still fetches a word, so that its calls show them as such.
static uint32_t publish(struct fetch_lists *lists, struct shm *shm,
                        const struct signature *signature, struct fetch_list *head)
{
    struct fetch fetches[2 * FETCH_LIMIT];
    size_t count = 0;
    for (int side = 0; side < 2; side++) {
        size_t start = count;
        for (size_t i = 0; i < signature->recipes.count; i++)
            for (size_t j = 0; signature->parameters.items[i].is_result == (uint64_t)side &&
                               j < signature->recipes.items[i].fetch_count;
                 j++)
                fetches[count++] = signature->recipes.items[i].fetches[j];
        if (count == start && *signature_separator(signature, side))
            fetches[count++] = (struct fetch){FETCH_REGISTER, .number = 0};
        head->counts[side] = count - start;
    }
    uint32_t place = lists->used_units;
    size_t units = (sizeof *head + count * sizeof *fetches) / FETCH_LIST_UNIT_BYTES + 1;
    if ((place + units) * FETCH_LIST_UNIT_BYTES > lists->extent.size_bytes)
        return EMPTY_PLACE;
    lists->used_units += units;
    uint8_t *to = shm->base + lists->extent.offset + (size_t)place * FETCH_LIST_UNIT_BYTES;
    memcpy(mempcpy(to, head, sizeof *head), fetches, count * sizeof *fetches);
    return place;
}

static bool look_up(const struct code_function *function, struct signature *known)
{
    const char *symbol = function->symbol ? function->symbol : "";
    if (function->kind == FUNCTION_IMPORTED && prototype_find(symbol, known))
        return true;
    if (function->probe) {
        probe_arguments_describe(function->module->binary, function->probe, known);
        return true;
    }
    const struct symbol *found = symbols_find(&function->module->symbols, function->address);
    struct sources *sources =
        found && function->size_bytes ? code_map_sources(function->module) : NULL;
    if (!sources || !declaration_read(function->module->binary, sources, found, known))
        return false;
    known->variables = &function->module->variables;
    known->has_globals = function->kind == FUNCTION_CODE;
    return true;
}

// What is known of a function's values. `description` points to the rest.
struct findings {
    struct description description;
    struct signature known;
    char *symbol;
    char *cause; // Of there being no signature, unless it is only that -g was left out.
};

static void findings_init(struct findings *it, const struct code_function *function)
{
    *it = (struct findings){
        .description = {code_map_describe(function), .module_path = function->module->path}};
    struct function_record *record = &it->description.function;
    it->description.known = look_up(function, &it->known) ? &it->known : NULL;
    struct sources *sources = function->kind == FUNCTION_CODE || !it->description.known
                                  ? function->module->sources
                                  : NULL;
    if (sources)
        it->symbol = sources_choose_alias(sources, record);
    record->symbol = it->symbol ? it->symbol : record->symbol;
    if (it->description.known)
        return;
    it->cause = sources ? sources_advice(sources, record->address, record->symbol) : NULL;
    if (!it->cause && path_is_systems(function->module->path))
        it->cause = string_copy("install the package with its debug file");
    it->description.advice = it->cause ? it->cause : "build with -g";
}

static void findings_fini(struct findings *it)
{
    signature_fini(&it->known);
    free(it->symbol);
    free(it->cause);
}

// Reports what an option asks for that none of the functions in [first, end) that it covers can
// give. The program is waiting, so if it covers a great many, that is left to their first calls.
static void check_item(struct fetch_lists *lists, struct code_map *code_map, size_t item,
                       size_t first, size_t end)
{
    enum { MOST_FUNCTIONS = 200 };
    AUTO(strings_fini) string_vec unmet = {0};
    for (size_t id = first, count = 0; id < end; id++) {
        const struct code_function *function = &code_map->functions.items[id];
        struct function_record record = code_map_describe(function);
        if (!(code_map->rules.actions.items[id] & ACTION_VALUES) || function->callsite ||
            !argspecs_item_covers(&code_map->argspecs, item, &record, function->module->path))
            continue;
        if (count++ == MOST_FUNCTIONS)
            return;
        AUTO(findings_fini) struct findings findings;
        findings_init(&findings, function);
        AUTO(strings_fini) string_vec own = {0};
        argspecs_item_refusals(&code_map->argspecs, item, &findings.description, &own);
        bool is_any_unmet = false;
        for (size_t i = 0; i < own.count; i++) {
            if (count == 1)
                VEC_PUSH(&unmet, TAKE(own.items[i]));
            else if (!own.items[i])
                free(TAKE(unmet.items[i]));
            is_any_unmet |= unmet.items[i] != NULL;
        }
        if (!is_any_unmet)
            return;
    }
    VEC_EACH(sentence, &unmet) {
        size_t count = lists->said.strings.count;
        if (!*sentence || intern_add(&lists->said, *sentence) < count)
            continue;
        say("warning: %s", *sentence);
        notes_add(code_map->notes, 0, "%s", *sentence);
    }
}

void fetch_lists_check(struct fetch_lists *lists, struct code_map *code_map)
{
    for (size_t item = 0; item < code_map->argspecs.items.count; item++)
        check_item(lists, code_map, item, MAX(lists->checked, 1), code_map->functions.count);
    lists->checked = code_map->functions.count;
}

// False if the function has spoilt what the recipe needs.
static bool follow_recipe(const struct code_function *function, struct recipe *recipe,
                          bool of_result)
{
    for (struct fetch *it = recipe->fetches; it < recipe->fetches + recipe->fetch_count; it++) {
        if (it->kind > FETCH_FLOAT || it->is_kept != of_result)
            continue;
        unsigned bits = 8 * instructions_follow(function->module->binary, function->address, it);
        bool is_cut = it < recipe_last(recipe) && it[1].kind == FETCH_BITS;
        if (is_cut && bits >= it[1].size + it[1].number)
            continue;
        bool needs_word = recipe->fetch_count > 1;
        if (bits && bits < 64 && (!recipe->size_bits || recipe->is_guessed))
            recipe->size_bits = bits; // That is all that the function uses.
        if (!bits || bits < (needs_word ? 64U : recipe->shift_bits + recipe->size_bits))
            return false;
    }
    return true;
}

// Makes the fetches hold where the function calls its hook, after its prologue.
static void follow_prologue(const struct code_function *function, struct signature *signature,
                            struct fetch *result_address)
{
    bool has_address =
        CPU_RETURNS_ADDRESS || instructions_follow(function->module->binary, function->address,
                                                   result_address) == sizeof(uint64_t);
    for (size_t i = 0; i < signature->recipes.count; i++) {
        struct parameter_record *parameter = &signature->parameters.items[i];
        struct recipe *recipe = &signature->recipes.items[i];
        if ((recipe->fetches->kind == FETCH_RESULT && !has_address) ||
            !follow_recipe(function, recipe, parameter->is_result)) {
            parameter->form = FORM_UNKNOWN;
            *recipe = (struct recipe){0};
        }
    }
}

// gcc makes these up, and describes none. They take no arguments.
static bool is_thread_local_helper(const char *symbol)
{
    return symbol &&
           text_prefix_size(symbol, (const char *const[]){"_ZTW", "_ZTH", "__tls_init", NULL});
}

// After the result itself, and for libc's own functions only.
static void add_errno(const struct code_function *function, struct signature *wanted)
{
    const struct parameter_record *result = parameters_find(&wanted->parameters, "retval");
    if (!result || !function->symbol ||
        (function->kind != FUNCTION_IMPORTED &&
         strncmp(path_base(function->module->path), "libc.so", strlen("libc.so")) != 0))
        return;
    AUTO_FREE char *name = string_slice(function->symbol, strcspn(function->symbol, "@"));
    AUTO(signature_fini) struct signature all = {0};
    for (size_t i = 0; i < wanted->parameters.count; i++) {
        signature_add(&all, wanted->parameters.items[i], wanted->recipes.items[i]);
        if (&wanted->parameters.items[i] == result)
            prototype_add_errno(name, &all);
    }
    signature_fini(wanted);
    *wanted = all;
    all = (struct signature){0};
}

// A constant that is aligned to a page may be there to be made a guard.
static void find_constants(const struct code_function *function, struct fetch_list *head)
{
    if (!function->probe && (function->kind != FUNCTION_CODE || !function->size_bytes))
        return;
    struct symbol constants = binary_section(function->module->binary, ".rodata");
    int64_t distance = (int64_t)(constants.address -
                                 (function->probe ? function->probe->origin : function->address));
    if (binary_section_alignment(function->module->binary, ".rodata") >= LEAST_PAGE_BYTES ||
        distance != (int32_t)distance)
        return;
    head->constants_start = (int32_t)distance;
    size_t size = 0; // Of the rest of the segment, as a string is read with what follows it.
    if (constants.size_bytes && binary_bytes_at(function->module->binary, constants.address, &size))
        head->constants_bytes = MIN(size, INT32_MAX);
}

static uint32_t make_fetch_list(struct fetch_lists *lists, struct code_map *code_map, uint32_t id)
{
    const struct code_function *function = &code_map->functions.items[id];
    AUTO(signature_fini) struct signature wanted = {0};
    AUTO(strings_fini) string_vec refusals = {0};
    AUTO(findings_fini) struct findings findings;
    findings_init(&findings, function);
    argspecs_apply(&code_map->argspecs, &findings.description, &wanted, &refusals);
    if (function->probe && !wanted.parameters.count)
        signature_add_side(&wanted, &findings.known, false);
    if (!findings.description.known && code_map->argspecs.wants_all &&
        function->kind == FUNCTION_CODE && !is_thread_local_helper(function->symbol))
        notes_add(code_map->notes, 0,
                  "functions in '%s' have no debug information, so -a finds no values for them; %s",
                  function->module->path,
                  findings.cause ? findings.cause : "build all of its parts with -g");
    VEC_EACH(sentence, &refusals)
        notes_add(code_map->notes, 0, "%s", *sentence);
    if (!wanted.parameters.count)
        return EMPTY_PLACE;
    add_errno(function, &wanted);
    struct fetch_list head = {
        .result_address = {FETCH_REGISTER, .number = CPU_RESULT_ADDRESS_REGISTER}};
    find_constants(function, &head);
    if (function->kind == FUNCTION_CODE && function->size_bytes && !function->module->is_patched)
        follow_prologue(function, &wanted, &head.result_address);
    uint32_t place = publish(lists, code_map->shm, &wanted, &head);
    if (place == EMPTY_PLACE)
        notes_add(code_map->notes, 0,
                  "too many functions have values, so the rest have none; choose fewer, by name");
    else
        keep(lists, code_map, id, &wanted);
    return place;
}

uint32_t fetch_lists_answer(struct fetch_lists *lists, struct code_map *code_map, uint32_t function)
{
    if (!function || function >= code_map->functions.count ||
        (code_map->functions.items[function].kind > FUNCTION_IMPORTED &&
         !code_map->functions.items[function].probe))
        return 0;
    if (!lists->extent.size_bytes)
        return EMPTY_PLACE;
    uint32_t first_place = code_map->functions.items[function].first_place;
    if (first_place && !map_get(&lists->places, first_place))
        map_put(&lists->places, first_place, make_fetch_list(lists, code_map, first_place));
    if (!map_get(&lists->places, function))
        map_put(&lists->places, function, make_fetch_list(lists, code_map, function));
    struct table_row *row = code_map_row(code_map, function);
    if (row) // Pairs with find_fetch_list() in the runtime, where other threads need not ask.
        __atomic_store_n(&row->function.fetch_list, map_get(&lists->places, function),
                         __ATOMIC_RELEASE);
    return map_get(&lists->places, function);
}

void fetch_lists_share(struct fetch_lists *lists, uint32_t function, uint32_t callsite)
{
    if (!parameters_of(&lists->parameters, function)->count ||
        parameters_of(&lists->parameters, callsite)->count)
        return;
    parameter_vec *parameters = VEC_AT(&lists->parameters, callsite);
    VEC_COPY(parameters, &lists->parameters.items[function]);
    VEC_EACH(parameter, parameters)
        record_unshare(RECORD_PARAMETER, parameter);
    recipe_vec *recipes = VEC_AT(&lists->recipes, callsite);
    VEC_COPY(recipes, &lists->recipes.items[function]);
    struct lone_integer lone = lists->lone_integers.items[function];
    *VEC_AT(&lists->lone_integers, callsite) = lone;
}

void fetch_lists_add_number(struct fetch_lists *lists, struct code_map *code_map, uint32_t function)
{
    bool is_real = code_map->functions.items[function].kind == FUNCTION_REAL;
    struct signature signature = {0};
    if (parameters_of(&lists->parameters, function)->count)
        return;
    signature_add(&signature,
                  (struct parameter_record){.form = is_real ? FORM_DOUBLE : FORM_SIGNED,
                                            .name = "value",
                                            .alias = "arg1"},
                  (struct recipe){.fetch_count = 1, .size_bits = 64});
    keep(lists, code_map, function, &signature);
}
