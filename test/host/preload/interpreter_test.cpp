// The interpreter acts on other people's programs, so the processor itself is the judge of it.
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <random>
#include <set>
#include <vector>

#include "host/preload/x86_64/arithmetic.h"
#include "host/preload/x86_64/guarded.h"
#include "host/preload/x86_64/instructions.h"
#include "host/preload/x86_64/interpreter.h"
#include "host/preload/x86_64/plain_spin.h"

namespace hcasim::preload::machine {
namespace {

using Bytes = std::vector<std::uint8_t>;
using Registers = std::array<greg_t, REG_EFL + 1>;

// Far from all else, so that a random address hits either this or nothing.
constexpr greg_t data_start = 0x4000'0000;
constexpr greg_t page = 4096;
constexpr greg_t code_start = data_start + page;
constexpr greg_t fixed_flags = 0x202;

Registers native;
Registers outside;
int native_signal = 0;

// SIGUSR1 enters the instruction with the trap flag set, and the signal that follows it comes back.
void on_signal(int signal, siginfo_t* /*info*/, void* frame) {
    constexpr greg_t trap_flag = 0x100;
    auto& context = *static_cast<ucontext_t*>(frame);
    greg_t* registers = context.uc_mcontext.gregs;
    if (signal == SIGUSR1) {
        std::copy_n(registers, outside.size(), outside.begin());
        std::copy(native.begin(), native.end(), registers);
        registers[REG_EFL] |= trap_flag;
    } else if (!fail_guarded_access(context)) {
        native_signal = signal;
        std::copy_n(registers, native.size(), native.begin());
        std::copy(outside.begin(), outside.end(), registers);
    }
}

class Interpreter : public testing::Test {
protected:
    void SetUp() override {
        ASSERT_EQ(mmap(memory, 2 * page, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
                  memory);
        const stack_t stack{signal_stack.data(), 0, signal_stack.size()};
        sigaltstack(&stack, nullptr);
        struct sigaction action = {};
        action.sa_sigaction = on_signal;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        for (const int signal : {SIGUSR1, SIGTRAP, SIGSEGV, SIGBUS, SIGILL}) {
            sigaction(signal, &action, nullptr);
        }
    }
    void TearDown() override { munmap(memory, 2 * page); }

    greg_t* stand_at(const Bytes& code) {
        std::copy(code.begin(), code.end(), memory + page);
        greg_t* registers = context.uc_mcontext.gregs;
        registers[REG_RIP] = code_start;
        registers[REG_RDI] = data_start;
        registers[REG_RSP] = data_start + page / 2;
        return registers;
    }

    greg_t random_value() {
        switch (random() % 6) {
            case 0:
                return static_cast<greg_t>(random());
            case 1:
                return static_cast<greg_t>(random() % 5) - 2;
            case 2:
                return static_cast<greg_t>((std::uint64_t{1} << ((8 << random() % 4) - 1)) - random() % 2);
            default:
                return data_start + static_cast<greg_t>(random() % page);
        }
    }

    Bytes random_instruction() {
        Bytes code;
        for (const std::uint8_t prefix : {0x66, 0x66, 0x2e, 0xf3}) {
            code.resize(code.size() + (random() % 12 == 0 ? 1 : 0), prefix);
        }
        code.resize(code.size() + random() % 2, 0x40 | random() % 16);
        code.resize(code.size() + (random() % 3 == 0 ? 1 : 0), 0x0f);
        // The one prefix that would lead out of our pages.
        constexpr std::uint8_t thread_local_prefix = 0x64;
        code.push_back(random());
        std::replace(code.begin(), code.end(), thread_local_prefix, std::uint8_t{0x8b});
        for (const std::size_t near = code.size() + 2; code.size() < 16;) {
            const auto byte =
                static_cast<std::uint8_t>(code.size() < near || random() % 3 == 0 ? random() : 0);
            code.push_back(byte == thread_local_prefix ? 1 : byte);
        }
        return code;
    }

    std::uint8_t* const memory = reinterpret_cast<std::uint8_t*>(data_start);
    Bytes signal_stack = Bytes(1 << 17);
    ucontext_t context{};
    std::mt19937_64 random{1};
};

TEST_F(Interpreter, DoesWhatTheProcessorDoesOrNothingAtAll) {
    std::set<unsigned> opcodes;
    for (greg_t offset = 0; offset < page; offset += 8) {
        const greg_t value = random_value();
        std::memcpy(memory + offset, &value, sizeof value);
    }
    for (int trial = 0; trial < 60'000; ++trial) {
        const Bytes code = random_instruction();
        stand_at(code);
        Registers start{};
        std::generate(start.begin(), start.end(), [&] { return random_value(); });
        start[REG_RIP] = code_start;
        start[REG_EFL] = static_cast<greg_t>(random() & flag::arithmetic) | fixed_flags;
        const unsigned opcode = Instruction(start.data()).opcode;
        const Bytes before(memory, memory + 2 * page);

        Registers ours = start;
        const std::optional<Effects> effects = interpret_instruction(ours.data(), 0);
        const Bytes after(memory, memory + 2 * page);
        ASSERT_EQ(after != before, effects && effects->changed_memory) << testing::PrintToString(code);
        if (!effects) {
            ASSERT_EQ(ours, start) << testing::PrintToString(code);
            continue;
        }
        // A return to no address at all faults a moment sooner on the processor.
        if (ours[REG_RIP] >> 47 != 0) {
            continue;
        }

        std::copy(before.begin(), before.end(), memory);
        native = start;
        ASSERT_EQ(raise(SIGUSR1), 0);
        const std::uint64_t undefined = flag::adjust | (opcode == 0xc1 ? flag::overflow : 0);
        for (Registers* result : {&ours, &native}) {
            (*result)[REG_EFL] &= static_cast<greg_t>(flag::arithmetic & ~undefined);
        }
        ASSERT_EQ(native_signal, SIGTRAP) << testing::PrintToString(code);
        ASSERT_EQ(ours, native) << testing::PrintToString(code);
        ASSERT_TRUE(std::equal(after.begin(), after.end(), memory)) << testing::PrintToString(code);
        opcodes.insert(opcode);
    }
    EXPECT_GE(opcodes.size(), 170);
}

TEST_F(Interpreter, ReadsThreadLocalWords) {
    const greg_t* registers = stand_at({0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0});  // mov %fs:0, %rax
    ASSERT_TRUE(interpret_instruction(context.uc_mcontext.gregs, 0));
    EXPECT_EQ(registers[REG_RAX], reinterpret_cast<greg_t>(__builtin_thread_pointer()));
}

TEST_F(Interpreter, LeavesLockedInstructionsFaultsAndTheSignalFrameAlone) {
    const greg_t stack = stand_at({})[REG_RSP];
    EXPECT_FALSE(interpret_instruction(stand_at({0xf0, 0xff, 0x07}), stack));        // lock incl (%rdi)
    EXPECT_FALSE(interpret_instruction(stand_at({0x8b, 0x47, 0xf8}), stack));        // mov -8(%rdi), %eax
    EXPECT_FALSE(interpret_instruction(stand_at({0x48, 0x83, 0xec, 0x08}), stack));  // sub $8, %rsp
    EXPECT_TRUE(interpret_instruction(stand_at({0x48, 0x83, 0xc4, 0x08}), stack));   // add $8, %rsp
    EXPECT_TRUE(interpret_instruction(stand_at({0x89, 0x07}), data_start + 128));
    EXPECT_FALSE(interpret_instruction(stand_at({0x89, 0x07}), data_start + 129));
    ASSERT_EQ(mprotect(memory, page, PROT_READ), 0);
    EXPECT_FALSE(interpret_instruction(stand_at({0x89, 0x07}), 0));  // mov %eax, (%rdi)
}

TEST_F(Interpreter, FindsASpinAfterTheCodeThatLeadsToIt) {
    // incl 8(%rdi); 1: pause; cmpb $0, 3(%rdi); je 1b; hlt
    stand_at({0xff, 0x47, 0x08, 0xf3, 0x90, 0x80, 0x7f, 0x03, 0x00, 0x74, 0xf8, 0xf4});
    context.uc_mcontext.gregs[REG_RSP] = data_start;
    PlainSpin spin(context);
    ASSERT_TRUE(spin.find());
    EXPECT_EQ(memory[8], 1);
    EXPECT_EQ(spin.words(), (PlainSpin::Words{data_start + 3}));
    EXPECT_TRUE(spin.goes_on());
    memory[3] = 1;
    EXPECT_FALSE(spin.goes_on());
}

TEST_F(Interpreter, TakesNoLoopThatCountsForASpin) {
    // 1: incl 8(%rdi), or inc %ecx; cmpb $0, (%rdi); je 1b
    for (const Bytes& loop : {Bytes{0xff, 0x47, 0x08, 0x80, 0x3f, 0x00, 0x74, 0xf8},
                              Bytes{0xff, 0xc1, 0x80, 0x3f, 0x00, 0x74, 0xf9}}) {
        stand_at(loop)[REG_RSP] = data_start;
        EXPECT_FALSE(PlainSpin(context).find());
    }
}

}  // namespace
}  // namespace hcasim::preload::machine
