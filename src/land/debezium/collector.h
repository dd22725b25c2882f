#pragma once

#include <memory>
#include <vector>

#include "codec/chunk.h"
#include "codec/layout.h"
#include "land/debezium/change.h"

namespace streammill::json {
class Parser;
}

namespace streammill::land::debezium {

/// A group whose inferred columns have no types until every other draft is known.
struct Draft {
  /// `layout` has the chunk's findings. Thread-safe.
  ChangeGroup finish(const Layout& layout) &&;

  /// Without its rows.
  ChangeGroup group;
  /// The metadata, and the cells that came without a type.
  Chunk chunk;
  ArrayData source_positions;
  arrow::FieldVector typed_fields;
  std::vector<ArrayData> typed_columns;
};

/// Gathers the rows of changes, apart for each action and set of typed columns. Not thread-safe.
class Collector {
 public:
  /// `spec` must outlive it.
  Collector(const PipelineSpec& spec, Budget budget);
  Collector(const Collector&) = delete;
  Collector& operator=(const Collector&) = delete;
  Collector(Collector&&) = delete;
  Collector& operator=(Collector&&) = delete;
  ~Collector();

  /// Numbers ascend, and the types must outlive the collector. Throws Unusable or record::Misfit,
  /// and then keeps none of the change's rows.
  void add(MessageNumber number, const Message& message, Change change);

  std::vector<Draft> finish(const PageSchemas& schemas);

 private:
  struct Bucket;

  void choose_cells(Row& row) const;
  Bucket& bucket_for(const Row& row);
  void set_inferred(Bucket& bucket, const Row& row);

  const PipelineSpec* spec_;
  Budget budget_;
  std::vector<std::unique_ptr<Bucket>> buckets_;
  std::unique_ptr<json::Parser> parser_;
  Bytes json_;
};

}  // namespace streammill::land::debezium
