#include "network/linux/kernel/traffic_control.hpp"

#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>

namespace shoal::network {
namespace {

// Together these identify Shoal's filter.
constexpr std::uint32_t filter_priority = 0x5348;
constexpr std::uint32_t filter_handle = 1;
constexpr std::string_view filter_name = "shoal";

tcmsg filter_header(IngressHook hook) {
  return {.tcm_ifindex = hook.block != 0 ? static_cast<int>(TCM_IFINDEX_MAGIC_BLOCK) : hook.link,
          .tcm_handle = filter_handle,
          .tcm_parent = hook.block != 0 ? hook.block : TC_H_MAKE(TC_H_CLSACT, TC_H_MIN_INGRESS),
          .tcm_info = TC_H_MAKE(filter_priority << 16, htons(ETH_P_IP))};
}

std::optional<std::pair<LinkIndex, std::uint32_t>> parse_ingress_qdisc(const tcmsg& header,
                                                                       const netlink::Attributes& attributes) {
  if (header.tcm_parent != TC_H_INGRESS) return std::nullopt;
  return {{header.tcm_ifindex, attributes.get<std::uint32_t>(TCA_INGRESS_BLOCK).value_or(0)}};
}

std::optional<std::uint32_t> parse_program_id(const tcmsg& /*header*/, const netlink::Attributes& attributes) {
  const netlink::Attributes options = attributes.nested(TCA_OPTIONS);
  if (attributes.text(TCA_KIND) != "bpf" || options.text(TCA_BPF_NAME) != filter_name) return std::nullopt;
  return options.get<std::uint32_t>(TCA_BPF_ID);
}

}  // namespace

Result<std::map<LinkIndex, std::uint32_t>> list_ingress_qdiscs(netlink::Socket& socket) {
  const auto qdiscs = socket.fetch({RTM_GETQDISC, NLM_F_DUMP, tcmsg{}}, "listing qdiscs", parse_ingress_qdisc);
  if (!qdiscs) return propagate(qdiscs);
  return std::map<LinkIndex, std::uint32_t>{qdiscs->begin(), qdiscs->end()};
}

Result<> add_ingress_qdisc(netlink::Socket& socket, LinkIndex link, std::uint32_t block) {
  const tcmsg header{.tcm_ifindex = link, .tcm_handle = TC_H_MAKE(TC_H_CLSACT, 0), .tcm_parent = TC_H_CLSACT};
  netlink::Request request{RTM_NEWQDISC, NLM_F_CREATE | NLM_F_EXCL, header};
  // `clsact` also has an egress side. That leaves room for other programs, which a link of the host may need.
  request.put_text(TCA_KIND, block != 0 ? "ingress" : "clsact");
  if (block != 0) request.put(TCA_INGRESS_BLOCK, block);
  return socket.send(request, "adding a qdisc (the kernel needs the module sch_ingress)");
}

Result<std::uint32_t> find_filter(netlink::Socket& socket, IngressHook hook) {
  const auto ids = socket.fetch({RTM_GETTFILTER, NLM_F_DUMP, filter_header(hook)}, "listing filters", parse_program_id);
  if (!ids) return propagate(ids);
  return ids->empty() ? 0 : ids->front();
}

Result<> set_filter(netlink::Socket& socket, IngressHook hook, int program) {
  netlink::Request request{RTM_NEWTFILTER, NLM_F_CREATE | NLM_F_REPLACE, filter_header(hook)};
  request.put_text(TCA_KIND, "bpf").begin(TCA_OPTIONS).put(TCA_BPF_FD, program).put_text(TCA_BPF_NAME, filter_name);
  request.put<std::uint32_t>(TCA_BPF_FLAGS, TCA_BPF_FLAG_ACT_DIRECT).end();
  return socket.send(request, "attaching a filter (the kernel needs the module cls_bpf)");
}

Result<> delete_filter(netlink::Socket& socket, IngressHook hook) {
  const auto deleted = socket.send({RTM_DELTFILTER, 0, filter_header(hook)}, "deleting a filter");
  return failed_with(deleted, ErrorKind::not_found) ? Result<>{} : deleted;
}

}  // namespace shoal::network
