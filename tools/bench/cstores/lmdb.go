//go:build cstores

package cstores

// #include "loops.h"
import "C"

import (
	"errors"
	"runtime"
)

// mapBytes bounds a file's size. It costs only address space.
const mapBytes = 64 << 30

// lmdb is one file, and one transaction that lasts as long as it is open.
type lmdb struct {
	env *C.MDB_env
	txn *C.MDB_txn
	dbi C.MDB_dbi
}

func lmdbError(status C.int) error {
	if status == C.MDB_SUCCESS {
		return nil
	}
	return errors.New("lmdb: " + C.GoString(C.mdb_strerror(status)))
}

func beginLMDB(path string, envFlags, dbFlags C.uint) (*lmdb, error) {
	name := append([]byte(path), 0)
	db := new(lmdb)
	if err := lmdbError(C.mdb_env_create(&db.env)); err != nil {
		return nil, err
	}
	err := lmdbError(C.mdb_env_set_mapsize(db.env, mapBytes))
	if err == nil {
		err = lmdbError(C.lmdb_open(db.env, (*C.uint8_t)(&name[0]), envFlags|C.MDB_NOSUBDIR|C.MDB_NOLOCK))
	}
	if err == nil {
		err = lmdbError(C.mdb_txn_begin(db.env, nil, envFlags&C.MDB_RDONLY, &db.txn))
	}
	if err == nil {
		err = lmdbError(C.mdb_dbi_open(db.txn, nil, dbFlags, &db.dbi))
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// CreateLMDB appends the pairs, which fills every page. Integer keys are unsigned and in the machine's byte order,
// which LMDB compares fastest.
func CreateLMDB(path string, pairs Pairs, integerKeys bool) error {
	runtime.LockOSThread() // a write transaction belongs to its thread
	defer runtime.UnlockOSThread()
	var flags C.uint
	if integerKeys {
		flags = C.MDB_INTEGERKEY
	}
	db, err := beginLMDB(path, C.MDB_NOSYNC, flags)
	if err != nil {
		return err
	}
	defer db.Close()
	var cursor *C.MDB_cursor // the transaction frees it
	if err := lmdbError(C.mdb_cursor_open(db.txn, db.dbi, &cursor)); err != nil {
		return err
	}
	for key, value := range pairs {
		status := C.lmdb_append(cursor, (*C.uint8_t)(&key[0]), C.size_t(len(key)), (*C.uint8_t)(&value[0]), C.size_t(len(value)))
		if err := lmdbError(status); err != nil {
			return err
		}
	}
	status := C.mdb_txn_commit(db.txn)
	db.txn = nil
	return lmdbError(status)
}

// OpenLMDB reads within one long transaction, with no locks.
func OpenLMDB(path string) (Store, error) {
	db, err := beginLMDB(path, C.MDB_RDONLY|C.MDB_NOTLS, 0)
	if err != nil {
		return nil, err
	}
	return db, nil
}

func (db *lmdb) Digest(keys *Keys, chained bool) (uint64, error) {
	var digest C.uint64_t
	bytes, offsets, count := keys.inC()
	status := C.lmdb_digest(db.txn, db.dbi, bytes, offsets, count, C.bool(chained), &digest)
	return uint64(digest), lmdbError(status)
}

func (db *lmdb) Close() error {
	if db.txn != nil {
		C.mdb_txn_abort(db.txn)
	}
	C.mdb_env_close(db.env)
	return nil
}
