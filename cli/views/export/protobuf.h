// The wire types of protocol buffers that the exports need.
#pragma once

#include "trace/wire.h"

void proto_number(byte_vec *bytes, unsigned field, uint64_t value);
void proto_fixed(byte_vec *bytes, unsigned field, uint64_t value);
void proto_double(byte_vec *bytes, unsigned field, double value);
void proto_string(byte_vec *bytes, unsigned field, const char *text);

// A message or a packed list goes between these. Pass the first one's result to the second.
size_t proto_open(byte_vec *bytes, unsigned field);
void proto_close(byte_vec *bytes, size_t start);
