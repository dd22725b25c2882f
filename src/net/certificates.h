#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace streammill {

/// Certificates and perhaps a private key, as plain PEM.
struct PemBundle {
  /// In order, so a client's own comes before its issuers'.
  std::string certificates;
  /// Not encrypted.
  std::string private_key;
};

/// Reads PEM, even with its line breaks lost, or a DER certificate or a PKCS12 store. `password`
/// opens the store or an encrypted key. Throws invalid_config, beginning with `name`.
PemBundle parse_certificates(std::string_view bytes, const std::string& password,
                             std::string_view name);

/// The same for a file. `field` is the setting that named it.
PemBundle read_certificates(const std::filesystem::path& file, const std::string& password,
                            std::string_view field);

/// Throws invalid_config, with the command that converts it, if the file is a JKS store.
void refuse_java_key_store(const std::filesystem::path& file, std::string_view field);

/// The file or folder of the authorities that this machine trusts, or "" if there is none.
/// Found now, since the path built into a bundled OpenSSL is the builder's.
std::string system_authorities();

}  // namespace streammill
