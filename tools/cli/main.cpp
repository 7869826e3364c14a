#include <cstdlib>

#include "tools/cli/dispatch.h"

// Our main() replaces that of the SystemC library, which still needs an sc_main() in order to link.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char** /*argv*/) {
    std::abort();
}

int main(int argc, char** argv) {
    return hcasim::cli::dispatch({argv, argv + argc});
}
