#include "store/transactions.hpp"

#include <algorithm>

namespace shoal::store {

std::size_t encoded_size(const Entry& entry) {
  constexpr std::size_t framing = 32;  // The key's prefix, and protobuf's tags and lengths.
  return framing + entry.key.size() + (entry.value ? entry.value->size() : 0);
}

Result<std::vector<std::vector<Entry>>> split_into_transactions(std::vector<Entry> entries) {
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    if (a.value.has_value() != b.value.has_value()) return a.value.has_value();
    return a.value ? a.key < b.key : b.key < a.key;
  });
  std::vector<std::vector<Entry>> transactions;
  std::size_t filled = 0;
  for (Entry& entry : entries) {
    const std::size_t size = encoded_size(entry);
    if (size > max_record_size) {
      return fail(ErrorKind::too_large, "{} takes {} KiB, and etcd can hold at most {} KiB for one object; remove it",
                  entry.key, size >> 10, max_record_size >> 10);
    }
    if (transactions.empty() || filled + size > max_transaction_size) {
      transactions.emplace_back();
      filled = 0;
    }
    filled += size;
    transactions.back().push_back(std::move(entry));
  }
  return transactions;
}

}  // namespace shoal::store
