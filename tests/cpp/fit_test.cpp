#include "lake/fit.h"

#include <arrow/array/array_nested.h>
#include <arrow/array/util.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "base/arrow_status.h"
#include "base/text.h"
#include "codec/json/encoder.h"
#include "codec/layout.h"
#include "codec/typed/conform.h"
#include "lake/evolve.h"
#include "lake/fitting/members.h"
#include "message/batch.h"

namespace streammill::lake {
namespace {

using Json = nlohmann::json;
using Batch = std::shared_ptr<arrow::RecordBatch>;
using Texts = std::vector<std::string>;

/// The payload's columns, as a read gives them.
Batch decoded(const Texts& documents) {
  const Budget budget = Bytes::unlimited().budget();
  BatchBuilder builder(budget);
  for (const std::string& document : documents) builder.append({.value = document});
  const MessageBatch messages = builder.take();
  Chunk chunk = Chunk::decode("topic", messages.messages, {}, {}, budget);
  const Layout layout(chunk.findings, {});
  Batch rows = layout.finish(std::move(chunk));
  while (rows->num_columns() > 0 && is_metadata_column(rows->column_name(0))) {
    rows = unwrap(rows->RemoveColumn(0));
  }
  return rows;
}

Batch column_of(const DataType& type, const std::string& values) {
  const auto array = unwrap(arrow::json::ArrayFromJSONString(type, values));
  return arrow::RecordBatch::Make(arrow::schema({arrow::field("v", type)}), array->length(),
                                  {array});
}

FieldPointer as_in_data(const FieldPointer& field) {
  arrow::FieldVector parts = nested_fields(*field->type());
  for (FieldPointer& part : parts) part = as_in_data(part);
  return fitting::with_parts(field, parts)->WithName(std::string(fitting::source_name(*field)));
}

/// Under the data's names.
Texts rows_of(const arrow::RecordBatch& rows) {
  const FieldPointer row = as_in_data(arrow::field("", arrow::struct_(rows.schema()->fields())));
  const auto all = arrow::MakeArray(renamed(unwrap(rows.ToStructArray())->data(), row->type()));
  const auto encoder = JsonEncoder::of_column(*row, all);
  Texts texts;
  for (std::int64_t i = 0; i < rows.num_rows(); ++i) {
    Bytes text = Bytes::unlimited();
    encoder->append_json(i, text);
    texts.emplace_back(text.view());
  }
  return texts;
}

Texts misfits_of(const Fitted& fitted) {
  Texts texts;
  for (const Misfit& each : fitted.misfits) {
    texts.push_back(fmt("{} {} {}", each.row, each.path, each.json));
  }
  return texts;
}

class GrowingTable {
 public:
  explicit GrowingTable(const Batch& first) : GrowingTable(schema_for({&first, 1})) {}
  explicit GrowingTable(const Schema& schema) {
    metadata.schemas = {schema};
    metadata.snapshots.emplace_back();
  }
  explicit GrowingTable(arrow::FieldVector fields) : GrowingTable(numbered(std::move(fields))) {}

  Fitted take(const Batch& rows, FitOptions options = {}) {
    const Evolution evolution = evolve(metadata, {&rows, 1});
    fractions.clear();
    for (const FieldId id : evolution.meet_fractions) fractions.push_back(schema().path_of(id));
    if (evolution.schema) {
      // By way of its stored form, which must keep the marks.
      metadata.schemas.push_back(Schema::from_json(evolution.schema->to_json()));
      metadata.current_schema_id = evolution.schema->id;
    }
    EXPECT_FALSE(evolve(metadata, {&rows, 1}).schema);
    Fitted fitted = fit(*rows, schema().columns, options);
    check(fitted.rows->ValidateFull());
    return fitted;
  }

  [[nodiscard]] const Schema& schema() const { return metadata.schema(); }
  [[nodiscard]] std::string types() const {
    return type_name(*arrow::field("", arrow::struct_(schema().columns->fields())));
  }

  Metadata metadata;
  Texts fractions;

