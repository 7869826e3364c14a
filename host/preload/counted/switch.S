/* The ways between copied code and the preload. frame.h describes each, and the layout of a frame. */
#include <sys/syscall.h>

#include "host/preload/x86_64/function.inc"

.macro each_register action
    offset = 0
    .irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx
    \action %\name
    offset = offset + 8
    .endr
.endm

.macro save name
    mov \name, offset(%rsp)
    .cfi_offset \name, offset
.endm

.macro restore name
    mov offset(%rsp), \name
.endm

.macro restore_vectors frame
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps 160 + 16 * \number(\frame), %xmm\number
    .endr
    ldmxcsr 144(\frame)
.endm

    .text
/* To a debugger or an unwinder this looks like a signal frame, with the program's own frames behind it. */
function hcasim_leave_cache
    .cfi_startproc
    .cfi_signal_frame
    .cfi_def_cfa %rsp, 0
    .cfi_offset %rsp, 120
    .cfi_offset %rip, 128
    each_register save
    pushfq
    popq 136(%rsp)
    cld
    stmxcsr 144(%rsp)
    .irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    movaps %xmm\number, 160 + 16 * \number(%rsp)
    .endr
    mov %rsp, %rdi
    call hcasim_serve_exit
    mov %rax, -16(%rsp)
    restore_vectors %rsp
    each_register restore
    pushq 136(%rsp)
    popfq
    jmp *-16(%rsp)
    .cfi_endproc

function hcasim_unblock_in_program
    .cfi_startproc
    restore_vectors %rdi
    mov %rsp, %r8
    .cfi_def_cfa_register %r8
    mov 120(%rdi), %rsp
    mov $SYS_rt_sigprocmask, %eax
    mov $1, %edi /* SIG_UNBLOCK */
    xor %edx, %edx
    mov $8, %r10d
    lea 1f(%rip), %r9
    jmp hcasim_bare_syscall
1:  mov %r8, %rsp
    ret
    .cfi_endproc

function hcasim_begin_handler
    .cfi_startproc
    lea -8(%rdx), %rsp
    xor %eax, %eax
    jmp *%rcx
    .cfi_endproc

function hcasim_end_handler
    .cfi_startproc
    mov %rdi, %rsp
    jmp hcasim_sigaction_restorer
    .cfi_endproc

function hcasim_set_trap_flag
    .cfi_startproc
    pushfq
    .cfi_adjust_cfa_offset 8
    orq $0x100, (%rsp)
    popfq
    .cfi_adjust_cfa_offset -8
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
