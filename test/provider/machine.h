// Puts the real libibverbs and a provider on top of the kernel and the model, all in the test's process. Time
// moves only when the test says so.
#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <map>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include "test/host/kernel/rig.h"
#include "test/support/temporary_directory.h"

namespace hcasim::test {

enum class Driver { ours, stock };

inline std::ostream& operator<<(std::ostream& stream, Driver driver) {
    return stream << (driver == Driver::ours ? "ours" : "stock");
}

class Machine {
public:
    // An adapter gets the stock driver by looking like a real card. There is one machine in a process.
    explicit Machine(std::array<Driver, 2> drivers, config::Parameters parameters = Rig::two_adapters());
    ~Machine();

    ibv_context* open_device(int adapter);

    // Passes on what the driver has stored in the context's doorbell pages, and clears them.
    // Returns the number of BlueFlame writes among that.
    int deliver_doorbells(ibv_context* context);
    void replay(ibv_context* context, DriverEvent::Kind kind, std::uint32_t handle, std::uint32_t value,
                Time when);
    // Ends the context as the death of its process would.
    void kill(ibv_context* context);

    // These stand in for system calls on the kernel's files.
    int open(const std::string& name);
    bool owns(int descriptor) const { return files_.count(descriptor) != 0; }
    std::int64_t read(int descriptor, void* buffer, std::size_t size);
    std::int64_t write(int descriptor, const void* buffer, std::size_t size);
    void* map(int descriptor, std::size_t size, std::uint64_t offset);
    void forget(int descriptor);

    Rig rig;
    TemporaryDirectory root;
    const std::uint8_t* latest_qp_buffer = nullptr;
    std::vector<ibv_context*> announced;

private:
    struct OpenFile {
        std::shared_ptr<host::File> file;
        std::array<std::uint8_t*, 4> pages{};  // UAR, BlueFlame, none, and the clock
    };

    int install(std::shared_ptr<host::File> file);

    std::map<int, OpenFile> files_;
    host::Caller caller_;
};

}  // namespace hcasim::test
