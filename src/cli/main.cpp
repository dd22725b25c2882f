#include <string>
#include <vector>

#include "cli/run.h"

int main(int count, char** words) {
  return streammill::cli::run(std::vector<std::string>(words + 1, words + count));
}
