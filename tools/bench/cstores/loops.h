//go:build cstores

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cdb.h>
#include <lmdb.h>

// These wrap the calls whose pointers Go could make only with package unsafe.
int lmdb_open(MDB_env *env, const uint8_t *path, unsigned flags);
int lmdb_append(MDB_cursor *cursor, const uint8_t *key, size_t key_size, const uint8_t *value, size_t value_size);
int tinycdb_add(struct cdb_make *maker, const uint8_t *key, unsigned key_size, const uint8_t *value, unsigned value_size);
void tinycdb_free_maker(struct cdb_make *maker);

// Each gets count keys, of which the i-th is bytes from offsets[i] to offsets[i+1]. They stop at the first that is absent.
int lmdb_digest(MDB_txn *txn, MDB_dbi dbi, const uint8_t *bytes, const uint32_t *offsets, size_t count, bool chained, uint64_t *digest);
bool tinycdb_digest(struct cdb *db, const uint8_t *bytes, const uint32_t *offsets, size_t count, bool chained, uint64_t *digest);
