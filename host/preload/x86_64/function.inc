/* Starts a function that the rest of the preload can call, and no one else. */
.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
\name:
.endm
