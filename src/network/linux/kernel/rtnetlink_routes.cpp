#include "network/linux/kernel/rtnetlink_routes.hpp"

#include <arpa/inet.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>

namespace shoal::network {
namespace {

using netlink::Attributes;
using netlink::Request;

constexpr std::uint32_t rule_priority = 100;

enum class Change { put, remove };

int flags_of(Change change) { return change == Change::put ? NLM_F_CREATE | NLM_F_REPLACE : 0; }

std::uint32_t on_wire(Ipv4 address) { return htonl(address.bits); }

std::optional<Ipv4> address_of(const Attributes& attributes, int attribute) {
  const auto bits = attributes.get<std::uint32_t>(attribute);
  return bits ? std::optional{Ipv4{ntohl(*bits)}} : std::nullopt;
}

template <class Key, class Value>
using Entry = std::optional<std::pair<Key, Value>>;

std::optional<Routing::NextHop> parse_next_hop(const rtmsg& header, const Attributes& attributes) {
  return {{attributes.get<LinkIndex>(RTA_OIF).value_or(0), address_of(attributes, RTA_GATEWAY),
           attributes.nested(RTA_METRICS).get<std::uint32_t>(RTAX_MTU).value_or(0), address_of(attributes, RTA_PREFSRC),
           header.rtm_type == RTN_LOCAL}};
}

Entry<Routing::Destination, Routing::NextHop> parse_route(const rtmsg& header, const Attributes& attributes) {
  const std::uint32_t table = attributes.get<std::uint32_t>(RTA_TABLE).value_or(header.rtm_table);
  if (table == RT_TABLE_LOCAL || (header.rtm_flags & RTM_F_CLONED) != 0) return std::nullopt;
  return {{{table, {address_of(attributes, RTA_DST).value_or(Ipv4{}), header.rtm_dst_len}},
           *parse_next_hop(header, attributes)}};
}

std::optional<Cidr> parse_range(const rtmsg& header, const Attributes& attributes) {
  const auto route = header.rtm_type == RTN_UNICAST ? parse_route(header, attributes) : std::nullopt;
  return route ? std::optional{route->first.range} : std::nullopt;
}

std::optional<int> parse_prefix_length(const rtmsg& header, const Attributes& /*attributes*/) {
  return header.rtm_dst_len;
}

Request request_for(Change change, const Routing::Destination& destination, const Routing::NextHop& hop) {
  rtmsg header{.rtm_family = AF_INET,
               .rtm_dst_len = static_cast<std::uint8_t>(destination.range.prefix),
               .rtm_scope = RT_SCOPE_NOWHERE};
  if (change == Change::put) {
    header.rtm_protocol = RTPROT_STATIC;
    header.rtm_type = hop.is_local ? RTN_LOCAL : RTN_UNICAST;
    header.rtm_scope = hop.gateway ? RT_SCOPE_UNIVERSE : RT_SCOPE_LINK;
    if (hop.is_local) header.rtm_scope = RT_SCOPE_HOST;
    header.rtm_flags = hop.gateway ? RTNH_F_ONLINK : 0;
  }
  Request request{change == Change::put ? RTM_NEWROUTE : RTM_DELROUTE, flags_of(change), header};
  request.put(RTA_TABLE, destination.table).put(RTA_DST, on_wire(destination.range.address)).put(RTA_OIF, hop.link);
  if (hop.gateway) request.put(RTA_GATEWAY, on_wire(*hop.gateway));
  if (hop.source) request.put(RTA_PREFSRC, on_wire(*hop.source));
  // Older kernels heed a route's MTU for forwarded packets only if it is locked.
  if (hop.mtu != 0 && change == Change::put)
    request.begin(RTA_METRICS).put(RTAX_LOCK, std::uint32_t{1} << RTAX_MTU).put(RTAX_MTU, hop.mtu).end();
  return request;
}

Entry<Routing::Neighbour, Mac> parse_neighbour(const ndmsg& header, const Attributes& attributes) {
  const auto address = address_of(attributes, NDA_DST);
  const auto mac = attributes.get<Mac>(NDA_LLADDR);
  if (!address || !mac || (header.ndm_state & NUD_PERMANENT) == 0) return std::nullopt;
  return {{{header.ndm_ifindex, *address}, *mac}};
}

Request neighbour_request(Change change, const ndmsg& header, Ipv4 address, const Mac& mac) {
  Request request{change == Change::put ? RTM_NEWNEIGH : RTM_DELNEIGH, flags_of(change), header};
  request.put(NDA_DST, on_wire(address)).put(NDA_LLADDR, mac);
  return request;
}

Request request_for(Change change, const Routing::Neighbour& neighbour, const Mac& mac) {
  const ndmsg header{.ndm_family = AF_INET, .ndm_ifindex = neighbour.link, .ndm_state = NUD_PERMANENT};
  return neighbour_request(change, header, neighbour.address, mac);
}

// A VXLAN forwarding database (FDB) entry has the format of a neighbour entry, but maps a MAC to an IP address.
Entry<Routing::TunnelEnd, Ipv4> parse_fdb_entry(const ndmsg& header, const Attributes& attributes) {
  const auto entry = parse_neighbour(header, attributes);
  if (!entry) return std::nullopt;
  return {{{header.ndm_ifindex, entry->second}, entry->first.address}};
}

Request request_for(Change change, const Routing::TunnelEnd& end, Ipv4 host) {
  const ndmsg header{
      .ndm_family = AF_BRIDGE, .ndm_ifindex = end.link, .ndm_state = NUD_PERMANENT, .ndm_flags = NTF_SELF};
  return neighbour_request(change, header, host, end.mac);
}

Entry<Routing::Mark, std::uint32_t> parse_rule(const fib_rule_hdr& header, const Attributes& attributes) {
  const auto mark = attributes.get<std::uint32_t>(FRA_FWMARK);
  if (!mark) return std::nullopt;
  return {{{*mark}, attributes.get<std::uint32_t>(FRA_TABLE).value_or(header.table)}};
}

Request request_for(Change change, Routing::Mark mark, std::uint32_t table) {
  const fib_rule_hdr header{.family = AF_INET, .action = FR_ACT_TO_TBL};
  Request request{change == Change::put ? RTM_NEWRULE : RTM_DELRULE, flags_of(change), header};
  request.put(FRA_FWMARK, mark.value).put(FRA_TABLE, table);
  if (change == Change::put) request.put(FRA_PRIORITY, rule_priority);
  return request;
}

template <class Header, class Key, class Value>
Result<> read_table(netlink::Socket& socket, int type, const Header& header,
                    Entry<Key, Value> (*parse)(const Header&, const Attributes&), std::map<Key, Value>& table) {
  const auto entries = socket.fetch({type, NLM_F_DUMP, header}, "reading the router's routes", parse);
  if (!entries) return propagate(entries);
  table.insert(entries->begin(), entries->end());
  return {};
}

// Sends changes, and keeps the first failure. One entry that the kernel refuses does not hold up the others.
class RouteWriter {
 public:
  explicit RouteWriter(netlink::Socket& socket) : socket_(socket) {}

