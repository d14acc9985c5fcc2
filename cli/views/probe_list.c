#include "views/probe_list.h"

#include <fcntl.h>

#include "base/intern.h"
#include "base/text.h"
#include "symbols/sdt.h"

// "int32, uint64"
static char *describe_types(const struct binary *binary, const struct sdt_site *site)
{
    AUTO(vec_fini) sdt_argument_vec arguments = sdt_arguments(binary, site);
    AUTO(strings_fini) string_vec types = {0};
    VEC_EACH(it, &arguments)
        strings_add(&types, "%s%d",
                    it->is_float    ? "float"
                    : it->is_signed ? "int"
                                    : "uint",
                    8 * it->size_bytes);
    return strings_join(&types, ", ");
}

COMPARATOR(by_name, struct sdt_site)
{
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->address, b->address);
}

struct error *probe_list_tabulate(const char *path, struct table *table)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno("cannot open '%s'", path);
    AUTO(binary_drop) struct binary *binary = NULL;
    TRY(binary_open(fd, path, &binary));
    AUTO(sdt_sites_fini) sdt_site_vec sites = sdt_read(binary);
    VEC_SORT(&sites, by_name, NULL);

    for (size_t first = 0, end = 0; first < sites.count; first = end) {
        const struct sdt_site *site = &sites.items[first];
        while (end < sites.count && strcmp(sites.items[end].name, site->name) == 0)
            end++;
        table_put(table, "probe", "Probe", table_keep(table, text_printable(site->name)));
        table_put(table, "places", "Places", value_number(end - first));
        table_put(table, "semaphore", "Semaphore", value_text(site->semaphore ? "yes" : "no"));
        table_put(table, "arguments", "Arguments", table_keep(table, describe_types(binary, site)));
    }
    return NULL;
}
