/* A workload whose instructions no compiler chooses, so that its digest pins how each is counted.
   Every post follows another kind of computing.

   void counted_workload(const struct CountedWork* work), which ends the program. */
#include <sys/syscall.h>

#define START 0
#define POST 16
#define QP 24
#define REQUEST 32
#define POLL 40
#define CQ 48
#define BUFFER 56
#define LANDING 64
#define COPY 72

#define CLOCK_MONOTONIC 1
#define TIMER_ABSTIME 1

.macro times count, instructions:vararg
    mov $\count, %r12d
1:  \instructions
    dec %r12d
    jnz 1b
    call write_and_wait
.endm

    .text
/* Spins on the word that it writes, and then polls for the completion. */
write_and_wait:
    sub $72, %rsp
    mov LANDING(%rbx), %r13
    movq $0, (%r13)
    mov QP(%rbx), %rdi
    mov REQUEST(%rbx), %rsi
    mov %rsp, %rdx
    call *POST(%rbx)
1:  cmpq $0, (%r13)
    je 1b
2:  mov CQ(%rbx), %rdi
    mov $1, %esi
    mov %rsp, %rdx
    call *POLL(%rbx)
    test %eax, %eax
    jz 2b
    add $72, %rsp
    ret

fill:
    lea 8192(%r14), %rdi
    mov $1000, %ecx
    rep stosq
    ret

copy:
    lea 8192(%r14), %rdi
    lea 16384(%r14), %rsi
    mov $3000, %edx
    jmp *COPY(%rbx)

divide:
    xor %edx, %edx
    div %r12
    ret

    .globl counted_workload
counted_workload:
    push %rbx
    mov %rdi, %rbx
    mov BUFFER(%rbx), %r14
    mov $SYS_clock_nanosleep, %eax
    mov $CLOCK_MONOTONIC, %edi
    mov $TIMER_ABSTIME, %esi
    lea START(%rbx), %rdx
    xor %r10d, %r10d
    syscall

    times 1000, add %r12, %rax
    times 900, imul %r12, %rax
    times 800, addsd %xmm1, %xmm0
    times 70, call divide
    times 60, pause
    times 50, mfence
    times 40, lock incl 4096(%r14)
    times 30, rdtsc
    times 3, call fill
    times 2, call copy

    mov $SYS_exit_group, %eax
    xor %edi, %edi
    syscall

    .section .note.GNU-stack, "", @progbits
