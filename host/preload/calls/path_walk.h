// Finds where a path leads on a node. The host's kernel cannot: some of the way may lie in the simulator's
// tree, and ".." or a link may lead into it or out of it.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace hcasim::preload {

// Has the simulator write what stands for `path` in its tree.
void prepare_path(std::string_view path);

// Where the host has a descriptor's file, or the working directory for AT_FDCWD. Empty if it does not say.
std::string_view host_path_of(int number, char* text, std::size_t room);

// Takes a path of the host's that lies in a node's tree, and gives the node's name for it. Otherwise empty.
std::string_view name_on_node(std::string_view host_path);

class PathText {
public:
    enum class Last { followed, kept };  // if it is a symbolic link

    // Returns false if the way never touches the tree, so that the host's kernel finds the same.
    bool walk(int directory, const char* path, Last last);

    // What stopped the walk before the last component, as a system call returns it, or 0.
    long error() const { return error_; }
    bool followed_link() const { return links_followed_ > 0; }
    bool is_in_tree() const;
    // Both are absolute, and have no ".", ".." or link on their way.
    std::string_view on_node() const { return {&text_[root_], end_ - root_}; }
    const char* on_host() const;

private:
    static constexpr std::size_t room = 1024;

    bool start_at(int directory);
    bool jump_to(std::string_view host_path);
    bool step(Last last);
    bool follow(std::size_t link_size);
    void stay_or_ascend(std::size_t directory_end, bool ascends);
    long read_link();

    char next() const { return link_start_ < room ? links_[link_start_] : *rest_; }
    bool has_more() const { return next() != '\0'; }
    void advance();
    void end_at(std::size_t end);

    // The tree's directory, and from `root_` on the way so far.
    std::array<char, room> text_;
    std::size_t root_ = 0;
    std::size_t end_ = 0;
    // The way ahead is the end of `links_`, and then `rest_`.
    std::array<char, room> links_;
    std::size_t link_start_ = room;
    const char* rest_ = "";
    int links_followed_ = 0;
    bool touched_tree_ = false;
    long error_ = 0;
};

}  // namespace hcasim::preload
