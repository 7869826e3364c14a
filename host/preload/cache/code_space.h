// The memory that holds copied blocks and their records, and the code that all blocks share.
#pragma once

#include <array>
#include <new>

#include "host/preload/cache/block.h"

namespace hcasim::preload {

class CodeSpace {
public:
    // Address space only: pages are touched as they are needed.
    static constexpr std::size_t size = 192 << 20;

    // `memory` is zeroed, writable and executable. A thread that leaves the cache jumps to `on_exit`, with
    // the program's registers, on its `own_stack`.
    void open(void* memory, void (*on_exit)());
    // Forgets every block.
    void clear();
    bool is_nearly_full() const;
    bool holds(std::uint64_t address) const { return address - address_of(memory_) < size; }

    // Takes the thread's `program_stack`, and jumps to its `resume_at`.
    CodePointer resumption() const { return resumption_; }
    // Leaves by an exit of the kind `entry`.
    CodePointer entrance() const { return entrance_; }
    const BlockExit& latest_exit() const {
        return *reinterpret_cast<BlockExit*>(memory_ + thread_words.exit);
    }

    // Blocks follow each other here, so their addresses are in the order of their making.
    Assembler& code() { return code_; }
    CodePointer end_of_code() const { return code_.here(); }
    // Returns code, apart from the blocks, that leaves by `exit`.
    CodePointer add_exit(const BlockExit& exit, bool returns_rcx = false);

    // Goes to the address in rax, having borrowed that. It goes on under `tariff` if it stays in the C
    // library.
    void jump_indirectly(Tariff tariff, CopiedBlock& from);
    // From now on such a jump to `place` finds `copy` without leaving the cache.
    void add_landing(CodePlace place, CodePointer copy);

    template <class Record>
    Record* make(std::size_t count = 1) {
        auto* records = new (records_) Record[count];
        records_ += (count * sizeof(Record) + 7) / 8 * 8;
        return records;
    }

private:
    // By the low 16 bits of a target. Each entry leads to a chain of landings, which ends with an exit.
    using Table = std::array<CodePointer, 1 << 16>;

    Table& table_of(Tariff tariff) const { return tables_[tariff == Tariff::exempt ? 1 : 0]; }

    CodePointer memory_ = nullptr;
    Table* tables_ = nullptr;
    void (*on_exit_)() = nullptr;
    CodePointer departure_ = nullptr;
    CodePointer resumption_ = nullptr;
    CodePointer entrance_ = nullptr;
    Assembler code_;
    Assembler side_code_;
    CodePointer records_ = nullptr;
};

}  // namespace hcasim::preload
