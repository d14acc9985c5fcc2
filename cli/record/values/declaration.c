// The calling convention says where a function's arguments are, unless the compiler was free to
// change it: in a clone, in a function of clang's that only its own file can call, and in any
// language but C and its kin. Then only what DWARF says of the entry point is believed.
//
// Unoptimised code has no such entries. But gfortran follows C, with most arguments by reference,
// and for Rust the code shows which register goes to an argument's place in the frame.
//
// gcc does not mark a function that has Microsoft's convention. It shows in where DWARF puts the
// parameters, or in the register that the code reads first; then the function is read again.
#include "record/values/declaration.h"

#include "base/demangle.h"
#include "base/text.h"
#include "record/values/homes.h"
#include "record/values/operand.h"
#include "symbols/convention.h"
#include "symbols/dies.h"
#include "symbols/instructions.h"
#include <limits.h>
#include <stdio.h>

typedef VEC(Dwarf_Die) die_vec;

struct reading {
    struct signature *signature;
    const struct binary *binary;
    Dwarf_Die *function;
    uint64_t address;
    struct convention convention;
    unsigned integer_count; // For the aliases.
    unsigned float_count;
    bool has_result_in_memory; // Or would have, by the other convention.
    bool is_gccs;
    bool is_clangs;
    bool is_old_style; // Its floats come as doubles.
    bool is_fortran;
    bool is_rust;
    bool may_be_changed;
    bool may_lose_result;
    bool is_refuted;      // It does not follow the convention after all.
    bool may_drop_unused; // Callers need not pass what the function does not use.
};

// `whole` has its names and its side. A reference to something small shows that.
static void add_value(struct signature *signature, struct operand operand,
                      const struct shape *shape, struct parameter_record whole)
{
    struct root root = {.name = whole.name == whole.alias ? "" : whole.name,
                        .type = operand.type,
                        .place = operand.place};
    snprintf(root.alias, sizeof root.alias, "%s", whole.alias);
    if (shape->by_reference && root.place.kind)
        root.place = place_pointed_by(&root.place, 0);
    VEC_PUSH(&signature->roots, root);
    if (operand_refers_to_little(&operand))
        operand_show(operand, whole, signature);
    else
        operand_show_shape(&operand, shape, whole, signature);
}

// UINT_MAX if it names none.
static unsigned register_in(const Dwarf_Op *op)
{
    if (op->atom == DW_OP_regx)
        return op->number;
    return op->atom >= DW_OP_reg0 && op->atom <= DW_OP_reg31 ? op->atom - (unsigned)DW_OP_reg0
                                                             : UINT_MAX;
}

// One register, one for each word, or the caller's part of the stack.
static struct place place_at_entry(Dwarf_Die *parameter, uint64_t address,
                                   const struct shape *shape)
{
    struct place place = {.kind = PLACE_CONSTANT};
    if (die_constant(parameter, &place.constant))
        return place;
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (!dwarf_attr(parameter, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, address, &ops, &count, 1) != 1 || shape->by_reference)
        return (struct place){.kind = PLACE_NOWHERE};
    if (count == 1 && ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31 && !ops->number)
        return (struct place){convention_register_numbered(ops->atom - DW_OP_breg0, place.words)
                                  ? PLACE_POINTED
                                  : PLACE_NOWHERE,
                              .words = {*place.words}};
    bool is_pair = count == 4 && ops[1].atom == DW_OP_piece && ops[1].number == sizeof(uint64_t);
    bool is_known = is_pair || (count == 1 && shape->size_bytes <= sizeof(uint64_t));
    for (size_t i = 0; is_known && i < count; i += 2)
        is_known = convention_register_numbered(register_in(&ops[i]), &place.words[i / 2]);
    place.kind = is_known ? PLACE_REGISTERS : PLACE_NOWHERE;
    return place;
}

static bool is_among_words(const struct place *place, struct fetch fetch)
{
    for (size_t i = 0; place->kind == PLACE_REGISTERS && i < 2; i++)
        if (place->words[i].kind == fetch.kind && place->words[i].number == fetch.number)
            return true;
    return false;
}

// Whether the other convention may pass the next parameter there.
static bool is_others(const struct reading *it, struct fetch fetch)
{
    unsigned position = it->integer_count + it->float_count;
    return convention_is_other_register(position, fetch) ||
           convention_is_other_register(position + it->has_result_in_memory, fetch);
}

