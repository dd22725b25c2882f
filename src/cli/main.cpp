#include <iostream>

#include "base/version.h"

int main() { std::cout << "streammill " << streammill::version() << '\n'; }
