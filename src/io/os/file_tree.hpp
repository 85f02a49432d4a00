// A directory with all that is in it. Every call blocks, follows no link, and is for Linux only.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "base/error.hpp"

namespace shoal::io {

// About how many bytes an archive of the tree takes, without the holes of sparse files.
[[nodiscard]] Result<std::uint64_t> measure_tree(const std::string& root, const std::stop_token& stop);

// A SHA-256 over names, types, modes, owners, files' times and content, links of both kinds, devices and extended
// attributes. It leaves out what no copy keeps: sockets, SELinux labels, and which of a file's zeros are holes.
[[nodiscard]] Result<std::string> digest_tree(const std::string& root, const std::stop_token& stop);

// Writes out all of the file system, and then puts the tree in place of the empty directory `to`, in one step. `from`
// is left empty. It survives a power cut.
[[nodiscard]] Result<> move_tree_durably(const std::string& from, const std::string& to);

}  // namespace shoal::io
