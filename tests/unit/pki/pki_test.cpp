#include <gtest/gtest.h>

#include "mutate.hpp"
#include "pki/certificate.hpp"
#include "pki/secret.hpp"
#include "pki/token.hpp"

namespace shoal::pki {
namespace {

constexpr Timestamp now{1'800'000'000s};

TEST(Certificate, HasItsSubjectAndVerifiesOnlyAgainstItsIssuer) {
  const Authority ours = *create_authority(now);
  const Subject subject{"cluster", "swarm-worker", "node"};
  const std::string certificate = *issue_certificate(ours, subject, generate_key()->public_key, now, 2h);
  const auto facts = read_certificate(certificate);
  EXPECT_EQ(facts->subject, subject);
  EXPECT_EQ(facts->issued_at, now);
  EXPECT_EQ(facts->expires_at, now + 2h);
  EXPECT_TRUE(is_signed_by(certificate, ours.certificate));
  EXPECT_FALSE(is_signed_by(certificate, create_authority(now)->certificate));
  EXPECT_FALSE(issue_certificate(ours, subject, "not a key", now, 2h));
}

TEST(Authority, ASuppliedOneMustBeAUsableRoot) {
  const Authority root = *create_authority(now);
  const KeyPair key = *generate_key();
  const std::string leaf = *issue_certificate(root, {.node = "leaf"}, key.public_key, now, 2h);
  EXPECT_EQ(adopt_authority({"# A comment\n" + root.certificate, root.key}, now)->certificate, root.certificate);

  const std::pair<Authority, const char*> cases[] = {{{"junk", root.key}, "not valid PEM"},
                                                     {{root.certificate, ""}, "external CAs"},
                                                     {{root.certificate, key.private_key}, "not the certificate's"},
                                                     {{leaf, key.private_key}, "root CA"}};
  for (const auto& [supplied, reason] : cases) {
    EXPECT_TRUE(adopt_authority(supplied, now).error().message.contains(reason)) << reason;
  }
  EXPECT_EQ(adopt_authority(root, now + std::chrono::years{21}).error().message, "the CA certificate has expired");
}

TEST(JoinToken, MatchesOnlyItsOwnCa) {
  const std::string token = generate_join_token("one");
  EXPECT_TRUE(check_join_token(token));
  EXPECT_TRUE(token_matches_ca(token, "one"));
  EXPECT_FALSE(token_matches_ca(token, "another"));
  EXPECT_NE(token, generate_join_token("one"));
}

TEST(JoinToken, ADamagedOneIsRefusedWithoutBeingRepeated) {
  const std::string token = generate_join_token("ca");
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random{seed};
    const std::string damaged = testing::mutated(token, random);
    const auto checked = check_join_token(damaged);
    EXPECT_TRUE(checked ? damaged.size() == token.size() : !checked.error().message.contains("SWMTKN"))
        << "seed " << seed;
  }
}

TEST(Seal, OpensOnlyUnchangedAndWithItsKeyAndLabel) {
  const std::string key = *read_unlock_key(generate_unlock_key());
  const std::string sealed = seal(key, "label", "plain text");
  EXPECT_FALSE(sealed.contains("plain"));
  EXPECT_EQ(unseal(key, "label", sealed), "plain text");
  EXPECT_EQ(unseal(key, "label", seal(key, "label", "")), "");
  EXPECT_FALSE(unseal(key, "other label", sealed));
  EXPECT_FALSE(unseal(random_bytes(sealing_key_size), "label", sealed));
  for (unsigned seed = 0; seed < 500; ++seed) {
    std::mt19937 random{seed};
    const std::string damaged = testing::mutated(sealed, random);
    EXPECT_EQ(unseal(key, "label", damaged).has_value(), damaged == sealed) << "seed " << seed;
  }
}

}  // namespace
}  // namespace shoal::pki
