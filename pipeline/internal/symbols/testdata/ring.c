#include <stdlib.h>

#define RING_SIZE 64
#define WRAP(i) ((i) % RING_SIZE)

typedef struct ring {
    size_t head;
    void (*on_full)(struct ring *);
    char *slots[RING_SIZE];
} ring_t;

enum ring_error { RING_OK, RING_FULL };

static int rings_open = 0;

static size_t ring_used(const ring_t *ring);

ring_t *ring_new(void)
{
    ring_t *ring = calloc(1, sizeof(ring_t));
    rings_open++;
    return ring;
}

enum ring_error ring_push(ring_t *ring, char *item)
{
    if (ring_used(ring) == RING_SIZE) {
        ring->on_full(ring);
        return RING_FULL;
    }
    ring->slots[WRAP(ring->head++)] = item;
    return RING_OK;
}