 private:
  static Schema numbered(arrow::FieldVector fields) {
    FieldId last = 0;
    for (FieldPointer& field : fields) field = with_new_ids(field, last);
    return {.columns = arrow::schema(fields)};
  }
};

TEST(Fit, one_odd_value_costs_only_itself) {
  GrowingTable table(decoded({R"({"n":1.5,"s":"a","o":{"zip":1,"city":"x"},"l":[1]})"}));
  const Fitted fitted = table.take(decoded({
      R"({"n":2,"s":"b\"","o":{"zip":"?","city":"y","new":true},"l":[2,3.0]})",
      R"({"n":"n/a","s":7,"o":"gone","l":[4,"x"]})",
      R"({"n":NaN,"s":NaN})",
  }));
  EXPECT_EQ(rows_of(*fitted.rows->Slice(0, 2)),
            (Texts{R"({"n":2.0,"s":"b\"","o":{"zip":null,"city":"y","new":true},"l":[2,3]})",
                   R"({"n":null,"s":null,"o":null,"l":null})"}));
  EXPECT_EQ(misfits_of(fitted), (Texts{R"(0 o.zip "?")", R"(1 n "n/a")", "1 s 7", R"(1 o "gone")",
                                       R"(1 l [4,"x"])", R"(2 s "NaN")"}));
  EXPECT_EQ(fitted.misfits[1].reason, R"('n' is "n/a", but its column is of type double)");
  EXPECT_TRUE(std::isnan(fitted.rows->column_data(0)->GetValues<double>(1)[2]));
}

TEST(Fit, empty_values_without_a_column_are_reported_and_nulls_are_not) {
  const Batch rows = decoded({R"({"a":[],"b":{},"c":null,"d":[{"x":1,"y":[]}]})"});
  GrowingTable table(rows);
  const Fitted fitted = table.take(rows);
  EXPECT_EQ(rows_of(*fitted.rows), Texts{R"({"d":[{"x":1}]})"});
  EXPECT_EQ(misfits_of(fitted), (Texts{"0 a []", "0 b {}", R"(0 d [{"x":1,"y":[]}])"}));
  for (const Misfit& each : fitted.misfits) EXPECT_EQ(each.kind, Misfit::Kind::no_column);
}

TEST(Fit, matching_types_are_not_copied) {
  const Batch rows = decoded({R"({"s":"a","o":{"l":[{"n":1}]}})", R"({"o":null})"});
  const Batch fitted = GrowingTable(rows).take(rows).rows;
  EXPECT_EQ(fitted->column_data(0)->buffers[2], rows->column_data(0)->buffers[2]);
  const auto numbers = [](const Batch& batch) {
    return batch->column_data(1)->child_data[0]->child_data[0]->child_data[0]->buffers[1];
  };
  EXPECT_EQ(numbers(fitted), numbers(rows));
}

TEST(Fit, names_that_differ_in_case_never_share_a_column) {
  GrowingTable table(decoded({R"({"id":1,"a.b":1,"é":1})"}));
  table.take(decoded({R"({"ID":2,"a":{"b":1,"x":1,"X":2},"É":1,"":1})"}));
  const Fitted fitted = table.take(decoded({R"({"ID_1":4,"ID":3,"":5})"}));
  EXPECT_EQ(table.types(),
            "struct<id: long, a.b: long, é: long, ID_1: long, a: struct<b_1: long, x: long, X_1: "
            "long>, É_1: long, _1: long, ID_1_1: long>");
  EXPECT_EQ(rows_of(*fitted.rows),
            Texts{R"({"id":null,"a.b":null,"é":null,"ID":3,"a":null,"É":null,"":5,"ID_1":4})"});
  EXPECT_TRUE(table.take(fitted.rows).rows->Equals(*fitted.rows));
}

TEST(Fit, a_table_that_never_had_rows_takes_the_spelling_of_its_data) {
  GrowingTable table({arrow::field("orderid", arrow::int64())});
  table.metadata.snapshots.clear();
  EXPECT_EQ(table.take(decoded({R"({"orderId":1})"})).rows->column(0)->null_count(), 0);
  table.take(decoded({R"({"orderid":2})"}));
  EXPECT_EQ(table.types(), "struct<orderid: long, orderid_1: long>");
}

TEST(Fit, fractions_are_seen_at_any_depth_and_within_json_text) {
  GrowingTable table(decoded({R"({"a":1,"b":1,"c":1,"o":{"l":[1]}})"}));
  table.take(decoded({R"({"a":0.5,"b":2.0,"c":0.5,"o":{"l":[0.5]}})",
                      R"({"a":"n/a","c":9007199254740993,"o":7})"}));
  EXPECT_EQ(table.fractions, (Texts{"a", "o.l.element"}));
}

