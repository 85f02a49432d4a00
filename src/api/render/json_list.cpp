#include "api/render/json_list.hpp"

#include <algorithm>
#include <bit>

#include "base/utf8.hpp"

namespace shoal::api {

std::string JsonList::next_part() {
  if (next_ == 0) out_.begin_array();
  while (next_ < count_ && out_.size() < part_size) render_(out_, next_++);
  is_finished_ = next_ == count_;
  if (is_finished_) out_.end_array();
  std::string part = to_valid_utf8(out_.take());
  // Rounded up, so that parts of about the same size need no further memory.
  largest_part_ = std::max(largest_part_, std::bit_ceil(part.size()));
  return part;
}

}  // namespace shoal::api
