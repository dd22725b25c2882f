#pragma once

#include <arrow/type_fwd.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "codec/record/column.h"
#include "codec/record_codec.h"

namespace streammill::record {

/// Levels of one value that is JSON text.
constexpr int max_value_depth = 200;

/// Where in a schema a decoder is, for the sake of its reasons.
struct Place {
  const Place* parent = nullptr;
  std::string_view name;  // empty for an item or a branch
};

/// Decodes every field, wanted or not, so that the same payloads fail whichever are.
class ColumnDecoder : public RecordDecoder {
 public:
  std::optional<std::string> set(std::size_t row, std::string_view payload) final;
  std::vector<ArrayData> finish(std::size_t rows) final;

 protected:
  ColumnDecoder(const arrow::FieldVector& fields, std::vector<bool> wanted, const Budget& budget);

  /// A struct of the fields. Only they are to be put.
  Column& columns() { return columns_; }
  [[nodiscard]] const Budget& budget() const { return budget_; }
  void now_at(const Place* place) { place_ = place; }

 private:
  /// Throws Malformed.
  virtual void decode(std::size_t row, std::string_view payload) = 0;

  std::vector<bool> wanted_;
  Budget budget_;
  Column columns_;
  const Place* place_ = nullptr;
};

[[noreturn]] void fail_too_deep();

/// A value that ends up in another form, such as JSON text, is first decoded into columns of its
/// own. This lends them, a `Scratch` for each type and each level at which it is being decoded.
template <class Scratch>
class Scratches {
 public:
  /// Calls `use` with one that is free, and that `make` gives if there is none.
  template <class Make, class Use>
  void with(const void* type, const Make& make, const Use& use) {
    if (depth_ == max_value_depth) fail_too_deep();
    Pool& pool = pools_[type];
    if (pool.lent == pool.all.size()) pool.all.push_back(make());
    const Loan loan(*this, pool);
    use(*pool.all[pool.lent - 1]);
  }

 private:
  struct Pool {
    std::vector<std::unique_ptr<Scratch>> all;
    std::size_t lent = 0;
  };

  struct Loan {
    Loan(Scratches& from, Pool& of) : lender(&from), pool(&of) {
      ++lender->depth_;
      ++pool->lent;
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    Loan(Loan&&) = delete;
    Loan& operator=(Loan&&) = delete;
    ~Loan() {
      --lender->depth_;
      --pool->lent;
    }

    Scratches* lender;
    Pool* pool;
  };

  std::unordered_map<const void*, Pool> pools_;
  int depth_ = 0;
};

/// Decides, while a schema's types become Arrow's, which of them are JSON text instead.
class Expansion {
 public:
  /// As deep as Arrow can hand to other libraries.
  explicit Expansion(std::string_view format);
  /// One level only, as a value is decoded on its way to JSON text.
  static Expansion shallow();

  /// Counts one field. Throws invalid_schema past max_fields.
  std::shared_ptr<arrow::Field> field(const std::string& name, const DataType& type);

  /// A field of the type that `expand` gives, which takes `levels` of Arrow's. It is JSON text if
  /// `type` is being expanded already, if it is too deep, or if it is a struct without fields,
  /// which SQL and Parquet lack.
  template <class Expand>
  std::shared_ptr<arrow::Field> nested(const std::string& name, const void* type, int levels,
                                       const Expand& expand) {
    if (!enter(type, levels)) return json_text(name);
    const DataType expanded = expand();
    return leave(name, expanded, levels);
  }

  /// A record whose fields are the columns, and so take no level.
  void begin_at(const void* type) { open_.push_back(type); }

  std::shared_ptr<arrow::Field> json_text(const std::string& name);
  [[nodiscard]] std::size_t fields() const { return fields_; }

 private:
  bool enter(const void* type, int levels);
  std::shared_ptr<arrow::Field> leave(const std::string& name, const DataType& type, int levels);

  std::string_view format_;
  int levels_left_ = 60;  // Arrow's C interface and its IPC format stop at 64.
  bool shallow_ = false;
  std::size_t fields_ = 0;
  std::vector<const void*> open_;
};

}  // namespace streammill::record
