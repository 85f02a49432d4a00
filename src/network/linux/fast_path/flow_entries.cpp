#include "network/linux/fast_path/flow_entries.hpp"

#include <arpa/inet.h>

#include "network/linux/router/addressing.hpp"

namespace shoal::network {
namespace {

bool has_ended(const bpf::flow_state& state) {
  return state.is_reset || (state.has_client_closed && state.has_server_closed);
}

std::chrono::seconds timeout_of(const bpf::flow_state& state, bool is_nearly_full) {
  // The server keeps a closed connection's tuple for as long, and might refuse it to another.
  constexpr std::chrono::seconds time_wait = 1min;
  constexpr std::chrono::seconds half_closed_timeout = 5min;
  constexpr std::chrono::seconds brief = 2s;
  if (state.is_reset) return is_nearly_full ? brief : 10s;
  if (has_ended(state)) return is_nearly_full ? brief : time_wait;
  if (!state.is_answered) return is_nearly_full ? 2 * brief : unanswered_connection_timeout;
  return state.has_client_closed || state.has_server_closed ? half_closed_timeout : idle_connection_timeout;
}

}  // namespace

Flow to_flow(const bpf::flow_key& key, const bpf::flow& entry) {
  const bpf::tuple& reply = entry.opposite.tuple;
  return {.client = {ntohl(key.tuple.source)},
          .destination = {ntohl(key.tuple.destination)},
          .port = ntohs(key.tuple.destination_port),
          .server = {ntohl(reply.source)},
          .reply_destination = {ntohl(reply.destination)},
          .is_open = !has_ended(entry.state),
          .has_seen_reply = entry.state.is_answered != 0,
          .is_time_wait = has_ended(entry.state),
          .server_port = ntohs(reply.source_port),
          .reply_port = ntohs(reply.destination_port),
          .fast_path_id = entry.id,
          .client_port = ntohs(key.tuple.source_port),
          .zone = static_cast<std::uint16_t>(key.zone),
          .mark = entry.reply_route != outside_mark ? entry.reply_route : 0};
}

bpf::forgotten_flow to_forgotten(const Flow& flow) {
  const bpf::tuple tuple{htonl(flow.client.bits), htonl(flow.destination.bits), htons(flow.client_port),
                         htons(flow.port)};
  return {{tuple, flow.zone}, flow.fast_path_id.value()};
}

bool has_expired(const bpf::flow& entry, std::chrono::seconds now, bool is_nearly_full) {
  return now - std::chrono::seconds{entry.seen} > timeout_of(entry.state, is_nearly_full);
}

}  // namespace shoal::network
