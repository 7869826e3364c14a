#include "host/preload/cache/copier.h"

#include <algorithm>

namespace hcasim::preload {
namespace {

using protocol::femtoseconds_in_picosecond;
using protocol::InstructionClass;
using ExitKind = BlockExit::Kind;

// A block's cost must fit an instruction's constant.
constexpr std::int64_t dearest_block_fs = 1'000'000'000'000;

class Copier {
public:
    Copier(CopiedBlock& block, const BlockSource& source, CodeSpace& space,
           const protocol::InstructionCosts& costs)
        : block_(block), source_(source), space_(space), code_(space.code()), costs_(costs) {}

    bool read(Decode decode) {
        block_.end = block_.place.address;
        while (count_ < instructions_.size() && cost_fs_ < dearest_block_fs) {
            DecodedInstruction& next = instructions_[count_];
            const std::size_t room = std::min<std::uint64_t>(source_.limit - block_.end, longest_instruction);
            if (!decode(reinterpret_cast<const std::uint8_t*>(block_.end), room, next)) {
                break;
            }
            ++count_;
            block_.end += next.length;
            cost_fs_ += cost_of(next);
            // A store may change the very next instruction.
            if (next.flow != Flow::onward || (source_.may_change && next.stores)) {
                break;
            }
        }
        return count_ > 0;
    }

    void write() {
        block_.waypoints.first = space_.make<Waypoint>(count_ + 1);
        block_.accesses.first = space_.make<BlockAccess>(block_.is_watched ? 2 * count_ : 0);
        charge();
        block_.body = code_.here();
        if (source_.may_change) {
            compare_with_original();
        }
        end_ = block_.place.address;
        for (const DecodedInstruction& instruction : instructions()) {
            Waypoint& waypoint = mark();
            end_ += instruction.length;
            if (block_.is_watched) {
                note_addresses(instruction);
            }
            waypoint.borrowed = translate(instruction);
        }
    }

private:
    ArrayView<const DecodedInstruction> instructions() const { return {instructions_.data(), count_}; }

    // Outside counted code a pause still costs, or a spin there would stop the clock.
    std::int64_t cost_of(const DecodedInstruction& instruction) const {
        return source_.tariff == Tariff::counted || instruction.cost == InstructionClass::pause
                   ? costs_.of(instruction.cost)
                   : 0;
    }

    // How a search starts and ends depends on alignment and on the host's processor. Its unrolled loop,
    // which takes all but the first few hundred bytes, does not.
    std::int64_t bytes_searched() const {
        constexpr int least_unrolled = 3;
        int loads = 0;
        std::int64_t bytes = 0;
        for (const DecodedInstruction& instruction : instructions()) {
            if (instruction.uses_vectors && instruction.access_count > 0 && !instruction.stores) {
                ++loads;
                bytes += instruction.accesses[0].size;
            }
        }
        return source_.tariff == Tariff::searching && loads >= least_unrolled ? bytes : 0;
    }

    bool overwrites_flags_unread() const {
        const auto* first = std::find_if(instructions().begin(), instructions().end(),
                                         [](const DecodedInstruction& instruction) {
                                             return instruction.reads_flags || instruction.overwrites_flags;
                                         });
        return first != instructions().end() && !first->reads_flags;
    }

    // A function may do as it likes with r11 and the flags.
    void charge_for_size_in_rdx() {
        constexpr int fraction_bits = 8;
        code_.move(Register::r11, Register::rdx);
        code_.bytes(
            {0x49, 0xc1, 0xe3, 26, 0x49, 0xc1, 0xeb, 26});  // shl, shr: an absurd size must not overflow
        code_.bytes({0x4d, 0x69, 0xdb});                    // imul r11, r11, ...
        code_.value(static_cast<std::int32_t>(
            std::min<std::int64_t>((costs_.byte << fraction_bits) / femtoseconds_in_picosecond, 1 << 24)));
        code_.bytes({0x49, 0xc1, 0xeb, fraction_bits});  // shr
        code_.add(own_word(&thread_words.balance), Register::r11);
    }

