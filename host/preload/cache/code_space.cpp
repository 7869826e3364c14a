#include "host/preload/cache/code_space.h"

namespace hcasim::preload {
namespace {

// Where each part starts. The tables come first.
constexpr std::size_t code_start = 1 << 20;
constexpr std::size_t side_code_start = 64 << 20;
constexpr std::size_t records_start = 96 << 20;
// Far more than one block takes of any part.
constexpr std::size_t reserve = 64 << 10;

}  // namespace

void CodeSpace::open(void* memory, void (*on_exit)()) {
    static_assert(2 * sizeof(Table) <= code_start);
    memory_ = static_cast<CodePointer>(memory);
    tables_ = static_cast<Table*>(memory);
    on_exit_ = on_exit;
    clear();
}

// The shared code is written again where it was, so what points to it stays right.
void CodeSpace::clear() {
    code_ = Assembler(memory_ + code_start);
    side_code_ = Assembler(memory_ + side_code_start);
    records_ = memory_ + records_start;

    departure_ = side_code_.here();
    side_code_.store(own_word(&thread_words.program_stack), Register::rsp);
    side_code_.load(Register::rsp, own_word(&thread_words.own_stack));
    side_code_.bytes({0xff, 0x25, 0, 0, 0, 0});  // jmp to the address that follows
    side_code_.value(on_exit_);

    resumption_ = side_code_.here();
    side_code_.load(Register::rsp, own_word(&thread_words.program_stack));
    side_code_.jump_through(own_word(&thread_words.resume_at));

    entrance_ = add_exit({BlockExit::Kind::entry, 0, {}});
    for (const Tariff tariff : {Tariff::counted, Tariff::exempt}) {
        table_of(tariff).fill(add_exit({BlockExit::Kind::indirect, 0, {0, tariff}}));
    }
}

bool CodeSpace::is_nearly_full() const {
    return code_.here() + reserve > memory_ + side_code_start ||
           side_code_.here() + reserve > memory_ + records_start || records_ + reserve > memory_ + size;
}

CodePointer CodeSpace::add_exit(const BlockExit& exit, bool returns_rcx) {
    auto* record = make<BlockExit>();
    *record = exit;
    CodePointer start = side_code_.here();
    if (returns_rcx) {
        side_code_.load(Register::rcx, own_word(&thread_words.borrowed_rcx));
    }
    side_code_.set(own_word(&thread_words.exit),
                   static_cast<std::int32_t>(address_of(record) - address_of(memory_)));
    side_code_.jump(departure_);
    return start;
}

// Each site has a jump of its own, which the processor can learn to predict.
void CodeSpace::jump_indirectly(Tariff tariff, CopiedBlock& from) {
    code_.store(own_word(&thread_words.borrowed_rcx), Register::rcx);
    code_.store(own_word(&thread_words.target), Register::rax);
    if (from.is_watched) {
        code_.jump(add_exit({BlockExit::Kind::indirect, 0, {0, tariff}, &from}));
        return;
    }
    code_.bytes({0x0f, 0xb7, 0xc0});  // movzx eax, ax
    code_.load_near_address_into_rcx(&table_of(tariff));
    code_.bytes({0xff, 0x24, 0xc1});  // jmp [rcx + 8 * rax]
}

void CodeSpace::add_landing(CodePlace place, CodePointer copy) {
    CodePointer& chain = table_of(place.tariff)[place.address & 0xffff];
    CodePointer start = side_code_.here();
    side_code_.load(Register::rax, own_word(&thread_words.target));
    side_code_.set(Register::rcx, -place.address);
    side_code_.bytes({0x48, 0x8d, 0x0c, 0x01});  // lea rcx, [rcx + rax]
    aim(side_code_.jump_unless_rcx_is_zero(), chain);
    side_code_.load(Register::rax, own_word(&thread_words.borrowed));
    side_code_.load(Register::rcx, own_word(&thread_words.borrowed_rcx));
    side_code_.jump(copy);
    chain = start;
}

}  // namespace hcasim::preload
