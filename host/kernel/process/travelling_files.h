// The simulator's files go wherever their stand-ins go: through exec, and through sockets. Each is known
// again by the inode of its pipe.
#pragma once

#include <map>
#include <memory>

#include "host/kernel/process/process.h"

namespace hcasim::host {

// Leaves the new image those of `former` that it still has open, and lists them in its settings.
void keep_inherited_files(Process& process, const std::map<int, std::shared_ptr<File>>& former);

// Keeps files alive between sendmsg and recvmsg.
class FilesInFlight {
public:
    void send(std::shared_ptr<File> file);
    // Null if the inode is not that of a file which was sent.
    std::shared_ptr<File> receive(std::uint64_t inode);

private:
    std::multimap<std::uint64_t, std::shared_ptr<File>> files_;
};

}  // namespace hcasim::host