TEST(Fit, a_field_is_promoted_only_for_a_value_that_needs_it) {
  GrowingTable table({arrow::field("i", arrow::int32()), arrow::field("f", arrow::float32()),
                      arrow::field("d", arrow::decimal128(4, 2))});
  EXPECT_TRUE(table.take(decoded({R"({"i":1,"f":0.5,"d":12.5})"})).misfits.empty());
  EXPECT_EQ(table.metadata.schemas.size(), 1U);
  EXPECT_TRUE(table.take(decoded({R"({"i":3000000000,"f":1e300,"d":1234.5})"})).misfits.empty());
  EXPECT_EQ(table.types(), "struct<i: long, f: double, d: decimal(6, 2)>");
}

TEST(Fit, required_fields_hold) {
  const FieldPointer needed = arrow::field("x", arrow::int64(), false);
  GrowingTable table(
      {needed, arrow::field("o", arrow::struct_({needed, arrow::field("y", arrow::int64())}))});
  const Fitted fitted = table.take(decoded({R"({"x":1,"o":{"y":2}})", R"({"o":{"x":3}})"}));
  EXPECT_EQ(misfits_of(fitted), (Texts{R"(0 o {"y":2})", "1 x "}));
  EXPECT_EQ(fitted.misfits.back().kind, Misfit::Kind::missing);
}

TEST(Fit, structs_and_maps_fit_each_other) {
  const DataType map = arrow::map(arrow::utf8(), arrow::int64());
  EXPECT_EQ(rows_of(*GrowingTable({arrow::field("v", map)})
                         .take(decoded({R"({"v":{"a":1}})", R"({"v":{"b":2}})"}))
                         .rows),
            (Texts{R"({"v":{"a":1}})", R"({"v":{"b":2}})"}));
  const Fitted fitted =
      GrowingTable(decoded({R"({"v":{"a":0}})"})).take(column_of(map, R"([[["a",1],["b",2]]])"));
  EXPECT_EQ(rows_of(*fitted.rows), Texts{R"({"v":{"a":1}})"});
  EXPECT_EQ(misfits_of(fitted), Texts{"0 v.b 2"});
}

