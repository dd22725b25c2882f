#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace streammill::backup {

/// In a table's folder, beside the files of lake/relocation.h.
constexpr std::string_view table_metadata_entry = "metadata.json";
/// In a job's folder, where the copy of its file is.
constexpr std::string_view job_file_folder = "file";

/// What a backup says of itself. As JSON it is a stored format.
struct Contents {
  /// One row of the home folder's catalog.
  struct Table {
    std::string catalog;
    std::string space;
    std::string name;
    /// Within the archive.
    std::string folder;
  };

  std::string version;
  TimePoint made;
  std::string home;
  std::int64_t store_format = 0;

  std::int64_t secrets = 0;
  bool holds_key = false;

  bool leaves_tables_out = false;
  std::vector<Table> tables;
  /// The catalog in use, unless that is the home folder's own.
  std::string other_catalog;

  /// A sentence for each thing that it should hold, but could not.
  std::vector<std::string> gaps;
  /// Files, folders and views in the home folder that are not streammill's to back up.
  std::vector<std::string> strays;

  /// For people. They always say whether it holds the key and the tables.
  [[nodiscard]] std::vector<std::string> sentences() const;

  [[nodiscard]] std::string text() const;
  /// Throws invalid_config, naming `file`, if it is damaged or from a newer streammill.
  static Contents parse(std::string_view text, const std::filesystem::path& file);
};

}  // namespace streammill::backup
