#include "config/profile.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "config/profile_fields.h"
#include "config/profile_parser.h"
#include "support/matchers.h"

namespace streammill {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using Fields = decltype(Profile::fields);

Profile parse(const std::string& text) { return parse_profile(text).profile; }

std::string refusal(const std::string& text) {
  try {
    parse(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Profile, credentials_in_an_address_are_checked_as_their_own_fields_are) {
  const auto of_nats = [](const std::string& url) { return "type: nats\nservers: " + url; };
  EXPECT_THAT(refusal(of_nats("nats://:pw@a")), HasSubstr("user is missing"));
  EXPECT_THAT(refusal(of_nats("nats://ann:@a")), HasSubstr("password is missing"));
  EXPECT_THAT(refusal(of_nats("nats://ann:p%00w@a")), HasSubstr("not text"));
  EXPECT_THAT(refusal(of_nats("nats://ann:<password>@a")), HasSubstr("placeholder"));
  EXPECT_EQ(parse(of_nats("nats://@a")).fields, (Fields{{"servers", "nats://a"}}));
}

TEST(Profile, every_spelling_and_format_gives_the_same_profile) {
  const Fields expected{{"bootstrap_servers", "a:9092,b"},
                        {"security_protocol", "SASL_SSL"},
                        {"sasl_mechanism", "SCRAM-SHA-256"},
                        {"sasl_username", "ann"},
                        {"sasl_password", "env:PW"}};
  for (const char* text : {
           R"({"bootstrap_servers": "a:9092, b", "security_protocol": "SASL_SSL", // managed
               "sasl_mechanism": "SCRAM-SHA-256", "sasl_username": "ann",
               "sasl_password": {"env": "PW"},})",
           "brokers: [a:9092, b]\r\nsasl:\r\n\tmechanism: scram-sha-256\r\n\tusername: ann\r\n"
           "\tpassword: ${PW}\r\n",
           "```yaml\nservers:\u00A0a:9092,b\ncredentials: {user: ann, password: env:PW}\n```",
           "bootstrap.servers=\"a:9092,b\"\nsasl.mechanism=\"SCRAM-SHA-256\"\nsasl.username=ann\n"
           "sasl.password=\"env:PW\"",
           "{servers: 'a:9092,b', credentials: {user: ann, password: env:PW}}",
           "kind: connectionDef\napiVersion: '1.0'\ntype: "
           "streammill.conn.kafka:KafkaStreamSrcConn\n"
           "spec:\n  servers: a:9092,b\n  credentials:\n    type: UserPassword\n    user: ann\n"
           "    password: env:PW\n  schema_registry:\n  conn_cfg: {security.protocol: sasl_ssl}\n",
           "# client\nbootstrap.servers = SASL_SSL://a\\:9092,b\nsasl.mechanism SCRAM-SHA-256\n"
           "sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n"
           "  username=\"ann\" \\\n  password='${env:PW}';\nkey.serializer=x\n",
       }) {
    EXPECT_EQ(parse(text).fields, expected) << text;
  }
}

TEST(Profile, no_spelling_belongs_to_two_fields) {
  using enum BrokerType;
  for (const BrokerType type : {kafka, pulsar, nats, kinesis}) {
    for (const Field* field : fields_of(type)) {
      EXPECT_EQ(find_field(type, field->name), field) << field->name;
    }
  }
}

TEST(Profile, defaults_are_typed_and_an_unset_replication_factor_stays_unset) {
  const Profile plain = parse("servers: a");
  EXPECT_EQ(plain.topic_defaults().replication_factor, std::nullopt);
  EXPECT_EQ(plain.topic_defaults().retention, 7 * 24h);
  EXPECT_FALSE(plain.producer_defaults().auto_create_on_write);

  const Profile set = parse(
      "servers: a\nDefault Partitions: 6\nreplication_factor: 1\nDefault Retention (days): 0.5\n"
      "compression: ZSTD\nacks: -1\nAuto-create on write: on\nbootstrap_topics: [x, y]");
  EXPECT_EQ(set.topic_defaults().partitions, 6);
  EXPECT_EQ(set.topic_defaults().replication_factor, 1);
  EXPECT_EQ(set.topic_defaults().retention, 12h);
  EXPECT_EQ(set.producer_defaults().compression, "zstd");
  EXPECT_EQ(set.producer_defaults().acks, "all");
  EXPECT_TRUE(set.producer_defaults().auto_create_on_write);
  EXPECT_THAT(set.bootstrap_topics(), ElementsAre("x", "y"));
  EXPECT_EQ(parse(to_document(set).dump()), set);
  EXPECT_EQ(parse("servers: a\nretention_days: -1").topic_defaults().retention, -1ms);
}

TEST(Profile, a_password_keeps_its_exact_characters) {
  const std::string start = "servers: a\nsasl_mechanism: PLAIN\nuser: u\npassword: ";
  EXPECT_EQ(parse(start + "007").get("sasl_password"), "007");
  EXPECT_EQ(parse(start + "' a#b '").get("sasl_password"), " a#b ");
  EXPECT_EQ(
      parse(R"({"servers":"a","credentials":{"user":"u","password":1.10}})").get("sasl_password"),
      "1.10");
  EXPECT_EQ(parse("servers=a\nsasl.mechanisms=PLAIN\nsasl.username=u\nsasl.password=a\\n=b#\\\n")
                .get("sasl_password"),
            "a\\n=b#\\");
  EXPECT_EQ(parse("servers=a\nsasl.jaas.config=PlainLoginModule required username=u "
                  R"(password="\u00e9\ud83d\ude42\\"\\\\ ;=";)")
                .get("sasl_password"),
            "é🙂\"\\ ;=");
}

TEST(Profile, quotes_around_a_password_alone_are_kept_as_kafkas_clients_do_but_noted) {
  const ParsedProfile parsed =
      parse_profile("servers=a\nsasl.mechanism=PLAIN\nsasl.username=u\nsasl.password=\"p\"");
  EXPECT_EQ(parsed.profile.get("sasl_password"), R"("p")");
  EXPECT_THAT(parsed.notes, testing::Contains(HasSubstr("quotes around sasl_password")));
}

TEST(Profile, registries_and_addresses_give_up_their_passwords) {
  EXPECT_THAT(parse("bootstrap.servers=a\nschema.registry.url=https://r\n"
                    "basic.auth.credentials.source=USER_INFO\nbasic.auth.user.info=key:se:cret")
                  .fields,
              IsSupersetOf(Fields{{"schema_registry_username", "key"},
                                  {"schema_registry_password", "se:cret"}}));
  EXPECT_THAT(parse("servers: a\nschema_registry_url: https://u:p%40ss@r:8081/x").fields,
              IsSupersetOf(Fields{{"schema_registry_url", "https://r:8081/x"},
                                  {"schema_registry_password", "p@ss"}}));
  EXPECT_THAT(parse("servers=a\nschema.registry.url=https://u:p,w@r1, https://u:p,w@r2").fields,
              IsSupersetOf(Fields{{"schema_registry_url", "https://r1,https://r2"},
                                  {"schema_registry_password", "p,w"}}));
  EXPECT_EQ(parse("type: nats\nservers: [nats://t0k@a:4222, b]").fields,
            (Fields{{"servers", "nats://a:4222,nats://b"}, {"token", "t0k"}}));
  EXPECT_THAT(
      parse("servers: a\nschema_registry:\n  region_name: r\n  registry_name: g\n"
            "  credentials: {access_key_id: i, secret_access_key: k}\n"
            "  configs: {endpoint_url: http://g}")
          .fields,
      IsSupersetOf(Fields{{"glue_secret_access_key", "k"}, {"glue_endpoint_url", "http://g"}}));
}

TEST(Profile, java_settings_for_msk_and_oauth_are_translated) {
  EXPECT_THAT(
      parse("bootstrap.servers=b-1.x.c2.kafka.eu-west-1.amazonaws.com:9098\n"
            "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=a.OAuthBearerLoginModule required;\n"
            "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthHandler")
          .fields,
      IsSupersetOf(Fields{{"sasl_mechanism", "AWS_MSK_IAM"}, {"region", "eu-west-1"}}));
  EXPECT_THAT(parse("bootstrap.servers=a\nsasl.oauthbearer.token.endpoint.url=https://t/x\n"
                    "sasl.jaas.config=OAuthBearerLoginModule required clientId='i' "
                    "clientSecret='s' extension_logicalCluster='c' extension_pool='p';")
                  .fields,
              IsSupersetOf(Fields{
                  {"sasl_mechanism", "OAUTHBEARER"},
                  {"oauth_client_secret", "s"},
                  {"client_settings.sasl.oauthbearer.extensions", "logicalCluster=c,pool=p"}}));
}

TEST(Profile, mistakes_are_named_with_their_line_and_remedy) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"bootstrap_server_s_x: a", "Did you mean 'bootstrap_servers'?"},
      {"brokrs: a", "Did you mean 'brokers'?"},
      {"servers: a\nconn_cfg:\n  fetch.max.byte: 1", "line 3: 'fetch.max.byte' is not"},
      {"servers: a\nfetch.min.bytes: 0", "It takes: 1 .. 100000000."},
      {"servers: a\nsecurity_protocol: SASL_SLL", "Did you mean 'SASL_SSL'?"},
      {"type: kafak", "Did you mean 'kafka'?"},
      {"service_url: pulsar://a", "belongs to type pulsar"},
      {"servers: a\nbrokers: b", "bootstrap_servers is given twice"},
      {R"({"servers": "a", "servers": "b"})", "given twice"},
      {"servers: a:99999", "ports up to 65535"},
      {"servers: a\npartitions: 0", "from 1 to"},
      {"servers: a\nsecurity_protocol: SASL_SSL", "sasl_mechanism is missing"},
      {"servers: a\nsasl_mechanism: PLAIN\nuser: u", "sasl_password is missing"},
      {"servers=a\nsasl.password={{ CLUSTER_API_SECRET }}", "placeholder"},
      {"servers: a\n---\nservers: b", "second document"},
      {"- a\n- b", "a set of fields"},
      {"", "bootstrap_servers is missing"},
      {std::string(100'000, '['), "a set of fields"},
      {"a: &a {b: *a}", "nested too deeply"},
      {std::string(max_profile_bytes + 1, ' '), "at most 1"},
  };
  for (const auto& [text, words] : cases) EXPECT_THAT(refusal(text), HasSubstr(words));
}

TEST(Profile, settings_that_break_a_guarantee_are_refused_with_the_reason) {
  for (const char* setting :
       {"enable.auto.commit: true", "isolation.level: read_uncommitted",
        "allow.auto.create.topics: true", "auto.offset.reset: latest", "auto.offset.reset: sm:X",
        "enable.partition.eof: false", "plugin.library.paths: x"}) {
    EXPECT_THAT(refusal(std::string("servers: a\nconn_cfg:\n  ") + setting),
                HasSubstr("cannot be changed, because"));
  }
  EXPECT_EQ(parse("servers: a\nenable.auto.commit: false\nclient.rack: r").group("client_settings"),
            (std::map<std::string, std::string>{{"client.rack", "r"}}));
}

TEST(Profile, no_refusal_quotes_what_may_be_a_password) {
  for (const char* text : {
           R"({"sasl_password": "MARKER)",
           R"({"sasl_password": MARKER})",
           R"({"sasl_pasword": "MARKER"})",
           "sasl_password: *MARKER",
           "sasl_password: !MARKER",
           "sasl_password: {MARKER}",
           "sasl_password: {MARKER: MARKER}",
           "sasl_password: MARKER: x",
           "sasl_password:MARKER",
           "servers: a\nsasl_password:MARKER: x",
           "{sasl_password: a,MARKER}",
           "sasl_password: sm:MARKER!",
           "sasl_mechanism: MARKER",
           "servers: u:MARKER",
           "type: pulsar\nservice_url: pulsar://u:MARKER@h",
           "a=b\nMARKER",
           "servers=a\nMARKER==",
           "servers=a\nfetch.min.bytes=MARKER",
           "sasl.jaas.config=PlainLoginModule required password=\"MARKER",
           R"(sasl.jaas.config=PlainLoginModule required password="a"MARKER="b";)",
       }) {
    EXPECT_THAT(refusal(text), testing::AllOf(Not(HasSubstr("MARKER")), Not("accepted"))) << text;
  }
}

TEST(Profile, a_url_is_a_profile_but_holds_no_password) {
  EXPECT_EQ(parse_profile_url("kafka://a:1,[::1]:2/").fields,
            (Fields{{"bootstrap_servers", "a:1,[::1]:2"}}));
  EXPECT_EQ(parse_profile_url("redpanda://u:sm:PW@a?sasl_mechanism=PLAIN").get("sasl_password"),
            "sm:PW");
  EXPECT_EQ(parse_profile_url("pulsar+ssl://a:6651").type, BrokerType::pulsar);
  for (const char* url :
       {"kafka://u:pw@a", "kafka://u:p?w@a", "nats://token@a", "kafka://a?sasl_password=pw"}) {
    EXPECT_THAT([&] { parse_profile_url(url); },
                throws(ErrorCode::invalid_config, "may not hold a password"));
  }
}

}  // namespace
}  // namespace streammill
