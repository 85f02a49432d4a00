#include "network/linux/kernel/conntrack.hpp"

#include <arpa/inet.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack.h>
#include <libnetfilter_conntrack/libnetfilter_conntrack_tcp.h>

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
          .has_seen_reply = (nfct_get_attr_u32(entry, ATTR_STATUS) & IPS_SEEN_REPLY) != 0};
}

struct Search {
  const FlowFilter& matches;
  std::vector<Entry> found;
};

int collect_if_matching(nf_conntrack_msg_type /*type*/, nf_conntrack* entry, void* data) {
  Search& search = *static_cast<Search*>(data);
  const auto protocol = protocol_of(entry);
  if (!protocol || !search.matches(to_flow(entry, *protocol))) return NFCT_CB_CONTINUE;
  search.found.emplace_back(entry, nfct_destroy);
  return NFCT_CB_STOLEN;
}

Result<Handle> open_handle() {
  Handle handle{nfct_open(CONNTRACK, 0), nfct_close};
  if (!handle) return fail_errno("opening the table of connections");
  return handle;
}

Result<std::vector<Entry>> find_entries(const FlowFilter& matches) {
  const auto handle = open_handle();
  if (!handle) return propagate(handle);
  Search search{matches};
  const std::uint32_t family = AF_INET;
  if (nfct_callback_register(handle->get(), NFCT_T_ALL, collect_if_matching, &search) != 0 ||
      nfct_query(handle->get(), NFCT_Q_DUMP, &family) != 0) {
    return fail_errno("listing connections (the kernel needs the module nf_conntrack_netlink)");
  }
  return std::move(search.found);
}

}  // namespace

Result<bool> has_flow(const FlowFilter& matches) {
  const auto entries = find_entries(matches);
  if (!entries) return propagate(entries);
  return !entries->empty();
}

Result<> delete_flows(const FlowFilter& matches) {
  const auto entries = find_entries(matches);
  if (!entries) return propagate(entries);
  const auto handle = open_handle();
  if (!handle) return propagate(handle);
  for (const Entry& entry : *entries) {
    if (nfct_query(handle->get(), NFCT_Q_DESTROY, entry.get()) != 0 && errno != ENOENT) {
      return fail_errno("forgetting a connection");
    }
  }
  return {};
}

}  // namespace shoal::network