// Whether DWARF has a parameter where the other convention would put it, and not at `place`.
static bool is_elsewhere(const struct reading *it, Dwarf_Die *parameter, const struct place *place)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (place->kind == PLACE_NOWHERE || !dwarf_attr(parameter, DW_AT_location, &attribute) ||
        dwarf_getlocation_addr(&attribute, it->address, &ops, &count, 1) != 1 || !count)
        return false;
    // gcc's frames count from the caller's, where only the other keeps room for registers.
    if (ops->atom == DW_OP_fbreg)
        return place->kind == PLACE_REGISTERS && (int64_t)ops->number >= 0;
    struct fetch fetch;
    unsigned number = ops->atom - (ops->atom >= DW_OP_breg0 ? DW_OP_breg0 : DW_OP_reg0);
    return ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_breg31 &&
           convention_register_numbered(number, &fetch) && !is_among_words(place, fetch) &&
           is_others(it, fetch);
}

// The last operation of a location that is one place in the frame throughout, or 0.
static unsigned end_of_frame_location(Dwarf_Die *parameter)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    return parameter &&
                   dwarf_getlocation(dwarf_attr(parameter, DW_AT_location, &attribute), &ops,
                                     &count) == 0 &&
                   count - 1 < 2 && ops->atom == DW_OP_fbreg
               ? ops[count - 1].atom
               : 0;
}

static bool is_scalar(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);
    return (tag == DW_TAG_base_type && dwarf_bytesize(type) - 1U < sizeof(uint64_t)) ||
           tag == DW_TAG_pointer_type;
}

// Where unoptimised Fortran has the next argument.
static struct place place_in_fortran(struct reading *it, Dwarf_Die *concrete, Dwarf_Die *type,
                                     const struct shape *shape)
{
    static const struct shape address = {.size_bytes = sizeof(uint64_t),
                                         .alignment = sizeof(uint64_t),
                                         .has_integer = {true},
                                         .is_mixed = true};
    unsigned end = end_of_frame_location(concrete);
    if (end == DW_OP_deref) {
        struct place place = convention_argument(&it->convention, &address);
        return type->addr && is_scalar(type) ? place_pointed_by(&place, 0)
                                             : (struct place){.kind = PLACE_NOWHERE};
    }
    it->convention.is_lost |= end != DW_OP_fbreg || !type->addr ||
                              !(is_scalar(type) || dwarf_tag(type) == DW_TAG_reference_type);
    return convention_argument(&it->convention, shape);
}

// `concrete` is this copy of the function's own entry for the parameter, or NULL.
static void add_argument(struct reading *it, Dwarf_Die *declared, Dwarf_Die *concrete)
{
    Dwarf_Die type = {0};
    AUTO(shape_fini) struct shape shape = {.is_unknown = true};
    if (die_type(declared, &type))
        shape_init(&shape, &type,
                   die_has(declared, DW_AT_artificial) && dwarf_tag(&type) == DW_TAG_pointer_type);

    struct place place = it->is_fortran ? place_in_fortran(it, concrete, &type, &shape)
                                        : convention_argument(&it->convention, &shape);
    it->convention.is_lost |= CPU_SPLITS_WIDE_INTEGERS && it->is_clangs &&
                              place.kind == PLACE_MEMORY && !shape.is_unknown &&
                              shape.has_integer[1] && dwarf_tag(&type) == DW_TAG_base_type;
    // An empty class is not passed at all, so DWARF may put it anywhere.
    bool is_passed = shape.by_reference || shape.has_integer[0] || shape.has_float[0] ||
                     place.kind == PLACE_MEMORY;
    it->is_refuted |= CPU_HAS_OTHER_CONVENTION && it->is_gccs && !it->may_be_changed && is_passed &&
                      concrete && is_elsewhere(it, concrete, &place);
    if (!concrete || shape.is_unknown ||
        (it->is_old_style && shape.scalars.items->shown.form == FORM_FLOAT))
        place.kind = PLACE_NOWHERE;
    else if (it->may_be_changed ? !it->is_fortran || !place.kind
                                : it->may_drop_unused && !dwarf_hasattr(concrete, DW_AT_location))
        place = place_at_entry(concrete, it->address, &shape);
    if (it->is_rust && concrete && !shape.is_unknown && !place.kind)
        place = home_source(it->binary, it->address, it->function, concrete, shape.size_bytes);
    // Without variable tracking, DWARF gives the register that the value is moved to.
    if (it->is_refuted && place.kind == PLACE_REGISTERS && !is_others(it, *place.words))
        place.kind = PLACE_NOWHERE;
    bool is_float = (shape.has_float[0] || shape.has_extended) && !shape.has_integer[0] &&
                    !shape.by_reference && dwarf_tag(&type) == DW_TAG_base_type;
    AUTO_FREE char *alias = is_float ? string_format("fparg%u", ++it->float_count)
                                     : string_format("arg%u", ++it->integer_count);
    const char *name = die_text(declared, DW_AT_name);
    add_value(it->signature, (struct operand){type, .place = place}, &shape,
              (struct parameter_record){.name = *name ? (char *)name : alias, .alias = alias});
}

