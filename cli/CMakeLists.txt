require_library(elf gelf.h libelf-dev)
require_library(dw elfutils/libdwfl.h libdw-dev)
require_library(iberty libiberty/demangle.h libiberty-dev)
require_library(zstd zstd.h libzstd-dev)
require_library(xxhash xxhash.h libxxhash-dev)
require_library(pcre2-8 pcre2.h libpcre2-dev)
require_library(jansson jansson.h libjansson-dev)
require_library(pfm perfmon/pfmlib.h libpfm4-dev)
require_library(z zlib.h zlib1g-dev)
require_library(sqlite3 sqlite3.h libsqlite3-dev)
require_library(ncursesw ncurses.h libncurses-dev)
require_library(Zydis Zydis/Zydis.h libzydis-dev)
require_library(unwind-generic libunwind.h libunwind-dev)
find_package(Threads REQUIRED)

include(views/web/assets.cmake)

# Everything but main, so that tests and fuzzers can link it.
file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c */arch/${FTRACE_ARCH}/*.c)
add_library(cli STATIC ${sources} ${assets_source})
target_include_directories(cli PUBLIC .)
target_link_libraries(cli PUBLIC dw elf iberty zstd xxhash pcre2-8 jansson pfm z sqlite3 ncursesw
    Zydis unwind-generic Threads::Threads m)

if(FTRACE_SANITIZE OR FTRACE_FUZZ)
    target_compile_options(cli PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all
        -O1 -g1) # Quicker to build, and enough for a sanitizer's report.
    target_link_options(cli PUBLIC -fsanitize=address,undefined)
endif()
if(FTRACE_FUZZ)
    target_compile_options(cli PUBLIC -fsanitize=fuzzer-no-link)
    target_compile_definitions(cli PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
else()
    add_executable(ftrace-c main.c)
    set_target_properties(ftrace-c PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_compile_definitions(ftrace-c PRIVATE FTRACE_C_VERSION="${PROJECT_VERSION}")
    target_link_libraries(ftrace-c PRIVATE cli)
    add_dependencies(ftrace-c runtime heap_runtime auditor)
endif()
