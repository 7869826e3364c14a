#include "tools/sweep/batch.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "hcasim/error.h"
#include "model/config/input_file.h"
#include "tools/common/quoting.h"

namespace hcasim::sweep {
namespace {

// The second line has the status and the sizes of the two streams, which follow.
constexpr std::string_view result_heading = "hcasim sweep result, format 1";
constexpr std::size_t result_limit_mib = 64;

}  // namespace

std::string result_path(const std::string& directory, const Run& run) {
    // FNV-1a, which unlike std::hash is the same on every machine.
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const std::string& word : run.arguments) {
        for (const unsigned char letter : word + '\0') {
            hash = (hash ^ letter) * 0x100000001b3;
        }
    }
    return fmt::format("{}/{:016x}.run", directory, hash);
}

std::string batch_command(const std::string& program, const std::string& directory, const Run& run) {
    Words words = {program, "sweep", "--save=" + result_path(directory, run), "--"};
    words.insert(words.end(), run.arguments.begin(), run.arguments.end());
    std::string line = shell_line(words, Unprintable::kept);
    if (line.find('\n') != std::string::npos) {
        throw config::Error(
            "a run has to fit on one line, so move the argument with a line break into a script");
    }
    return line;
}

void save_result(const std::string& path, const JobResult& result) {
    namespace fs = std::filesystem;
    fs::create_directories(fs::absolute(path).parent_path());
    const std::string draft = fmt::format("{}.{}.part", path, getpid());
    std::ofstream file(draft, std::ios::binary);
    file << result_heading << '\n'
         << result.status << ' ' << result.output.size() << ' ' << result.messages.size() << '\n'
         << result.output << result.messages;
    file.close();
    if (!file || std::rename(draft.c_str(), path.c_str()) != 0) {
        const int error = errno;
        std::remove(draft.c_str());
        throw std::system_error(error, std::generic_category(), "cannot write " + path);
    }
}

std::optional<JobResult> load_result(const std::string& path) {
    if (!std::filesystem::exists(path)) {
        return std::nullopt;
    }
    std::istringstream file(config::read_input_file(path, "the result", result_limit_mib));
    std::string heading;
    JobResult result;
    std::size_t output_size = 0;
    std::size_t messages_size = 0;
    const bool has_head = std::getline(file, heading) && heading == result_heading &&
                          file >> result.status >> output_size >> messages_size && file.ignore();
    const std::string streams(std::istreambuf_iterator<char>(file), {});
    if (!has_head || output_size > streams.size() || messages_size != streams.size() - output_size) {
        throw config::Error(path +
                            " is cut short, or is no result that this version saves: do its run again");
    }
    result.output = streams.substr(0, output_size);
    result.messages = streams.substr(output_size);
    return result;
}

}  // namespace hcasim::sweep
