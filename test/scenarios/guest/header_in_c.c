/* The public header must compile as C. */
#include <hcasim/dv.h>

void compute_in_c(uint64_t nanoseconds) {
    hcasimdv_compute(nanoseconds);
}
