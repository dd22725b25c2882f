#include "net/aws_host.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/matchers.h"

namespace streammill {
namespace {

TEST(AwsHost, follows_the_regions_partition) {
  EXPECT_EQ(aws_host("s3", "eu-west-1"), "s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(aws_host("s3", "us-gov-west-1"), "s3.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(aws_host("glue", "cn-north-1"), "glue.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(aws_host("kinesis", "eusc-de-east-1"), "kinesis.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(aws_host("kinesis", "us-isob-east-1"), "kinesis.us-isob-east-1.sc2s.sgov.gov");
}

TEST(AwsEndpoint, is_the_given_one_then_the_services_variable_then_the_general_one) {
  const std::string all = "http://127.0.0.1:1";
  const std::string own = "http://127.0.0.1:2";
  setenv("AWS_ENDPOINT_URL", all.c_str(), 1);
  setenv("AWS_ENDPOINT_URL_S3", own.c_str(), 1);
  setenv("AWS_ENDPOINT_URL_GLUE", "http://user:password@127.0.0.1:3", 1);
  EXPECT_EQ(aws_endpoint("s3", "http://127.0.0.1:4"), "http://127.0.0.1:4");
  EXPECT_EQ(aws_endpoint("s3", ""), own);
  EXPECT_EQ(aws_endpoint("kinesis", ""), all);
  EXPECT_THAT([] { aws_endpoint("glue", ""); },
              throws(ErrorCode::invalid_config, "AWS_ENDPOINT_URL_GLUE is not"));
  setenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true", 1);
  EXPECT_EQ(aws_endpoint("s3", ""), "");
  for (const char* name : {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL_GLUE",
                           "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}) {
    unsetenv(name);
  }
}

}  // namespace
}  // namespace streammill
