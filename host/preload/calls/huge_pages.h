// Huge pages are plain ones here, so that programs that ask for them run where none are reserved.
#pragma once

#include "host/preload/syscall.h"

namespace hcasim::preload {

// An anonymous mmap with MAP_HUGETLB. The result has the size and the alignment of huge pages.
long map_huge_pages(const Syscall& call);
long call_shmget(const Syscall& call);

}  // namespace hcasim::preload
