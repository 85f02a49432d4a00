#include "base/id.hpp"

namespace shoal {

IdText::IdText(std::string_view text) {
  auto& held = std::get<Short>(text_);
  held.size = static_cast<unsigned char>(text.copy(held.chars.data(), held.chars.size()));
  if (held.size < text.size()) text_ = std::string{text};
}

std::strong_ordering IdText::compare_whole(const IdText& other) const { return view() <=> other.view(); }

}  // namespace shoal
