# Outline atomics call into libgcc. x18 may hold the program's shadow call stack. links.c follows
# the runtime's own frame records, and nothing strips a signature from the runtime's own links.
add_compile_options("$<$<COMPILE_LANGUAGE:C>:-mno-outline-atomics;-ffixed-x18>"
    -fno-omit-frame-pointer -mbranch-protection=bti)
