// The helpers that a node's task runners share: the engine, the data plane, images, networks, files and the outbox.
#pragma once

#include "agent/agent_state.hpp"
#include "agent/engine/backing_networks.hpp"
#include "agent/session/outbox.hpp"
#include "agent/tasks/images.hpp"
#include "agent/tasks/task_files.hpp"
#include "engine/socket_redirect.hpp"

namespace shoal::agent {

struct AgentOptions {
  engine::SocketRedirect redirect;
  std::string files_dir;         // For tasks' secrets and configs.
  bool has_just_booted = false;  // This is the first daemon since the machine started.
  bool copies_files = false;     // Into containers, instead of mounting them from that folder.
};

struct TaskContext {
  // More at once only makes each slower, until they miss their deadlines.
  static constexpr std::size_t concurrent_set_ups = 16;

  TaskContext(const AgentState& agent_state, engine::Client& client, network::DataPlane& plane,
              AgentOptions agent_options)
      : state(agent_state),
        engine(client),
        data_plane(plane),
        redirect(std::move(agent_options.redirect)),
        copies_files(agent_options.copies_files),
        files(std::move(agent_options.files_dir)) {}

  // A turn at creating or starting a container. It lasts as long as the job, but lapses if the call gets stuck.
  Async<io::Job> take_turn();

  const AgentState& state;

  engine::Client& engine;
  network::DataPlane& data_plane;
  engine::SocketRedirect redirect;
  bool copies_files;
  TaskFiles files;
  Images images{engine};
  BackingNetworks networks{engine, data_plane};
  io::Semaphore set_ups{concurrent_set_ups};
  Outbox outbox;
};

}  // namespace shoal::agent
