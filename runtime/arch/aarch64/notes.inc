// Tells the linker that this code needs no executable stack, and has BTI's landing pads.
    .section .note.gnu.property, "a", %note
    .balign 8
    .long 4, 16, 5 // NT_GNU_PROPERTY_TYPE_0
    .asciz "GNU"
    .long 0xc0000000, 4, 1, 0 // GNU_PROPERTY_AARCH64_FEATURE_1_AND
    .section .note.GNU-stack, "", %progbits
