// The content of a fake database. It stays in memory, and a real file holds its number. Shoal can therefore look for
// it, copy it and delete it with its own code.
#pragma once

#include <deque>

#include "io/os/file.hpp"
#include "simulation/runtime.hpp"

namespace shoal::simulation {

// The content is empty if the file did not exist. Changes to it do not affect copies that were made of the file before.
template <class T>
T& open_stored_object(const std::string& path) {
  auto& objects = seed_local<std::deque<T>>();
  const auto number = io::read_file(path);
  objects.push_back(number ? objects.at(std::stoul(*number)) : T{});
  must(io::replace_file(path, std::to_string(objects.size() - 1)));
  return objects.back();
}

}  // namespace shoal::simulation
