#include "host/preload/register_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "hcasim/card/limits.h"
#include "hcasim/card/work.h"
#include "host/preload/calls/descriptors.h"
#include "host/preload/process.h"

namespace hcasim::preload {
namespace {

// A register holds this until it is written. No control segment has such a word. If inline data has it, it is
// passed on all the same.
constexpr std::uint32_t blank_word = 0xffa5c35b;
constexpr std::uint32_t longest_doorbell = 8;

std::array<RegisterPage, 16384> register_pages;
std::atomic<std::size_t> pages_ever_used{0};
std::atomic<bool> is_adding_page{false};
bool locks_pages = false;
bool has_unlocked_pages = false;

bool is_stored(const std::uint8_t* word) {
    std::uint32_t value = 0;
    __builtin_memcpy(&value, word, sizeof value);
    return value != blank_word;
}

void set_lock(RegisterPage& page, bool is_locked) {
    page.is_locked = is_locked;
    raw(SYS_mprotect, page.bytes, card::uar_page_bytes, is_locked ? PROT_READ : PROT_READ | PROT_WRITE);
}

}  // namespace

bool StoredRegister::has_first_word() const {
    return is_stored(bytes());
}

std::uint32_t StoredRegister::stored_bytes() const {
    std::uint32_t count = 0;
    for (std::uint32_t offset = 0; offset < place_.bytes; offset += sizeof blank_word) {
        count += is_stored(bytes() + offset) ? sizeof blank_word : 0;
    }
    return count;
}

bool StoredRegister::holds_copy() const {
    return place_.bytes > longest_doorbell && is_stored(bytes() + longest_doorbell);
}

// In both families, the last six bits of a WQE's second word are its size in units.
std::uint32_t StoredRegister::size() const {
    if (!holds_copy()) {
        return std::min<std::uint32_t>(place_.bytes, longest_doorbell);
    }
    const std::uint32_t chunks = card::ceil_div((bytes()[7] & 0x3fU) * card::wqe_unit, card::wqe_chunk);
    return std::clamp<std::uint32_t>(chunks * card::wqe_chunk, card::wqe_chunk, place_.bytes);
}

bool StoredRegister::is_whole() const {
    return (place_.bytes <= longest_doorbell || holds_copy()) && stored_bytes() >= size();
}

void StoredRegister::clear() const {
    for (std::uint32_t offset = 0; offset < place_.bytes; offset += sizeof blank_word) {
        __builtin_memcpy(bytes() + offset, &blank_word, sizeof blank_word);
    }
}

bool add_register_page(int number, std::uint8_t* bytes, std::uint32_t file_offset, protocol::PageRole role) {
    // On the real clock, threads run at once.
    while (is_adding_page.exchange(true)) {
        raw(SYS_sched_yield);
    }
    auto* page = std::find_if(register_pages.begin(), register_pages.end(),
                              [](const RegisterPage& one) { return one.bytes == nullptr; });
    if (page != register_pages.end()) {
        *page = {bytes, &settings().page_layouts[static_cast<std::size_t>(role)], descriptor(number).pages,
                 file_offset, number};
        for (const protocol::PageRegister& place : *page->layout) {
            StoredRegister(*page, place).clear();
        }
        descriptor(number).pages = page;
        pages_ever_used = std::max<std::size_t>(pages_ever_used, page - register_pages.begin() + 1);
        has_unlocked_pages = locks_pages;
        relock_register_pages();
    }
    is_adding_page = false;
    return page != register_pages.end();
}

bool remove_register_pages(int number, std::uintptr_t start, std::size_t size) {
    RegisterPage*& first = descriptor(number).pages;
    const bool had_pages = first != nullptr;
    for (RegisterPage** link = &first; *link != nullptr;) {
        if (RegisterPage* page = *link; reinterpret_cast<std::uintptr_t>(page->bytes) - start < size) {
            *link = page->next;
            page->bytes = nullptr;
        } else {
            link = &page->next;
        }
    }
    return had_pages && first == nullptr;
}

StoredRegister find_stored_register(int number, bool arms_cq) {
    for (const RegisterPage* page = descriptor(number).pages; page != nullptr; page = page->next) {
        for (const protocol::PageRegister& place : *page->layout) {
            if (const StoredRegister stored(*page, place);
                place.bytes != 0 && place.arms_cq == arms_cq && stored.has_first_word()) {
                return stored;
            }
        }
    }
    return {};
}

void start_locking_register_pages() {
    has_unlocked_pages = has_unlocked_pages || !locks_pages;
    locks_pages = true;
    relock_register_pages();
}

bool locks_register_pages() {
    return locks_pages;
}

RegisterPage* unlock_register_page(const void* address) {
    for (std::size_t index = 0; locks_pages && index < pages_ever_used; ++index) {
        RegisterPage& page = register_pages[index];
        if (page.bytes != nullptr &&
            reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(page.bytes) <
                card::uar_page_bytes) {
            set_lock(page, false);
            has_unlocked_pages = true;
            return &page;
        }
    }
    return nullptr;
}

void relock_register_pages() {
    for (std::size_t index = 0; has_unlocked_pages && index < pages_ever_used; ++index) {
        if (RegisterPage& page = register_pages[index]; page.bytes != nullptr && !page.is_locked) {
            set_lock(page, true);
        }
    }
    has_unlocked_pages = false;
}

}  // namespace hcasim::preload
