/* A library with a function of its own that has the name of one of librdmacm's. */
long rdma_connect(long a, long b, long c, long d, long e, long f) {
    return a + b + c + d + e + f;
}

long call_own_function(void) {
    return rdma_connect(1, 2, 3, 4, 5, 6);
}
