package tables

import (
	"context"
	"runtime"

	"github.com/cistern/cistern/internal/table"
)

// Pin is a table to read. ReadTogether sets the rest, which is only lent.
type Pin struct {
	Table   *Table
	Call    *table.Call
	Version *Version
}

// ReadTogether is Read for the served versions of several tables. Those of one group have one edition. With an error,
// both it and read give the place of the table that failed. As for Read, read is called again after some failures.
func ReadTogether(ctx context.Context, pins []*Pin, read func() (failed int, _ error)) (failed int, _ error) {
	for {
		isMixed := false
		failed, err := pinFrom(ctx, pins, 0, func() (int, error) {
			isMixed = mixesEditions(pins)
			if isMixed {
				return 0, nil
			}
			return read()
		})
		if !isMixed || err != nil {
			return failed, err
		}
		runtime.Gosched() // a group is moving, under a lock that it holds only for that
	}
}

// pinFrom pins the tables from one on. Each is told only of its own failure.
func pinFrom(ctx context.Context, pins []*Pin, at int, read func() (int, error)) (failed int, err error) {
	if at == len(pins) {
		return read()
	}
	pin := pins[at]
	own := pin.Table.Read(ctx, "", func(c *table.Call, v *Version) error {
		pin.Call = c
		pin.Version = v
		failed, err = pinFrom(ctx, pins, at+1, read)
		if failed == at {
			return err
		}
		return nil
	})
	if own != nil {
		return at, own
	}
	return failed, err
}

func mixesEditions(pins []*Pin) bool {
	for i, pin := range pins {
		for _, earlier := range pins[:i] {
			if earlier.Table.group == pin.Table.group && earlier.Version.edition != pin.Version.edition {
				return true
			}
		}
	}
	return false
}
