#pragma once

#include "link.h"

// Each end has 16 KiB of memory. Its QP takes 128 sends, of up to 224 bytes inline, and no receives.
inline constexpr std::uint32_t longest_message = 200;

// The client calls this for each message, which has at least one byte. It may wait until there is room, and
// returns false if it fails. The message is the caller's again when it returns.
bool send_message(const Link& link, const std::uint8_t* message, std::uint32_t length);

// The server calls this. It waits for the next message, copies it, and returns its length, or 0 if it fails.
std::uint32_t receive_message(const Link& link, std::uint8_t* message);
