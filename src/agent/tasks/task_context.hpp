// What the runners of a node's tasks share. The agent owns it, and keeps the first group of members current.
#pragma once

#include "agent/engine/backing_networks.hpp"
#include "agent/engine/engine_health.hpp"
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

  TaskContext(engine::Client& client, network::DataPlane& plane, AgentOptions agent_options)
      : health(agent_options.has_just_booted),
        engine(client),
        data_plane(plane),
        redirect(std::move(agent_options.redirect)),
        copies_files(agent_options.copies_files),
        files(std::move(agent_options.files_dir)) {}

  // A turn at creating or starting a container. It lasts as long as the job, but lapses if the call gets stuck.
  Async<io::Job> take_turn();
  // Until every connected node has applied the revision. One that does not acknowledge holds this up only briefly.
  Async<> until_settled(Revision barrier_revision);

  Ptr<View> view;            // Null until the manager has sent one. Nothing is removed until then.
  Revision applied = 0;      // By this node's kernel.
  Revision settled = 0;      // By every connected node's.
  std::string apply_error;   // Why `applied` is behind, if it is stuck.
  io::Condition progressed;  // Any of the above has changed.
  EngineHealth health;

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
