#include "test/provider/machine.h"

#include <rdma/ib_user_verbs.h>
#include <rdma/mlx4-abi.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdarg>
#include <cstring>
#include <fstream>

#include "hcasim/mlx4/doorbell.h"
#include "hcasim/mlx4/wqe.h"

namespace hcasim::test {
namespace {

Machine* the_machine = nullptr;

bool is_ours(int descriptor) {
    return the_machine != nullptr && the_machine->owns(descriptor);
}

// The name of a device file, or null for any other path.
const char* device_name(const char* path) {
    constexpr std::string_view directory = "/dev/infiniband/";
    return the_machine != nullptr && std::string_view(path).rfind(directory, 0) == 0 ? path + directory.size()
                                                                                     : nullptr;
}

std::int64_t as_system_call(std::int64_t result) {
    if (result >= 0) {
        return result;
    }
    errno = static_cast<int>(-result);
    return -1;
}

}  // namespace

Machine::Machine(std::array<Driver, 2> drivers, config::Parameters parameters)
    : rig(std::move(parameters)), caller_{own_address_space(), 0, [this](int descriptor) {
                                              return owns(descriptor) ? files_[descriptor].file : nullptr;
                                          }} {
    rig.kernel.write_tree(root.path());
    for (std::size_t adapter = 0; adapter < drivers.size(); ++adapter) {
        if (drivers[adapter] == Driver::stock) {
            std::ofstream(
                root.file("sys/class/infiniband/mlx4_" + std::to_string(adapter) + "/device/modalias"))
                << "pci:v000015B3d00001003sv000015B3sd00000050bc02sc80i00\n";
        }
    }
    setenv("SYSFS_PATH", root.file("sys").c_str(), 1);
    setenv("RDMAV_DRIVERS", HCASIM_PROVIDER, 1);
    the_machine = this;
}

Machine::~Machine() {
    the_machine = nullptr;
}

ibv_context* Machine::open_device(int adapter) {
    ibv_device** devices = ibv_get_device_list(nullptr);
    ibv_context* context = nullptr;
    for (ibv_device** device = devices; *device != nullptr; ++device) {
        if (ibv_get_device_name(*device) == "mlx4_" + std::to_string(adapter)) {
            context = ibv_open_device(*device);
        }
    }
    ibv_free_device_list(devices);
    return context;
}

int Machine::deliver_doorbells(ibv_context* context) {
    const OpenFile& device = files_.at(context->cmd_fd);
    const auto deliver = [&](std::uint32_t page, std::uint32_t offset, std::uint32_t size) {
        std::uint8_t* bytes = device.pages.at(page) + offset;
        if (std::all_of(bytes, bytes + size, [](std::uint8_t byte) { return byte == 0; })) {
            return 0;
        }
        const Time now = rig.cluster.now();
        device.file->replay({DriverEvent::Kind::mmio_write, static_cast<std::uint16_t>(size), 0, 0,
                             page * mlx4::uar_page_bytes + offset, now, now},
                            bytes, {});
        std::memset(bytes, 0, size);
        return 1;
    };
    deliver(0, mlx4::SendDoorbell::offset, sizeof(mlx4::SendDoorbell));
    deliver(0, mlx4::CqDoorbell::offset, sizeof(mlx4::CqDoorbell));
    int blueflame_writes = 0;
    for (std::uint32_t half = 0; device.pages[1] != nullptr && half < mlx4::blueflame_register_bytes;
         half += 256) {
        const std::uint32_t bytes =
            reinterpret_cast<const mlx4::ControlSegment*>(device.pages[1] + half)->bytes();
        blueflame_writes += deliver(1, half, mlx4::ceil_div(bytes, mlx4::wqe_chunk) * mlx4::wqe_chunk);
    }
    return blueflame_writes;
}

void Machine::replay(ibv_context* context, DriverEvent::Kind kind, std::uint32_t handle, std::uint32_t value,
                     Time when) {
    files_.at(context->cmd_fd).file->replay({kind, 0, 0, handle, value, when, when}, nullptr, {});
}

void Machine::kill(ibv_context* context) {
    forget(context->cmd_fd);
}

int Machine::install(std::shared_ptr<host::File> file) {
    const int descriptor = dup(file->stand_in());
    files_[descriptor].file = std::move(file);
    return descriptor;
}

int Machine::open(const std::string& name) {
    return install(rig.kernel.open(name));
}

std::int64_t Machine::read(int descriptor, void* buffer, std::size_t size) {
    return as_system_call(files_.at(descriptor).file->read(caller_, user_address(buffer), size).value());
}

std::int64_t Machine::write(int descriptor, const void* buffer, std::size_t size) {
    const auto* bytes = static_cast<const std::uint8_t*>(buffer);
    const std::uint32_t command = static_cast<const ib_uverbs_cmd_hdr*>(buffer)->command;
    if ((command & ~IB_USER_VERBS_CMD_FLAG_EXTENDED) == IB_USER_VERBS_CMD_CREATE_QP) {
        // Both forms end with the driver's part, which starts with that address.
        std::memcpy(&latest_qp_buffer, bytes + size - sizeof(mlx4_ib_create_qp), sizeof latest_qp_buffer);
    }
    const host::CallResult result = files_.at(descriptor).file->write(caller_, user_address(buffer), size);
    if (result.opened) {
        const std::int32_t opened = install(result.opened);
        caller_.memory->write(result.descriptor_address, &opened, sizeof opened);
    }
    return as_system_call(result.value());
}

void* Machine::map(int descriptor, std::size_t size, std::uint64_t offset) {
    OpenFile& device = files_.at(descriptor);
    if (as_system_call(device.file->map(offset, size).value()) < 0) {
        return MAP_FAILED;
    }
    void* page = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return device.pages.at(offset / mlx4::uar_page_bytes) = static_cast<std::uint8_t*>(page);
}

void Machine::forget(int descriptor) {
    // The file closes a descriptor of its own as it goes, so it must leave the map first.
    const auto removed = files_.extract(descriptor);
}

extern "C" {

void hcasim_watch_context(ibv_context* context) {
    the_machine->announced.push_back(context);
}

int open(const char* path, int flags, ...) {
    if (const char* name = device_name(path)) {
        return the_machine->open(name);
    }
    va_list arguments;
    va_start(arguments, flags);
    const mode_t mode = (flags & O_CREAT) != 0 ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}

int stat(const char* path, struct stat* status) noexcept {
    return fstatat(AT_FDCWD, device_name(path) != nullptr ? "/dev/null" : path, status, 0);
}

int fstat(int descriptor, struct stat* status) noexcept {
    return is_ours(descriptor) ? stat("/dev/null", status) : fstatat(descriptor, "", status, AT_EMPTY_PATH);
}

// For a libibverbs that was built against a C library before 2.33.
int old_stat(int version, const char* path, struct stat* status) asm("__xstat");
int old_stat(int /*version*/, const char* path, struct stat* status) {
    return stat(path, status);
}

int old_fstat(int version, int descriptor, struct stat* status) asm("__fxstat");
int old_fstat(int /*version*/, int descriptor, struct stat* status) {
    return fstat(descriptor, status);
}

ssize_t read(int descriptor, void* buffer, size_t size) {
    return is_ours(descriptor) ? the_machine->read(descriptor, buffer, size)
                               : syscall(SYS_read, descriptor, buffer, size);
}

ssize_t write(int descriptor, const void* buffer, size_t size) {
    return is_ours(descriptor) ? the_machine->write(descriptor, buffer, size)
                               : syscall(SYS_write, descriptor, buffer, size);
}

void* mmap(void* address, size_t size, int protection, int flags, int descriptor, off_t offset) noexcept {
    return is_ours(descriptor) ? the_machine->map(descriptor, size, offset)
                               : reinterpret_cast<void*>(
                                     syscall(SYS_mmap, address, size, protection, flags, descriptor, offset));
}

int close(int descriptor) {
    if (is_ours(descriptor)) {
        the_machine->forget(descriptor);
    }
    return static_cast<int>(syscall(SYS_close, descriptor));
}

// Without netlink, libibverbs looks in sysfs, and never sees the host's own devices.
int socket(int /*domain*/, int /*type*/, int /*protocol*/) noexcept {
    return static_cast<int>(as_system_call(-EAFNOSUPPORT));
}

}  // extern "C"

}  // namespace hcasim::test
