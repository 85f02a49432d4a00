#include "model/state/range_set.hpp"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace shoal {
namespace {

TEST(RangeSet, AgreesWithASetOfEveryNumber) {
  std::mt19937 random{GTEST_FLAG_GET(shuffle) ? static_cast<unsigned>(GTEST_FLAG_GET(random_seed)) : 0U};
  RangeSet runs;
  std::set<std::uint64_t> numbers;
  for (int step = 0; step < 2000; ++step) {
    const std::uint64_t first = random() % 40;
    const std::uint64_t last = first + (random() % 5);
    ASSERT_EQ(runs.overlaps(first, last), numbers.lower_bound(first) != numbers.upper_bound(last));
    std::uint64_t next = first;
    while (numbers.contains(next)) ++next;
    ASSERT_EQ(runs.next_free(first), next);
    if (random() % 2 == 0) {
      runs.erase(first, last);
      numbers.erase(numbers.lower_bound(first), numbers.upper_bound(last));
    } else {
      runs.insert(first, last);
      for (std::uint64_t number = first; number <= last; ++number) numbers.insert(number);
    }
  }
}

}  // namespace
}  // namespace shoal
