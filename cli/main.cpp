#include "cli/dispatch.h"

int main(int argc, char** argv) {
    return hcasim::cli::dispatch({argv, argv + argc});
}
