#include "network/linux/kernel/links.hpp"

#include <arpa/inet.h>
#include <linux/if.h>
#include <linux/if_arp.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>

namespace shoal::network {
namespace {

using netlink::Request;

std::optional<Link> parse_link(const ifinfomsg& header, const netlink::Attributes& attributes) {
  Link link{.index = header.ifi_index,
            .name = attributes.text(IFLA_IFNAME),
            .mac = attributes.get<Mac>(IFLA_ADDRESS).value_or(Mac{}),
            .mtu = attributes.get<std::uint32_t>(IFLA_MTU).value_or(0),
            .is_up = (header.ifi_flags & IFF_UP) != 0,
            .has_carrier = (header.ifi_flags & IFF_LOWER_UP) != 0,
            .is_ethernet = header.ifi_type == ARPHRD_ETHER,
            .master = attributes.get<LinkIndex>(IFLA_MASTER).value_or(0),
            .alias = attributes.text(IFLA_IFALIAS)};
  const auto info = attributes.nested(IFLA_LINKINFO);
  link.kind = info.text(IFLA_INFO_KIND);
  if (link.kind == "vxlan") {
    link.vxlan_port = ntohs(info.nested(IFLA_INFO_DATA).get<std::uint16_t>(IFLA_VXLAN_PORT).value_or(0));
  }
  return link;
}

std::optional<LinkAddress> parse_address(const ifaddrmsg& /*header*/, const netlink::Attributes& attributes) {
  const auto bits = attributes.get<std::uint32_t>(IFA_LOCAL);
  if (!bits) return std::nullopt;
  return LinkAddress{attributes.text(IFA_LABEL), {ntohl(*bits)}};
}

Request& describe(Request& request, const NewLink& link) {
  return request.put_text(IFLA_IFNAME, link.name)
      .put(IFLA_ADDRESS, link.mac)
      .put(IFLA_MTU, link.mtu)
      .put(IFLA_GROUP, link.group);
}

Request address_request(int type, int flags, LinkIndex link, Ipv4 address) {
  const ifaddrmsg header{.ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = static_cast<std::uint32_t>(link)};
  Request request{type, flags, header};
  request.put(IFA_LOCAL, htonl(address.bits));
  return request;
}

}  // namespace

Result<std::vector<Link>> list_links(netlink::Socket& socket) {
  return socket.fetch({RTM_GETLINK, NLM_F_DUMP, ifinfomsg{}}, "listing links", parse_link);
}

Result<std::vector<LinkAddress>> list_addresses(netlink::Socket& socket) {
  return socket.fetch({RTM_GETADDR, NLM_F_DUMP, ifaddrmsg{.ifa_family = AF_INET}}, "listing addresses", parse_address);
}

Result<Link> get_link(netlink::Socket& socket, std::string_view name) {
  Request request{RTM_GETLINK, 0, ifinfomsg{}};
  request.put_text(IFLA_IFNAME, name);
  const auto links = socket.fetch(request, fmt::format("looking for the link {}", name), parse_link);
  if (!links) return propagate(links);
  return links->at(0);
}

Result<> create_veth(netlink::Socket& socket, const NewLink& near_end, const NewLink& far_end, int target_namespace) {
  Request request{RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{}};
  describe(request, near_end).begin(IFLA_LINKINFO).put_text(IFLA_INFO_KIND, "veth").begin(IFLA_INFO_DATA);
  const ifinfomsg far_header{};
  request.begin(VETH_INFO_PEER).append(&far_header, sizeof far_header);
  describe(request, far_end).put(IFLA_NET_NS_FD, target_namespace).end();
  return socket.send(request.end().end(), fmt::format("creating the veth pair {}", near_end.name));
}

Result<> create_vxlan(netlink::Socket& socket, const NewLink& link, std::uint16_t port, int target_namespace) {
  Request request{RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{}};
  describe(request, link).put(IFLA_NET_NS_FD, target_namespace);
  request.begin(IFLA_LINKINFO).put_text(IFLA_INFO_KIND, "vxlan").begin(IFLA_INFO_DATA);
  request.put(IFLA_VXLAN_ID, vxlan_id).put(IFLA_VXLAN_LEARNING, std::uint8_t{0});
  request.put<std::uint16_t>(IFLA_VXLAN_PORT, htons(port));
  request.put(IFLA_VXLAN_PORT_RANGE, ifla_vxlan_port_range{htons(first_vxlan_source_port),
                                                           htons(first_vxlan_source_port + vxlan_source_ports)});
  return socket.send(request.end().end(), "creating the VXLAN link");
}

Result<> create_link(netlink::Socket& socket, std::string_view name, std::string_view kind, int target_namespace) {
  Request request{RTM_NEWLINK, NLM_F_CREATE | NLM_F_EXCL, ifinfomsg{}};
  request.put_text(IFLA_IFNAME, name).put(IFLA_NET_NS_FD, target_namespace);
  request.begin(IFLA_LINKINFO).put_text(IFLA_INFO_KIND, kind).end();
  return socket.send(request, fmt::format("creating the link {}", name));
}

Result<> move_link(netlink::Socket& socket, const Link& link, int target_namespace) {
  Request request{RTM_SETLINK, 0, ifinfomsg{.ifi_index = link.index}};
  return socket.send(request.put(IFLA_NET_NS_FD, target_namespace), fmt::format("moving the link {}", link.name));
}

Result<> rename_link(netlink::Socket& socket, const Link& link, std::string_view name) {
  const std::string what = fmt::format("renaming {} to {}", link.name, name);
  const ifinfomsg header{.ifi_index = link.index};
  auto done = socket.send({RTM_SETLINK, 0, ifinfomsg{.ifi_index = link.index, .ifi_change = IFF_UP}}, what);
  if (done) done = socket.send(Request{RTM_SETLINK, 0, header}.put_text(IFLA_IFNAME, name), what);
  if (!done) return done;
  Request old_name{RTM_NEWLINKPROP, NLM_F_CREATE | NLM_F_APPEND, header};
  return socket.send(old_name.begin(IFLA_PROP_LIST | NLA_F_NESTED).put_text(IFLA_ALT_IFNAME, link.name).end(), what);
}

Result<> set_alias(netlink::Socket& socket, std::string_view name, std::string_view alias) {
  if (alias.size() + 1 >= IFALIASZ) return fail(ErrorKind::invalid, "{} is too long to be a link's alias", alias);
  Request request{RTM_SETLINK, 0, ifinfomsg{}};
  request.put_text(IFLA_IFNAME, name).put_text(IFLA_IFALIAS, alias);
  return socket.send(request, fmt::format("setting the alias of {}", name));
}

Result<> bring_up(netlink::Socket& socket, const Link& link, std::uint32_t mtu) {
  if (link.is_up && link.mtu == mtu) return {};
  Request request{RTM_SETLINK, 0, ifinfomsg{.ifi_index = link.index, .ifi_flags = IFF_UP, .ifi_change = IFF_UP}};
  return socket.send(request.put(IFLA_MTU, mtu), fmt::format("bringing up {}", link.name));
}

Result<> add_address(netlink::Socket& socket, LinkIndex link, Ipv4 address) {
  auto added = socket.send(address_request(RTM_NEWADDR, NLM_F_CREATE | NLM_F_EXCL, link, address),
                           fmt::format("adding the address {}", address));
  return failed_with(added, ErrorKind::conflict) ? Result<>{} : added;
}

Result<> remove_address(netlink::Socket& socket, LinkIndex link, Ipv4 address) {
  auto removed =
      socket.send(address_request(RTM_DELADDR, 0, link, address), fmt::format("removing the address {}", address));
  return failed_with(removed, ErrorKind::not_found) ? Result<>{} : removed;
}

Result<> delete_link(netlink::Socket& socket, std::string_view name) {
  Request request{RTM_DELLINK, 0, ifinfomsg{}};
  auto deleted = socket.send(request.put_text(IFLA_IFNAME, name), fmt::format("deleting the link {}", name));
  return failed_with(deleted, ErrorKind::not_found) ? Result<>{} : deleted;
}

}  // namespace shoal::network
