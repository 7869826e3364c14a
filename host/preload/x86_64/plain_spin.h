// Finds, by interpreting a thread's instructions, a loop that comes round to the same registers and changes
// no memory. Only a store from elsewhere can end it. The thread really advances by whatever was interpreted.
#pragma once

#include <ucontext.h>

#include <array>
#include <cstdint>

namespace hcasim::preload::machine {

class PlainSpin {
public:
    // All zero means any word.
    using Words = std::array<std::int64_t, 4>;

    explicit PlainSpin(ucontext_t& context);

    // Whether the thread is in such a loop, or soon comes to one.
    bool find();
    // Whether the loop that was found goes round once more as it did.
    bool goes_on();

    // What the loop reads. Knowing it spares waking the thread for each packet of a long message.
    Words words() const { return has_too_many_words_ ? Words{} : words_; }

private:
    enum class Lap { closed, open, unknown };

    Lap follow(int most_steps);
    void note_word(std::uint64_t address);

    greg_t* registers_;
    std::uint64_t stack_limit_;
    int lap_length_ = 0;
    Words words_{};
    bool has_too_many_words_ = false;
};

}  // namespace hcasim::preload::machine
