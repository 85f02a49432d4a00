// How much one transaction of etcd's may hold. Pure.
//
// etcd 3.4 writes a transaction of any size to its log, but does not start again once an entry there has 10 MiB.
#pragma once

#include "store/backend.hpp"

namespace shoal::store {

inline constexpr std::size_t max_transaction_size = std::size_t{4} << 20;
// A record cannot be split, so one that is over the limit above gets a transaction of its own, up to this size.
inline constexpr std::size_t max_record_size = std::size_t{8} << 20;

// At least the bytes that the entry takes in etcd's log.
std::size_t encoded_size(const Entry& entry);

// Puts come first, in the order of their keys, and then removals in the reverse order. A reader that applies the
// transactions one by one therefore never has a task without its template.
[[nodiscard]] Result<std::vector<std::vector<Entry>>> split_into_transactions(std::vector<Entry> entries);

}  // namespace shoal::store
