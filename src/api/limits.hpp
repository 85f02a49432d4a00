// What the API allows its clients, each and together. docs/reference.md lists these for users.
#pragma once

#include "io/http/memory_budget.hpp"
#include "io/http/server.hpp"

namespace shoal::api {

inline constexpr std::size_t max_connections = 4096;
// For one grant, or the tasks that read on one node, so that no such client can shut the admins out.
inline constexpr std::size_t max_connections_per_client = 256;

// For the bodies that Shoal reads. Those that it streams to the engine, such as a build's context, have no limit.
inline constexpr std::size_t max_body_size = std::size_t{4} << 20;
// A whole stack comes in one body, with its secrets and configs.
inline constexpr std::size_t max_stack_size = std::size_t{24} << 20;

// The idle timeout is longer than the 90 s after which Go's clients drop an idle connection themselves, so they never
// send a request on one that is just being closed.
inline constexpr io::HttpTimeouts client_timeouts{.request = 30s, .idle = 2min, .streamed_body = 1h};

// Enough for a service that publishes as many ports as the cluster allows.
inline constexpr std::size_t max_json_values = 150'000;

// A small message needs no budget while it is on its way, because the limit on connections bounds those. So clients
// that stall in the middle of large ones cannot shut out everyday calls.
inline constexpr std::size_t max_small_message_size = std::size_t{32} << 10;

struct ClientMemory {
  io::MemoryBudget large_heads{std::size_t{32} << 20};
  io::MemoryBudget large_bodies{std::size_t{32} << 20};
  // For the structs that are made of a body, of any size, once all of it has arrived.
  io::MemoryBudget decoded_bodies{std::size_t{256} << 20};
  io::MemoryBudget large_replies{std::size_t{256} << 20};
};

}  // namespace shoal::api