    void charge() {
        const std::int64_t toll = source_.toll == Toll::none        ? 0
                                  : source_.toll == Toll::text_call ? costs_.text_call
                                                                    : costs_.string_call;
        const std::int64_t total_fs =
            std::min(cost_fs_ + toll + bytes_searched() * costs_.byte, 2 * dearest_block_fs);
        if (total_fs == 0) {
            block_.entry = code_.here();
            return;
        }
        const auto cost = static_cast<std::int32_t>(std::max<std::int64_t>(
            (total_fs + femtoseconds_in_picosecond / 2) / femtoseconds_in_picosecond, 1));
        // The flags of a watched block are compared from lap to lap, so even dead ones must be kept.
        const bool keeps_flags =
            block_.is_watched || (source_.toll == Toll::none && !overwrites_flags_unread());
        CodePointer spent = space_.add_exit({ExitKind::spent, 0, block_.place, &block_}, keeps_flags);
        CodePointer way_out = code_.here();
        if (keeps_flags) {
            code_.jump(spent);
        }
        block_.entry = code_.here();
        if (source_.toll == Toll::sized_call) {
            charge_for_size_in_rdx();
        }
        const MemoryOperand balance = own_word(&thread_words.balance);
        if (!keeps_flags) {
            code_.add(balance, cost);
            aim(code_.jump_if(Assembler::if_not_negative), spent);
            return;
        }
        code_.store(own_word(&thread_words.borrowed_rcx), Register::rcx);
        code_.load(Register::rcx, balance);
        code_.load_address(Register::rcx, memory_at(Register::rcx, cost));
        code_.store(balance, Register::rcx);
        // The top byte is zero once the sum is no longer negative, by anything less than 20 hours.
        code_.bytes({0x48, 0x0f, 0xc9, 0x0f, 0xb6, 0xc9});  // bswap rcx; movzx ecx, cl
        code_.jump_if_rcx_is_zero(way_out);
        code_.load(Register::rcx, own_word(&thread_words.borrowed_rcx));
    }

    void compare_with_original() {
        CodePointer stale = space_.add_exit({ExitKind::stale, 0, block_.place, &block_}, true);
        code_.store(own_word(&thread_words.borrowed_rcx), Register::rcx);
        for (std::uint64_t address = block_.place.address; address < block_.end;) {
            const std::size_t size =
                block_.end - address >= sizeof(std::uint32_t) ? sizeof(std::uint32_t) : 1;
            std::uint32_t expected = 0;
            __builtin_memcpy(&expected, reinterpret_cast<const void*>(address), size);
            code_.set(Register::rcx, address);
            if (size == 1) {
                code_.load_byte(Register::rcx, memory_at(Register::rcx));
            } else {
                code_.load_32_bits(Register::rcx, memory_at(Register::rcx));
            }
            code_.load_address(Register::rcx, memory_at(Register::rcx, static_cast<std::int32_t>(-expected)),
                               false);
            aim(code_.jump_unless_rcx_is_zero(), stale);
            address += size;
        }
        code_.load(Register::rcx, own_word(&thread_words.borrowed_rcx));
    }

    Waypoint& mark() {
        return block_.waypoints.first[block_.waypoints.size++] = {
                   static_cast<std::uint16_t>(code_.here() - block_.entry),
                   static_cast<std::uint16_t>(end_ - block_.place.address)};
    }

    void borrow(Register name) { code_.store(own_word(&thread_words.borrowed), name); }
    void give_back(Register name) { code_.load(name, own_word(&thread_words.borrowed)); }

    void note_addresses(const DecodedInstruction& instruction) {
        block_.uses_vectors = block_.uses_vectors || instruction.uses_vectors;
        block_.has_unknown_accesses = block_.has_unknown_accesses || instruction.has_unknown_accesses;
        for (std::size_t i = 0; i < instruction.access_count; ++i) {
            const MemoryOperand& access = instruction.accesses[i];
            borrow(Register::rax);
            if (access.is_relative) {
                code_.set(Register::rax, end_ + access.displacement);
            } else {
                code_.load_address(Register::rax, access);
            }
            code_.store(own_word(&thread_words.addresses[block_.accesses.size]), Register::rax);
            give_back(Register::rax);
            // The size of a repeated access is known only when it is over.
            const auto size =
                static_cast<std::uint8_t>(instruction.flow == Flow::repeated_string ? 0 : access.size);
            block_.accesses.first[block_.accesses.size++] = {
                size, access.is_read, instruction.cost == InstructionClass::locked, access.is_thread_local};
        }
    }

    // Returns the register, if any, that is borrowed while the instruction runs.
    Register copy_as_it_is(const DecodedInstruction& instruction) {
        const auto* original = reinterpret_cast<const std::uint8_t*>(end_ - instruction.length);
        if (!instruction.is_relative) {
            code_.copy(original, instruction.length);
            return Register::none;
        }
        std::int32_t displacement = 0;
        __builtin_memcpy(&displacement, original + instruction.displacement_offset, sizeof displacement);
        const std::uint64_t address = end_ + displacement;
        auto distance = static_cast<std::int64_t>(address - address_of(code_.here() + instruction.length));
        const Register base = fits_32_bits(distance) ? Register::none : instruction.spare;
        if (base != Register::none) {
            borrow(base);
            code_.set(base, address);
            distance = 0;
        }
        CodePointer copy = code_.here();
        code_.copy(original, instruction.length);
        Assembler(copy + instruction.displacement_offset).value(static_cast<std::int32_t>(distance));
        if (base != Register::none) {
            std::uint8_t& modrm = copy[instruction.modrm_offset];
            modrm = 0x80 | (modrm & 0x38) | (static_cast<int>(base) & 7);
            give_back(base);
        }
        return base;
    }

