#include "host/diagnoses/buffer_watch.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace hcasim::host {

void BufferWatch::add_adapter(std::uint16_t lid, BusMemory& memory) {
    memories_[lid] = &memory;
    memory.on_missed_dma = [this, lid](const MissedDma& dma) {
        incidents_.report(
            incident::MemoryUnreachable{lid, dma.is_write, dma.program_ended, dma.address, dma.size});
    };
}

std::optional<std::size_t> BufferWatch::digest_of(const Loan& loan) {
    constexpr std::uint32_t chunk = 1 << 18;
    std::size_t digest = 0;
    for (std::uint64_t done = 0; done < loan.size; done += chunk) {
        bytes_.resize(std::min<std::uint64_t>(loan.size - done, chunk));
        if (!memories_.at(loan.lid)->read(loan.bus_address + done, bytes_.data(), bytes_.size())) {
            return std::nullopt;
        }
        digest = digest * 31 + std::hash<std::string_view>()({bytes_.data(), bytes_.size()});
    }
    return digest;
}

void BufferWatch::note_loan(const Loan& loan, Time now) {
    // A QP that was reset counts from 0 again, and its old requests never ended.
    if (loan.is_first) {
        note_send_finished(loan.request, false);
    }
    if (const auto digest = loan.size > 0 ? digest_of(loan) : std::nullopt) {
        Borrower& borrower = borrowers_[loan.request];
        borrower.buffers.push_back({loan, *digest});
        borrower.posted = now;
        borrower.bytes_on_their_way += loan.size;
    }
}

void BufferWatch::note_transfer(const Transfer& transfer, Time now) {
    if (const auto region = memories_.at(transfer.lid)->orphaned_pin(transfer.bus_address, transfer.size)) {
        incidents_.report(incident::UnmappedBufferUsed{transfer.request, transfer.lid, transfer.writes,
                                                       transfer.mpt_index << 8, region->first,
                                                       region->second - region->first});
    }
    if (transfer.writes && transfer.size > 0 && compares_) {
        note_write(transfer, now);
        note_delivery(transfer);
    }
}

void BufferWatch::note_write(const Transfer& write, Time now) {
    const Byte first = memories_.at(write.lid)->origin_of(write.bus_address);
    const UserAddress end = first.second + write.size;
    // Cuts the range that spans `address` in two, and returns the first range from there on.
    const auto cut = [&](UserAddress address) {
        const auto next = written_.lower_bound({first.first, address});
        if (next == written_.begin() || std::prev(next)->first.first != first.first ||
            std::prev(next)->second.end <= address) {
            return next;
        }
        const Write whole = std::prev(next)->second;
        std::prev(next)->second.end = address;
        return written_.insert(next, {{first.first, address}, whole});
    };
    const auto past = cut(end);
    written_.erase(cut(first.second), past);
    written_[first] = {end, now};
}

// An answer proves that a request has arrived, and can overtake its acknowledgement, as when that is lost. A
// retransmission is then a duplicate, whose bytes nobody reads.
void BufferWatch::note_delivery(const Transfer& write) {
    for (const RequestId answered : std::exchange(delivered_[write.lid], {})) {
        if (answered != write.request) {
            note_send_finished(answered, true);
        }
    }
    if (const auto found = borrowers_.find(write.request); found != borrowers_.end()) {
        Borrower& borrower = found->second;
        borrower.bytes_on_their_way -= std::min<std::uint64_t>(borrower.bytes_on_their_way, write.size);
        if (borrower.bytes_on_their_way == 0) {
            delivered_[borrower.buffers.front().loan.lid].insert(write.request);
        }
    }
}

bool BufferWatch::adapter_wrote_to(const Loan& loan, Time posted) const {
    // A write that was issued before the post may have landed after it.
    constexpr Time longest_flight = std::chrono::microseconds(20);
    const auto [space, start] = memories_.at(loan.lid)->origin_of(loan.bus_address);
    for (auto range = std::make_reverse_iterator(written_.lower_bound({space, start + loan.size}));
         range != written_.rend() && range->first.first == space && range->second.end > start; ++range) {
        if (range->second.issued + longest_flight > posted) {
            return true;
        }
    }
    return false;
}

void BufferWatch::note_send_finished(RequestId request, bool succeeded) {
    const auto finished = borrowers_.extract(request);
    if (!finished) {
        return;
    }
    const Borrower& borrower = finished.mapped();
    delivered_[borrower.buffers.front().loan.lid].erase(request);
    for (const auto& [loan, digest] : borrower.buffers) {
        if (succeeded && digest_of(loan).value_or(digest) != digest &&
            !adapter_wrote_to(loan, borrower.posted)) {
            incidents_.report(incident::BufferChanged{request, loan.address, loan.size});
        }
    }
}

}  // namespace hcasim::host
