file(GLOB fuzzers CONFIGURE_DEPENDS *.c)
foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    add_executable(fuzz-${name} ${source})
    target_link_libraries(fuzz-${name} cli -fsanitize=fuzzer)
endforeach()

target_link_options(fuzz-events PRIVATE LINKER:--wrap=native_list,--wrap=tracepoint_list)
