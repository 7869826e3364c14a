// The pages of an adapter's registers. Here they are plain memory, in which a store stays until it is passed
// on.
#pragma once

#include <cstdint>

#include "host/protocol/register_pages.h"

namespace hcasim::preload {

struct RegisterPage {
    std::uint8_t* bytes = nullptr;  // null if this entry is free
    const protocol::PageLayout* layout = nullptr;
    RegisterPage* next = nullptr;  // of the same descriptor
    std::uint32_t file_offset = 0;
    int descriptor = -1;
    bool is_locked = false;
};

// One register, and what has been stored to it.
class StoredRegister {
public:
    StoredRegister() = default;
    StoredRegister(const RegisterPage& page, const protocol::PageRegister& place)
        : page_(&page), place_(place) {}

    explicit operator bool() const { return page_ != nullptr; }
    std::uint8_t* bytes() const { return page_->bytes + place_.offset; }
    std::uint32_t file_offset() const { return page_->file_offset + place_.offset; }
    int descriptor() const { return page_->descriptor; }
    bool arms_cq() const { return place_.arms_cq; }

    bool has_first_word() const;
    std::uint32_t stored_bytes() const;
    bool holds_copy() const;
    // That of the doorbell, or of the copy once it is whole.
    std::uint32_t size() const;
    // Whether no more can belong to it. Eight bytes in a BlueFlame register may be a doorbell, or the start
    // of a copy.
    bool is_whole() const;
    void clear() const;

private:
    const RegisterPage* page_ = nullptr;
    protocol::PageRegister place_;
};

// Returns false if there is no room for another.
bool add_register_page(int descriptor, std::uint8_t* bytes, std::uint32_t file_offset,
                       protocol::PageRole role);
// Returns whether the descriptor has lost its last page.
bool remove_register_pages(int descriptor, std::uintptr_t start, std::size_t size);

// A register of the descriptor to which a verb has just stored, if there is one.
StoredRegister find_stored_register(int descriptor, bool arms_cq);

// From now on, a store by the program itself faults, so that it is seen.
void start_locking_register_pages();
bool locks_register_pages();
// Returns the page that held the address, if it was locked.
RegisterPage* unlock_register_page(const void* address);
void relock_register_pages();

}  // namespace hcasim::preload
