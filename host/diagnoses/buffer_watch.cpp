#include "host/diagnoses/buffer_watch.h"

#include <algorithm>
#include <string_view>

namespace hcasim::host {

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
        loans_.erase(loan.request);
    }
    if (const auto digest = digest_of(loan)) {
        loans_.emplace(loan.request, Lent{loan, *digest, now});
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
    }
}

void BufferWatch::note_write(const Transfer& write, Time now) {
    const std::uint64_t end = write.bus_address + write.size;
    // Cuts the range that spans `address` in two, and returns the first range from there on.
    const auto cut = [&](std::uint64_t address) {
        const auto next = written_.lower_bound({write.lid, address});
        if (next == written_.begin() || std::prev(next)->first.first != write.lid ||
            std::prev(next)->second.end <= address) {
            return next;
        }
        const Write whole = std::prev(next)->second;
        std::prev(next)->second.end = address;
        return written_.insert(next, {{write.lid, address}, whole});
    };
    const auto past = cut(end);
    written_.erase(cut(write.bus_address), past);
    written_[{write.lid, write.bus_address}] = {end, now};
}

bool BufferWatch::adapter_wrote_to(const Lent& lent) const {
    // A write that was issued before the post may have landed after it.
    constexpr Time longest_flight = std::chrono::microseconds(20);
    const Loan& loan = lent.loan;
    for (auto range =
             std::make_reverse_iterator(written_.lower_bound({loan.lid, loan.bus_address + loan.size}));
         range != written_.rend() && range->first.first == loan.lid && range->second.end > loan.bus_address;
         ++range) {
        if (range->second.issued + longest_flight > lent.digested) {
            return true;
        }
    }
    return false;
}

void BufferWatch::note_send_finished(RequestId request, bool succeeded) {
    const auto [first, end] = loans_.equal_range(request);
    for (auto place = first; succeeded && place != end; ++place) {
        const Lent& lent = place->second;
        if (digest_of(lent.loan).value_or(lent.digest) != lent.digest && !adapter_wrote_to(lent)) {
            incidents_.report(incident::BufferChanged{request, lent.loan.address, lent.loan.size});
        }
    }
    loans_.erase(first, end);
}

}  // namespace hcasim::host
