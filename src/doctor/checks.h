#pragma once

#include <filesystem>
#include <functional>

#include "base/call.h"
#include "base/error.h"
#include "config/store.h"
#include "doctor/doctor.h"

namespace streammill::doctor {

/// An error whose detail is the first sentence of `message`, and whose remedy is the rest.
Finding failure(std::string check, std::string subject, std::string_view message,
                std::string_view remedy_otherwise);

/// What `work` finds, or the failure that it throws. Only cancelling gets past it.
Findings guarded(const std::string& check, const std::string& subject,
                 const std::function<Findings()>& work);

Findings check_folder(const std::filesystem::path& home);
/// Anything but `ok` means that opening the store would fail, or migrate it.
Findings check_store(const std::filesystem::path& home, Duration patience);

Findings check_secrets(Store& store);
Findings check_references(Store& store);

Findings check_connection(const std::string& profile, Call& call);
/// Lists the profiles of STREAMMILL_URL, and takes none.
Findings check_remote_profiles(Call& call);
Findings check_lake(Call& call);

}  // namespace streammill::doctor
