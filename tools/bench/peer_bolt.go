package main

import (
	"bytes"
	"errors"
	"iter"

	"go.etcd.io/bbolt"
)

var boltBucket = []byte("rows")

// createBolt fills every page.
func createBolt(path string, data pairs) error {
	db, err := bbolt.Open(path, 0o666, &bbolt.Options{NoSync: true, NoGrowSync: true, InitialMmapSize: 1 << 30})
	if err != nil {
		return err
	}
	next, stop := iter.Pull2(data)
	defer stop()
	for more := true; more && err == nil; {
		err = db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists(boltBucket)
			for i := 0; i < 100_000 && more && err == nil; i++ {
				var key, value []byte
				key, value, more = next()
				if more {
					bucket.FillPercent = 1
					err = bucket.Put(key, bytes.Clone(value))
				}
			}
			return err
		})
	}
	return errors.Join(err, db.Close())
}

// boltPeer reads within one long transaction.
type boltPeer struct {
	tx     *bbolt.Tx
	cursor *bbolt.Cursor
}

func openBolt(path string) (*boltPeer, error) {
	db, err := bbolt.Open(path, 0o666, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	tx, err := db.Begin(false)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &boltPeer{tx, tx.Bucket(boltBucket).Cursor()}, nil
}

func (p *boltPeer) get(key []byte) []byte {
	if found, value := p.cursor.Seek(key); bytes.Equal(found, key) {
		return value
	}
	return nil
}

func (p *boltPeer) seek(key []byte) (k, v []byte) { return p.cursor.Seek(key) }

func (p *boltPeer) next() (k, v []byte) { return p.cursor.Next() }

func (p *boltPeer) Close() error {
	db := p.tx.DB()
	return errors.Join(p.tx.Rollback(), db.Close())
}
