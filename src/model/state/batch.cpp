#include "model/state/batch.hpp"

namespace shoal {

void Batch::merge(const Batch& later) {
  for_each_kind([&]<class T>() {
    for (const auto& [id, object] : later.writes<T>()) std::get<Table<T>>(writes_).insert_or_assign(id, object);
  });
}

std::size_t Batch::size() const {
  return std::apply([](const auto&... tables) { return (tables.size() + ...); }, writes_);
}

}  // namespace shoal
