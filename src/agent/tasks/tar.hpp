// A tar archive of plain files and symbolic links, as the engine takes it. Pure.
#pragma once

#include <string>
#include <vector>

#include "io/os/file.hpp"

namespace shoal::agent {

struct File {
  std::string path;
  std::string data;
  io::FileOptions options;
  std::string link_target;  // If set, it is a link, and has no data.
};

std::string to_archive(const std::vector<File>& files);

}  // namespace shoal::agent
