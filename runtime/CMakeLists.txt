# valgrind 3.19 gives up on a program if one of its libraries has clang's DWARF 5.
add_compile_options(-gdwarf-4)
# Stacks are unwound through the runtime, and clang gives freestanding code no tables for that.
add_compile_options(-fasynchronous-unwind-tables)
include(arch/${FTRACE_ARCH}/flags.cmake)
include_directories(arch arch/${FTRACE_ARCH})

file(GLOB sources CONFIGURE_DEPENDS */*.c arch/${FTRACE_ARCH}/*.c arch/${FTRACE_ARCH}/*.S)
list(FILTER sources EXCLUDE REGEX "/(heap|audit|(companions|waits)/[^/]*)\\.c$") # Not in every library.
file(GLOB waits_sources CONFIGURE_DEPENDS waits/*.c)
add_library(hooks OBJECT ${sources})
# CMake does not follow the assembler's includes.
file(GLOB assembly arch/${FTRACE_ARCH}/*.S)
file(GLOB assembly_includes libc/shims.def arch/layout.h arch/*.inc
    arch/${FTRACE_ARCH}/cpu_layout.h arch/${FTRACE_ARCH}/*.inc)
set_source_files_properties(${assembly} PROPERTIES OBJECT_DEPENDS "${assembly_includes}")

# Hooks may not touch vector registers, call libc's string functions or read a stack guard that is
# not set yet. They are optimised in every build, to stay small on the program's stack.
target_compile_options(hooks PUBLIC
    -fPIC -fvisibility=hidden -iquote${CMAKE_CURRENT_SOURCE_DIR}
    "$<$<COMPILE_LANGUAGE:C>:-O2;-mgeneral-regs-only;-ffreestanding;-fno-stack-protector>"
    -U_FORTIFY_SOURCE)
# The start-up files are not needed, and may lack the note for branch protection.
# Only GNU ld gives the read-only stub pool a segment that takes no room in the file.
target_link_options(hooks PUBLIC -nostartfiles -fuse-ld=bfd LINKER:--section-start=.stubs=0x200000
    LINKER:-z,now,-z,defs,-e,code_hear_auditor,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

function(add_runtime name directory)
    add_library(${name} SHARED ${ARGN})
    target_link_libraries(${name} PRIVATE hooks)
    set_target_properties(${name} PROPERTIES
        OUTPUT_NAME ftrace-c
        LINKER_LANGUAGE C
        LIBRARY_OUTPUT_DIRECTORY ${directory}
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
endfunction()

add_runtime(runtime ${PROJECT_BINARY_DIR})
add_runtime(heap_runtime ${PROJECT_BINARY_DIR}/heap libc/heap.c)
add_runtime(waits_runtime ${PROJECT_BINARY_DIR}/waits ${waits_sources})
add_runtime(whole_runtime ${PROJECT_BINARY_DIR}/whole libc/heap.c ${waits_sources})

# The small libraries that some programs get besides.
function(add_companion name source)
    add_library(${name}_companion SHARED ${source})
    target_compile_options(${name}_companion PRIVATE -iquote${CMAKE_CURRENT_SOURCE_DIR}
        -O2 -fvisibility=hidden -ffreestanding -fno-stack-protector)
    target_link_options(${name}_companion PRIVATE -nostartfiles LINKER:--as-needed)
    set_target_properties(${name}_companion PROPERTIES
        OUTPUT_NAME ftrace-c-${name}
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endfunction()

add_companion(audit patch/audit.c)
add_companion(new companions/new.c)
add_companion(unwind companions/libunwind.c)
