#include "network/linux/kernel/conntrack.hpp"

#include <arpa/inet.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack_tcp.h>

#include "base/text.hpp"
#include "io/os/file.hpp"

namespace shoal::network {
namespace {

using Handle = std::unique_ptr<nfct_handle, int (*)(nfct_handle*)>;
using Entry = std::unique_ptr<nf_conntrack, void (*)(nf_conntrack*)>;

std::optional<Protocol> protocol_of(const nf_conntrack* entry) {
  switch (nfct_get_attr_u8(entry, ATTR_L4PROTO)) {
    case IPPROTO_TCP: return Protocol::tcp;
    case IPPROTO_UDP: return Protocol::udp;
    case IPPROTO_SCTP: return Protocol::sctp;
    default: return std::nullopt;
  }
}

std::uint8_t number_of(Protocol protocol) {
  if (protocol == Protocol::tcp) return IPPROTO_TCP;
  return protocol == Protocol::udp ? IPPROTO_UDP : IPPROTO_SCTP;
}

Flow to_flow(const nf_conntrack* entry, Protocol protocol) {
  const auto address = [&](nf_conntrack_attr attribute) { return Ipv4{ntohl(nfct_get_attr_u32(entry, attribute))}; };
  const std::uint8_t state = nfct_get_attr_u8(entry, ATTR_TCP_STATE);
  return {.protocol = protocol,
          .client = address(ATTR_ORIG_IPV4_SRC),
          .destination = address(ATTR_ORIG_IPV4_DST),
          .port = ntohs(nfct_get_attr_u16(entry, ATTR_ORIG_PORT_DST)),
          .server = address(ATTR_REPL_IPV4_SRC),
          .reply_destination = address(ATTR_REPL_IPV4_DST),
          .is_open = state >= TCP_CONNTRACK_SYN_SENT && state <= TCP_CONNTRACK_CLOSE_WAIT,
          .has_seen_reply = (nfct_get_attr_u32(entry, ATTR_STATUS) & IPS_SEEN_REPLY) != 0,
          .is_time_wait = state == TCP_CONNTRACK_TIME_WAIT,
          .server_port = ntohs(nfct_get_attr_u16(entry, ATTR_REPL_PORT_SRC)),
          .reply_port = ntohs(nfct_get_attr_u16(entry, ATTR_REPL_PORT_DST))};
}

void set_tuple(nf_conntrack* entry, Protocol protocol, Ipv4 source, std::uint16_t source_port, Ipv4 destination,
               std::uint16_t destination_port) {
  nfct_set_attr_u8(entry, ATTR_L3PROTO, AF_INET);
  nfct_set_attr_u8(entry, ATTR_L4PROTO, number_of(protocol));
  nfct_set_attr_u32(entry, ATTR_IPV4_SRC, htonl(source.bits));
  nfct_set_attr_u16(entry, ATTR_PORT_SRC, htons(source_port));
  nfct_set_attr_u32(entry, ATTR_IPV4_DST, htonl(destination.bits));
  nfct_set_attr_u16(entry, ATTR_PORT_DST, htons(destination_port));
}

// The kernel finds an entry by the tuple of either direction. The original tuple would be the wrong one to give: a
// client may have reused its port since the table was read, and that live connection would be deleted instead.
void set_reply_tuple_as_key(nf_conntrack* key, const Flow& flow) {
  set_tuple(key, flow.protocol, flow.server, flow.server_port, flow.reply_destination, flow.reply_port);
}

void set_original_tuple(nf_conntrack* entry, const Flow& flow) {
  set_tuple(entry, flow.protocol, flow.client, flow.client_port, flow.destination, flow.port);
  if (flow.zone != 0) nfct_set_attr_u16(entry, ATTR_ORIG_ZONE, flow.zone);
}

// The state is "established" even during the handshake, which may end before conntrack sees a packet.
void describe_open_connection(nf_conntrack* entry, const Flow& flow) {
  set_original_tuple(entry, flow);
  nfct_setobjopt(entry, NFCT_SOPT_SETUP_REPLY);
  nfct_set_attr_u8(entry, ATTR_TCP_STATE, TCP_CONNTRACK_ESTABLISHED);
  nfct_set_attr_u32(entry, ATTR_STATUS, IPS_CONFIRMED | (flow.has_seen_reply ? IPS_SEEN_REPLY | IPS_ASSURED : 0));
  const std::chrono::seconds timeout = flow.has_seen_reply ? idle_connection_timeout : unanswered_connection_timeout;
  nfct_set_attr_u32(entry, ATTR_TIMEOUT, static_cast<std::uint32_t>(timeout.count()));
  nfct_set_attr_u32(entry, ATTR_MARK, flow.mark);
  if (flow.server != flow.destination || flow.server_port != flow.port) {
    nfct_set_attr_u32(entry, ATTR_DNAT_IPV4, htonl(flow.server.bits));
    nfct_set_attr_u16(entry, ATTR_DNAT_PORT, htons(flow.server_port));
  }
  if (flow.reply_destination != flow.client || flow.reply_port != flow.client_port) {
    nfct_set_attr_u32(entry, ATTR_SNAT_IPV4, htonl(flow.reply_destination.bits));
    nfct_set_attr_u16(entry, ATTR_SNAT_PORT, htons(flow.reply_port));
  }
}

// Makes a request about the entry that `describe` makes of the flow. False sets errno.
bool query(nfct_handle* handle, nf_conntrack_query request, void (*describe)(nf_conntrack*, const Flow&),
           const Flow& flow) {
  const Entry entry{nfct_new(), nfct_destroy};
  if (entry) describe(entry.get(), flow);
  return entry && nfct_query(handle, request, entry.get()) == 0;
}

using FlowVisitor = std::function<void(const Flow&)>;

int visit_entry(nf_conntrack_msg_type /*type*/, nf_conntrack* entry, void* visitor) {
  if (const auto protocol = protocol_of(entry)) (*static_cast<FlowVisitor*>(visitor))(to_flow(entry, *protocol));
  return NFCT_CB_CONTINUE;
}

Result<Handle> open_handle() {
  Handle handle{nfct_open(CONNTRACK, 0), nfct_close};
  if (!handle) return fail_errno("opening the table of connections");
  return handle;
}

Result<std::size_t> read_conntrack_number(std::string_view name) {
  const auto text = io::read_file(fmt::format("/proc/sys/net/netfilter/nf_conntrack_{}", name));
  if (!text) return propagate(text);
  return parse_integer<std::size_t>(trim(*text)).value_or(0);
}

}  // namespace

Result<std::size_t> count_flows() { return read_conntrack_number("count"); }

Result<std::size_t> read_flow_limit() { return read_conntrack_number("max"); }

Result<> for_each_flow(const FlowVisitor& visit) {
  const auto handle = open_handle();
  if (!handle) return propagate(handle);
  FlowVisitor visitor = std::cref(visit);
  const std::uint32_t family = AF_INET;
  if (nfct_callback_register(handle->get(), NFCT_T_ALL, visit_entry, &visitor) != 0 ||
      nfct_query(handle->get(), NFCT_Q_DUMP, &family) != 0) {
    return fail_errno("listing connections (the kernel needs the module nf_conntrack_netlink)");
  }
  return {};
}

Result<> delete_flows(const std::vector<Flow>& flows) {
  const auto handle = open_handle();
  if (!handle) return propagate(handle);
  for (const Flow& flow : flows) {
    if (!query(handle->get(), NFCT_Q_DESTROY, set_reply_tuple_as_key, flow) && errno != ENOENT)
      return fail_errno("forgetting a connection");
  }
  return {};
}

Result<> adopt_flows(const std::vector<Flow>& flows) {
  const auto handle = open_handle();
  if (!handle) return propagate(handle);
  for (const Flow& flow : flows) {
    query(handle->get(), NFCT_Q_DESTROY, set_original_tuple, flow);
    query(handle->get(), NFCT_Q_DESTROY, set_reply_tuple_as_key, flow);
    if (!query(handle->get(), NFCT_Q_CREATE, describe_open_connection, flow))
      return fail_errno("handing a connection to conntrack");
  }
  return {};
}

}  // namespace shoal::network
