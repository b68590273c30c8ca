package tabletest

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
)

// MapCache is a SharedCache. If it is faulty, it misbehaves on most calls, in every way that it can.
type MapCache struct {
	Faulty bool
	Values sync.Map
}

var errCacheDown = errors.New("the cache is down")

// Get implements reader.SharedCache.
func (c *MapCache) Get(_ context.Context, keys []string) (values [][]byte, err error) {
	for _, key := range keys {
		stored, _ := c.Values.Load(key)
		value, _ := stored.([]byte)
		values = append(values, value)
	}
	if !c.Faulty {
		return values, nil
	}
	i := rand.IntN(len(keys))
	switch rand.IntN(8) {
	case 0:
		return nil, errCacheDown
	case 1:
		return values[:i], errCacheDown
	case 2:
		return append(values[1:], values[0], nil), nil
	case 3:
		values[i] = values[i][:len(values[i])/2]
	case 4:
		values[i] = bytes.Clone(values[i])
		if len(values[i]) > 0 {
			values[i][rand.IntN(len(values[i]))] ^= 1
		}
	}
	return values, nil
}

// Set implements reader.SharedCache.
func (c *MapCache) Set(_ context.Context, keys []string, values [][]byte) error {
	if c.Faulty && rand.IntN(4) == 0 {
		return errCacheDown
	}
	for i, key := range keys {
		c.Values.Store(key, bytes.Clone(values[i]))
	}
	return nil
}
