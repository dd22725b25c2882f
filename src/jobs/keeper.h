#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/child.h"

/// A keeper is a small process between a Child's owner and its program. It writes the log, applies
/// the time limit, and adopts whatever the program leaves behind, even in another session, so that
/// it can end them all. It outlives an owner that is killed for just as long as that takes.
///
/// Its standard input is a socket to the owner: a byte asks it to stop, and the end of the stream
/// means that the owner is gone. Its standard output is the lock, if there is one.
namespace streammill::jobs {

/// `streammill` with this as its first argument is a keeper.
constexpr std::string_view keeper_word = "_keep";

/// The arguments that make a keeper for `launch`.
std::vector<std::string> keeper_words(const Launch& launch);

/// Is that keeper. Call it before any thread is started.
int keep(std::span<const std::string> words);

/// What a keeper that has ended left on its socket, if anything.
std::optional<Exit> read_keepers_report(int socket);

}  // namespace streammill::jobs
