// A copied basic block, and the ways by which a thread leaves one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "host/preload/cache/assembler.h"

namespace hcasim::preload {

// How the instructions of a block are charged. Code that runs under two tariffs is copied twice.
enum class Tariff : std::uint8_t {
    counted,
    exempt,     // inside a verb, or a function that costs the same whatever it does
    copying,    // inside memcpy or its kin, which were charged for their bytes on entry
    searching,  // inside strlen or its kin, which are charged for what their main loop loads
};

// Where a thread is, by the program's own addresses.
struct CodePlace {
    std::uint64_t address = 0;
    Tariff tariff = Tariff::counted;
};

struct CopiedBlock;

struct BlockExit {
    enum class Kind : std::uint8_t {
        entry,     // from native code, to the thread's `target`
        branch,    // to `place`
        indirect,  // to the thread's `target`, with rax and rcx borrowed
        spent,     // the block at `place` has been charged, and has not run
        stale,     // the block at `place` is no longer what the program's memory holds
        // After these, the thread goes on at `place`.
        system_call,
        counter_read,
        counter_and_core_read,
        repeated_string,  // `borrowed_rcx` has the count from before it ran
        function,         // the program calls `place`, which is one of the preload's
        unsupported,
    };

    Kind kind = Kind::branch;
    std::uint8_t element_size = 0;
    CodePlace place;
    CopiedBlock* block = nullptr;
    CodePointer link = nullptr;  // the end of a jump that may go straight to the copy of `place`
};

// Says, of the code from `copy` on, which of the program's instructions it stands for.
struct Waypoint {
    std::uint16_t copy = 0;
    std::uint16_t original = 0;
    Register borrowed = Register::none;
};

struct BlockAccess {
    std::uint8_t size = 0;
    bool is_read = false;
    bool is_locked = false;
    bool is_thread_local = false;
};

template <class Element>
struct ArrayView {
    Element* first = nullptr;
    std::size_t size = 0;

    Element* begin() const { return first; }
    Element* end() const { return first + size; }
};

struct CopiedBlock {
    CodePlace place;  // with the tariff under which it is reached
    Tariff tariff = Tariff::counted;
    // A watched block notes the addresses that it uses, and leaves the cache at its end.
    bool is_watched = false;
    bool is_discarded = false;
    bool uses_vectors = false;
    bool has_unknown_accesses = false;
    std::uint64_t end = 0;

    CodePointer entry = nullptr;
    CodePointer body = nullptr;  // past the charge
    ArrayView<Waypoint> waypoints;
    ArrayView<BlockAccess> accesses;
    CopiedBlock* next_in_bucket = nullptr;
};

}  // namespace hcasim::preload