TEST(Fit, options_take_text_and_epoch_numbers) {
  GrowingTable table({arrow::field("k", arrow::int64()),
                      arrow::field("t", arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"))});
  const Batch rows = decoded({R"({"k":"7","t":1700000000.5})", R"({"k":"7","t":1700000000500})",
                              R"({"k":"7","t":1700000000500000000})",
                              R"({"k":"7","t":"2023-11-14T23:13:20.5+01:00"})"});
  EXPECT_EQ(table.take(rows).misfits.size(), 7U);
  EXPECT_EQ(rows_of(*table.take(rows, {.parses_text = true, .takes_epoch_numbers = true}).rows),
            Texts(4, R"({"k":7,"t":"2023-11-14T22:13:20.500000Z"})"));
}

TEST(Fit, every_arrow_type_has_a_lossless_column_or_a_misfit) {
  struct Case {
    DataType type;
    std::string values;
    std::string column;
    std::string last_row;
    Texts misfits{};
  };
  const std::vector<Case> cases{
      {arrow::uint64(), "[0,18446744073709551615]", "decimal(20, 0)", "18446744073709551615"},
      {arrow::uint16(), "[0,65535]", "int", "65535"},
      {arrow::float16(), "[0,1.5]", "float", "1.5"},
      {arrow::decimal256(50, 1), R"(["0.0","1.5"])", "string", "1.5"},
      {arrow::utf8_view(), R"(["","a"])", "string", R"("a")"},
      {arrow::dictionary(arrow::int8(), arrow::large_utf8()), R"(["","a"])", "string", R"("a")"},
      {arrow::duration(arrow::TimeUnit::NANO), "[0,1]", "string", R"("PT0.000000001S")"},
      {arrow::time32(arrow::TimeUnit::SECOND), "[0,1]", "time", R"("00:00:01.000000")"},
      {arrow::timestamp(arrow::TimeUnit::NANO, "Asia/Tokyo"),
       "[0,1,1000]",
       "timestamptz",
       R"("1970-01-01T00:00:00.000001Z")",
       {R"(0 v "1970-01-01T00:00:00.000000001Z")"}},
      {arrow::fixed_size_list(arrow::int8(), 2), "[[0,0],null,[1,2]]", "list<int>", "[1,2]"},
      {arrow::large_list_view(arrow::date64()), "[[],[0]]", "list<date>", R"(["1970-01-01"])"},
      {arrow::map(arrow::int8(), arrow::large_binary()), R"([[[0,""]],[[1,"a"]]])",
       "map<int, binary>", R"({"1":"YQ=="})"},
      {arrow::dense_union({arrow::field("a", arrow::int8()), arrow::field("b", arrow::utf8())}),
       R"([[0,1],[1,"x"]])", "string", R"("x")"},
  };
  for (const Case& each : cases) {
    SCOPED_TRACE(each.type->ToString());
    const Batch rows = column_of(each.type, each.values)->Slice(1);
    GrowingTable table(rows);
    const Fitted fitted = table.take(rows);
    EXPECT_EQ(table.types(), fmt("struct<v: {}>", each.column));
    EXPECT_EQ(rows_of(*fitted.rows).back(), fmt(R"({{"v":{}}})", each.last_row));
    EXPECT_EQ(misfits_of(fitted), each.misfits);
  }
}

/// Few names and kinds, so that fields meet and clash often. A name leans to one kind.
std::string random_value(std::mt19937& chance, int depth, std::size_t leaning) {
  static const Texts scalars{
      "1",     "\"a\"", "0.5", "null", "3.0", "true", "9007199254740993", "18446744073709551615",
      "\"1\"", "[]",    "{}"};
  static const Texts names{"o", "l", "k", "K", "k_1", "s"};
  const std::size_t kind = depth < 3 && chance() % 12 == 0 ? chance() % 5 : leaning;
  if (depth == 0 || kind >= 2)
    return scalars[chance() % 6 == 0 ? chance() % scalars.size() : kind % 3];
  Texts parts;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (chance() % 2 == 0) continue;
    parts.push_back(kind == 0 ? fmt(R"("{}":{})", names[i], random_value(chance, depth - 1, i))
                              : random_value(chance, depth - 1, depth == 2 ? 0 : 3));
  }
  return kind == 0 ? "{" + join(parts, ",") + "}" : "[" + join(parts, ",") + "]";
}

/// Without null members, and with one spelling for each number.
Json essence(Json value) {
  if (value.is_number_float() && std::trunc(value.get<double>()) == value.get<double>()) {
    return fmt("#{:.0f}", value.get<double>());
  }
  if (value.is_number()) return "#" + value.dump();
  if (!value.is_structured()) return value;
  for (auto part = value.begin(); part != value.end();) {
    *part = essence(*part);
    part = value.is_object() && part->is_null() ? value.erase(part) : std::next(part);
  }
  return value;
}

TEST(Fit, every_value_is_in_its_row_or_in_a_misfit) {
  std::size_t misfits = 0;
  for (unsigned seed = 0; seed < 120; ++seed) {
    std::mt19937 chance(seed);
    GrowingTable table(decoded({random_value(chance, 3, 0)}));
    for (int round = 0; round < 4; ++round) {
      Texts documents(2 + (chance() % 10));
      for (std::string& document : documents) document = random_value(chance, 3, 0);
      const auto skipped = static_cast<std::int64_t>(chance() % 2);
      const Fitted fitted = table.take(decoded(documents)->Slice(skipped));
      documents.erase(documents.begin(), documents.begin() + skipped);
      std::vector<Json> rows;
      for (const std::string& row : rows_of(*fitted.rows)) rows.push_back(Json::parse(row));
      for (const Misfit& misfit : fitted.misfits) {
        Json* place = &rows.at(static_cast<std::size_t>(misfit.row));
        for (const std::string& name : split(misfit.path, '.')) place = &(*place)[name];
        ASSERT_TRUE(place->is_null() || misfit.kind == Misfit::Kind::no_column);
        *place = Json::parse(misfit.json);
      }
      misfits += fitted.misfits.size();
      ASSERT_EQ(rows.size(), documents.size());
      for (std::size_t i = 0; i < rows.size(); ++i) {
        ASSERT_EQ(essence(rows[i]), essence(Json::parse(documents[i]))) << "seed " << seed;
      }
    }
  }
  EXPECT_GT(misfits, 500U);
}

}  // namespace
}  // namespace streammill::lake
