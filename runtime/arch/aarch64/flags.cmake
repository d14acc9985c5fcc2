# Outline atomics call into libgcc. x18 may hold the program's shadow call stack. links.c follows
# the runtime's own frame records, and nothing strips a signature from the runtime's own links.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-mno-outline-atomics;-ffixed-x18>"
    -fno-omit-frame-pointer -mbranch-protection=bti)
# The hooks load from `session` in one instruction, which reaches 1 MB. It is aligned to a page, so
# this puts it before the large tables.
add_link_options(LINKER:--sort-section=alignment)
