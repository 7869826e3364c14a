// Runs programs of random instructions, and prints a hash of the state that each leaves.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <random>
#include <string_view>
#include <vector>

#include "host/preload/decoder/decoded.h"
#include "test/system/counting/guest/adapter.h"

using namespace guest;
using hcasim::preload::DecodedInstruction;
using hcasim::preload::Flow;

namespace {

// Far from all else, so that a stray store only faults, and a relative operand cannot reach its data from a
// copy.
constexpr std::uint64_t data_address = 0x2000'0000'0000;
constexpr std::size_t data_size = 1 << 14;
constexpr std::uint64_t code_address = data_address + (1 << 24);
constexpr std::size_t program_size = 512;
constexpr std::size_t program_count = 4000;
constexpr greg_t arithmetic_flags = 0x8d5;

using Bytes = std::vector<std::uint8_t>;

class Generator {
public:
    explicit Generator(std::uint64_t seed) : random_(seed) {}

    // It ends with a breakpoint, unless a fault ends it sooner.
    Bytes program_at(std::uint64_t address) {
        address_ = address;
        code_.clear();
        for (std::size_t pieces = 2 + below(14); pieces > 0; --pieces) {
            add_piece();
        }
        code_.push_back(0xcc);
        return code_;
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }
    std::uint8_t byte() { return static_cast<std::uint8_t>(random_()); }
    void add(const Bytes& bytes) { code_.insert(code_.end(), bytes.begin(), bytes.end()); }

    Bytes random_bytes() {
        const std::array<Bytes, 10> starts = {
            Bytes{},        {},
            {0x48},         {0x4d},
            {0x0f},         {0x49, 0x0f},
            {0x66, 0x0f},   {0xf0},
            {0xc5, byte()}, {0xc4, static_cast<std::uint8_t>((byte() & 0xe0) | (1 + below(3)))}};
        Bytes bytes = starts[below(starts.size())];
        bytes.push_back(byte());
        // Relative operands would otherwise be rare.
        bytes.push_back(below(4) == 0 ? (byte() & 0x38) | 5 : byte());
        while (bytes.size() < hcasim::preload::longest_instruction) {
            bytes.push_back(below(2) == 0 ? 0 : byte());
        }
        return bytes;
    }

    // Left out: what reads the machine's own state, changes segments or modes, or shows undefined flags.
    static bool is_harmless(const Bytes& bytes, const DecodedInstruction& decoded) {
        const auto has_any = [&](std::string_view unwanted) {
            return std::find_first_of(bytes.begin(), bytes.begin() + decoded.length, unwanted.begin(),
                                      unwanted.end(), [](std::uint8_t one, char other) {
                                          return one == static_cast<std::uint8_t>(other);
                                      }) != bytes.begin() + decoded.length;
        };
        const bool is_system =
            has_any("\x0f") &&
            (has_any({"\x00\x01\x02\x03\x07\x33\xa0\xa1\xa2\xa8\xa9\xae\xb2\xb4\xb5\xc7", 16}));
        return decoded.flow == Flow::onward && !has_any("\x64\x65\x8e\x9d\xd9\xdd") && !is_system;
    }

    // `offset` is how far past the end of the code so far it will stand.
    Bytes instruction(std::size_t offset) {
        for (;;) {
            Bytes bytes = random_bytes();
            DecodedInstruction decoded;
            if (!hcasim_decode(bytes.data(), bytes.size(), decoded) || !is_harmless(bytes, decoded)) {
                continue;
            }
            bytes.resize(decoded.length);
            if (decoded.is_relative) {
                const std::uint64_t end = address_ + code_.size() + offset + bytes.size();
                const auto distance =
                    static_cast<std::int32_t>(data_address + 64 * below(data_size / 64 - 1) - end);
                std::memcpy(&bytes[decoded.displacement_offset], &distance, sizeof distance);
            }
            return bytes;
        }
    }

    void add_skipping(std::uint8_t opcode) {
        const Bytes skipped = instruction(2);
        add({opcode, static_cast<std::uint8_t>(skipped.size())});
        add(skipped);
    }

