/* Built twice, so that two libraries of one size have different code at one address. */
long multiply(long value) {
    return value * FACTOR + FACTOR;
}
