require_library(capstone capstone/capstone.h libcapstone-dev)
set(disassembler capstone)
