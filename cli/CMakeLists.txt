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
include(symbols/arch/${FTRACE_ARCH}/disassembler.cmake)
find_package(Threads REQUIRED)

include(views/web/assets.cmake)

# Reading a trace and analysing it. It never prints or exits; tests/unit/reader checks that.
file(GLOB reader_sources CONFIGURE_DEPENDS base/*.c trace/*.c filter/*.c query/*.c analysis/*.c
    analysis/*/*.c)
add_library(reader STATIC ${reader_sources})
target_include_directories(reader PUBLIC .)
# Scope guards need the first; see base/memory.h. The rest is for the shared library.
set(library_options -fexceptions -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections)
target_compile_options(reader PRIVATE ${library_options})
target_link_libraries(reader PUBLIC iberty zstd xxhash pcre2-8 jansson Threads::Threads m)

# Everything else but main, so that tests and fuzzers can link it.
file(GLOB sources CONFIGURE_DEPENDS */*.c */*/*.c */arch/${FTRACE_ARCH}/*.c)
file(GLOB library_sources CONFIGURE_DEPENDS library/*.c commands/options/filters.c
    console/options.c console/out.c console/words.c)
list(REMOVE_ITEM sources ${reader_sources} ${library_sources})
add_library(library_objects OBJECT ${library_sources})
target_compile_options(library_objects PRIVATE ${library_options})
target_link_libraries(library_objects PRIVATE reader)
add_library(cli STATIC ${sources} ${assets_source} $<TARGET_OBJECTS:library_objects>)
target_link_libraries(cli PUBLIC reader dw elf pfm z sqlite3 ncursesw ${disassembler})

if(FTRACE_SANITIZE OR FTRACE_FUZZ)
    target_compile_options(reader PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all
        -O1 -g1) # Quicker to build, and enough for a sanitizer's report.
    target_link_options(reader PUBLIC -fsanitize=address,undefined)
endif()
if(FTRACE_FUZZ)
    target_compile_options(reader PUBLIC -fsanitize=fuzzer-no-link)
    target_compile_definitions(reader PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
else()
    add_executable(ftrace-c main.c)
    set_target_properties(ftrace-c PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_compile_definitions(ftrace-c PRIVATE FTRACE_C_VERSION="${PROJECT_VERSION}")
    target_link_libraries(ftrace-c PRIVATE cli)
    add_dependencies(ftrace-c runtime heap_runtime waits_runtime whole_runtime
        audit_companion new_companion unwind_companion ftrace-c-reader)

    # The reader with its public interface. The linker drops the parser's help, which would print.
    add_library(ftrace-c-reader SHARED $<TARGET_OBJECTS:library_objects>)
    set_target_properties(ftrace-c-reader PROPERTIES VERSION 1.0 SOVERSION 1 EXPORT_NAME reader
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    target_include_directories(ftrace-c-reader INTERFACE $<INSTALL_INTERFACE:include>)
    target_link_libraries(ftrace-c-reader PRIVATE reader)
    target_link_options(ftrace-c-reader PRIVATE
        LINKER:--gc-sections,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/library/exports.map)

    # The package finds the library three folders up, here as where it is installed.
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/python3/dist-packages/ftrace_c)
    file(GLOB python_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/python/ftrace_c/*.*)
    foreach(file ${python_files})
        configure_file(${file} ${PROJECT_BINARY_DIR}/python3/dist-packages/ftrace_c/ COPYONLY)
    endforeach()
endif()
