#include <infiniband/verbs.h>

#include <algorithm>
#include <vector>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/kernel/uverbs/commands.h"
#include "host/protocol/verb_checks.h"

namespace hcasim::host::commands {
namespace {

std::uint32_t checked_cq_slots(std::uint32_t entries) {
    enforce(verb_checks::cq_size(entries));
    return card::grant_cq_slots(entries);
}

std::shared_ptr<EventFile> channel_of(const UverbsCommand& command, int descriptor) {
    if (descriptor < 0) {
        return nullptr;
    }
    auto channel = std::dynamic_pointer_cast<EventFile>(command.caller().file_of(descriptor));
    require(channel && channel->kind() == EventFile::Kind::completions, EBADF,
            "channel has the descriptor {}, which is no open completion channel", descriptor);
    return channel;
}

// libmlx4 hands over a zeroed ring, in which every entry would be valid. Makes it look as if the adapter will
// write entry `next_index` next.
Pin pin_empty_cq_ring(const model::Family& family, UverbsCommand& command, UserAddress address,
                      std::uint32_t slots, std::uint32_t entry_size, std::uint32_t next_index) {
    Pin ring = command.pin_aligned(address, std::size_t{slots} * entry_size, entry_size,
                                   MemoryUse::completion_queue);
    const auto fill = [&](std::size_t from, std::size_t to, bool valid_owner) {
        constexpr std::size_t chunk_bytes = 1 << 20;
        const std::uint8_t byte = family.unused_fill(valid_owner);
        const std::vector<std::uint8_t> chunk(std::min(to - from, chunk_bytes), byte);
        for (; from < to; from += chunk.size()) {
            require(command.caller().memory->write(address + from, chunk.data(),
                                                   std::min(chunk.size(), to - from)),
                    EFAULT, "the CQ's ring at {:#x} is not writable", address);
        }
    };
    const std::size_t split = std::size_t{next_index & (slots - 1)} * entry_size;
    fill(0, split, card::owner_bit(next_index + slots, slots));
    fill(split, std::size_t{slots} * entry_size, card::owner_bit(next_index, slots));
    return ring;
}

template <typename Request>
std::shared_ptr<KernelCq> make_cq(Context& context, UverbsCommand& command, const Request& request,
                                  bool timestamps) {
    KernelAdapter& adapter = context.adapter;
    const auto buffers = command.driver_request<QueueBuffers>(sizeof request);
    enforce(Objection().unless_within("comp_vector", static_cast<std::int32_t>(request.comp_vector), 0,
                                      adapter.interrupts.completion_vectors() - 1));

    auto cq = std::make_shared<KernelCq>(adapter, channel_of(command, request.comp_channel),
                                         context.async_file, request.user_handle);
    cq->slots = checked_cq_slots(request.cqe);
    cq->entry_size = adapter.driver.cqe_bytes(adapter, command, sizeof request);
    cq->ring = pin_empty_cq_ring(adapter.family, command, buffers.ring, cq->slots, cq->entry_size, 0);
    cq->record = command.pin_aligned(buffers.record, sizeof(card::CqRecord), sizeof(card::CqRecord),
                                     MemoryUse::work_queue);

    model::CqContext hardware;
    hardware.ring = cq->ring.address();
    hardware.doorbell_record = cq->record.address();
    hardware.log_size = static_cast<std::uint8_t>(card::ceil_log2(cq->slots));
    hardware.entry_size = cq->entry_size;
    hardware.uar = context.uar.get();
    hardware.eqn = adapter.interrupts.completion_eq(request.comp_vector);
    hardware.timestamps = timestamps || adapter.driver.traits.stamps_every_cqe;
    adapter.firmware.sw2hw_cq(cq->cqn.get(), hardware);
    cq->in_adapter = true;
    command.charge_firmware_command();
    return cq;
}

}  // namespace

void create_comp_channel(Context& context, UverbsCommand& command) {
    command.request<ib_uverbs_create_comp_channel>();
    command.respond(ib_uverbs_create_comp_channel_resp{});
    auto channel = std::make_shared<EventFile>(EventFile::Kind::completions, context.on_kernel_path);
    auto& channels = context.channels;
    channels.erase(
        std::remove_if(channels.begin(), channels.end(), [](const auto& old) { return old.expired(); }),
        channels.end());
    channels.push_back(channel);
    command.open(std::move(channel));
}

void create_cq(Context& context, UverbsCommand& command) {
    auto cq = make_cq(context, command, command.request<ib_uverbs_create_cq>(), false);
    ib_uverbs_create_cq_resp core{};
    core.cq_handle = context.objects.next_handle();
    core.cqe = cq->slots - 1;
    command.respond(core, cq->cqn.get());
    context.objects.add(std::move(cq));
}

void create_cq_extended(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_ex_create_cq>();
    require(request.comp_mask == 0 && request.reserved == 0, EINVAL,
            "the command's comp_mask or reserved is not 0");
    enforce(
        Objection().unless_among("flags", request.flags, IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION,
                                 context.adapter.driver.traits.limits.has_newer_verbs ? EOPNOTSUPP : EINVAL));
    auto cq = make_cq(context, command, request, request.flags != 0);
    ib_uverbs_ex_create_cq_resp core{};
    core.base.cq_handle = context.objects.next_handle();
    core.base.cqe = cq->slots - 1;
    core.response_length = sizeof core;
    command.respond(core, cq->cqn.get());
    context.objects.add(std::move(cq));
}

// The driver then moves the entries before the resize marker to the new ring, each one place on.
void resize_cq(Context& context, UverbsCommand& command) {
    model::Firmware& firmware = context.adapter.firmware;
    const auto request = command.request<ib_uverbs_resize_cq>();
    const auto address = command.driver_request<UserAddress>(sizeof request);
    auto& cq = context.objects.get<KernelCq>(request.cq_handle, "cq");
    const std::uint32_t slots = checked_cq_slots(request.cqe);
    ib_uverbs_resize_cq_resp core{};
    core.cqe = slots - 1;
    if (slots == cq.slots) {
        return command.respond(core);
    }

    const model::CqStatus status = firmware.query_cq(cq.cqn.get());
    const std::uint32_t consumer_index = cq.recorded_consumer_index();
    const std::uint32_t outstanding = (status.produced - consumer_index) & card::mask_24_bits;
    require(!status.overrun, EINVAL, "{} has overrun", cq.name());
    require(outstanding < std::min(slots, cq.slots), EINVAL,
            "cqe leaves no room for the {} completions that the CQ holds", outstanding);
    Pin ring =
        pin_empty_cq_ring(context.adapter.family, command, address, slots, cq.entry_size, consumer_index + 1);
    command.respond(core);

    firmware.resize_cq(cq.cqn.get(), ring.address(), static_cast<std::uint8_t>(card::ceil_log2(slots)));
    command.charge_firmware_command();
    cq.ring = std::move(ring);
    cq.slots = slots;
    cq.polled = consumer_index + 1;
}

void modify_cq(Context& context, UverbsCommand& command) {
    const auto request = command.request<ib_uverbs_ex_modify_cq>();
    require(request.reserved == 0, EINVAL, "the command's reserved is not 0");
    require(request.attr_mask != 0, EINVAL, "attr_mask is 0, and must be IBV_CQ_ATTR_MODERATE");
    enforce(Objection().unless_among("attr_mask", request.attr_mask, IBV_CQ_ATTR_MODERATE, EOPNOTSUPP));
    const auto& cq = context.objects.get<KernelCq>(request.cq_handle, "cq");
    context.adapter.firmware.modify_cq(cq.cqn.get(), request.attr.cq_count, request.attr.cq_period);
    command.charge_firmware_command();
}

void destroy_cq(Context& context, UverbsCommand& command) {
    const std::uint32_t handle = command.request<ib_uverbs_destroy_cq>().cq_handle;
    const auto& cq = context.objects.get_idle<KernelCq>(handle, "cq");
    command.respond(
        ib_uverbs_destroy_cq_resp{cq.completion_events.events_read(), cq.async_events.events_read()});
    context.objects.destroy<KernelCq>(handle, "cq");
    command.charge_firmware_command();
}

}  // namespace hcasim::host::commands
