//go:build cstores

package cstores

// #include "loops.h"
import "C"

import (
	"errors"
	"fmt"
	"os"
)

// tinycdbError takes what a call returns, and errno.
func tinycdbError(status C.int, errno error) error {
	if status >= 0 {
		return nil
	}
	return fmt.Errorf("tinycdb: %w", errno)
}

// CreateCDB writes the pairs to a hash file.
func CreateCDB(path string, pairs Pairs) (err error) {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	maker := (*C.struct_cdb_make)(C.malloc(C.sizeof_struct_cdb_make)) // it points into itself, so it cannot be Go's
	defer C.tinycdb_free_maker(maker)
	status, errno := C.cdb_make_start(maker, C.int(file.Fd()))
	if status < 0 {
		return tinycdbError(status, errno)
	}
	for key, value := range pairs {
		status, errno = C.tinycdb_add(maker, (*C.uint8_t)(&key[0]), C.uint(len(key)), (*C.uint8_t)(&value[0]), C.uint(len(value)))
		if status < 0 {
			break
		}
	}
	finished, finishErrno := C.cdb_make_finish(maker) // this frees its lists too
	return errors.Join(tinycdbError(status, errno), tinycdbError(finished, finishErrno))
}

type tinycdb struct{ db *C.struct_cdb }

// OpenCDB maps a hash file.
func OpenCDB(path string) (Store, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() // the mapping outlives it
	db := new(C.struct_cdb)
	status, errno := C.cdb_init(db, C.int(file.Fd()))
	if status < 0 {
		return nil, tinycdbError(status, errno)
	}
	return tinycdb{db}, nil
}

func (t tinycdb) Digest(keys *Keys, chained bool) (uint64, error) {
	var digest C.uint64_t
	bytes, offsets, count := keys.inC()
	if !C.tinycdb_digest(t.db, bytes, offsets, count, C.bool(chained), &digest) {
		return 0, errors.New("tinycdb: a key is absent, or the file is damaged")
	}
	return uint64(digest), nil
}

func (t tinycdb) Close() error {
	C.cdb_free(t.db)
	return nil
}
