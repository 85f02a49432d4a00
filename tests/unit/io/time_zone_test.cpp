#include "io/os/time_zone.hpp"

#include <gtest/gtest.h>

#include "time_zones.hpp"

namespace shoal::io {
namespace {

TEST(TimeZones, ComeFromTheHostsDatabaseInAnyLetterCase) {
  const TimeZone zone = load_time_zone("europe/BERLIN").value();
  for (const char* time : {"2030-03-31T00:59", "2030-03-31T01:00", "2030-10-27T00:59", "2030-10-27T01:00"})
    EXPECT_EQ(zone(at_minute(time)), berlin(at_minute(time))) << time;
  for (const char* name : {"Europe/Atlantis", "Europe", "../../../etc/localtime", "/etc/localtime"})
    EXPECT_FALSE(load_time_zone(name)) << name;
}

}  // namespace
}  // namespace shoal::io
