// The declarations that a header needs to give a struct a JSON form, `static Fields<T> fields();`, without including
// base/codec.hpp.
#pragma once

#include <string_view>
#include <vector>

namespace shoal {

class Json;
class JsonReader;
class JsonWriter;

// Whether a field is written when it is zero, empty or absent.
enum class Presence { omit_empty, always };

template <class T>
struct Field {
  std::string_view name;
  Presence presence;
  void (*write)(JsonWriter& out, const Field& self, const T& record);
  void (*read)(JsonReader& in, const Json& json, T& record);
};

template <class T>
using Fields = std::vector<Field<T>>;

}  // namespace shoal
