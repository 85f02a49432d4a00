#include "fuzz.hpp"
#include "network/dns/message.hpp"

void shoal::fuzz(std::string_view input) {
  using namespace network::dns;
  std::string stream{input};
  while (take_frame(stream)) {
  }
  code_of_reply(input, 0);
  const auto query = parse_query(input);
  if (!query) {
    encode_format_error(input);
    return;
  }
  parse_reverse_name(query->name);
  const Answer many{.addresses = std::vector<Ipv4>(100)};
  const std::string reply = encode_reply(*query, many, Transport::udp);
  expect(code_of_reply(reply, query->id) == Code::success, "a reply answers its query");
  expect(reply.size() <= std::max<std::size_t>(512, query->edns_size.value_or(0)),
         "a reply fits what the client takes");
}
