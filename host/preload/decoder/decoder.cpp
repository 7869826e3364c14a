// A library of its own, which the preload loads when an adapter is opened: Zydis needs the C library.
#include <Zydis/Zydis.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "host/preload/decoder/decoded.h"

namespace hcasim::preload {
namespace {

using protocol::InstructionClass;

struct ZydisView {
    ZydisDecodedInstruction whole;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

    const ZydisDecodedOperand* begin() const { return operands.data(); }
    const ZydisDecodedOperand* end() const { return operands.data() + whole.operand_count; }
    bool has(ZydisInstructionAttributes attributes) const { return (whole.attributes & attributes) != 0; }
    bool is(std::initializer_list<ZydisMnemonic> mnemonics) const {
        return std::find(mnemonics.begin(), mnemonics.end(), whole.mnemonic) != mnemonics.end();
    }
    bool is_named(std::string_view part) const {
        return std::string_view(ZydisMnemonicGetString(whole.mnemonic)).find(part) != std::string_view::npos;
    }
};

Register general_register(ZydisRegister part) {
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64
               ? static_cast<Register>(ZydisRegisterGetId(whole))
               : Register::none;
}

Flow flow_of_transfer(const ZydisView& instruction) {
    const bool is_direct = instruction.operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (instruction.whole.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        instruction.whole.operand_width != 64) {
        return Flow::unsupported;
    }
    switch (instruction.whole.mnemonic) {
        case ZYDIS_MNEMONIC_JMP:
            return is_direct ? Flow::jump : Flow::indirect_jump;
        case ZYDIS_MNEMONIC_CALL:
            return is_direct ? Flow::call : Flow::indirect_call;
        case ZYDIS_MNEMONIC_RET:
            return Flow::return_to_caller;
        default:
            return (instruction.whole.opcode & 0xf0) == 0xe0 ? Flow::branch_on_rcx : Flow::branch;
    }
}

Flow flow_of(const ZydisView& instruction) {
    switch (instruction.whole.mnemonic) {
        case ZYDIS_MNEMONIC_SYSCALL:
            return Flow::system_call;
        case ZYDIS_MNEMONIC_RDTSC:
            return Flow::counter_read;
        case ZYDIS_MNEMONIC_RDTSCP:
            return Flow::counter_and_core_read;
        case ZYDIS_MNEMONIC_XBEGIN:
            return Flow::transaction;
        case ZYDIS_MNEMONIC_INT:
        case ZYDIS_MNEMONIC_INT1:
        case ZYDIS_MNEMONIC_INT3:
        case ZYDIS_MNEMONIC_UD2:
        case ZYDIS_MNEMONIC_HLT:
            return Flow::trap;
        case ZYDIS_MNEMONIC_IRET:
        case ZYDIS_MNEMONIC_IRETD:
        case ZYDIS_MNEMONIC_IRETQ:
        case ZYDIS_MNEMONIC_SYSENTER:
        case ZYDIS_MNEMONIC_WRFSBASE:
            return Flow::unsupported;
        default:
            break;
    }
    if (instruction.whole.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
        return flow_of_transfer(instruction);
    }
    return instruction.has(ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)
               ? Flow::repeated_string
               : Flow::onward;
}

bool is_floating_arithmetic(const ZydisView& instruction) {
    const std::initializer_list<std::string_view> parts = {"adds", "addp",  "subs",  "fadd", "fsub",
                                                           "subp", "fmadd", "fmsub", "fnm",  "cvt"};
    return !instruction.is_named("padd") && !instruction.is_named("psub") &&
           std::any_of(parts.begin(), parts.end(),
                       [&](std::string_view part) { return instruction.is_named(part); });
}

InstructionClass class_of(const ZydisView& instruction, const DecodedInstruction& decoded) {
    if (instruction.has(ZYDIS_ATTRIB_HAS_LOCK) || (instruction.is({ZYDIS_MNEMONIC_XCHG}) && decoded.stores)) {
        return InstructionClass::locked;
    }
    if (instruction.is({ZYDIS_MNEMONIC_PAUSE})) {
        return InstructionClass::pause;
    }
    if (instruction.is(
            {ZYDIS_MNEMONIC_MFENCE, ZYDIS_MNEMONIC_SFENCE, ZYDIS_MNEMONIC_LFENCE, ZYDIS_MNEMONIC_CPUID})) {
        return InstructionClass::fence;
    }
    if (instruction.whole.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE) {
        return InstructionClass::branch;
    }
    if (instruction.is_named("div") || instruction.is_named("sqrt")) {
        return InstructionClass::divide;
    }
    return instruction.is_named("mul") || (decoded.uses_vectors && is_floating_arithmetic(instruction))
               ? InstructionClass::multiply
               : InstructionClass::plain;
}

void note_access(const ZydisView& instruction, const ZydisDecodedOperand& operand,
                 DecodedInstruction& decoded) {
    const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    MemoryOperand access;
    access.base = general_register(operand.mem.base);
    access.index = general_register(operand.mem.index);
    access.scale = std::max<std::uint8_t>(operand.mem.scale, 1);
    access.is_relative = operand.mem.base == ZYDIS_REGISTER_RIP;
    access.has_short_address = instruction.whole.address_width == 32 && access.base != Register::rsp;
    access.is_thread_local = operand.mem.segment == ZYDIS_REGISTER_FS;
    access.is_read = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    access.size = operand.size / 8;
    const bool pushes =
        writes && access.base == Register::rsp && operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;
    access.displacement = pushes ? -access.size : operand.mem.disp.value;

    decoded.stores = decoded.stores || writes;
    const bool reaches_further = instruction.is({ZYDIS_MNEMONIC_XLAT, ZYDIS_MNEMONIC_ENTER}) ||
                                 (instruction.whole.meta.category == ZYDIS_CATEGORY_BITBYTE &&
                                  instruction.operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER);
    constexpr std::uint16_t widest_access = 64;
    if (operand.mem.type != ZYDIS_MEMOP_TYPE_MEM || access.size > widest_access || reaches_further ||
        access.displacement != static_cast<std::int32_t>(access.displacement) ||
        decoded.access_count == decoded.accesses.size()) {
        decoded.has_unknown_accesses = true;
    } else {
        decoded.accesses[decoded.access_count++] = access;
    }
}

// The bit that extends a base register is encoded, though a relative operand ignores it.
Register spare_base(const ZydisDecodedInstruction& whole, std::uint32_t used) {
    bool is_extended = whole.raw.rex.B != 0;
    if (whole.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX) {
        is_extended = whole.raw.vex.B == 0;
    } else if (whole.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX) {
        is_extended = whole.raw.evex.B == 0;
    } else if (whole.encoding == ZYDIS_INSTRUCTION_ENCODING_XOP) {
        is_extended = whole.raw.xop.B == 0;
    }
    for (const int low : {6, 7, 3, 1, 2}) {
        if (const int number = low + (is_extended ? 8 : 0); (used >> number & 1) == 0) {
            return static_cast<Register>(number);
        }
    }
    return Register::none;
}

void note_operands(const ZydisView& instruction, DecodedInstruction& decoded) {
    const ZydisInstructionCategory category = instruction.whole.meta.category;
    const bool only_names_memory = category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_PREFETCH;
    std::uint32_t used = 0;
    for (const ZydisDecodedOperand& operand : instruction) {
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) {
            const Register general = general_register(operand.reg.value);
            const ZydisRegisterClass kind = ZydisRegisterGetClass(operand.reg.value);
            used |= general == Register::none ? 0 : 1U << static_cast<int>(general);
            decoded.uses_vectors =
                decoded.uses_vectors ||
                (general == Register::none && kind != ZYDIS_REGCLASS_FLAGS && kind != ZYDIS_REGCLASS_IP);
        } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
            decoded.is_relative = decoded.is_relative || operand.mem.base == ZYDIS_REGISTER_RIP;
            // The copier does not follow these two.
            if (operand.mem.base == ZYDIS_REGISTER_EIP || operand.mem.segment == ZYDIS_REGISTER_GS) {
                decoded.flow = Flow::unsupported;
            }
            if (operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN && !only_names_memory) {
                note_access(instruction, operand, decoded);
            }
        }
    }
    decoded.spare = spare_base(instruction.whole, used);
}

}  // namespace
}  // namespace hcasim::preload