static die_vec parameters_in(Dwarf_Die *function)
{
    die_vec parameters = {0};
    DIE_EACH_CHILD(child, function)
    {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter)
            VEC_PUSH(&parameters, child);
        if (dwarf_tag(&child) == DW_TAG_GNU_formal_parameter_pack)
            DIE_EACH_CHILD(packed, &child)
        VEC_PUSH(&parameters, packed);
    }
    return parameters;
}

// The entry that this one is a copy of, or itself.
static Dwarf_Die origin_of(Dwarf_Die die)
{
    enum { MOST_ORIGINS = 8 };
    Dwarf_Attribute attribute;
    for (int i = 0; i < MOST_ORIGINS; i++)
        dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute), &die);
    return die;
}

// A copy may lack parameters, or list them in another order.
static void add_arguments(struct reading *it, Dwarf_Die *function)
{
    Dwarf_Die origin = origin_of(*function);
    AUTO(vec_fini) die_vec declared = parameters_in(&origin);
    AUTO(vec_fini) die_vec own = parameters_in(function);
    VEC_EACH(parameter, &declared) {
        Dwarf_Die *concrete = NULL;
        VEC_EACH(copy, &own)
            if (origin_of(*copy).addr == origin_of(*parameter).addr)
                concrete = copy;
        // gcc declares one constructor, with hidden parameters, for all its variants.
        if (concrete || !die_has(parameter, DW_AT_artificial) || parameter == declared.items)
            add_argument(it, parameter, concrete);
    }
    DIE_EACH_CHILD(child, &origin)
    if (dwarf_tag(&child) == DW_TAG_unspecified_parameters)
        signature_add(
            it->signature,
            (struct parameter_record){.form = FORM_OMITTED,
                                      .before = (char *)signature_separator(it->signature, false)},
            (struct recipe){0});
}

static bool has_suffix(const char *symbol, const char *const *suffixes)
{
    for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        if (text_prefix_size(dot, suffixes))
            return true;
    return false;
}

// clang leaves out a parameter that is passed by reference and not used. The symbol has them all.
static bool lacks_parameters(Dwarf_Die *function, const char *symbol)
{
    AUTO_FREE char *name = demangle(symbol, DEMANGLE_FULL);
    const char *end = strrchr(name, ')');
    size_t count = 0;
    for (size_t depth = 0; end && end > name; end--) {
        depth += strchr(")>]}", *end) != NULL;
        if (strchr("(<[{", *end) && !--depth)
            break;
        count += depth == 1 &&
                 ((*end == ',' && end[2] != '.') || (end[-1] == '(' && *end != ')' && *end != '.'));
    }
    Dwarf_Die origin = origin_of(*function);
    AUTO(vec_fini) die_vec parameters = parameters_in(&origin);
    VEC_EACH(parameter, &parameters)
        count -= count && !die_has(parameter, DW_AT_artificial);
    return count > 0;
}

// Not so for assembly, or with -g1.
static bool has_types(Dwarf_Die *unit, Dwarf_Die *function)
{
    if (dwarf_srclang(unit) == DW_LANG_Mips_Assembler)
        return false;
    return die_has(function, DW_AT_type) || die_has(function, DW_AT_prototyped) ||
           sources_unit_has_types(unit);
}

