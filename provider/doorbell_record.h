// Doorbell records are a few bytes each, so those of a context share pages.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "provider/mapping.h"

namespace hcasim::provider {

class RecordPool {
public:
    std::uint64_t* take();
    void give_back(std::uint64_t* record) noexcept;

private:
    std::mutex mutex_;
    std::vector<Mapping> pages_;
    std::vector<std::uint64_t*> free_;
};

// Eight bytes that start as zero.
class DoorbellRecord {
public:
    explicit DoorbellRecord(RecordPool& pool) : pool_(pool), storage_(pool.take()) {}
    DoorbellRecord(const DoorbellRecord&) = delete;
    DoorbellRecord& operator=(const DoorbellRecord&) = delete;
    ~DoorbellRecord() { pool_.give_back(storage_); }

    std::uint8_t* data() const { return reinterpret_cast<std::uint8_t*>(storage_); }

private:
    RecordPool& pool_;
    std::uint64_t* storage_;
};

}  // namespace hcasim::provider
