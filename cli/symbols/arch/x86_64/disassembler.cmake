require_library(Zydis Zydis/Zydis.h libzydis-dev)
set(disassembler Zydis)

# ZYDIS_VERSION has a cast in it, so the preprocessor cannot test it.
file(STRINGS ${Zydis_INCLUDE_DIR}/Zydis/Zydis.h zydis_line REGEX "define ZYDIS_VERSION ")
if(NOT zydis_line MATCHES "0x(....)(....)")
    message(FATAL_ERROR "Cannot find the version in ${Zydis_INCLUDE_DIR}/Zydis/Zydis.h.")
endif()
math(EXPR zydis_major "0x${CMAKE_MATCH_1}")
math(EXPR zydis_minor "0x${CMAKE_MATCH_2}")
if(${zydis_major}.${zydis_minor} VERSION_LESS 3.2)
    message(FATAL_ERROR "Zydis ${zydis_major}.${zydis_minor} in ${Zydis_INCLUDE_DIR} is too old. "
        "Install 3.2 or later, and name its prefix with -DCMAKE_PREFIX_PATH.")
endif()
target_compile_definitions(Zydis INTERFACE FTRACE_ZYDIS_MAJOR=${zydis_major})
set(disassembler_package libzydis${zydis_major}.${zydis_minor} PARENT_SCOPE)
