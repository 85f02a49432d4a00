#include "agent/tasks/tar.hpp"

#include <numeric>

namespace shoal::agent {
namespace {

constexpr std::size_t block_size = 512;

// POSIX ustar. Its own fields are too narrow for some values, so those go in an extended header before it.
std::string entry(char type, std::uint32_t mode, std::string_view data) {
  std::string header(block_size, '\0');
  const auto put = [&header](std::size_t offset, std::string_view text) { header.replace(offset, text.size(), text); };
  put(0, "file");
  put(100, fmt::format("{:07o}", mode));
  put(124, fmt::format("{:011o}", data.size()));
  put(148, "        ");  // The checksum counts itself as spaces.
  header[156] = type;
  put(257, "ustar");
  put(263, "00");
  put(148, fmt::format("{:06o}{}", std::accumulate(header.begin(), header.end(), 0), '\0'));
  return header.append(data).append((block_size - data.size() % block_size) % block_size, '\0');
}

// A pax header record. It starts with its own length, those digits included.
std::string record(std::string_view key, std::string_view value) {
  const std::string rest = fmt::format(" {}={}\n", key, value);
  std::size_t size = rest.size();
  while (size != rest.size() + std::to_string(size).size()) ++size;
  return std::to_string(size) + rest;
}

}  // namespace

std::string to_archive(const std::vector<File>& files) {
  std::string archive;
  for (const auto& [path, data, options, link_target] : files) {
    archive += entry('x', 0,
                     record("path", path) + record("uid", std::to_string(options.owner)) +
                         record("gid", std::to_string(options.group)) +
                         (link_target.empty() ? "" : record("linkpath", link_target)));
    archive += entry(link_target.empty() ? '0' : '2', options.mode, data);
  }
  return archive.append(2 * block_size, '\0');
}

}  // namespace shoal::agent
