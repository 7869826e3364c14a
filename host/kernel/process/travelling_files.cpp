#include "host/kernel/process/travelling_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <filesystem>

namespace hcasim::host {
namespace {

std::uint64_t inode_of(const File& file) {
    struct stat status = {};
    fstat(file.stand_in(), &status);
    return status.st_ino;
}

}  // namespace

void keep_inherited_files(Process& process, const std::map<int, std::shared_ptr<File>>& former) {
    namespace fs = std::filesystem;
    process.files.clear();
    if (former.empty()) {
        return;
    }
    std::map<fs::path, std::shared_ptr<File>> by_link;
    for (const auto& [number, file] : former) {
        by_link[fmt::format("pipe:[{}]", inode_of(*file))] = file;
    }
    protocol::Settings& settings = (*process.block)->settings;
    std::error_code ignored;
    for (const auto& entry : fs::directory_iterator(fmt::format("/proc/{}/fd", process.pid), ignored)) {
        const auto found = by_link.find(fs::read_symlink(entry, ignored));
        if (found != by_link.end() && settings.inherited_count < settings.inherited.size()) {
            const int number = std::stoi(entry.path().filename());
            process.files[number] = found->second;
            settings.inherited[settings.inherited_count++] = number;
        }
    }
}

void FilesInFlight::send(std::shared_ptr<File> file) {
    const std::uint64_t inode = inode_of(*file);
    files_.emplace(inode, std::move(file));
}

std::shared_ptr<File> FilesInFlight::receive(std::uint64_t inode) {
    auto found = files_.extract(inode);
    return found ? std::move(found.mapped()) : nullptr;
}

}  // namespace hcasim::host
