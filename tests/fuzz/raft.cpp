#include "fuzz.hpp"
#include "swarm/raft/store.hpp"

void shoal::fuzz(std::string_view input) {
  const swarm::RaftKeys keys{std::string(32, 'k')};
  const std::string file{input};
  for (const swarm::RaftFiles& files : {swarm::RaftFiles{file}, swarm::RaftFiles{"", {file}}}) {
    const auto log = swarm::read_raft_log(files);
    if (!log) continue;
    expect(log->entries.empty() || log->entries.back().index - log->entries.front().index == log->entries.size() - 1,
           "the entries have no gap");
    std::ignore = swarm::replay(*log, keys);
  }
  // Few inputs pass the checksums, so the records' contents are also given directly.
  std::ignore = swarm::replay({.snapshot = input}, keys);
  std::ignore = swarm::replay({.entries = {{1, input}}}, keys);
  std::ignore = swarm::read_node_key(input, "");
}