static bool may_be_optimised(Dwarf_Die *function)
{
    Dwarf_Half version = 0;
    dwarf_cu_info(function->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    return version < 4 || die_has(function, DW_AT_call_all_calls) ||
           die_has(function, DW_AT_GNU_all_call_sites);
}

// Older headers lack these.
enum {
    LANG_CXX_17 = 0x2a,
    LANG_CXX_20 = 0x2b,
    LANG_C17 = 0x2c,
    LANG_CXX_23 = 0x3a,
    LANG_C23 = 0x3e
};

static bool is_c(int language)
{
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANG_C17 || language == LANG_C23;
}

// Compilers of other languages, such as Zig's, may say that theirs is C.
static bool follows_c_convention(int language, const char *producer)
{
    static const int kin[] = {DW_LANG_C_plus_plus,
                              DW_LANG_C_plus_plus_03,
                              DW_LANG_C_plus_plus_11,
                              DW_LANG_C_plus_plus_14,
                              LANG_CXX_17,
                              LANG_CXX_20,
                              LANG_CXX_23,
                              DW_LANG_ObjC,
                              DW_LANG_ObjC_plus_plus};
    bool is_kin = is_c(language);
    for (size_t i = 0; i < COUNT_OF(kin); i++)
        is_kin |= language == kin[i];
    return is_kin &&
           (strstr(producer, "GNU ") || strstr(producer, "clang") || strstr(producer, "Intel"));
}

// After link-time optimisation, the unit that has the code does not tell how it was written.
static Dwarf_Die source_unit(Dwarf_Die *function, Dwarf_Die *unit)
{
    Dwarf_Die origin = origin_of(*function);
    Dwarf_Die source;
    return dwarf_diecu(&origin, &source, NULL, NULL) && die_has(&source, DW_AT_producer) ? source
                                                                                         : *unit;
}

static struct reading begin_reading(Dwarf_Die *function, Dwarf_Die *unit,
                                    const struct symbol *symbol)
{
    const char *name = symbol->name ? symbol->name : "";
    Dwarf_Die source = source_unit(function, unit);
    const char *producer = die_text(&source, DW_AT_producer);
    int language = dwarf_srclang(&source);
    struct reading it = {.is_gccs = strstr(producer, "GNU "),
                         .is_clangs = strstr(producer, "clang"),
                         .is_old_style = is_c(language) && !die_has(function, DW_AT_prototyped)};
    it.may_drop_unused = it.is_clangs && may_be_optimised(function);
    it.may_lose_result =
        has_suffix(name, (const char *const[]){".isra", ".part", NULL}) ||
        (it.may_drop_unused && (symbol->is_local || strstr(name, ".llvm."))) ||
        !follows_c_convention(language, producer) || strstr(producer, " -mabi=ms") ||
        die_number(function, DW_AT_calling_convention, DW_CC_normal) > DW_CC_program;
    it.may_be_changed = it.may_lose_result ||
                        has_suffix(name, (const char *const[]){".constprop", ".simdclone", NULL}) ||
                        (it.is_clangs && lacks_parameters(function, name));
    it.is_fortran = strstr(producer, "GNU Fortran") && !strchr(name, '.');
    it.is_rust = language == DW_LANG_Rust;
    Dwarf_Die type;
    it.may_lose_result &= !it.is_fortran || !die_type(function, &type) || !is_scalar(&type);
    return it;
}

static void add_values(struct reading *it, Dwarf_Die *function)
{
    Dwarf_Die type;
    if (die_type(function, &type)) {
        AUTO(shape_fini) struct shape shape;
        shape_init(&shape, &type, false);
        struct place place = convention_result(&it->convention, &shape);
        it->has_result_in_memory = shape.by_reference || shape.size_bytes > sizeof(uint64_t) ||
                                   shape.size_bytes & (shape.size_bytes - 1);
        place.kind = it->may_lose_result ? PLACE_NOWHERE : place.kind;
        add_value(
            it->signature, (struct operand){type, .place = place}, &shape,
            (struct parameter_record){.is_result = true, .name = "retval", .alias = "retval"});
    }
    add_arguments(it, function);
}

bool declaration_read(const struct binary *binary, struct sources *sources,
                      const struct symbol *symbol, struct signature *signature)
{
    Dwarf_Die function;
    Dwarf_Die unit;
    if (!sources_function(sources, symbol->address, &function) ||
        !dwarf_diecu(&function, &unit, NULL, NULL) || !has_types(&unit, &function))
        return false;
    struct reading start = begin_reading(&function, &unit, symbol);
    start.signature = signature;
    start.binary = binary;
    start.function = &function;
    start.address = instructions_described_start(binary, symbol->address);
    struct reading it = start;
    add_values(&it, &function);
    // A variadic function reads every register, and a cold part goes on with its owner's.
    if (it.is_gccs && !it.may_be_changed && !signature_is_variadic(signature) &&
        !(symbol->name && strstr(symbol->name, ".cold")))
        it.is_refuted |= convention_reads_other_register(&it.convention, binary, symbol);
    if (it.is_refuted) {
        signature_fini(signature);
        start.is_refuted = start.may_be_changed = start.may_lose_result = true;
        add_values(&start, &function);
    }
    signature->function = function;
    signature->address = symbol->address;
    signature->binary = binary;
    return true;
}
