# Installing and packaging. Every path is relative to the prefix, which can therefore be moved.
install(TARGETS runtime audit_companion new_companion unwind_companion DESTINATION lib/ftrace-c)
foreach(name heap waits whole)
    install(TARGETS ${name}_runtime DESTINATION lib/ftrace-c/${name})
endforeach()
install(FILES ${PROJECT_SOURCE_DIR}/include/ftrace-c/ftrace.h
    ${PROJECT_SOURCE_DIR}/include/ftrace-c/reader.h DESTINATION include/ftrace-c)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/python/ftrace_c DESTINATION lib/python3/dist-packages
    PATTERN __pycache__ EXCLUDE)
install(SCRIPT python-path.cmake)

add_library(api INTERFACE)
target_include_directories(api INTERFACE $<INSTALL_INTERFACE:include>)
install(TARGETS ftrace-c api ftrace-c-reader EXPORT ftrace-c RUNTIME DESTINATION bin
    LIBRARY DESTINATION lib)
install(EXPORT ftrace-c NAMESPACE ftrace-c:: FILE ftrace-c-config.cmake
    DESTINATION share/cmake/ftrace-c)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(ftrace-c-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ftrace-c-config-version.cmake
    DESTINATION share/cmake/ftrace-c)
foreach(name ftrace-c ftrace-c-reader)
    configure_file(${name}.pc.in ${name}.pc @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION share/pkgconfig)
endforeach()

if(CMAKE_CROSSCOMPILING)
    message(STATUS "No man pages are made, as ftrace-c writes them and cannot run here.")
else()
    add_custom_command(OUTPUT man1/ftrace-c.1
        COMMAND ${CMAKE_COMMAND} -DTOOL=$<TARGET_FILE:ftrace-c> -DDIRECTORY=man1
            -P ${CMAKE_CURRENT_SOURCE_DIR}/man-pages.cmake
        DEPENDS ftrace-c man-pages.cmake VERBATIM)
    add_custom_target(man ALL DEPENDS man1/ftrace-c.1)
    install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/man1 DESTINATION share/man)
endif()
install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/ftrace-c)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples
    DESTINATION share/doc/ftrace-c PATTERN demo EXCLUDE)

install(FILES ftrace-c.bash DESTINATION share/bash-completion/completions RENAME ftrace-c)
install(FILES _ftrace-c DESTINATION share/zsh/vendor-completions)
install(FILES ftrace-c.fish DESTINATION share/fish/vendor_completions.d)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR ftrace-c)
set(CPACK_PACKAGE_CONTACT "The ftrace-c project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "function tracer with exact counts")
set(CPACK_PACKAGE_DESCRIPTION "It records every call of a program, with its time and counters,
and shows them as a timeline, a profile, a call graph or a flame graph.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libgcc-s1) # It is preloaded, so no file names it.
# elfutils loads the first for --debuginfod, and `script` runs the second.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1, python3")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # With that, installing it runs ldconfig.
if(CMAKE_CROSSCOMPILING) # dpkg would answer for this machine.
    string(REPLACE x86_64 amd64 architecture ${FTRACE_ARCH})
    string(REPLACE aarch64 arm64 CPACK_DEBIAN_PACKAGE_ARCHITECTURE ${architecture})
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libc6 (>= 2.35), libelf1, libdw1, libzstd1, "
        "libxxhash0, libpcre2-8-0, libjansson4, libpfm4, zlib1g, libsqlite3-0, libncursesw6, "
        "libtinfo6, ${disassembler_package}")
else()
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
include(CPack)
