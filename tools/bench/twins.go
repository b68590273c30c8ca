package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/cistern/cistern/internal/testenv/servers"
	"github.com/cistern/cistern/writer"
)

const twinRows = 2_000_000

// twins are a server and a Redis, each a process of its own, with the same rows under the same keys. Their clients are alike.
type twins struct {
	dir     string
	pages   pages
	cistern *servers.Cistern
	client  rueidis.Client
	redis   *redisServer
	keys    []string
}

// twinData is rows, and for each the command that puts it in Redis. The table is named t.
type twinData[R any] struct {
	dataset[R]
	store func(row *R) []string
}

func loadTwins[R any](b *bench, name string, create func() twinData[R]) (*twins, error) {
	return load(b, name, func() (*twins, error) {
		w := new(twins)
		if err := startTwins(b, w, create()); err != nil {
			return nil, errors.Join(err, w.Close())
		}
		return w, nil
	})
}

func startTwins[R any](b *bench, w *twins, d twinData[R]) (err error) {
	w.redis, err = startRedis(b)
	if err != nil {
		return err
	}
	w.dir, err = os.MkdirTemp(b.dir, "")
	if err != nil {
		return err
	}
	if _, err := d.write(b.ctx, w.dir); err != nil {
		return err
	}
	if err := fillTwin(b, w, d); err != nil {
		return err
	}
	return w.serve(b)
}

func fillTwin[R any](b *bench, w *twins, d twinData[R]) error {
	var commands rueidis.Commands
	flush := func() (err error) {
		for _, reply := range w.redis.DoMulti(b.ctx, commands...) {
			err = errors.Join(err, reply.Error())
		}
		commands = commands[:0]
		return err
	}
	for row := range d.rows {
		words := d.store(&row)
		w.keys = append(w.keys, words[1])
		commands = append(commands, w.redis.B().Arbitrary(words...).Build())
		if len(commands) == respBatchKeys {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// serve starts the server, and has it touch every block.
func (w *twins) serve(b *bench) (err error) {
	w.pages, err = holdInMemory(b, filepath.Join(w.dir, "data/*/*.cst"))
	if err != nil {
		return err
	}
	program, err := b.commandLine()
	if err != nil {
		return err
	}
	w.cistern, err = servers.StartCisternWithRESP(b.ctx, program, nil, "t="+w.dir)
	if err != nil {
		return err
	}
	w.client, err = newRedisClient(w.cistern.RESPAddr)
	if err != nil {
		return err
	}
	_, err = readByMGET(b, w.client, w.keys)
	return err
}

func (w *twins) Close() error {
	if w.client != nil {
		w.client.Close()
	}
	if w.cistern != nil {
		w.cistern.Stop()
	}
	if w.redis != nil {
		w.redis.stop()
	}
	return errors.Join(w.pages.release(), os.RemoveAll(w.dir))
}

func blobTwins[K any](keys []K) twinData[blob[K]] {
	return twinData[blob[K]]{blobs(keys, nil), func(row *blob[K]) []string {
		return []string{"SET", "t:" + fmt.Sprint(row.Key), string(row.Value)}
	}}
}

func loadIntTwins(b *bench) (*twins, error) {
	return loadTwins(b, "int keys, and Redis", func() twinData[blob[int64]] { return blobTwins(intKeys(b.scaled(twinRows))) })
}

func loadUUIDTwins(b *bench) (*twins, error) {
	return loadTwins(b, "UUIDs, and Redis", func() twinData[blob[string]] { return blobTwins(stringKeys(b.scaled(twinRows), uuidKey)) })
}

type tenantBlob struct {
	Tenant int32  `cistern:"tenant"`
	User   int64  `cistern:"user"`
	Value  []byte `cistern:"value"`
}

func loadCompositeTwins(b *bench) (*twins, error) {
	return loadTwins(b, "composite keys, and Redis", func() twinData[tenantBlob] {
		const usersPerTenant = 2000
		rows := func(yield func(tenantBlob) bool) {
			r := seeded(0)
			for i, user := range intKeys(b.scaled(twinRows)) {
				if !yield(tenantBlob{int32(i / usersPerTenant), user, randomBytes(r, 100)}) {
					return
				}
			}
		}
		return twinData[tenantBlob]{
			dataset[tenantBlob]{rows: rows, options: writer.Options{Key: []string{"tenant", "user"}}},
			func(row *tenantBlob) []string {
				return []string{"SET", fmt.Sprintf("t:%d:%d", row.Tenant, row.User), string(row.Value)}
			},
		}
	})
}

// featureTwins gives Redis each row already spelled, which the server must do at each read.
func featureTwins(b *bench, store func(key string, object []byte) []string) twinData[featureRow] {
	r := seeded(0)
	rows := make([]featureRow, b.scaled(100_000))
	for i := range rows {
		rows[i] = newFeatureRow(r, int64(i))
		for rows[i].hasWholeNumber() { // Cistern would spell it 1.0, and encoding/json 1
			rows[i] = newFeatureRow(r, int64(i))
		}
	}
	return twinData[featureRow]{
		dataset[featureRow]{rows: slices.Values(rows), options: writer.Options{Key: []string{"id"}}},
		func(row *featureRow) []string {
			object, _ := json.Marshal(row) // finite numbers cannot fail
			return store("t:"+strconv.FormatInt(row.ID, 10), object)
		},
	}
}

func loadJSONTwins(b *bench) (*twins, error) {
	return loadTwins(b, "features, and Redis with JSON", func() twinData[featureRow] {
		return featureTwins(b, func(key string, object []byte) []string { return []string{"SET", key, string(object)} })
	})
}

func loadHashTwins(b *bench) (*twins, error) {
	return loadTwins(b, "features, and Redis with hashes", func() twinData[featureRow] {
		return featureTwins(b, func(key string, object []byte) []string {
			var fields map[string]json.RawMessage
			_ = json.Unmarshal(object, &fields) // it has just been marshalled
			words := []string{"HSET", key}
			for name, value := range fields {
				words = append(words, name, string(value))
			}
			return words
		})
	})
}
