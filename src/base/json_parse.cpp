// The one file that includes Boost.JSON.
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/parser.hpp>
#include <cmath>

#include "base/json.hpp"

namespace shoal {
namespace {

Json convert(const boost::json::value& value) {
  using Kind = boost::json::kind;
  switch (value.kind()) {
    case Kind::null: break;
    case Kind::bool_: return value.get_bool();
    case Kind::int64: return value.get_int64();
    case Kind::uint64: return value.get_uint64();
    case Kind::double_:
      // A number too large for a double parses as infinity, which JSON cannot write back.
      return std::isfinite(value.get_double()) ? Json{value.get_double()} : Json{};
    case Kind::string: return std::string_view{value.get_string()};
    case Kind::array: {
      Json::Array array;
      array.reserve(value.get_array().size());
      for (const auto& item : value.get_array()) array.push_back(convert(item));
      return array;
    }
    case Kind::object: {
      Json::Object object;
      object.reserve(value.get_object().size());
      for (const auto& member : value.get_object()) object.emplace_back(member.key(), convert(member.value()));
      return object;
    }
  }
  return {};
}

}  // namespace

Result<Json> Json::parse(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = max_depth;
  options.allow_invalid_utf8 = true;  // As Go does; the engine passes on whatever a container wrote.
  boost::json::monotonic_resource arena;
  boost::json::parser parser{{}, options};
  parser.reset(&arena);
  boost::json::error_code error;
  const std::size_t read = parser.write(text.data(), text.size(), error);
  if (error == boost::json::error::too_deep) {
    return fail(ErrorKind::invalid, "invalid JSON: nested deeper than {} levels", max_depth);
  }
  if (error) return fail(ErrorKind::invalid, "invalid JSON: {} at byte {}", error.message(), read);
  return convert(parser.release());
}

}  // namespace shoal