    void add_piece() {
        const auto low = static_cast<std::uint8_t>(below(4));
        switch (below(16)) {
            case 0:
            case 1:
                add_skipping(0x70 | below(16));
                break;
            case 2:
                add_skipping(0xe0 | low);  // loopne, loope, loop, jrcxz
                break;
            case 3:
                add({0xe8, 2, 0, 0, 0, 0xeb, 3, 0xc2, static_cast<std::uint8_t>(8 * low),
                     0});  // call; jmp; ret $n
                break;
            case 4:
                // lea to a register; call through it; jmp; ret
                add({0x48, 0x8d, static_cast<std::uint8_t>(low << 3 | 5), 4, 0, 0, 0, 0xff,
                     static_cast<std::uint8_t>(0xd0 | low), 0xeb, 1, 0xc3});
                break;
            case 5:
                // lea to %r9; push it; jmp through the top of the stack; ud2
                add({0x4c, 0x8d, 0x0d, 7, 0, 0, 0, 0x41, 0x51, 0xff, 0x24, 0x24, 0x0f, 0x0b});
                break;
            case 6:
                // mov $n, %ecx; rep movsb, cmpsb, stosb or scasb
                add({0xb9, byte(), 0, 0, 0, 0xf3, std::array<std::uint8_t, 4>{0xa4, 0xa6, 0xaa, 0xae}[low]});
                break;
            default:
                add(instruction(0));
        }
    }

    std::mt19937_64 random_;
    std::uint64_t address_ = 0;
    Bytes code_;
};

sigjmp_buf after_program;
std::size_t final_state = 0;
long ran_to_the_end = 0;
std::uint64_t program_to_start = 0;

std::size_t hash_of(const void* bytes, std::size_t size) {
    return std::hash<std::string_view>()({static_cast<const char*>(bytes), size});
}

// The return from this handler loads every register at once.
void start_program(int /*signal*/, siginfo_t* /*info*/, void* context) {
    mcontext_t& state = static_cast<ucontext_t*>(context)->uc_mcontext;
    std::mt19937_64 random(program_to_start);
    for (int index = 0; index < REG_RIP; ++index) {
        const bool points = index == REG_RSP || random() % 8 != 0;
        state.gregs[index] =
            static_cast<greg_t>(points ? data_address + data_size / 4 + random() % 256 * 16 : random() % 64);
    }
    for (_libc_xmmreg& vector : state.fpregs->_xmm) {
        std::generate(std::begin(vector.element), std::end(vector.element), std::ref(random));
    }
    state.gregs[REG_RIP] = static_cast<greg_t>(program_to_start);
    state.gregs[REG_EFL] =
        (state.gregs[REG_EFL] & ~arithmetic_flags) | (static_cast<greg_t>(random()) & arithmetic_flags);
}

void end_program(int signal, siginfo_t* /*info*/, void* context) {
    const mcontext_t& state = static_cast<ucontext_t*>(context)->uc_mcontext;
    std::array<greg_t, REG_EFL + 1> registers{};
    std::copy_n(state.gregs, registers.size(), registers.begin());
    // At a fault, flags that the block would have overwritten unread are not kept.
    registers[REG_EFL] &= signal == SIGTRAP ? arithmetic_flags : 0;
    final_state = signal + hash_of(&registers, sizeof registers) +
                  hash_of(reinterpret_cast<void*>(data_address), data_size) +
                  hash_of(state.fpregs->_xmm, sizeof state.fpregs->_xmm);
    ran_to_the_end += signal == SIGTRAP ? 1 : 0;
    siglongjmp(after_program, 1);
}

void prepare_handlers() {
    static std::array<char, 1 << 17> signal_stack;
    const stack_t stack{signal_stack.data(), 0, signal_stack.size()};
    REQUIRE(sigaltstack(&stack, nullptr) == 0);
    for (const int signal : {SIGUSR1, SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) {
        struct sigaction action = {};
        action.sa_sigaction = signal == SIGUSR1 ? start_program : end_program;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK;
        REQUIRE(sigaction(signal, &action, nullptr) == 0);
    }
}

void run_program(std::size_t index) {
    auto* words = reinterpret_cast<std::uint64_t*>(data_address);
    for (std::size_t i = 0; i < data_size / sizeof *words; ++i) {
        words[i] = data_address + (i * 88 + index) % data_size;
    }
    program_to_start = code_address + index * program_size;
    if (sigsetjmp(after_program, 1) == 0) {
        raise(SIGUSR1);
    }
    report_bits(("program" + std::to_string(index)).c_str(), final_state);
}

void map_at(std::uint64_t address, std::size_t size) {
    REQUIRE(mmap(reinterpret_cast<void*>(address), size, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED);
}

}  // namespace

// The argument is the seed.
COUNTED_CASE(random_code) {
    map_at(data_address, data_size);
    map_at(code_address, program_count * program_size);
    Generator generator(std::stoull(argument));
    for (std::uint64_t place = code_address; place < code_address + program_count * program_size;
         place += program_size) {
        const Bytes program = generator.program_at(place);
        std::memcpy(reinterpret_cast<void*>(place), program.data(), program.size());
    }
    REQUIRE(mprotect(reinterpret_cast<void*>(code_address), program_count * program_size,
                     PROT_READ | PROT_EXEC) == 0);
    prepare_handlers();
    for (std::size_t index = 0; index < program_count; ++index) {
        run_program(index);
    }
    report("ran_to_the_end", ran_to_the_end);
}
