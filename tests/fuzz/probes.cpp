#include "fuzz.hpp"
#include "network/paths/probe.hpp"

void shoal::fuzz(std::string_view input) {
  const Bytes secret{"secret"};
  network::is_authentic(input, secret);
  const auto probe = network::read_probe(input);
  if (!probe) return;
  const std::string written = network::write_probe(*probe, secret);
  expect(network::read_probe(written) == probe, "a probe survives being written");
  expect(written.size() <= input.size(), "repeating a probe amplifies nothing");
}
