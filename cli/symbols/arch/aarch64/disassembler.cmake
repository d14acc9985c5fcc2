require_library(capstone capstone/capstone.h libcapstone-dev)
set(disassembler capstone)

file(STRINGS ${capstone_INCLUDE_DIR}/capstone/capstone.h line REGEX "define CS_API_MAJOR ")
string(REGEX MATCH "[0-9]+" capstone_major "${line}")
set(disassembler_package libcapstone${capstone_major} PARENT_SCOPE)
