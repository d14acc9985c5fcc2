require_library(cmocka cmocka.h libcmocka-dev)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_library(fake STATIC fake/fake.c)
target_include_directories(fake PUBLIC .)
target_link_libraries(fake PUBLIC reader)
add_executable(fake-trace fake/main.c)
target_link_libraries(fake-trace fake cli)

file(GLOB unit_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*.c)
foreach(source ${unit_tests})
    string(REGEX REPLACE "\\.c$" "" name ${source})
    string(REPLACE / - program ${name})
    add_executable(${program} ${source})
    target_link_libraries(${program} fake cmocka)
    if(NOT name MATCHES "^unit/(trace|filter|query|analysis)/")
        target_link_libraries(${program} cli)
    endif()
    add_test(NAME ${name} COMMAND ${program})
endforeach()

target_sources(unit-runtime-sandbox PRIVATE ../runtime/base/sandbox.c)
target_compile_definitions(unit-runtime-sandbox PRIVATE arch_syscall_keeping=arch_syscall)
target_include_directories(unit-runtime-sandbox PRIVATE ../runtime/arch ../runtime/arch/${FTRACE_ARCH})
target_compile_options(unit-runtime-sandbox PRIVATE -idirafter${PROJECT_SOURCE_DIR}/runtime)
target_compile_options(unit-analysis-memory PRIVATE -fexceptions)
add_test(NAME unit/reader COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/unit/reader $<TARGET_FILE:reader>)

file(GLOB cli_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${cli_tests})
    get_filename_component(module ${source} NAME_WE)
    string(REPLACE test_ cli/ name ${module})
    add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest -v ${module}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300
        ENVIRONMENT "FTRACE_BUILD=${PROJECT_BINARY_DIR};FTRACE_SANITIZE=${FTRACE_SANITIZE}")
endforeach()
set_tests_properties(cli/patching_duktape PROPERTIES TIMEOUT 900) # It compiles Duktape four times.

function(add_programs name)
    add_test(NAME programs/${name} COMMAND Python3::Interpreter
        ${CMAKE_CURRENT_SOURCE_DIR}/programs/run --tool $<TARGET_FILE:ftrace-c> -j 1
        --builds ${CMAKE_CURRENT_BINARY_DIR}/builds ${ARGN})
    set_tests_properties(programs/${name} PROPERTIES TIMEOUT 600)
endfunction()

foreach(variant gcc-pg-O0 gcc-pg-O2 gcc-fi-O2 gcc-fentry-O2 clang-pg-O2 clang-fi-O0)
    add_programs(${variant} --variant ${variant})
endforeach()
add_programs(count --variant gcc-fi-O2 --option=--count)
add_programs(profile --variant gcc-pg-O2 --option=--profile --no-edges)
add_programs(adaptive --variant gcc-fentry-O2 --option=--adaptive)
add_programs(libcall --variant gcc-pg-O2 --option=--libcall --option=-a --no-edges)
add_programs(patchable --variant gcc-patchable-O2)
add_programs(plain --variant gcc-plain-O2)
add_programs(coarse --variant gcc-pg-O2 --variant gcc-fi-O2 --option=--clock=coarse)
add_programs(toggled --variant gcc-fentry-O2 --variant gcc-fi-O2 --variant gcc-plain-O2 --toggle)
