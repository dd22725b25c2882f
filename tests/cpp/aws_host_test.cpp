#include "net/aws_host.h"

#include <gtest/gtest.h>

namespace streammill {
namespace {

TEST(AwsHost, follows_the_regions_partition) {
  EXPECT_EQ(aws_host("s3", "eu-west-1"), "s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(aws_host("s3", "us-gov-west-1"), "s3.us-gov-west-1.amazonaws.com");
  EXPECT_EQ(aws_host("glue", "cn-north-1"), "glue.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(aws_host("kinesis", "eusc-de-east-1"), "kinesis.eusc-de-east-1.amazonaws.eu");
  EXPECT_EQ(aws_host("kinesis", "us-isob-east-1"), "kinesis.us-isob-east-1.sc2s.sgov.gov");
}

}  // namespace
}  // namespace streammill
