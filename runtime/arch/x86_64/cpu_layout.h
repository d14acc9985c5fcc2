// The part of layout.h that differs between CPUs.
#pragma once

#define STUB_BYTES 16
#define FRAME_BYTES 24
#define RSEQ_SIGNATURE 0x53053053
