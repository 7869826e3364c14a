/* The only system call instructions that the kernel lets through untrapped. */
#include <sys/syscall.h>

#include "host/preload/x86_64/function.inc"

    .text
function hcasim_untrapped_begin

/* long hcasim_raw_syscall(number, a0, a1, a2, a3, a4, a5) */
function hcasim_raw_syscall
    .cfi_startproc
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
    ret
    .cfi_endproc

/* long hcasim_blocking_syscall(const Syscall* call, const uint64_t* deferred_signals)
   A signal between the two labels sends it to the third, so none can slip in after the check. */
function hcasim_blocking_syscall
    .cfi_startproc
    mov %rsi, %rcx
    mov (%rdi), %rax
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
function hcasim_blocking_begin
    cmpq $0, (%rcx)
    jne hcasim_blocking_broken
    syscall
function hcasim_blocking_end
    ret
function hcasim_blocking_broken
    mov $-512, %rax /* restart_call */
    ret
    .cfi_endproc

/* long hcasim_raw_vfork(flags, frame, copy, end, start)
   Like the next, but the child goes on to use this stack, which is put back afterwards up to `end`, if any. */
function hcasim_raw_vfork
    .cfi_startproc
    mov %r8, %r9
    jrcxz 2f
    sub %rsp, %rcx
2:  mov %rcx, %r10
    mov %rdi, %rax
    mov %rsi, %r8
    mov %rdx, %rdi
    mov %rsp, %rsi
    rep movsb
    mov %rax, %rdi
    mov %r8, %rsi
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    mov %rdx, %rsi
    mov %rsp, %rdi
    mov %r10, %rcx
    rep movsb
    ret
    .cfi_endproc

/* long hcasim_raw_clone(flags, frame, parent_tid, child_tid, tls, start)
   The child's stack ends at `frame`, a signal frame. It calls start(frame), and then resumes from the frame. */
function hcasim_raw_clone
    .cfi_startproc
    mov %rcx, %r10
    mov $SYS_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  .cfi_undefined rip
    mov %rsp, %rdi
    call *%r9
    jmp hcasim_sigaction_restorer
    .cfi_endproc

/* Makes the call whose registers are set, and jumps to %r9. It leaves the stack alone. */
function hcasim_bare_syscall
    syscall
function hcasim_after_bare_syscall
    jmp *%r9

/* Unwinders know a signal frame by these very bytes, provided that no unwind entry covers the one before.
   gdb also wants "sigaction" in the name. */
    nop
function hcasim_sigaction_restorer
    movq $SYS_rt_sigreturn, %rax
    syscall
    nop

function hcasim_untrapped_end

/* Gives the caller's registers to the spin probe, in a signal frame. */
function hcasim_breakpoint
    .cfi_startproc
    int3
function hcasim_after_breakpoint
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
