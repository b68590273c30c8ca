//go:build cstores

#include "loops.h"

// The compiler cannot know that this is 0, so a key's position can depend on a digest and still not change.
static volatile uint64_t opaque_zero;

static inline uint64_t mix_ends(uint64_t digest, const uint8_t *value, size_t size) {
	return digest * 31 + ((uint64_t)size << 24 | (uint64_t)value[0] << 16 | (uint64_t)value[size / 2] << 8 | value[size - 1]);
}

int lmdb_open(MDB_env *env, const uint8_t *path, unsigned flags) {
	return mdb_env_open(env, (const char *)path, flags, 0666);
}

int tinycdb_add(struct cdb_make *maker, const uint8_t *key, unsigned key_size, const uint8_t *value, unsigned value_size) {
	return cdb_make_add(maker, key, key_size, value, value_size);
}

void tinycdb_free_maker(struct cdb_make *maker) {
	free(maker);
}

int lmdb_append(MDB_cursor *cursor, const uint8_t *key, size_t key_size, const uint8_t *value, size_t value_size) {
	MDB_val k = {key_size, (void *)key};
	MDB_val v = {value_size, (void *)value};
	return mdb_cursor_put(cursor, &k, &v, MDB_APPEND);
}

// The loops are inlined once for each value of chained, so that the plain ones carry no dependence.
#define LOOP static inline __attribute__((always_inline))

LOOP int lmdb_loop(MDB_txn *txn, MDB_dbi dbi, const uint8_t *bytes, const uint32_t *offsets, size_t count, bool chained, uint64_t *out) {
	const uint64_t zero = opaque_zero;
	uint64_t digest = 0;
	for (size_t i = 0; i < count; i++) {
		size_t at = chained ? i + (digest & zero) : i;
		MDB_val key = {offsets[at + 1] - offsets[at], (void *)(bytes + offsets[at])};
		MDB_val value;
		int status = mdb_get(txn, dbi, &key, &value);
		if (status != MDB_SUCCESS) {
			return status;
		}
		digest = mix_ends(digest, value.mv_data, value.mv_size);
	}
	*out = digest;
	return MDB_SUCCESS;
}

int lmdb_digest(MDB_txn *txn, MDB_dbi dbi, const uint8_t *bytes, const uint32_t *offsets, size_t count, bool chained, uint64_t *digest) {
	if (chained) {
		return lmdb_loop(txn, dbi, bytes, offsets, count, true, digest);
	}
	return lmdb_loop(txn, dbi, bytes, offsets, count, false, digest);
}

LOOP bool tinycdb_loop(struct cdb *db, const uint8_t *bytes, const uint32_t *offsets, size_t count, bool chained, uint64_t *out) {
	const uint64_t zero = opaque_zero;
	uint64_t digest = 0;
	for (size_t i = 0; i < count; i++) {
		size_t at = chained ? i + (digest & zero) : i;
		if (cdb_find(db, bytes + offsets[at], offsets[at + 1] - offsets[at]) <= 0) {
			return false;
		}
		digest = mix_ends(digest, cdb_getdata(db), cdb_datalen(db));
	}
	*out = digest;
	return true;
}

bool tinycdb_digest(struct cdb *db, const uint8_t *bytes, const uint32_t *offsets, size_t count, bool chained, uint64_t *digest) {
	if (chained) {
		return tinycdb_loop(db, bytes, offsets, count, true, digest);
	}
	return tinycdb_loop(db, bytes, offsets, count, false, digest);
}
