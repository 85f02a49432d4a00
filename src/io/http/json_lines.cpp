#include "io/http/json_lines.hpp"

namespace shoal::io {

Async<Result<std::optional<Json>>> JsonLines::next() {
  std::size_t end = input_.find('\n');
  while (end == std::string::npos) {
    const auto part = co_await connection_->read_part();
    if (!part) co_return propagate(part, "the stream broke");
    if (part->empty()) co_return std::nullopt;
    input_.append(*part);
    end = input_.find('\n', input_.size() - part->size());
  }
  auto value = Json::parse(std::string_view{input_}.substr(0, end));
  input_.erase(0, end + 1);
  if (!value) co_return propagate(value);
  co_return std::optional{std::move(*value)};
}

}  // namespace shoal::io
