#include "app/node/identity_text.hpp"

#include <gmock/gmock.h>

#include "manager/admission.hpp"
#include "manager/live_context.hpp"
#include "pki/token.hpp"

namespace shoal::app {
namespace {

std::string text_of_new_identity(const std::string& unlock_key = "") {
  const Identity identity{.credentials = manager::bootstrap({}, {}, manager::live_context({}))->credentials,
                          .unlock_key = unlock_key};
  return *identity_to_text(identity);
}

TEST(IdentityText, SurvivesAnEditor) {
  const std::string text = text_of_new_identity();
  EXPECT_TRUE(identity_from_text("\xEF\xBB\xBF{\r\n  " + text.substr(1) + "\r\n", ""));
}

TEST(IdentityText, SaysHowItIsDamaged) {
  const std::string text = text_of_new_identity();
  const std::pair<std::string, std::string> cases[] = {{"", "is empty"},
                                                       {text.substr(0, 100), "is cut short"},
                                                       {std::string(100, '\0'), "is not JSON"},
                                                       {"\xFF\xFE" + text, "UTF-16"},
                                                       {"{}", "Shoal did not write it"},
                                                       {R"({"Format":2})", "holds no certificate"}};
  for (const auto& [damaged, cause] : cases)
    EXPECT_THAT(identity_from_text(damaged, "").error().message, ::testing::HasSubstr(cause));
}

TEST(IdentityText, TellsAChangedByteFromAWrongUnlockKey) {
  const std::string key = pki::generate_unlock_key();
  std::string text = text_of_new_identity(key);
  EXPECT_TRUE(identity_from_text(text, key));
  EXPECT_TRUE(failed_with(identity_from_text(text, ""), ErrorKind::unauthorized));
  text[200] = text[200] == 'A' ? 'B' : 'A';
  EXPECT_THAT(identity_from_text(text, key).error().message, ::testing::HasSubstr("its checksum is wrong"));
}

}  // namespace
}  // namespace shoal::app
