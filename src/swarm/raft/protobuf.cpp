#include "swarm/raft/protobuf.hpp"

#include <protozero/pbf_reader.hpp>

namespace shoal::swarm {

Result<Message> Message::parse(std::string_view bytes) {
  Message message;
  try {
    for (protozero::pbf_reader reader{bytes.data(), bytes.size()}; reader.next();) {
      const Tag tag = reader.tag();
      if (reader.wire_type() == protozero::pbf_wire_type::varint) {
        message.numbers_[tag] = reader.get_uint64();
      } else if (reader.wire_type() == protozero::pbf_wire_type::length_delimited) {
        const protozero::data_view view = reader.get_view();
        message.strings_[tag].emplace_back(view.data(), view.size());
      } else {
        reader.skip();
      }
    }
  } catch (const protozero::exception&) {
    return fail(ErrorKind::invalid, "a record is malformed");
  }
  return message;
}

std::uint64_t Message::number(Tag tag) const { return numbers_.contains(tag) ? numbers_.at(tag) : 0; }

std::string_view Message::bytes(Tag tag) const { return strings_.contains(tag) ? strings_.at(tag).back() : ""; }

std::vector<std::string_view> Message::repeated(Tag tag) const {
  return strings_.contains(tag) ? strings_.at(tag) : std::vector<std::string_view>{};
}

Result<Message> Message::nested(std::initializer_list<Tag> path) const {
  Result<Message> message = *this;
  for (const Tag tag : path) {
    if (message) message = parse(message->bytes(tag));
  }
  return message;
}

}  // namespace shoal::swarm