__attribute__((visibility("default"))) bool hcasim_decode(const std::uint8_t* bytes, std::size_t size,
                                                          hcasim::preload::DecodedInstruction& decoded) {
    using namespace hcasim::preload;
    ZydisDecoder decoder;
    ZydisView instruction;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(
            ZydisDecoderDecodeFull(&decoder, bytes, size, &instruction.whole, instruction.operands.data()))) {
        return false;
    }
    const ZydisDecodedInstruction& whole = instruction.whole;
    decoded = {};
    decoded.length = whole.length;
    decoded.flow = flow_of(instruction);
    note_operands(instruction, decoded);
    decoded.cost = class_of(instruction, decoded);

    decoded.distance = whole.raw.imm[0].value.s;
    decoded.popped = static_cast<std::uint16_t>(whole.raw.imm[0].value.u);
    decoded.condition = whole.opcode & 0xf;
    decoded.element_size = whole.operand_width / 8;
    if (whole.operand_count > 0 && instruction.operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        decoded.target = general_register(instruction.operands[0].reg.value);
    }
    decoded.modrm_offset = whole.raw.modrm.offset;
    decoded.displacement_offset = whole.raw.disp.offset;

    decoded.reads_flags = whole.cpu_flags != nullptr && whole.cpu_flags->tested != 0;
    // Others, such as a shift by zero, may leave some flags as they were.
    decoded.overwrites_flags =
        instruction.is({ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_CMP, ZYDIS_MNEMONIC_TEST,
                        ZYDIS_MNEMONIC_AND, ZYDIS_MNEMONIC_OR, ZYDIS_MNEMONIC_XOR, ZYDIS_MNEMONIC_NEG});
    return true;
}