    void lead_to(CodePointer jump, std::uint64_t address) {
        const CodePlace place{address, source_.tariff};
        aim(jump, space_.add_exit({ExitKind::branch, 0, place, &block_, block_.is_watched ? nullptr : jump}));
    }

    void leave(ExitKind kind, std::uint64_t address, std::uint8_t element_size = 0) {
        code_.jump(space_.add_exit({kind, element_size, {address, source_.tariff}, &block_}));
    }

    void push_return_address() {
        auto* constant = space_.make<std::uint64_t>();
        *constant = end_;
        code_.push_constant_at(constant);
    }

    void jump_indirectly(const DecodedInstruction& instruction) {
        borrow(Register::rax);
        const MemoryOperand& pointer = instruction.accesses[0];
        if (instruction.flow == Flow::return_to_caller) {
            code_.bytes({0x58});  // pop rax
            if (instruction.popped != 0) {
                code_.load_address(Register::rsp, memory_at(Register::rsp, instruction.popped));
            }
        } else if (instruction.target != Register::none) {
            code_.move(Register::rax, instruction.target);
        } else if (pointer.is_relative) {
            code_.set(Register::rax, end_ + pointer.displacement);
            code_.load(Register::rax, memory_at(Register::rax));
        } else {
            code_.load(Register::rax, pointer);
        }
        if (instruction.flow == Flow::indirect_call) {
            push_return_address();
        }
        // The string functions call nothing, so such a jump ends them.
        space_.jump_indirectly(source_.tariff == Tariff::exempt ? Tariff::exempt : Tariff::counted, block_);
    }

    void branch(const DecodedInstruction& instruction) {
        CodePointer taken = nullptr;
        if (instruction.flow == Flow::branch) {
            taken = code_.jump_if(instruction.condition);
        } else {
            constexpr std::uint8_t jump_length = 5;
            code_.copy(reinterpret_cast<const std::uint8_t*>(end_ - instruction.length),
                       instruction.length - 1);
            code_.bytes({jump_length});
        }
        lead_to(code_.jump(), end_);
        lead_to(taken != nullptr ? taken : code_.jump(), end_ + instruction.distance);
    }

    Register translate(const DecodedInstruction& instruction) {
        switch (instruction.flow) {
            case Flow::onward:
            case Flow::trap:
                break;
            case Flow::call:
                push_return_address();
                [[fallthrough]];
            case Flow::jump:
                lead_to(code_.jump(), end_ + instruction.distance);
                return Register::none;
            case Flow::branch:
            case Flow::branch_on_rcx:
                branch(instruction);
                return Register::none;
            case Flow::indirect_jump:
            case Flow::indirect_call:
            case Flow::return_to_caller:
                jump_indirectly(instruction);
                return Register::rax;
            case Flow::transaction:
                // A processor may abort any transaction, and gives no reason.
                code_.set(Register::rax, 0);
                lead_to(code_.jump(), end_ + instruction.distance);
                return Register::none;
            case Flow::system_call:
                leave(ExitKind::system_call, end_);
                return Register::none;
            case Flow::counter_read:
                leave(ExitKind::counter_read, end_);
                return Register::none;
            case Flow::counter_and_core_read:
                leave(ExitKind::counter_and_core_read, end_);
                return Register::none;
            case Flow::repeated_string:
                code_.store(own_word(&thread_words.borrowed_rcx), Register::rcx);
                copy_as_it_is(instruction);
                leave(ExitKind::repeated_string, end_, instruction.element_size);
                return Register::none;
            case Flow::unsupported:
                leave(ExitKind::unsupported, end_ - instruction.length);
                return Register::none;
        }
        const Register borrowed = copy_as_it_is(instruction);
        if (end_ == block_.end) {
            // A breakpoint reports the address after it.
            mark();
            lead_to(code_.jump(), end_);
        }
        return borrowed;
    }

    CopiedBlock& block_;
    const BlockSource& source_;
    CodeSpace& space_;
    Assembler& code_;
    const protocol::InstructionCosts& costs_;
    std::array<DecodedInstruction, most_instructions_in_block> instructions_;
    std::size_t count_ = 0;
    std::int64_t cost_fs_ = 0;
    std::uint64_t end_ = 0;  // of the instruction that is being copied
};

}  // namespace

bool copy_block(CopiedBlock& block, const BlockSource& source, CodeSpace& space, Decode decode,
                const protocol::InstructionCosts& costs) {
    Copier copier(block, source, space, costs);
    if (!copier.read(decode)) {
        return false;
    }
    block.tariff = source.tariff;
    copier.write();
    return true;
}

}  // namespace hcasim::preload
