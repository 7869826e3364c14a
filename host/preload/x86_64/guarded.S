/* Single accesses to a program's memory that may fault. The handler of the fault resumes at
   hcasim_guarded_failure. `size` is 1, 2, 4 or 8. */
.macro label name
    .globl \name
    .hidden \name
\name:
.endm

.macro when size, instructions:vararg
    cmp $\size, %esi
    jne 1f
    \instructions
    jmp 2f
1:
.endm

    .text
    .cfi_startproc
label hcasim_guarded_begin

/* bool hcasim_guarded_load(address, size, uint64_t* value) */
label hcasim_guarded_load
    when 8, mov (%rdi), %rax
    when 4, mov (%rdi), %eax
    when 2, movzwl (%rdi), %eax
    movzbl (%rdi), %eax
2:  mov %rax, (%rdx)
    mov $1, %eax
    ret

/* bool hcasim_guarded_store(address, size, value) */
label hcasim_guarded_store
    when 8, mov %rdx, (%rdi)
    when 4, mov %edx, (%rdi)
    when 2, mov %dx, (%rdi)
    mov %dl, (%rdi)
2:  mov $1, %eax
    ret

label hcasim_guarded_failure
    xor %eax, %eax
    ret
    .cfi_endproc

/* long hcasim_guarded_call(call, handler, void** frame)
   The handler of a fault may resume at hcasim_guarded_call_ends, with the stack pointer from `frame`. */
label hcasim_guarded_call
    .cfi_startproc
    .irp name, rbx, rbp, r12, r13, r14, r15, rax
    push %\name
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\name, 0
    .endr
    mov %rsp, (%rdx)
    call *%rsi
label hcasim_guarded_call_ends
    .irp name, rcx, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .cfi_adjust_cfa_offset -8
    .endr
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
