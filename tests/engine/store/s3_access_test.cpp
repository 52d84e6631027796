// Nothing here sends a request. The SQL tests do that, against MinIO.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "store/s3/access.h"
#include "store/s3/signing.h"
#include "store/scratch_folder.h"

namespace lamella {
namespace {

using testing::FieldsAre;

class S3AccessTest : public testing::Test {
 protected:
  S3AccessTest() {
    for (const char* name :
         {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE", "AWS_REGION",
          "AWS_DEFAULT_REGION", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_WEB_IDENTITY_TOKEN_FILE",
          "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI", "LAMELLA_CREDENTIAL_COMMAND",
          "LAMELLA_INSTANCE_ROLE"}) {
      ::unsetenv(name);
    }
    std::filesystem::create_directory(folder_.path());
    WriteFile("AWS_CONFIG_FILE", "");
    WriteFile("AWS_SHARED_CREDENTIALS_FILE", "");
  }

  static void Set(const char* name, const std::string& value) { ::setenv(name, value.c_str(), 1); }

  void WriteFile(const char* variable, const char* text) {
    Set(variable, folder_.path() + "/" + variable);
    std::ofstream(folder_.path() + "/" + variable) << text;
  }

  template <class... Text>
  static testing::Matcher<S3Access> Is(Text... expected) {
    const auto fields = [](const S3Access& access) {
      return std::vector{access.key_id, access.secret, access.session_token, access.region, access.endpoint};
    };
    return testing::ResultOf(fields, testing::ElementsAre(expected...));
  }

  static std::string Refusal(const S3Access& given) {
    try {
      ResolveAccess(given);
      return "accepted";
    } catch (const Error& error) {
      return error.what();
    }
  }

  ScratchFolder folder_;
};

TEST_F(S3AccessTest, GivenBeatsEnvironmentBeatsProfile) {
  EXPECT_THAT(ResolveAccess({}), Is("", "", "", "us-east-1", ""));
  WriteFile("AWS_CONFIG_FILE",
            "[default]\nregion = no\n[profile work]\r\n# note\nregion=eu-west-3\r\ns3 =\n  region = no\n"
            "endpoint_url = http://127.0.0.1:1/\n");
  WriteFile("AWS_SHARED_CREDENTIALS_FILE",
            "[work]\n aws_access_key_id = file\naws_secret_access_key = a=b\naws_session_token = t\n");
  Set("AWS_PROFILE", "work");
  EXPECT_THAT(ResolveAccess({}), Is("file", "a=b", "t", "eu-west-3", "http://127.0.0.1:1"));
  Set("AWS_ACCESS_KEY_ID", "env");
  Set("AWS_SECRET_ACCESS_KEY", "s");
  Set("AWS_REGION", "r");
  EXPECT_THAT(ResolveAccess({}), Is("env", "s", "", "r", "http://127.0.0.1:1"));
  EXPECT_THAT(ResolveAccess({"k", "x", "", "g"}), Is("k", "x", "", "g", "http://127.0.0.1:1"));
}

TEST_F(S3AccessTest, RefusalsQuoteNoCredential) {
  for (const S3Access& given : std::vector<S3Access>{{"hidden"},
                                                     {"hidden", "hidden", "hidden\r\nx: y"},
                                                     {.region = "hidden/"},
                                                     {.endpoint = "http://hidden:hidden@127.0.0.1"},
                                                     {.endpoint = "file:///hidden"}}) {
    EXPECT_THAT(Refusal(given), testing::AllOf(testing::HasSubstr("S3"), testing::Not(testing::HasSubstr("hidden"))));
  }
  Set("AWS_PROFILE", "other");
  EXPECT_THAT(Refusal({}), testing::HasSubstr("\"other\""));
  WriteFile("AWS_CONFIG_FILE", "[profile other]\ncredential_process = true\n");
  Set("LAMELLA_CREDENTIAL_COMMAND", "true");
  EXPECT_THAT(Refusal({}), testing::HasSubstr("credential_process"));
}

TEST(S3Address, ParsesLocations) {
  EXPECT_THAT(ParseS3Location("s3://b"), FieldsAre("b", ""));
  EXPECT_THAT(ParseS3Location("s3://b/"), FieldsAre("b", ""));
  EXPECT_THAT(ParseS3Location("s3://b.c/x y/z//"), FieldsAre("b.c", "x y/z/"));
  for (const char* bad : {"s3://", "s3:///x", "s3://k:s@b/x", "s3://b/x?s3_region=r", "s3://b/../x", "s3://b/x//y",
                          "s3://b/x\ny", "s3://../x"}) {
    EXPECT_THROW(ParseS3Location(bad), BadInput) << bad;
  }
}

TEST(S3Address, NamesTheBucketInTheHostOrThePath) {
  EXPECT_THAT(AddressOf({.region = "r"}, "b"), FieldsAre("https://", "b.s3.r.amazonaws.com", ""));
  EXPECT_THAT(AddressOf({.region = "r"}, "b.c"), FieldsAre("https://", "s3.r.amazonaws.com", "/b.c"));
  EXPECT_THAT(AddressOf({.endpoint = "http://h:1/x"}, "b"), FieldsAre("http://", "h:1", "/x/b"));
  EXPECT_THAT(AddressOf({.endpoint = "http://h", .path_style = false}, "b"), FieldsAre("http://", "b.h", ""));
}

TEST(S3Address, TakesAwsOwnHostsForTheBucketsRegion) {
  for (const char* endpoint : {"https://s3.amazonaws.com", "https://s3.us-east-1.amazonaws.com"}) {
    EXPECT_THAT(AddressOf({.region = "eu-west-3", .endpoint = endpoint}, "b"),
                FieldsAre("https://", "b.s3.eu-west-3.amazonaws.com", ""));
  }
  for (const std::string host : {"s3-fips.us-east-1.amazonaws.com", "bucket.vpce-1.s3.us-east-1.vpce.amazonaws.com"}) {
    EXPECT_THAT(AddressOf({.region = "r", .endpoint = "https://" + host}, "b"), FieldsAre("https://", host, "/b"));
  }
}

TEST(S3Address, FollowsRedirectsWithinAProvider) {
  EXPECT_TRUE(IsSameProvider("b.s3.amazonaws.com", "b.s3-eu-west-1.amazonaws.com"));
  EXPECT_TRUE(IsSameProvider("s3.one.provider.example", "s3.two.provider.example:443"));
  for (const char* to : {"ec2-1.compute.amazonaws.com", "s3.amazonaws.com.example", "a@s3.amazonaws.com", ""}) {
    EXPECT_FALSE(IsSameProvider("s3.amazonaws.com", to)) << to;
  }
  EXPECT_FALSE(IsSameProvider("s3.provider.co.uk", "other.co.uk"));
  EXPECT_FALSE(IsSameProvider("127.0.100.1", "127.9.100.1"));
}

TEST(S3Address, EncodesAsTheSignatureNeeds) {
  EXPECT_EQ(EncodePath("a b/c=+é~"), "a%20b/c%3D%2B%C3%A9~");
  EXPECT_EQ(EncodeQuery({{"uploads", ""}, {"prefix", "a/b+"}}), "prefix=a%2Fb%2B&uploads=");
}

}  // namespace
}  // namespace lamella
