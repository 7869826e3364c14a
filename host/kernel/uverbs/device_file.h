// An open /dev/infiniband/uverbsN. Closing it destroys all that was made through it.
#pragma once

#include <memory>

#include "host/kernel/file.h"
#include "host/kernel/uverbs/context.h"

namespace hcasim::host {

class DeviceFile final : public File {
public:
    explicit DeviceFile(KernelAdapter& adapter) : adapter_(adapter) {}

    CallResult write(const Caller& caller, UserAddress buffer, std::size_t size) override;
    // Stands for a load of the clock register. The mapped page is plain memory, which the preload fills so.
    CallResult read(const Caller& caller, UserAddress buffer, std::size_t size) override;
    CallResult map(std::uint64_t offset, std::size_t size) override;
    void replay(const DriverEvent& event, const std::uint8_t* bytes, const ProgramOrigin& origin) override;
    const Context* context() const { return context_.get(); }

private:
    KernelAdapter& adapter_;
    std::unique_ptr<Context> context_;  // from GET_CONTEXT on
};

}  // namespace hcasim::host
