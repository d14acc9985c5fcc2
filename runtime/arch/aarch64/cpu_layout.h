// The part of layout.h that differs between CPUs.
#pragma once

#define STUB_BYTES 8
#define STUB_TRAP 0xd42b4a80 // The second half of each: brk 0x5a54.
#define FRAME_BYTES 32
#define RSEQ_SIGNATURE 0xd428bc00

// A hook's save area has x0 to x28 and the flags, and ends with a frame record.
#define KEPT_BYTES 256

// A signature never takes these bits of an address that has a stub: see arch_may_hook().
#define ADDRESS_BITS 48

// In the word that holds a struct slot_rule.
#define RULE_SIGNED_BIT 40
#define RULE_KEY_B_BIT 41

// In arch_features.
#define FEATURE_SVE_BIT 0
#define FEATURE_SME_BIT 1
#define FEATURE_STREAMING_FFR_BIT 2
#define FEATURE_BTI_BIT 3
