// Replaces the stored digests with those of this build, and says what moved. scripts/rewrite-digests runs it.
#include <fstream>
#include <iostream>

#include "test/system/digests/workloads.h"

int main() {
    using namespace hcasim::test;
    for (const Workload& workload : workloads()) {
        const Digest digest = digest_of(stays_of(workload));
        const std::string move = first_move(workload.stored_digest(), digest);
        std::cout << workload.name << ": " << (move.empty() ? "unchanged\n" : move);
        if (!(std::ofstream(workload.digest_path()) << to_text(digest) << std::flush)) {
            std::cerr << "cannot write " << workload.digest_path() << '\n';
            return 1;
        }
    }
}