  template <class Table>
  void put_missing(const Table& present, const Table& wanted) {
    for (const auto& [key, value] : wanted) {
      const auto found = present.find(key);
      if (found == present.end() || found->second != value) send(request_for(Change::put, key, value));
    }
  }

  template <class Table>
  void remove_surplus(const Table& present, const Table& wanted) {
    for (const auto& [key, value] : present) {
      if (!wanted.contains(key)) send(request_for(Change::remove, key, value));
    }
  }

  const Result<>& outcome() const { return outcome_; }

 private:
  void send(const Request& request) {
    auto sent = socket_.send(request, "changing a route");
    if (outcome_ && !failed_with(sent, ErrorKind::not_found)) outcome_ = std::move(sent);
  }

  netlink::Socket& socket_;
  Result<> outcome_;
};

}  // namespace

Result<Routing> read_routing(netlink::Socket& socket) {
  Routing routing;
  auto read = read_table(socket, RTM_GETROUTE, rtmsg{.rtm_family = AF_INET}, parse_route, routing.routes);
  if (read) read = read_table(socket, RTM_GETNEIGH, ndmsg{.ndm_family = AF_INET}, parse_neighbour, routing.neighbours);
  if (read) read = read_table(socket, RTM_GETNEIGH, ndmsg{.ndm_family = AF_BRIDGE}, parse_fdb_entry, routing.paths);
  if (read) read = read_table(socket, RTM_GETRULE, fib_rule_hdr{.family = AF_INET}, parse_rule, routing.tables);
  if (!read) return propagate(read);
  return routing;
}

Result<std::vector<Cidr>> list_routed_ranges(netlink::Socket& socket) {
  return socket.fetch({RTM_GETROUTE, NLM_F_DUMP, rtmsg{.rtm_family = AF_INET}}, "listing routes", parse_range);
}

bool has_specific_route(netlink::Socket& socket, Ipv4 address) {
  Request request{RTM_GETROUTE, 0, rtmsg{.rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_flags = RTM_F_FIB_MATCH}};
  const auto matched = socket.fetch(request.put(RTA_DST, on_wire(address)), "looking up a route", parse_prefix_length);
  return matched && !matched->empty() && matched->front() > 0;
}

Result<Routing::NextHop> look_up_route(netlink::Socket& socket, Ipv4 destination) {
  Request request{RTM_GETROUTE, 0, rtmsg{.rtm_family = AF_INET, .rtm_dst_len = 32}};
  const auto hops = socket.fetch(request.put(RTA_DST, on_wire(destination)), "looking up a route", parse_next_hop);
  if (!hops) return propagate(hops);
  return hops->at(0);
}

Result<std::optional<Ipv4>> look_up_gateway(netlink::Socket& socket, Ipv4 source, Ipv4 destination) {
  Request request{RTM_GETROUTE, 0, rtmsg{.rtm_family = AF_INET, .rtm_dst_len = 32, .rtm_src_len = 32}};
  request.put(RTA_DST, on_wire(destination)).put(RTA_SRC, on_wire(source));
  const auto hops = socket.fetch(request, "looking up a route", parse_next_hop);
  if (!hops) return propagate(hops);
  return hops->empty() ? std::nullopt : hops->front().gateway;
}

Result<> change_routing(netlink::Socket& socket, const Routing& present, const Routing& wanted) {
  // Entries are added before those that depend on them, and removed after them.
  RouteWriter writer{socket};
  writer.put_missing(present.paths, wanted.paths);
  writer.put_missing(present.neighbours, wanted.neighbours);
  writer.put_missing(present.routes, wanted.routes);
  writer.put_missing(present.tables, wanted.tables);
  writer.remove_surplus(present.tables, wanted.tables);
  writer.remove_surplus(present.routes, wanted.routes);
  writer.remove_surplus(present.neighbours, wanted.neighbours);
  writer.remove_surplus(present.paths, wanted.paths);
  return writer.outcome();
}

}  // namespace shoal::network
