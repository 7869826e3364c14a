#include "exercise.h"

bool send_message([[maybe_unused]] const Link& link, [[maybe_unused]] const std::uint8_t* message,
                  [[maybe_unused]] std::uint32_t length) {
    // TODO: wait until the receiver has a free slot, and WRITE the message into it.
    return false;
}

std::uint32_t receive_message([[maybe_unused]] const Link& link, [[maybe_unused]] std::uint8_t* message) {
    // TODO: wait for the next slot to fill, copy it out, and now and then tell the sender how far you are.
    return 0;
}
