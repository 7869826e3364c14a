// After some calls librdmacm waits, on a condition variable of its own, until the program has acknowledged
// every event that it took. This remembers those calls, to explain such a wait if it never ends.
#pragma once

#include <cstdint>
#include <deque>

#include "host/memory/address_space.h"

namespace hcasim::host::cm {

class Acknowledgements {
public:
    struct Debt {
        const char* call;
        UserAddress object;  // librdmacm's record of the id or of the membership
        UserAddress id;
        std::uint32_t events_read;
    };

    void expect(const Debt& debt);
    // What a thread that waits at `futex` is owed on the channel at `descriptor`, or null.
    const Debt* awaited_at(AddressSpace& memory, int descriptor, UserAddress futex) const;

private:
    std::deque<Debt> latest_;
};

}  // namespace hcasim::host::cm
