/* Direct verbs of hcasim, in the manner of mlx4dv.h: what only kernel code can do on a real card.
 *
 * There is nothing to link. Everything is looked up at run time, so the same binary runs on hardware, where
 * hcasimdv_query() returns NULL. Functions that return int give 0 or an error number. */
#ifndef HCASIM_DV_H
#define HCASIM_DV_H

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-nullptr): this is also C */

enum {
    HCASIMDV_VERSION = 2,
    HCASIMDV_PAGE_SIZE = 4096,
    HCASIMDV_MAX_FAST_REG_PAGES = 511,
};

enum hcasimdv_path {
    HCASIMDV_PATH_USER,
    /* Posts as mlx4_ib does: no inline data, no BlueFlame, a fence at every barrier. A thread that waits in
     * ibv_get_cq_event() is the CQ's handler, and runs on the core that took the interrupt. QPs may use the
     * local DMA lkey and fast registration. */
    HCASIMDV_PATH_KERNEL,
};

struct hcasimdv_dma_mapping {
    uint64_t bus_address; /* of the first byte; the rest follow it */
    uint32_t handle;
};

/* Post `wr` with ibv_post_send(), alone or in a chain. IBV_WR_LOCAL_INV of `key` frees the region again. */
#define HCASIMDV_WR_FAST_REG IBV_WR_DRIVER1
#define HCASIMDV_WC_FAST_REG IBV_WC_DRIVER1
struct hcasimdv_fast_reg_wr {
    struct ibv_send_wr wr;
    struct ibv_mr* mr; /* from alloc_fast_mr(), and not registered at the moment */
    uint32_t key;      /* the region's key with any low byte, such as ibv_inc_rkey() gives */
    uint32_t access;   /* enum ibv_access_flags */
    uint64_t iova;     /* the address of the first byte, whose offset in its page it also gives */
    uint64_t length;
    const uint64_t* pages; /* bus addresses of whole pages */
    uint32_t page_count;
};

struct hcasimdv_step {
    const char* name; /* as in a trace: "lock", "barrier", "ring_doorbell" and so on */
    uint64_t picoseconds;
};

/* Later versions only append. */
struct hcasimdv_ops {
    uint32_t version;
    /* In an SGE, says that the address is a bus address. It gives no remote access. */
    uint32_t local_dma_lkey;

    /* Call it before making the context's channels and queues. The default is the parameter driver.path. */
    int (*set_path)(struct ibv_context* context, enum hcasimdv_path path);
    /* With 0, every post rings the doorbell. */
    int (*allow_blueflame)(struct ibv_context* context, int allowed);

    /* Pins writable memory. These three need the kernel path, or fail with EPERM. */
    int (*dma_map)(struct ibv_context* context, void* address, size_t length,
                   struct hcasimdv_dma_mapping* mapping);
    int (*dma_unmap)(struct ibv_context* context, const struct hcasimdv_dma_mapping* mapping);
    /* Returns NULL and sets errno if it fails. ibv_dereg_mr() destroys the region. */
    struct ibv_mr* (*alloc_fast_mr)(struct ibv_pd* pd, uint32_t max_pages);

    /* The time that the calling thread has spent in one step of posting sends. ENOENT ends the list. */
    int (*query_step)(uint32_t index, struct hcasimdv_step* step);

    /* Since version 2. Takes the place of the parameter driver.control_misses for one context, up to 64
     * lines. */
    int (*set_control_misses)(struct ibv_context* context, uint32_t lines);
};

/* Stores the address of one of hcasim's functions in *function, or NULL outside hcasim. */
static inline void hcasimdv_look_up_(const char* name, void* function) {
    void* program = dlopen(NULL, RTLD_LAZY);
    void* address = program != NULL ? dlsym(program, name) : NULL;
    memcpy(function, &address, sizeof address);
    if (program != NULL) {
        dlclose(program);
    }
}

/* NULL unless hcasim's own provider drives the context. */
static inline const struct hcasimdv_ops* hcasimdv_query(struct ibv_context* context) {
    const struct hcasimdv_ops* (*query)(struct ibv_context*) = NULL;
    hcasimdv_look_up_("hcasim_direct_verbs", &query);
    return query != NULL ? query(context) : NULL;
}

static inline uint64_t hcasimdv_now_ns_(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

/* Keeps the thread's core busy for `nanoseconds`: in simulated time under hcasim, and otherwise by spinning.
 */
static inline void hcasimdv_compute(uint64_t nanoseconds) {
    static __thread int looked_up;
    static __thread int (*simulate)(uint64_t);
    if (!looked_up) {
        hcasimdv_look_up_("hcasim_compute", &simulate);
        looked_up = 1;
    }
    if (simulate == NULL || simulate(nanoseconds) != 0) {
        const uint64_t began = hcasimdv_now_ns_();
        while (hcasimdv_now_ns_() - began < nanoseconds) {
        }
    }
}

static inline void hcasimdv_mark_span_(const char* name) {
    static __thread int looked_up;
    static __thread void (*mark)(const char*);
    if (!looked_up) {
        hcasimdv_look_up_("hcasim_mark_span", &mark);
        looked_up = 1;
    }
    if (mark != NULL) {
        mark(name);
    }
}

/* These mark a span of the calling thread's time, for traces and `hcasim explain`. Spans nest, up to 8 deep,
 * and the first 48 bytes of a name count. Outside hcasim, they only test a pointer after their first call. */
static inline void hcasimdv_begin_span(const char* name) {
    hcasimdv_mark_span_(name != NULL ? name : "");
}

static inline void hcasimdv_end_span(void) {
    hcasimdv_mark_span_(NULL);
}

/* NOLINTEND(modernize-use-nullptr) */

#ifdef __cplusplus
}
#endif

#endif
