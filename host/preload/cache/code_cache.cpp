#include "host/preload/cache/code_cache.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "host/preload/cache/tariffs.h"
#include "host/preload/cache/vector_state.h"
#include "host/preload/syscall.h"

namespace hcasim::preload {

bool CodeCache::open(Decode decode, const protocol::InstructionCosts& costs, void (*on_exit)()) {
    const long memory =
        raw(SYS_mmap, nullptr, CodeSpace::size + sizeof(BlockIndex), PROT_READ | PROT_WRITE | PROT_EXEC,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (failed(memory)) {
        return false;
    }
    raw(SYS_madvise, memory, CodeSpace::size + sizeof(BlockIndex), MADV_DONTDUMP);
    space_.open(reinterpret_cast<void*>(memory), on_exit);
    index_ = reinterpret_cast<BlockIndex*>(memory + CodeSpace::size);
    decode_ = decode;
    costs_ = costs;
    return true;
}

CopiedBlock*& CodeCache::bucket_of(std::uint64_t address) {
    return index_->buckets[(address ^ address >> 16) % bucket_count];
}

CopiedBlock* CodeCache::find(CodePlace place, bool is_watched) {
    CopiedBlock* block = bucket_of(place.address);
    while (block != nullptr &&
           (block->place.address != place.address || block->place.tariff != place.tariff ||
            block->is_watched != is_watched || block->is_discarded)) {
        block = block->next_in_bucket;
    }
    return block;
}

void CodeCache::make_room() {
    if (space_.is_nearly_full() || count_ == most_blocks) {
        space_.clear();
        index_->buckets.fill(nullptr);
        count_ = 0;
        ++generation_;
    }
}

CopiedBlock& CodeCache::make_block(CodePlace place, bool is_watched) {
    make_room();
    CopiedBlock& block = *space_.make<CopiedBlock>();
    block.place = place;
    block.is_watched = is_watched;
    return block;
}

CopiedBlock* CodeCache::add(CopiedBlock& block) {
    block.next_in_bucket = std::exchange(bucket_of(block.place.address), &block);
    index_->addresses[count_] = block.place.address;
    index_->in_order[count_++] = &block;
    return &block;
}

CopiedBlock* CodeCache::copy_of(CodePlace place, bool is_watched) {
    const std::optional<BlockSource> source = source_at(place);
    if (!source) {
        return nullptr;
    }
    CopiedBlock& block = make_block(place, is_watched);
    // The decoder calls the C library, which uses more of them than leaving the cache has saved.
    VectorState vectors;
    vectors.save();
    const bool is_copied = copy_block(block, *source, space_, decode_, costs_);
    vectors.restore();
    return is_copied ? add(block) : nullptr;
}

CopiedBlock* CodeCache::gate_to(CodePlace function) {
    if (CopiedBlock* known = find(function, false)) {
        return known;
    }
    CopiedBlock& block = make_block(function, false);
    block.entry = block.body = space_.code().here();
    space_.code().jump(space_.add_exit({BlockExit::Kind::function, 0, function}));
    return add(block);
}

void CodeCache::add_landing(CodePlace place, CodePointer copy) {
    space_.add_landing(place, copy);
    make_room();
}

// Whatever leads to the old copy goes on from there to the new.
void CodeCache::discard(CopiedBlock& block) {
    block.is_discarded = true;
    CodePointer jump = Assembler(block.entry).jump();
    aim(jump, space_.add_exit({BlockExit::Kind::branch, 0, block.place, nullptr, jump}));
    make_room();
}

void CodeCache::discard_rewritten(CopiedBlock& block) {
    discard(block);
    ++rewrites_;
}

void CodeCache::discard_within(std::uint64_t begin, std::uint64_t end, bool is_rewritten) {
    bool has_discarded = false;
    for (std::size_t i = 0; i < count_; ++i) {
        constexpr std::uint64_t longest_block = most_instructions_in_block * longest_instruction;
        const bool is_near = index_->addresses[i] < end && begin < index_->addresses[i] + longest_block;
        if (CopiedBlock& block = *index_->in_order[i]; is_near && !block.is_discarded && begin < block.end) {
            discard(block);
            has_discarded = true;
        }
    }
    rewrites_ += has_discarded && is_rewritten ? 1 : 0;
}

std::optional<Whereabouts> CodeCache::locate(std::uint64_t address) const {
    const auto* first = index_->in_order.data();
    const auto* after = std::partition_point(
        first, first + count_, [&](const CopiedBlock* block) { return address_of(block->entry) <= address; });
    if (after == first || address >= address_of(space_.end_of_code())) {
        return std::nullopt;
    }
    const CopiedBlock& block = **(after - 1);
    const Waypoint* next = std::partition_point(
        block.waypoints.begin(), block.waypoints.end(),
        [&](const Waypoint& point) { return address_of(block.entry + point.copy) <= address; });
    if (next == block.waypoints.begin()) {
        return std::nullopt;
    }
    return Whereabouts{{block.place.address + (next - 1)->original, block.tariff}, (next - 1)->borrowed};
}

}  // namespace hcasim::preload
