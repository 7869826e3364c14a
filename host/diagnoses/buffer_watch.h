// Finds the two mistakes that only the host can see: DMA to pages that the program has given up, and a
// buffer that changes between its post and the end of its request.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "hcasim/incident.h"
#include "host/memory/bus_memory.h"

namespace hcasim::host {

class BufferWatch {
public:
    // Loans come only if it `compares`.
    BufferWatch(IncidentSink& incidents, bool compares) : incidents_(incidents), compares_(compares) {}

    void add_adapter(std::uint16_t lid, BusMemory& memory) { memories_[lid] = &memory; }

    void note_loan(const Loan& loan, Time now);
    void note_transfer(const Transfer& transfer, Time now);
    void note_send_finished(RequestId request, bool succeeded);

private:
    struct Lent {
        Loan loan;
        std::size_t digest = 0;
        Time digested{};
    };

    std::optional<std::size_t> digest_of(const Loan& loan);
    void note_write(const Transfer& write, Time now);
    bool adapter_wrote_to(const Lent& lent) const;

    IncidentSink& incidents_;
    bool compares_;
    std::map<std::uint16_t, BusMemory*> memories_;
    std::multimap<RequestId, Lent> loans_;
    std::vector<char> bytes_;

    // The adapter may change a buffer itself, as when a fenced SEND passes on what a READ fetched.
    struct Write {
        std::uint64_t end = 0;
        Time issued{};
    };
    // Disjoint ranges, by LID and first bus address, each with the latest write to it.
    std::map<std::pair<std::uint16_t, std::uint64_t>, Write> written_;
};

}  // namespace hcasim::host
