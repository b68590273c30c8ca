package diskcache_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cistern/cistern/internal/diskcache"
	"github.com/cistern/cistern/internal/tabletest"
)

func TestRandomUseStaysWithinTheSizeAndGivesOnlyWhatWasPut(t *testing.T) {
	for seed := range uint64(4) {
		inDir(t, func(t *testing.T, dir string) {
			r := rand.New(rand.NewPCG(seed, 1))
			size := int64(64<<10) << seed
			u := open(t, dir, size)
			layers := []layer{u.hold(table, "1-a"), u.hold(table, "2-a"), u.hold(table, "3-a")}
			hits := 0
			for step := range 1000 {
				at := r.IntN(len(layers))
				l := layers[at]
				i := r.IntN(1 + r.IntN(1+r.IntN(200)))
				switch r.IntN(100) {
				case 0:
					layers[at] = u.hold(table, fmt.Sprintf("%d-b", step))
					u.Release(l.Layer)
					require.False(t, isStored(t, dir, l.writeID), "seed %d", seed)
				case 1:
					u.Close()
					u = open(t, dir, size)
					for j, l := range layers {
						layers[j] = u.hold(table, l.writeID)
					}
				default:
					if l.read(i, i+1) == 1 {
						hits++
					} else {
						l.put(i, i+1)
					}
				}
				require.LessOrEqual(t, spaceOf(t, dir), size, "seed %d", seed)
			}
			assert.Equal(t, spaceOf(t, dir), u.Bytes())
			assert.Greater(t, hits, 30)
			assert.Empty(t, u.told())
		})
	}
}

func TestDamageIsMended(t *testing.T) {
	swap := func(a, b string) error {
		return errors.Join(os.Rename(a, a+"~"), os.Rename(b, a), os.Rename(a+"~", b))
	}
	damages := map[string]func(name, other string) error{
		"deleted":     func(name, _ string) error { return os.Remove(name) },
		"emptied":     func(name, _ string) error { return os.Truncate(name, 0) },
		"cut":         func(name, _ string) error { return os.Truncate(name, 41) },
		"zeroed":      func(name, _ string) error { return errors.Join(os.Truncate(name, 0), os.Truncate(name, 9000)) },
		"noise":       func(name, _ string) error { return os.WriteFile(name, tabletest.Noise(20_000), 0o600) },
		"swapped":     swap,
		"all deleted": func(name, _ string) error { return os.RemoveAll(filepath.Dir(name)) },
	}
	for name, damage := range damages {
		for _, ending := range []string{"data", "keys"} {
			for _, whileOpen := range []bool{false, runtime.GOOS != "windows"} {
				inDir(t, func(t *testing.T, dir string) {
					u := open(t, dir, 2*smallSize)
					l := u.hold(table, "1-a")
					l.put(0, 60)
					l.read(0, 60)
					if !whileOpen {
						u.Close()
					}
					files := filesOf(t, dir, "*-"+ending)
					require.NoError(t, damage(files[len(files)-1], files[0]))
					if !whileOpen {
						u = open(t, dir, 2*smallSize)
						l = u.hold(table, "1-a")
					}
					for range 2 {
						for i := range 70 {
							l.use(i)
						}
						pass(1)
					}
					assert.Equal(t, 70, l.read(0, 70), "%s %s, open: %v", name, ending, whileOpen)
					u.Close()
					// Records that are lost while the index has them are missed only now.
					found := open(t, dir, 0).hold(table, "1-a").read(0, 70)
					assert.True(t, found == 70 || whileOpen && ending == "keys" && found > 50, "%s %s, open: %v: %d", name, ending, whileOpen, found)
				})
			}
		}
	}
}

func FuzzSegment(f *testing.F) {
	f.Add("aa.1-a.1.main", []byte("\x00\x00\x00\x00\x00\x00\x00\x00\x20\x00\x00\x00\x10\x00\x00\x00"), uint16(100))
	f.Add("aa.1-a.999999999999999999.new", []byte("\x00\x00\x00\x00\x00\x00\x00\x00\xe0\xff\xff\xff\xff\xff\xff\xff\x01"), uint16(0))
	f.Fuzz(func(t *testing.T, name string, keys []byte, dataBytes uint16) {
		inDir(t, func(t *testing.T, dir string) {
			require.NoError(t, os.Mkdir(dir, 0o700))
			path := filepath.Join(dir, filepath.Base(name)+".cistern-")
			if errors.Join(os.WriteFile(path+"keys", keys, 0o600), os.WriteFile(path+"data", make([]byte, dataBytes), 0o600)) != nil {
				t.Skip("no file can have that name")
			}
			u := open(t, dir, diskcache.MinBytes)
			l := u.hold(table, "1-a")
			for i := range 12 {
				l.use(i)
			}
			require.LessOrEqual(t, u.Bytes(), int64(diskcache.MinBytes))
			u.Release(l.Layer)
			require.False(t, isStored(t, dir, "1-a"))
		})
	})
}
