// The helpers that a node's task runners share: the engine, the data plane, images, networks, files and the outbox.
#pragma once

#include "agent/agent_state.hpp"
#include "agent/engine/backing_networks.hpp"
#include "agent/engine/local_images.hpp"
#include "agent/session/outbox.hpp"
#include "agent/tasks/images.hpp"
#include "agent/tasks/task_files.hpp"
#include "engine/socket_redirect.hpp"

namespace shoal::agent {

struct AgentOptions {
  engine::SocketRedirect redirect;
  std::string files_dir;         // For tasks' secrets and configs.
  bool has_just_booted = false;  // This is the first daemon since the machine started.
  std::string read_socket;       // What tasks with shoal.api=read get as their Docker socket.
};

struct TaskContext {
  // More concurrent creates and starts only make each slower, until they time out.
  static constexpr std::size_t max_concurrent_setups = 16;

  TaskContext(const AgentState& agent_state, engine::Client& client, network::DataPlane& plane,
              AgentOptions agent_options)
      : state(agent_state),
        engine(client),
        data_plane(plane),
        redirect(std::move(agent_options.redirect)),
        read_only_redirect(redirect.leading_to(std::move(agent_options.read_socket))),
        files(std::move(agent_options.files_dir)) {}

  // Waits for permission to create or start a container. The permit is held until the returned Job is destroyed, or for
  // at most 10 s, so that a stuck call does not block other tasks.
  Async<io::Job> acquire_setup_permit();

  const AgentState& state;

  engine::Client& engine;
  network::DataPlane& data_plane;
  engine::SocketRedirect redirect;
  engine::SocketRedirect read_only_redirect;
  TaskFiles files;
  ImagePulls images{engine};
  LocalImages local_images{engine};
  BackingNetworks networks{engine, data_plane};
  io::Semaphore setup_permits{max_concurrent_setups};
  Outbox outbox;
};

}  // namespace shoal::agent
