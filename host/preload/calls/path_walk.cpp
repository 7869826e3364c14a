#include "host/preload/calls/path_walk.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstring>

#include "host/preload/syscall.h"
#include "host/preload/text.h"
#include "host/preload/thread.h"
#include "host/protocol/path_pattern.h"

namespace hcasim::preload {
namespace {

template <class Test>
bool any_redirection(Test test) {
    for (const auto& pattern : settings().redirected) {
        if (pattern[0] == '\0' || test(std::string_view(pattern.data()))) {
            return pattern[0] != '\0';
        }
    }
    return false;
}

bool is_redirected(std::string_view path) {
    return any_redirection([&](std::string_view pattern) { return protocol::matches(path, pattern); });
}

// Such a directory is there on a node, whether or not the host has it.
bool leads_to_redirected(std::string_view path) {
    return any_redirection([&](std::string_view pattern) {
        return pattern.size() > path.size() && pattern[path.size()] == '/' && starts_with(pattern, path);
    });
}

}  // namespace

void prepare_path(std::string_view path) {
    // Libraries that map the machine read thousands of files that never change.
    static std::array<FixedText<32>, 4> settled;
    const Hook hook;
    auto* stem = std::find_if(settled.begin(), settled.end(),
                              [&](const auto& each) { return starts_with(path, each.view()); });
    if (stem != settled.end() && !stem->view().empty()) {
        return;
    }
    set_request_text(path);
    const long length = ask(protocol::Call::prepare_path).value;
    if (stem != settled.end() && stem->view().empty() && on_simulated_time()) {
        *stem << std::string_view(path.data(), length);
    }
}

std::string_view host_path_of(int number, char* text, std::size_t room) {
    long size = 0;
    if (number == AT_FDCWD) {
        size = raw(SYS_getcwd, text, room) - 1;
    } else {
        constexpr std::string_view descriptors = "/proc/thread-self/fd/";
        std::array<char, descriptors.size() + 12> name{};
        std::to_chars(std::copy(descriptors.begin(), descriptors.end(), name.begin()), &name.back(), number);
        size = raw(SYS_readlinkat, AT_FDCWD, name.data(), text, room);
    }
    return {text, static_cast<std::size_t>(std::max(size, 0L))};
}

// The trees of a run differ in the number at their end. A process may have inherited its directory from
// another node.
std::string_view name_on_node(std::string_view host_path) {
    const std::string_view tree = settings().tree.data();
    const std::string_view stem(tree.data(), tree.find_last_not_of("0123456789") + 1);
    if (!starts_with(host_path, stem)) {
        return {};
    }
    host_path.remove_prefix(std::min(host_path.find('/', stem.size()), host_path.size()));
    return is_redirected(host_path) ? host_path : std::string_view();
}

bool PathText::is_in_tree() const {
    return is_redirected(on_node());
}

const char* PathText::on_host() const {
    if (end_ == root_) {
        return "/";
    }
    return &text_[is_in_tree() ? 0 : root_];
}

bool PathText::walk(int directory, const char* path, Last last) {
    // The kernel says whether the text can be read.
    const long first_look = raw(SYS_readlinkat, directory, path, links_.data(), 1);
    if (first_look == -EFAULT || first_look == -ENAMETOOLONG || *path == '\0') {
        return false;
    }
    root_ = end_ = std::strlen(settings().tree.data());
    std::memcpy(text_.data(), settings().tree.data(), root_ + 1);
    rest_ = path;
    if (*path != '/' && !start_at(directory)) {
        return false;
    }
    while (has_more() && error_ == 0) {
        if (!step(last)) {
            return false;
        }
    }
    return touched_tree_;
}

// This and the next three return false if the path is too long for us, or has no name to start from.
bool PathText::start_at(int directory) {
    const std::string_view place = host_path_of(directory, links_.data(), room);
    return starts_with(place, "/") && jump_to(place);
}

// Takes a path that the host's kernel has made, and that has no links on its way.
bool PathText::jump_to(std::string_view host_path) {
    const std::string_view name = name_on_node(host_path);
    const std::string_view place = name.empty() ? host_path : name;
    if (root_ + place.size() >= room - 1) {
        return false;
    }
    touched_tree_ |= !name.empty();
    std::memcpy(&text_[root_], place.data(), place.size());
    end_at(place == "/" ? root_ : root_ + place.size());
    return true;
}

bool PathText::step(Last last) {
    const std::size_t parent = end_;
    while (next() == '/') {
        advance();
    }
    text_[end_++] = '/';
    for (; has_more() && next() != '/' && end_ < room - 1; advance()) {
        text_[end_++] = next();
    }
    if (end_ >= room - 1) {
        return false;
    }
    end_at(end_);

    const std::string_view name(&text_[parent + 1], end_ - parent - 1);
    if (name.empty() || name == "." || name == "..") {
        stay_or_ascend(parent, name == "..");
        return true;
    }
    touched_tree_ |= is_in_tree();
    if (leads_to_redirected(on_node()) || (!has_more() && last == Last::kept)) {
        return true;
    }
    const long link_size = read_link();
    if (link_size > 0) {
        end_at(parent);
        return follow(link_size);
    }
    error_ = link_size != -EINVAL && has_more() ? link_size : 0;
    return true;
}

// The link's text lies at the start of `links_`.
bool PathText::follow(std::size_t link_size) {
    constexpr int most_links = 40;
    if (link_size >= link_start_) {
        return false;
    }
    error_ = ++links_followed_ > most_links ? -ELOOP : 0;
    const std::string_view link(links_.data(), link_size);
    if (!name_on_node(link).empty()) {
        return jump_to(link);
    }
    end_at(link.front() == '/' ? root_ : end_);
    link_start_ -= link_size;
    std::memmove(&links_[link_start_], links_.data(), link_size);
    return true;
}

// Either needs a directory.
void PathText::stay_or_ascend(std::size_t directory_end, bool ascends) {
    end_at(directory_end);
    if (!leads_to_redirected(on_node())) {
        struct stat status = {};
        error_ = raw(SYS_newfstatat, AT_FDCWD, on_host(), &status, 0);
        error_ = error_ == 0 && !S_ISDIR(status.st_mode) ? -ENOTDIR : error_;
    }
    if (ascends && end_ > root_) {
        end_at(root_ + on_node().rfind('/'));
    }
    touched_tree_ |= is_in_tree();
}

// Gives -EINVAL for a file that is no link. The simulator writes a part of its tree when it is first missed.
long PathText::read_link() {
    const auto read = [&] { return raw(SYS_readlinkat, AT_FDCWD, on_host(), links_.data(), link_start_); };
    const long size = read();
    if (size != -ENOENT || !is_in_tree()) {
        return size;
    }
    prepare_path(on_node());
    return read();
}

void PathText::advance() {
    if (link_start_ < room) {
        ++link_start_;
    } else {
        ++rest_;
    }
}

void PathText::end_at(std::size_t end) {
    end_ = end;
    text_[end_] = '\0';
}

}  // namespace hcasim::preload
