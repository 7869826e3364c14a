// The process's copied blocks. Only the thread that has the baton uses them, so nothing here is locked.
#pragma once

#include <optional>

#include "host/preload/cache/copier.h"

namespace hcasim::preload {

// The program's own view of a thread that stands in a copy.
struct Whereabouts {
    CodePlace place;
    Register borrowed = Register::none;
};

class CodeCache {
public:
    // Returns false if the system refuses memory that is both writable and executable.
    bool open(Decode decode, const protocol::InstructionCosts& costs, void (*on_exit)());
    CodeSpace& space() { return space_; }

    CopiedBlock* find(CodePlace place, bool is_watched);
    // Null if the program could not run an instruction there. It may forget every other block to make room.
    CopiedBlock* copy_of(CodePlace place, bool is_watched);
    // A block that only leaves, by an exit of the kind `function`.
    CopiedBlock* gate_to(CodePlace function);
    void add_landing(CodePlace place, CodePointer copy);
    // Changes when blocks are forgotten, whose exits must then not be linked.
    std::uint64_t generation() const { return generation_; }

    // Both count as one rewrite.
    void discard_rewritten(CopiedBlock& block);
    void discard_within(std::uint64_t begin, std::uint64_t end, bool is_rewritten);
    std::uint64_t rewrites() const { return rewrites_; }

    // Nothing, unless `address` is in a copy of one of the program's instructions.
    std::optional<Whereabouts> locate(std::uint64_t address) const;

private:
    static constexpr std::size_t bucket_count = 1 << 16;
    static constexpr std::size_t most_blocks = 1 << 20;
    struct BlockIndex {
        std::array<CopiedBlock*, bucket_count> buckets;
        std::array<CopiedBlock*, most_blocks> in_order;
        std::array<std::uint64_t, most_blocks>
            addresses;  // of the same, so that a search need not visit each
    };

    CopiedBlock*& bucket_of(std::uint64_t address);
    void make_room();
    CopiedBlock& make_block(CodePlace place, bool is_watched);
    CopiedBlock* add(CopiedBlock& block);
    void discard(CopiedBlock& block);

    CodeSpace space_;
    BlockIndex* index_ = nullptr;
    std::size_t count_ = 0;
    Decode decode_ = nullptr;
    protocol::InstructionCosts costs_;
    std::uint64_t generation_ = 0;
    std::uint64_t rewrites_ = 0;
};

}  // namespace hcasim::preload
