// What the tests of both backends share.
#pragma once

#include <algorithm>

#include "../support.hpp"
#include "store/records.hpp"

namespace shoal::store {

// Enough of a cipher to show that every value passes through it, bound to its key.
inline Cipher toy_cipher() {
  return {.seal = [](std::string_view key, std::string_view value) { return fmt::format("{}|{}", key, value); },
          .unseal = [](std::string_view key, std::string_view sealed) -> Result<std::string> {
            if (!sealed.starts_with(fmt::format("{}|", key))) return fail(ErrorKind::invalid, "damaged");
            return std::string{sealed.substr(key.size() + 1)};
          }};
}

inline Batch putting_node(const std::string& id) {
  Batch batch;
  batch.put(Node{.id = {id}, .description = {.hostname = "host of " + id}});
  return batch;
}

// In the order of their keys, and more than one page of etcd's.
inline std::vector<Entry> contract_entries() {
  std::vector<Entry> entries{{"a'; DROP TABLE records; --", ""}, {"b", std::string{"\0binary", 7}}};
  for (int number = 1000; number < 1600; ++number) entries.push_back({fmt::format("n/{}", number), "value"});
  entries.push_back({"z", std::string(std::size_t{5} << 20, 'z')});
  return entries;
}

inline Async<> write_the_contract(Backend& backend) {
  std::vector<Entry> first = contract_entries();
  std::ranges::reverse(first);
  first.push_back({"c", "3"});
  const std::vector<Entry> second{{"c", std::nullopt}, {"missing", std::nullopt}};
  const auto first_outcome = co_await backend.commit(first);
  const auto second_outcome = co_await backend.commit(second);
  EXPECT_TRUE(first_outcome && second_outcome);
}

// For a backend that has been opened anew.
inline Async<> read_the_contract(Backend& backend) {
  const auto loaded = co_await backend.load();
  EXPECT_TRUE(loaded == contract_entries());
}

}  // namespace shoal::store
