// Finds the two mistakes that only the host can see: DMA to pages that the program has given up, and a
// buffer that changes before the program can know that the adapter has done with it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "hcasim/incident.h"
#include "host/memory/bus_memory.h"

namespace hcasim::host {

class BufferWatch {
public:
    // Loans come only if it `compares`.
    BufferWatch(IncidentSink& incidents, bool compares) : incidents_(incidents), compares_(compares) {}

    void add_adapter(std::uint16_t lid, BusMemory& memory);

    void note_loan(const Loan& loan, Time now);
    void note_transfer(const Transfer& transfer, Time now);
    void note_send_finished(RequestId request, bool succeeded);

private:
    // A byte in a program's terms, which are the same for every region that holds it.
    using Byte = std::pair<const AddressSpace*, UserAddress>;

    struct Lent {
        Loan loan;
        std::size_t digest = 0;
    };
    struct Borrower {
        std::vector<Lent> buffers;
        Time posted{};
        std::uint64_t bytes_on_their_way = 0;
    };

    std::optional<std::size_t> digest_of(const Loan& loan);
    void note_write(const Transfer& write, Time now);
    void note_delivery(const Transfer& write);
    bool adapter_wrote_to(const Loan& loan, Time posted) const;

    IncidentSink& incidents_;
    bool compares_;
    std::map<std::uint16_t, BusMemory*> memories_;
    std::map<RequestId, Borrower> borrowers_;
    // By the sender's LID: requests that have not finished, though the receiver has all their bytes.
    std::map<std::uint16_t, std::set<RequestId>> delivered_;
    std::vector<char> bytes_;

    // The adapter may change a buffer itself, as when a fenced SEND passes on what a READ fetched.
    struct Write {
        std::uint64_t end = 0;
        Time issued{};
    };
    // Disjoint ranges, by their first byte, each with the latest write to it.
    std::map<Byte, Write> written_;
};

}  // namespace hcasim::host
